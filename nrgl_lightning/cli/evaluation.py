"""What `nrgl validate` and `nrgl test` share."""

from collections.abc import Sequence
from pathlib import Path

from nrgl_lightning.cli.parsing import model_parser
from nrgl_lightning.cli.trained import Trained
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError
from nrgl_lightning.files import write_text
from nrgl_lightning.run import as_json


def evaluate(command: str, argv: Sequence[str]) -> None:
    trained = Trained.load(model_parser(command, out="A JSON file for the figures, which are printed too."), argv)
    data, trainer = _data(trained, command), trained.trainer()
    data.trainer = trainer
    data.setup(command)  # bad input stops here, before any other rank starts
    figures = getattr(trainer, command)(trained.model, datamodule=data, verbose=False)[0]
    if trainer.is_global_zero:
        text = as_json({**figures, "threshold": trained.model.threshold})
        print(text)
        if trained.config.out:
            write_text(Path(trained.config.out), text)


def _data(trained: Trained, command: str) -> GraphDataModule:
    """The data, split so that no node that the model trained on is measured by accident."""
    data = trained.data()
    if data.split_kind != "random" or data.graph_fingerprint == trained.model.fingerprint["graph"]:
        return data
    if data.settings()["source"] == trained.model.data_settings["source"]:
        raise InputError(
            f"{data.graph.origin}: has changed since training, so its random split cannot be repeated. "
            "Restore it, mark the nodes to measure in a split column, or train again."
        )
    print("This is not the training graph, so all of its labelled nodes are measured.")
    return trained.data(fractions=(0, 0, 1) if command == "test" else (0, 1, 0), noise_rate=0.0)
