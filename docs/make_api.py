"""Writes api.md from the docstrings: python docs/make_api.py"""

import inspect
import re
from dataclasses import fields
from pathlib import Path
from pydoc import locate

import nrgl_lightning
from nrgl_lightning.utils.docstrings import documented_arguments

OPTIONS = {
    "model": "module.NRGL",
    "model.network": "nn.gated.GatedNetwork",
    "model.network, for the paper": "nn.paper.PaperNetwork",
    "model.encoder": "nn.binned.BinnedEncoder",
    "model.encoder, for the paper": "nn.encoder.StandardEncoder",
    "History": "features.makers.History",
    "Neighbours": "features.makers.Neighbours",
    "BoostedTrees": "models.trees.BoostedTrees",
    "percentile": "callbacks.thresholds.PercentileThreshold",
    "confidence": "callbacks.thresholds.ConfidenceThreshold",
    "data": "datamodule.GraphDataModule",
}
SCORING = ["score", "corrected_for_noise", "threshold"]
CHANGES = ["add", "assess", "label", "add_labels", "withdraw", "add_related"]
METHODS = {
    "NRGL": [*SCORING, "estimates", "ensemble", "data", "load_from_checkpoint", "fit_members"],
    "Ensemble": ["load", *SCORING, "measured", "read", "predict", "logits", "contributions"],
    "GraphDataModule": ["graph", "parts", "known"],
    "Scorer": [*CHANGES, "score", "use", "drift", "warm_up", "save", "load", "close"],
    "NRGLClassifier": ["fit", "predict_proba", "predict"],
    "PercentileThreshold": ["schedule"],
    "ConfidenceThreshold": ["schedule"],
}
HEAD = """# API reference

`python docs/make_api.py` makes this page from the docstrings. Every name here is imported from `nrgl_lightning`.
[Extending](extending.md) has the classes to subclass.
"""


def signature(name, thing):
    if not callable(thing):
        return name
    parameters = [one for one in inspect.signature(thing).parameters.values() if one.name != "self"]
    return f"{name}({', '.join(str(one.replace(annotation=one.empty)) for one in parameters)})"


def prose(thing):
    return re.split(r"\n\n(?:Args|Example|Raises|Returns):", inspect.getdoc(thing))[0]


def example(thing):
    found = re.search(r"\nExample:\n((?:    .*\n?)+)", inspect.getdoc(thing))
    return ["```pycon\n" + inspect.cleandoc("\n" + found[1]) + "\n```"] if found else []


def public_name(name):
    thing = getattr(nrgl_lightning, name)
    title = name if inspect.isclass(thing) else signature(name, thing)
    parts = [f"### `{title}`", prose(thing), *example(thing)]
    rows = []
    for method in METHODS.get(name, []):
        member = getattr(thing, method)
        rows.append(f"| `{signature(method, member)}` | {' '.join(prose(member).split())} |")
    return parts + (["| Member | Meaning |\n|---|---|\n" + "\n".join(rows)] if rows else [])


def options(title, path):
    kind = locate(f"nrgl_lightning.{path}")
    described = documented_arguments(kind)
    prefix = title.partition(",")[0]
    defaults = {name: one.default for name, one in inspect.signature(kind.__init__).parameters.items()}
    names = [field.name for field in fields(kind)] if prefix == "data" else list(defaults)[1:]
    rows = []
    for name in names:
        default = list(defaults[name]) if isinstance(defaults[name], tuple) else defaults[name]
        flag = "seed_everything" if name == "seed" else f"{prefix}.{name}"
        flag = name if prefix == kind.__name__ else f"--{flag}"  # it goes in the `init_args` of an entry
        rows.append(f"| `{flag}` | {'' if default in (None, []) else f'`{default}`'} | {described[name]} |")
    return [f"### `{kind.__name__}`", "| Option | Default | Meaning |\n|---|---|---|\n" + "\n".join(rows)]


def page():
    parts = [HEAD.rstrip(), "## Names"]
    for name in nrgl_lightning.__all__:
        parts += public_name(name)
    parts += [
        "## Options",
        "In Python, an option is the keyword argument after its last dot. "
        "One without dashes goes in the `init_args` of its class.",
    ]
    for title, path in OPTIONS.items():
        parts += options(title, path)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
