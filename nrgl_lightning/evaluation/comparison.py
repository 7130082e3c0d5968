"""One model against another, or against the scores in use, on the same rows."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from nrgl_lightning.data.splits import Split
from nrgl_lightning.errors import InputError, option, warn
from nrgl_lightning.evaluation.budget import Budget
from nrgl_lightning.evaluation.figures import FACTS, FIGURES, facts
from nrgl_lightning.evaluation.measurement import OF_BACKTEST, as_in_fit, held_out
from nrgl_lightning.evaluation.outcomes import Outcomes
from nrgl_lightning.evaluation.resampling import differences, estimates
from nrgl_lightning.io.locations import listed_sources
from nrgl_lightning.io.read.scores import read_scores
from nrgl_lightning.labels.estimates import Estimate, flattened
from nrgl_lightning.labels.summary import few_anomalies
from nrgl_lightning.models.ensemble import Ensemble, Model, ensemble_of
from nrgl_lightning.sampling.options import DataOptions

BETTER, WORSE, TOO_CLOSE = "better", "worse", "too close to call"
REVERSED = 0.4  # Scores are taken to be upside down if the whole range of their AUROC is below this.
CHECKPOINT = ".ckpt"
BEST = "best.ckpt"  # in the folder of a run


@dataclass(frozen=True)
class Comparison:
    """The outcomes of a `model` and an `other` on the same rows, with lines on what was compared."""

    model: Outcomes
    other: Outcomes
    notes: tuple[str, ...] = ()

    @cached_property
    def differences(self) -> dict[str, Estimate]:
        """Each figure of the model less that of the other, with a 90% range."""
        return differences(self.model, self.other)

    @cached_property
    def sides(self) -> dict[str, dict[str, Estimate]]:
        """The figures of the `model` and of the `other`."""
        return {"model": estimates(self.model), "other": estimates(self.other)}

    @property
    def verdict(self) -> str:
        """`better`, `worse` or `too close to call`. One figure decides, since one of many would differ by chance."""
        difference = self.differences["average_precision"]
        return BETTER if difference.low > 0 else WORSE if difference.high < 0 else TOO_CLOSE

    @property
    def sentence(self) -> str:
        """The verdict, with the figures behind it."""
        ours, theirs = (side["average_precision"].value for side in self.sides.values())
        difference = self.differences["average_precision"]
        opening = "It is too close to call" if self.verdict == TOO_CLOSE else f"The model is {self.verdict}"
        return (
            f"{opening}: its average precision is {ours:.3f} against {theirs:.3f}, "
            f"a difference of {difference.value:+.3f} (90% range: {difference.low:+.3f} to {difference.high:+.3f})."
        )

    @cached_property
    def caught_alone(self) -> dict[str, np.ndarray]:
        """For each side, the anomalies that only it catches with the same number of alerts, as places in the rows.

        A row that is tied at the cut is caught if most of its tie is. The largest amounts come first.
        """
        ours, theirs = (side.checked() > 0.5 for side in (self.model, self.other))
        order = np.arange(len(ours)) if self.model.amounts is None else np.argsort(-self.model.amounts, kind="stable")
        order = order[self.model.labels[order] == 1]
        return {"model": order[(ours & ~theirs)[order]], "other": order[(theirs & ~ours)[order]]}

    @property
    def figures(self) -> dict[str, Any]:
        """All of it as plain values: `difference/auroc` and so on, the verdict, and the ids that only one catches."""
        figures: dict[str, Any] = {"verdict": self.verdict, "sentence": self.sentence}
        for prefix, found in {"difference": self.differences, **self.sides}.items():
            figures |= flattened(found, prefix)
        figures |= facts(self.model, "test/")
        ids = self.model.ids
        return figures | {
            f"only_{side}": [one.decode() for one in ids[rows]] for side, rows in self.caught_alone.items()
        }


def comparison_keys() -> list[str]:
    """All that `Comparison.figures` can hold."""
    every = dict.fromkeys(FIGURES, Estimate())
    ranged = [key for prefix in ("difference", "model", "other") for key in flattened(every, prefix)]
    return ["verdict", "sentence", "only_model", "only_other", *ranged, *(f"test/{name}" for name in FACTS)]


def compare(
    model: Model,
    against: Any,
    source: Any = None,
    *,
    alerts_per_day: float | None = None,
    cost_per_review: float | None = None,
    **options: Any,
) -> Comparison:
    """Set a model against another, or against a table of `id` and `score`, on rows that neither has learned.

    The rows are those of `measure`. The result has a `verdict`, a `sentence`, and `figures`.

    Example:
        >>> model = Ensemble.load("checkpoints/demo.ckpt")
        >>> compare(model, model).verdict
        'too close to call'
    """
    ensemble = ensemble_of(model)
    budget = Budget(alerts_per_day, cost_per_review)
    if isinstance(against, str | Path):
        path = Path(against).expanduser()
        path = path / BEST if (path / BEST).is_file() else path
        against = Ensemble.load(path) if path.suffix.lower() == CHECKPOINT else against
    data = held_out(ensemble, source, options)
    part = data.parts["test"]
    part.require_both_classes("test")
    budget = as_in_fit(budget, ensemble, part)
    ours = Outcomes.of(part, ensemble.stage_scores(data, "test"), ensemble.threshold, budget)
    notes = [*ours.notes(), *[OF_BACKTEST] * (ensemble.measured_on(data, "test") is not ensemble)]
    warn(few_anomalies(data, ["test"]))
    if isinstance(against, Ensemble) or hasattr(type(against), "ensemble"):
        return Comparison(ours, _outcomes_of(ensemble_of(against), data, part, budget), tuple(notes))
    origin, scores = read_scores(against, data.dataset, part.nodes.numpy(), data.table_options())
    theirs = Outcomes(part, scores, None, budget)
    if (auroc := estimates(theirs, ["auroc"])["auroc"]).high < REVERSED:
        raise InputError(
            f"{origin}: ranks the anomalies far below the other rows, with an AUROC of {auroc.value:.2f}. "
            "A higher score must mean more risk. If it means less, give the scores with a minus sign."
        )
    return Comparison(ours, theirs, tuple(notes))


def _outcomes_of(other: Ensemble, data: DataOptions, part: Split, budget: Budget) -> Outcomes:
    """The other model reads the source by its own rules. Its backtest stands in if it has learned the rows itself."""
    own = _read_for(other, data)
    if not np.array_equal(own.ids, data.ids):
        raise InputError(
            f"{data.graph.origin}: the two models read other ids or rows from it. "
            f"Compare with a file of the other's scores, or train both with the same {option('data.id_column')}."
        )
    nodes = part.nodes.numpy()
    unlearned = next((one for one in (other, other.measured) if not one.record.may_have_learned(own, nodes)), None)
    if unlearned is None:
        raise InputError(
            f"{data.graph.origin}: the other model learned from some of these test rows, which would flatter it. "
            f"Compare on later rows, or train both with the same split, seed and {option('data.test_from')}."
        )
    is_training_graph = other.measured.record.has_graph(own)
    graph = own.graph if is_training_graph else own.unlabelled_graph
    warn([] if is_training_graph else unlearned.check(graph, own.history is not None))
    return Outcomes.of(part, unlearned.scores_of(graph, part.nodes), other.threshold, budget)


def _read_for(other: Ensemble, data: DataOptions) -> DataOptions:
    """The same tables, under the other model's options. On its own source, it keeps its extra tables."""
    names = ["edges", "history", "labels", "reviews", *["related"] * bool(other.schema.related)]
    shared = {name: getattr(data, name) for name in names if listed_sources(getattr(data, name))}
    settings = other.settings_for(None if other.record.has_files(data) else data.source, **shared)
    own = DataOptions(**{**settings, "history": data.history, "max_rows": data.max_rows, "verbose": False})
    other.instruct(own)
    return own
