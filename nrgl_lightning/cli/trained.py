"""What the commands that use a trained model start from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jsonargparse import Namespace
from lightning import Trainer

from nrgl_lightning.cli.parsing import Parser, parse
from nrgl_lightning.data.output import check_table_path
from nrgl_lightning.data.sources import source_files
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError
from nrgl_lightning.module import NRGL
from nrgl_lightning.training import make_trainer


@dataclass
class Trained:
    """A checkpoint's model, with the data that the command line asks for."""

    parser: Parser
    config: Namespace
    model: NRGL

    @classmethod
    def load(cls, parser: Parser, argv: Sequence[str]) -> "Trained":
        config = parse(parser, argv)
        if config.ckpt_path is None:
            raise InputError(f"{parser.prog} needs a trained model. Give one with --ckpt_path RUN/best.ckpt.")
        model = NRGL.load_from_checkpoint(config.ckpt_path, threshold=config.model.threshold)
        asked = NRGL(**parser.instantiate(config).model.as_dict()).hparams
        for name, value in model.hparams.items():
            if asked[name] != value:
                raise InputError(
                    f"{config.ckpt_path}: was trained with model.{name} = {value}, not {asked[name]}. "
                    "Leave that option out: only --model.threshold can change after training."
                )
        return cls(parser, config, model)

    def data(self, **changes: object) -> GraphDataModule:
        return self.model.data(**{**self.config.data.as_dict(), "seed": self.config.seed_everything, **changes})

    def table_path(self, default: str, data: GraphDataModule) -> Path:
        """Where a result table goes, checked before any work is done."""
        path = Path(self.config.out or default).expanduser()
        check_table_path(path)
        if path.exists() and any(path.samefile(file) for file in source_files(data.source, data.root, data.edges)):
            raise InputError(f"{path}: is the input. Choose another --out.")
        return path

    def trainer(self) -> Trainer:
        options = self.parser.instantiate(self.config).trainer.as_dict()
        return make_trainer(**{**options, "logger": False, "enable_checkpointing": False})
