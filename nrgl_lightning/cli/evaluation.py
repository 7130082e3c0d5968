"""What `nrgl validate` and `nrgl test` share."""

from collections.abc import Sequence
from pathlib import Path

from nrgl_lightning.callbacks.run_folder import as_json
from nrgl_lightning.cli.outputs import check_json_out
from nrgl_lightning.cli.parsing import model_parser
from nrgl_lightning.cli.trained import Trained
from nrgl_lightning.cli.training_options import scoring_trainer
from nrgl_lightning.data.graph import TEST
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import require
from nrgl_lightning.metrics import METRIC_NAMES
from nrgl_lightning.utils.files import write_text


def evaluate(command: str, argv: Sequence[str]) -> None:
    """Measure a checkpoint, print the figures, and write them to any `--out`."""
    parser = model_parser(command, out="A JSON file for the figures, which are printed too.")
    trained = Trained.load(parser, argv)
    out = None if trained.config.out is None else Path(trained.config.out).expanduser()
    if out:
        check_json_out(out, _keys(command), trained.input_files(), trained.config.overwrite)
    data = _data(trained, command)
    trainer = scoring_trainer(parser, trained.config)
    require(trainer.limit_val_batches != 0, "trainer.limit_val_batches", 0, "more than 0")
    data.trainer = trainer
    data.setup(command)  # bad input stops here, before any other rank starts
    figures = getattr(trainer, command)(trained.module, datamodule=data, verbose=False)[0]
    if trainer.is_global_zero:
        ensemble = trained.ensemble
        if ensemble.measured_on(data, _stage(command)) is not ensemble:
            print("These figures are of the backtest's model, since the saved one has learned rows as late as these.")
        kind = {"corrected_for_noise": ensemble.corrected_for_noise}
        text = as_json({**figures, "threshold": ensemble.threshold, **kind})
        print(text)
        if out:
            write_text(out, text)


def _stage(command: str) -> str:
    return "test" if command == "test" else "val"


def _keys(command: str) -> list[str]:
    """Return the keys that the command can write."""
    return ["threshold", "corrected_for_noise", *(f"{_stage(command)}/{name}" for name in METRIC_NAMES)]


def _data(trained: Trained, command: str) -> GraphDataModule:
    """The data as it was split in training. Another source is measured whole, unless a split is given or asked for."""
    settings = trained.data_settings()
    data: GraphDataModule = trained.module.data(**settings)
    data.need_labels = True
    record = trained.ensemble.measured.record
    has_split = data.split_kind == "given" or (data.split == "temporal" and data.shares[TEST] > 0)
    if has_split or record.has_source(data) or record.has_graph(data):
        return data
    print("This is not the training graph, so all of its labelled nodes are measured.")
    whole = {"split": "random", "fractions": (0, 0, 1) if command == "test" else (0, 1, 0), "noise_rate": 0.0}
    return trained.module.data(**{**settings, **whole})
