"""`nrgl predict`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nrgl_lightning.cli.parsing import model_parser
from nrgl_lightning.cli.trained import Trained
from nrgl_lightning.data.output import write_table


def run(argv: Sequence[str]) -> None:
    trained = Trained.load(model_parser("predict", out="A .csv or .parquet file. Default: scores.csv."), argv)
    data, trainer = trained.data(), trained.trainer()
    out = trained.table_path("scores.csv", data)
    data.trainer = trainer
    data.setup("predict")  # bad input stops here, before any other rank starts
    trained.model.inputs(data.graph)
    batches: Any = trainer.predict(trained.model, datamodule=data)
    if trainer.is_global_zero:
        order = np.argsort(-batches[0].numpy(), kind="stable")
        scores = batches[0].numpy()[order]
        flagged = (scores >= trained.model.threshold).astype(np.int8)
        write_table(out, {"id": data.graph.ids[order], "score": scores, "flagged": flagged})
        print(f"Wrote {len(scores):,} scores to {out}; {flagged.sum():,} are flagged at {trained.model.threshold:.4g}.")
