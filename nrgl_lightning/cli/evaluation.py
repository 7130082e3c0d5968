"""What `nrgl validate` and `nrgl test` share."""

from collections.abc import Sequence
from pathlib import Path

from nrgl_lightning.cli.parsing import model_parser
from nrgl_lightning.cli.trained import Trained
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import require
from nrgl_lightning.files import write_text
from nrgl_lightning.run import as_json


def evaluate(command: str, argv: Sequence[str]) -> None:
    trained = Trained.load(model_parser(command, out="A JSON file for the figures, which are printed too."), argv)
    out = trained.config.out
    require(out is None or out.lower().endswith(".json"), "out", out, "a file name that ends in .json")
    data, trainer = _data(trained, command), trained.trainer()
    require(trainer.limit_val_batches != 0, "trainer.limit_val_batches", 0, "more than 0")
    data.trainer = trainer
    data.setup(command)  # bad input stops here, before any other rank starts
    figures = getattr(trainer, command)(trained.model, datamodule=data, verbose=False)[0]
    if trainer.is_global_zero:
        text = as_json({**figures, "threshold": trained.model.threshold})
        print(text)
        if out:
            write_text(Path(out).expanduser(), text)


def _data(trained: Trained, command: str) -> GraphDataModule:
    """The data as it was split in training. Another source, with no split of its own, is measured whole."""
    data, model = trained.data(), trained.model
    if model.has_source(data) or data.graph_fingerprint == model.fingerprint["graph"] or data.split_kind != "random":
        return data
    print("This is not the training graph, so all of its labelled nodes are measured, even any that were in training.")
    return trained.data(fractions=(0, 0, 1) if command == "test" else (0, 1, 0), noise_rate=0.0)
