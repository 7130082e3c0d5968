"""`nrgl audit`."""

from collections.abc import Sequence

from nrgl_lightning.cli.parsing import model_parser
from nrgl_lightning.cli.trained import Trained
from nrgl_lightning.data.output import write_table
from nrgl_lightning.review.audit import audit, changed


def run(argv: Sequence[str]) -> None:
    trained = Trained.load(model_parser("audit", out="A .csv or .parquet file. Default: labels.csv."), argv)
    data = trained.data()
    out = trained.table_path("labels.csv", data)
    labels = audit(trained.model, data)
    write_table(out, labels)
    changes = changed(labels).sum()
    print(f"Wrote {len(labels['id']):,} labels to {out}; {changes:,} of them are more likely wrong than right.")
