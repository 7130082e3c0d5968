"""The one file that `Scorer.save` writes: a ZIP archive of a state's databases and the `Scorer`'s limits."""

import json
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from nrgl_lightning.data.events import Clock
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.scratch import scratch_folder
from nrgl_lightning.models.digest import NO_LOG
from nrgl_lightning.models.ensemble import Ensemble
from nrgl_lightning.serving.format1 import Inheritance
from nrgl_lightning.serving.horizon import Span, as_span
from nrgl_lightning.serving.state import JOURNAL, State
from nrgl_lightning.serving.store.histories import PATTERN
from nrgl_lightning.serving.store.journal import Journal
from nrgl_lightning.utils.files import atomic

LIMITS = "limits.json"


def save(state: State, path: Path) -> None:
    """Whatever happens, `path` holds a whole state."""
    with scratch_folder() as scratch:
        with state.alone() as engine:
            state.journal.copy_to(scratch / JOURNAL)
            engine.histories.copy_to(scratch / engine.histories.path.name)
        limits = engine.log and vars(engine.log.limits) | {"clock": vars(engine.log.limits.clock)}
        with atomic(path) as draft, ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(LIMITS, json.dumps(limits))
            for file in sorted(scratch.iterdir()):
                archive.write(file, file.name)


class Saved:
    """A file that `save` or nrgl 0.3.0 wrote. Nothing is unpickled, and all of it is checked against its checksums.

    Attributes:
        limits: Its `horizon` and its `max_gap`.
    """

    def __init__(self, path: Path, ensemble: Ensemble) -> None:
        self.path = path
        self.ensemble = ensemble
        self.limits: tuple[Span | None, Span | None] = None, None
        self._inheritance: Inheritance | None = None
        with self._explained(), ZipFile(path) as archive:
            self._is_old = LIMITS not in archive.namelist()
            if self._is_old:
                self._read_old()
            elif archive.testzip() or JOURNAL not in archive.namelist():
                raise ValueError
            elif limits := json.loads(archive.read(LIMITS)):
                self._set_limits(limits["horizon"], limits["max_gap"], Clock(**limits["clock"]))

    def fill(self, folder: Path) -> None:
        """Put the state into a folder that has none."""
        if (folder / JOURNAL).exists():
            raise InputError(f"{folder}: holds a state already. Give {option('state')} a new folder.")
        if self._inheritance:
            with self._explained(), atomic(folder / JOURNAL) as draft, closing(Journal(draft, False)) as journal:
                self._inheritance.write_to(journal, self.ensemble.schema)
        elif not self._is_old:
            with self._explained(), ZipFile(self.path) as archive:
                histories = [Path(name).name for name in archive.namelist() if Path(name).match(PATTERN.format("*"))]
                for name in (JOURNAL, *histories):
                    with atomic(folder / name) as draft, archive.open(name) as source, draft.open("wb") as target:
                        shutil.copyfileobj(source, target)

    def _read_old(self) -> None:
        old = Inheritance(1, self.path.read_bytes())
        earlier, has_log = self.ensemble.earlier_digest, "ticks" in old.arrays
        if int(old.arrays["nrgl_scorer"]) != 1:
            raise ValueError
        if str(old.arrays["model"]) != earlier and (has_log or earlier != NO_LOG):
            raise InputError(
                f"{self.path}: was saved with another model. Give that checkpoint, or start from the history."
            )
        if has_log and self.ensemble.schema.clock:
            self._inheritance = old
            self._set_limits(int(old.arrays["times"][1]), int(old.arrays["max_gap"]), self.ensemble.schema.clock)

    def _set_limits(self, horizon: int | None, max_gap: int, clock: Clock) -> None:
        self.limits = None if horizon is None else as_span(horizon, clock), as_span(max_gap, clock)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
            raise InputError(
                f"{self.path}: cannot be read ({error.strerror}). Give a file that Scorer.save wrote."
            ) from error
        except Exception as error:  # a damaged file fails in many ways
            raise InputError(
                f"{self.path}: is damaged, or is not a Scorer's state. Copy it again, or start from the history."
            ) from error
