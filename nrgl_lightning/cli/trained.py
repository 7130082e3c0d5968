"""What the commands that use a trained model start from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from jsonargparse import Namespace
from lightning import Trainer

from nrgl_lightning.cli.launch import follow_launcher
from nrgl_lightning.cli.outputs import check_table_out, input_files
from nrgl_lightning.cli.parsing import Parser, parse
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError
from nrgl_lightning.module import NRGL
from nrgl_lightning.trainer import make_trainer


@dataclass
class Trained:
    """A checkpoint's model, with the data that the command line asks for."""

    parser: Parser
    config: Namespace
    model: NRGL

    @classmethod
    def load(cls, parser: Parser, argv: Sequence[str]) -> "Trained":
        """Load the model that `--ckpt_path` names, and refuse options that would need new training."""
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
        """Make the DataModule that the options describe, with any `changes`."""
        return self.model.data(**{**self.config.data.as_dict(), "seed": self.config.seed_everything, **changes})

    def input_files(self) -> list[Path]:
        """Return the files that the command reads."""
        return input_files(self.config)

    def table_path(self, default: str, columns: Collection[str]) -> Path:
        """Return where a result table goes, once that is known to be safe. `columns` are all that it can have."""
        path = Path(self.config.out or default).expanduser()
        check_table_out(path, columns, self.input_files(), self.config.overwrite)
        return path

    def trainer(self) -> Trainer:
        """Make a Trainer that writes no files."""
        options = self.parser.instantiate(self.config).trainer.as_dict()
        devices, num_nodes = follow_launcher(options["devices"], options["num_nodes"])
        options.update(devices=devices, num_nodes=num_nodes, logger=False, enable_checkpointing=False)
        return make_trainer(**options)
