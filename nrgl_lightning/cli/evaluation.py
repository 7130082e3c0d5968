"""What `nrgl validate` and `nrgl test` share."""

from collections.abc import Sequence
from pathlib import Path

import torch

from nrgl_lightning.callbacks.run_folder import as_json
from nrgl_lightning.cli.outputs import check_json_out
from nrgl_lightning.cli.parsing import model_parser
from nrgl_lightning.cli.trained import Trained
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import require
from nrgl_lightning.metrics import detection_metrics
from nrgl_lightning.utils.files import write_text


def evaluate(command: str, argv: Sequence[str]) -> None:
    """Measure a checkpoint, print the figures, and write them to any `--out`."""
    parser = model_parser(command, out="A JSON file for the figures, which are printed too.")
    trained = Trained.load(parser, argv)
    out = None if trained.config.out is None else Path(trained.config.out).expanduser()
    if out:
        check_json_out(out, _keys(command), trained.input_files(), trained.config.overwrite)
    data = _data(trained, command)
    trainer = trained.trainer()
    require(trainer.limit_val_batches != 0, "trainer.limit_val_batches", 0, "more than 0")
    data.trainer = trainer
    data.setup(command)  # bad input stops here, before any other rank starts
    figures = getattr(trainer, command)(trained.model, datamodule=data, verbose=False)[0]
    if trainer.is_global_zero:
        text = as_json({**figures, "threshold": trained.model.threshold})
        print(text)
        if out:
            write_text(out, text)


def _keys(command: str) -> list[str]:
    """Return the keys that the command writes, which measuring any two rows reveals."""
    stage = "test" if command == "test" else "val"
    labels = torch.tensor([0, 1])
    metrics = detection_metrics(labels.double(), labels, threshold=1.0)
    return ["threshold", *(f"{stage}/{name}" for name in metrics)]


def _data(trained: Trained, command: str) -> GraphDataModule:
    """The data as it was split in training. Another source, with no split of its own, is measured whole."""
    data, model = trained.data(), trained.model
    if model.has_source(data) or data.graph_fingerprint == model.fingerprint["graph"] or data.split_kind != "random":
        return data
    print("This is not the training graph, so all of its labelled nodes are measured, even any that were in training.")
    return trained.data(fractions=(0, 0, 1) if command == "test" else (0, 1, 0), noise_rate=0.0)
