"""`nrgl compare`."""

from collections.abc import Sequence
from pathlib import Path

from nrgl_lightning.cli.launch import is_first
from nrgl_lightning.cli.outputs import REMEDY, check_json_out, refuse_input
from nrgl_lightning.cli.parsing import FOR_FIGURES, budget_of, model_parser, needs_training_options
from nrgl_lightning.cli.text_options import StoreText
from nrgl_lightning.cli.trained import Trained
from nrgl_lightning.errors import InputError, require
from nrgl_lightning.evaluation.comparison import compare, comparison_keys
from nrgl_lightning.evaluation.measurement import measured_data
from nrgl_lightning.evaluation.text import as_json
from nrgl_lightning.features.wording import counted
from nrgl_lightning.report.pages import mark, write_comparison
from nrgl_lightning.sampling.options import DataOptions
from nrgl_lightning.utils.files import write_text


def run(argv: Sequence[str]) -> None:
    if not is_first():
        return
    help = "A .json file, beside which a page of the same name is written. Default: comparison.json."
    parser = model_parser("compare", help, needs_training_options(argv), FOR_FIGURES)
    parser.add_argument("--against", action=StoreText, help="Another .ckpt file, or a table of id and score.")
    trained = Trained.load(parser, argv)
    config = trained.config
    require(config.against is not None, "against", None, "another checkpoint, or a table of id and score")
    out = Path(config.out or "comparison.json").expanduser()
    inputs = [*trained.input_files(), Path(config.against).expanduser()]
    check_json_out(out, comparison_keys(), inputs, config.overwrite)
    page = out.with_suffix(".html")
    refuse_input(page, inputs)
    if page.exists() and not (
        page.is_file() and (config.overwrite or mark("comparison").encode() in page.read_bytes())
    ):
        raise InputError(f"{page}: exists, and is not as this command writes it. {REMEDY}")

    data = measured_data(trained.ensemble, DataOptions, trained.data_settings())
    found = compare(trained.ensemble, config.against, data, **vars(budget_of(config)))
    write_comparison(found, {"model": config.ckpt_path, "other": config.against}, data, page)
    write_text(out, as_json(found.figures), private=True)
    outcomes = found.model
    alerts = (
        "as many alerts as anomalies"
        if outcomes.days is None
        else f"{counted(outcomes.alerts_per_day or 0, 'alert')} a day"
    )
    ours, theirs = map(len, found.caught_alone.values())
    print(
        f"Compared on {len(outcomes):,} rows, of which {outcomes.labels.sum():,} are anomalies.",
        *found.notes,
        found.sentence,
        f"With {alerts}, the model catches {counted(ours, 'case')} that the other misses, and misses {theirs:,} "
        "that the other catches.",
        f"Wrote {out} and {page}.",
        sep="\n",
    )
