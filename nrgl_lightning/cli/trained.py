"""What the commands that use a trained model start from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import torch
from jsonargparse import Namespace

from nrgl_lightning.cli.outputs import check_table_out, input_files
from nrgl_lightning.cli.parsing import Parser, parse
from nrgl_lightning.errors import InputError, option, warn
from nrgl_lightning.io.options import SourceOptions
from nrgl_lightning.models.ensemble import Ensemble
from nrgl_lightning.sampling.options import DataOptions
from nrgl_lightning.utils.values import plain

TRAINING_OPTIONS = ("category_columns", "weight_column", "split_column", "verified_column")
SCORING_OPTIONS = {field.name for field in fields(SourceOptions)} - set(TRAINING_OPTIONS)


@dataclass
class Trained:
    """A checkpoint's model, with the data that the command line asks for."""

    config: Namespace
    ensemble: Ensemble
    module: Any = None  # the `NRGL` that owns the ensemble, if the parser has the training options

    @classmethod
    def load(cls, parser: Parser, argv: Sequence[str]) -> "Trained":
        """Load the model that `--ckpt_path` names."""
        config = parse(parser, argv)
        if config.ckpt_path is None:
            raise InputError(f"{parser.prog} needs a trained model. Give one with --ckpt_path RUN/best.ckpt.")
        if "trainer" in config:
            from nrgl_lightning.cli.training_options import load_module

            module = load_module(parser, config)
            return cls(config, module.ensemble, module)
        ensemble = Ensemble.load(config.ckpt_path)
        ensemble.threshold = config.model.threshold
        return cls(config, ensemble.to(torch.device("cuda" if torch.cuda.is_available() else "cpu")))

    def data_settings(self) -> dict[str, Any]:
        """Return the options of the data."""
        return self.ensemble.settings_for(**self.config.data.as_dict(), seed=self.config.seed_everything)

    def data(self) -> DataOptions:
        """Return the data that the options describe, to be read by the rules of training."""
        data = DataOptions(**self.data_settings())
        self.ensemble.instruct(data)
        return data

    def warn_of_unused(self) -> None:
        """Name the options that were changed since training, and on which no score depends."""
        trained = self.ensemble.record.settings
        given = plain(self.config.data.as_dict())
        names = [
            field.name for field in fields(DataOptions) if field.name not in SCORING_OPTIONS and field.name in trained
        ]
        warn(self.ensemble.unread_labels(given))
        if changed := [option(f"data.{name}") for name in names if given.get(name, trained[name]) != trained[name]]:
            warn([f"Scores do not depend on {', '.join(changed)}. To apply that, train again."])

    def input_files(self) -> list[Path]:
        """Return the files that the command reads."""
        return input_files(self.config)

    def table_path(self, default: str, columns: Collection[str]) -> Path:
        """Return where a result table goes, once that is known to be safe. `columns` are all that it can have."""
        path = Path(self.config.out or default).expanduser()
        check_table_out(path, columns, self.input_files(), self.config.overwrite)
        return path
