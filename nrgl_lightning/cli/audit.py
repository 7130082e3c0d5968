"""`nrgl audit`."""

from collections.abc import Sequence

from nrgl_lightning.cli.launch import is_first
from nrgl_lightning.cli.parsing import model_parser, needs_training_options
from nrgl_lightning.cli.trained import Trained
from nrgl_lightning.inspection.audit import audit, changed
from nrgl_lightning.io.output import write_table
from nrgl_lightning.io.streaming.sample import sample_of

COLUMNS = ("id", "given_label", "suggested_label", "suspicion")


def run(argv: Sequence[str]) -> None:
    if not is_first():  # an audit takes one process, however many were started
        return
    parser = model_parser("audit", "A .csv or .parquet file. Default: labels.csv.", needs_training_options(argv))
    trained = Trained.load(parser, argv)
    out = trained.table_path("labels.csv", COLUMNS)
    labels = audit(trained.ensemble, data := trained.data())
    write_table(out, labels)
    found = f"it suggests changing {changed(labels).sum():,}"
    if trained.ensemble.decision.noise.basis is None:
        found += ". Nothing shows which errors exist, so a suspicion is an upper bound of the chance of a wrong label"
    print(f"Wrote {len(labels['id']):,} labels to {out}; {found}.")
    if sample_of(data.source_graph):
        print("They are those of the sample that the model was trained on.")
