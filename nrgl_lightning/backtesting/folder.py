"""The folder of a backtest, from which a stopped one resumes."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nrgl_lightning.errors import InputError, option
from nrgl_lightning.evaluation.rolling import Backtest, Period
from nrgl_lightning.evaluation.text import as_json
from nrgl_lightning.io.output import write_table
from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.report.pages import write_backtest
from nrgl_lightning.utils.files import locked, write_text

SETTINGS, METRICS, SCORES, REPORT = FILES = ("backtest.json", "metrics.json", "scores.csv", "report.html")
PERIOD = "period_{}.json"


@dataclass(frozen=True)
class BacktestFolder:
    """Keeps each finished period, and then the results.

    Args:
        path: The folder, or None to keep nothing.
        resumes: Whether it holds periods of this very backtest.
        writes: Whether this process writes to it. Of several ranks, the first does.
    """

    path: Path | None
    resumes: bool = False
    writes: bool = False

    @classmethod
    @contextmanager
    def opened(
        cls, out: str | Path | None, settings: Mapping[str, Any], overwrite: bool, inputs: Sequence[Path], writes: bool
    ) -> Iterator["BacktestFolder"]:
        """Hold the folder for a backtest with these `settings`. Other work in it is replaced only on `overwrite`."""
        if out is None:
            yield cls(None)
            return
        path = Path(out).expanduser()
        text = json.dumps(settings, indent=2)
        with locked(path) if writes else nullcontext():
            present = [
                file for file in (*(path / name for name in FILES), *path.glob(PERIOD.format("*"))) if file.exists()
            ]
            resumes = (path / SETTINGS).is_file() and (path / SETTINGS).read_bytes() == text.encode()
            if any(one.resolve().is_relative_to(path.resolve()) for one in inputs):
                raise InputError(f"{path}: holds the input. Choose another {option('out')}.")
            if present and not resumes and not overwrite:
                what = "a backtest of other data or settings" if (path / SETTINGS).exists() else present[0].name
                raise InputError(f"{path}: holds {what}. Choose another {option('out')}, or add {option('overwrite')}.")
            if writes and not resumes:
                for file in present:
                    file.unlink()
                write_text(path / SETTINGS, text)
            yield cls(path, resumes, writes)

    def load(self, place: int) -> Period | None:
        """A period that was finished before."""
        if not (self.path and self.resumes and (file := self.path / PERIOD.format(place + 1)).exists()):
            return None
        try:
            return Period(**json.loads(file.read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(f"{file}: is damaged. Remove it, and that period is trained again.") from error

    def save(self, place: int, period: Period) -> None:
        """Keep a finished period."""
        if self.path and self.writes:
            write_text(self.path / PERIOD.format(place + 1), json.dumps(vars(period)), private=True)

    def finish(self, result: Backtest, data: LabelledGraph, settings: Mapping[str, Any]) -> None:
        """Write the figures, the scores and the report."""
        if self.path and self.writes:
            write_text(self.path / METRICS, as_json(result.figures))
            write_table(self.path / SCORES, result.table)
            write_backtest(result, data, settings, self.path / REPORT)
