"""`nrgl fit`."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from jsonargparse import Namespace
from lightning import Trainer, seed_everything
from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger

from nrgl_lightning.callbacks.thresholds import ConfidenceThreshold, PercentileThreshold, lacking
from nrgl_lightning.cli.parsing import model_parser, parse
from nrgl_lightning.data.sources import absolute
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import require
from nrgl_lightning.files import write_text
from nrgl_lightning.module import NRGL
from nrgl_lightning.run import RunFolder, as_json, choose_folder
from nrgl_lightning.training import explained, make_trainer
from nrgl_lightning.values import as_list

DEMO = ["--data.source=demo", "--data.noise_rate=0.2"]
FOLDER_VARIABLE = "NRGL_RUN_FOLDER"  # tells the ranks that Lightning starts which folder the first one chose


def run(argv: Sequence[str]) -> None:
    parser = model_parser("fit", out="The run's folder. Default: a new one under runs/.")
    config = parse(parser, argv, resuming=True)
    if config.data.source is None and config.ckpt_path is None:
        config = parse(parser, [*DEMO, *argv])
    require(config.data.source is not None, "data.source", None, "the data that the checkpoint was trained on")
    require(0 <= config.seed_everything < 2**32, "seed_everything", config.seed_everything, "0 to 4294967295")
    resume, out = config.pop("ckpt_path"), config.pop("out")
    inherited = os.environ.get(FOLDER_VARIABLE) if int(os.environ.get("LOCAL_RANK", 0)) else None
    folder = Path(inherited) if inherited else choose_folder(out, resume)
    os.environ[FOLDER_VARIABLE] = str(folder)

    seed_everything(config.seed_everything, verbose=False)
    made = parser.instantiate(config)
    data, model = GraphDataModule(**made.data.as_dict()), NRGL(**made.model.as_dict())
    config.data.source, config.data.edges = absolute(config.data.source), data.settings()["edges"]
    keeper = RunFolder(folder, parser.dump(config, skip_unset=False))
    trainer = _trainer(made, keeper)
    if trainer.is_global_zero:  # bad input stops here, before any other rank starts or any file is written
        data.setup("fit")
    with explained():
        trainer.fit(model, datamodule=data, ckpt_path=resume)

    figures = {}
    if len(data.parts["test"]):
        figures = dict(trainer.test(model, datamodule=data, verbose=False)[0])
    figures |= {"threshold": model.threshold, "best_epoch": model.selection.epoch, **model.estimates}
    if trainer.is_global_zero:
        write_text(folder / "metrics.json", as_json(figures))
        _report(model, data, keeper)
        print(as_json(figures), f"The run is in {folder}", sep="\n")


def _report(model: NRGL, data: GraphDataModule, keeper: RunFolder) -> None:
    try:
        from nrgl_lightning.report.page import write_report

        write_report(model, data, keeper.epochs, keeper.folder / "report.html")
    except Exception as error:  # whatever went wrong, the run itself is complete
        print(f"The report could not be made ({error!r}). The model and its metrics are saved.", file=sys.stderr)


def _trainer(made: Namespace, keeper: RunFolder) -> Trainer:
    options = made.trainer.as_dict()
    callbacks = as_list(options["callbacks"])
    callbacks += lacking(callbacks, {PercentileThreshold: made.percentile, ConfidenceThreshold: made.confidence})
    if options["logger"] in (None, True):
        options["logger"] = [CSVLogger(keeper.folder, "logs"), TensorBoardLogger(keeper.folder, "tensorboard")]
    return make_trainer(**{**options, "callbacks": [*callbacks, keeper], "enable_checkpointing": True})
