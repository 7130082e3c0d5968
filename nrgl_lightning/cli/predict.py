"""`nrgl predict`."""

from collections.abc import Sequence
from typing import Any

from nrgl_lightning.cli.parsing import model_parser
from nrgl_lightning.cli.trained import Trained
from nrgl_lightning.inspection.scores import write_scores

COLUMNS = ("id", "score", "flagged")


def run(argv: Sequence[str]) -> None:
    parser = model_parser("predict", out="A .csv or .parquet file. Default: scores.csv.")
    trained = Trained.load(parser, argv)
    model = trained.model
    out = trained.table_path("scores.csv", COLUMNS)
    data = trained.data()
    trainer = trained.trainer()
    data.trainer = trainer
    data.setup("predict")  # bad input stops here, before any other rank starts
    model.inputs(data.graph)
    assert model.schema is not None
    unused = model.schema.unused_relations(data.graph)
    if trainer.is_global_zero and unused:
        print(f"Relations that the model was not trained on, and ignores: {', '.join(unused)}")
    batches: Any = trainer.predict(model, datamodule=data)
    if trainer.is_global_zero:
        scores = batches[0]
        write_scores(out, data.graph, scores, model.threshold)
        flagged = int((scores >= model.threshold).sum())
        print(f"Wrote {len(scores):,} scores to {out}; {flagged:,} are flagged, at {model.threshold:.4g} or more.")
