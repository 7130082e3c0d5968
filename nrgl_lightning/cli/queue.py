"""`nrgl queue`."""

from collections.abc import Sequence

from nrgl_lightning.cli.launch import is_first
from nrgl_lightning.cli.parsing import model_parser, needs_training_options
from nrgl_lightning.cli.trained import Trained
from nrgl_lightning.errors import option
from nrgl_lightning.inspection.queue import COLUMNS, review_queue
from nrgl_lightning.io.output import write_table
from nrgl_lightning.io.read.row_keys import ROW_KEY
from nrgl_lightning.io.streaming.sample import sample_of

DEFAULT_SIZE = 200


def run(argv: Sequence[str]) -> None:
    if not is_first():
        return
    parser = model_parser("queue", "A .csv or .parquet file. Default: queue.csv.", needs_training_options(argv))
    parser.add_argument("--size", type=int, default=DEFAULT_SIZE, help="How many rows to draw.")
    trained = Trained.load(parser, argv)
    out = trained.table_path("queue.csv", (*COLUMNS, ROW_KEY))
    write_table(out, review_queue(trained.ensemble, data := trained.data(), trained.config.size))
    earlier = trained.config.data.reviews or []
    rounds = [*([earlier] if isinstance(earlier, str) else earlier), str(out)]
    print(
        f"Wrote {trained.config.size:,} rows to {out}. Fill in verified_label from the top, with 1 for an anomaly and "
        f"0 for a normal row. Then train again, with {option('data.reviews', rounds if earlier else str(out))}."
    )
    if sample_of(data.source_graph):
        print("The rows are from the sample that the model was trained on. With reviews, fit holds all rows in memory.")
