"""`nrgl predict`."""

from collections.abc import Sequence
from typing import Any

from nrgl_lightning.cli.parsing import model_parser
from nrgl_lightning.cli.trained import Trained
from nrgl_lightning.review.scores import write_scores


def run(argv: Sequence[str]) -> None:
    trained = Trained.load(model_parser("predict", out="A .csv or .parquet file. Default: scores.csv."), argv)
    data, trainer = trained.data(), trained.trainer()
    out = trained.table_path("scores.csv", data)
    data.trainer = trainer
    data.setup("predict")  # bad input stops here, before any other rank starts
    trained.model.inputs(data.graph)
    assert trained.model.schema is not None
    if trainer.is_global_zero and (unused := trained.model.schema.unused_relations(data.graph)):
        print(f"Relations that the model was not trained on, and ignores: {', '.join(unused)}")
    batches: Any = trainer.predict(trained.model, datamodule=data)
    if trainer.is_global_zero:
        scores, threshold = batches[0], trained.model.threshold
        write_scores(out, data.graph, scores, threshold)
        flagged = int((scores >= threshold).sum())
        print(f"Wrote {len(scores):,} scores to {out}; {flagged:,} are flagged, at {threshold:.4g} or more.")
