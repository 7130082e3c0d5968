"""The folder that holds a journal and its histories, and the order in which threads change them."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Lock, RLock, Thread

from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.scratch import LastingFolder
from nrgl_lightning.models.ensemble import Ensemble
from nrgl_lightning.serving.engine import Engine
from nrgl_lightning.serving.errors import StorageError
from nrgl_lightning.serving.horizon import Span
from nrgl_lightning.serving.ledger import Change
from nrgl_lightning.serving.store.database import explained
from nrgl_lightning.serving.store.edits import together
from nrgl_lightning.serving.store.histories import PATTERN, Histories, remove
from nrgl_lightning.serving.store.journal import Journal
from nrgl_lightning.serving.store.shelf import Shelf, TooLong
from nrgl_lightning.utils.files import LOCK_FILE, locked, unwritable

Plan = Callable[[Engine, Shelf], Change]
Finish = Callable[[Engine, Change], None]

JOURNAL = "journal.db"
PRIVATE_FOLDER = 0o700
QUICK_CHUNKS = 100  # a change that needs more is made while other requests go on
# This many changes stay in memory before the histories are written out. A restart replays them.
UNWRITTEN_CHANGES = 256


class State:
    """A change counts once the journal has it. The histories follow in memory at once, and on disk soon after.

    Args:
        folder: Where it lasts. With None, it is in a temporary folder.
        fill: Puts files into the new folder, before any is opened.

    Attributes:
        lock: Held by whoever reads or changes the live histories.
        engine: The model in use, once one has been given to `use`.
    """

    engine: Engine

    def __init__(self, folder: str | Path | None, fill: Callable[[Path], None] | None = None) -> None:
        self.lasts = folder is not None
        self.lock = RLock()
        self._keeping = Lock()  # held by the one thread that writes the histories out, or makes a long change
        self._replacing = Lock()
        self._meanwhile: list[Change] | None = None  # the quick changes since a long one began
        self._unwritten = 0
        self._histories: dict[str, Histories] = {}
        self._process: int | None = os.getpid()
        with ExitStack() as stack:
            if folder is None:
                temporary = LastingFolder()
                stack.callback(lambda: temporary.remove())  # which also keeps it from going sooner
                self.folder = temporary.path
            else:
                self.folder = Path(folder).expanduser()
                _prepare(self.folder)
                stack.enter_context(locked(self.folder, "Scorer, nrgl serve or nrgl predict", "state"))
            if fill:
                fill(self.folder)
            with explained(self.folder):
                self.journal = Journal(self.folder / JOURNAL, self.lasts)
            stack.callback(self.journal.close)
            self._cleanup = stack.pop_all()

    def close(self) -> None:
        """Write the histories out, and let another process have the folder."""
        if self._process != os.getpid():
            return
        with self._replacing, self._keeping, self.lock, self._cleanup:
            self._process = None
            for histories in self._histories.values():
                with suppress(StorageError), explained(self.folder):  # the journal has it all
                    if self.lasts and self._unwritten:
                        histories.write_out(*histories.freeze())
                histories.close()

    @contextmanager
    def reading(self) -> Iterator[Engine]:
        """Have the live histories to oneself."""
        with self.lock, explained(self.folder):
            if self._process != os.getpid() and (self.lasts or self.engine.log):
                raise InputError(f"{self.folder}: is closed, or belongs to another process. Make a new Scorer here.")
            yield self.engine

    @contextmanager
    def alone(self) -> Iterator[Engine]:
        """As `reading`, and no long change is under way."""
        with self._keeping, self.reading() as engine:
            yield engine

    @contextmanager
    def together(self) -> Iterator[Engine]:
        """Keep all that the block changes, or nothing. The journal commits first, so the histories are never ahead."""
        with self.alone() as engine, engine.histories.together(), self.journal.together():
            yield engine

    def use(
        self,
        ensemble: Ensemble,
        limits: tuple[Span | None, Span | None],
        prepare: Callable[[Engine], None] = lambda engine: None,
    ) -> None:
        """Change to a model, once its histories are up to date. Until then the old one serves.

        `prepare` is called twice: first while other threads go on, and then under the lock.
        """
        with self._replacing, explained(self.folder):
            before = dict(self._histories)
            try:
                engine = Engine(ensemble, self.journal, self._open_histories, limits, self.lasts)
                prepare(engine)
                if engine.histories not in before.values():
                    for _ in range(2):  # the second time, with what came during the first
                        engine.catch_up(self.folder)
                with self._keeping, self.lock:
                    engine.catch_up(self.folder)
                    prepare(engine)
                    engine.follow()
                    self.engine = engine
                    before = {name: one for name, one in self._histories.items() if one is engine.histories}
            finally:
                self._keep_only(before)

    def change(self, plan: Plan, finish: Finish = lambda engine, change: None) -> Change:
        """Make a change and keep it, or leave all as it was.

        Args:
            plan: Checks the request against a view of the histories. It may be called more than once.
            finish: Is called under the lock just before the change is kept, and may add to its entry.
        """
        with self.reading() as engine, suppress(TooLong):
            side = engine.histories.shelf.fork(QUICK_CHUNKS)
            change = plan(engine, side)
            engine.ledger.make(change.edits, side)
            self._keep(change, finish)
            engine.histories.shelf.merge(side.layer)
            self._write_out_if_due()
            return change
        with self._keeping, explained(self.folder):
            try:
                while (found := self._long_change(plan, finish)) is None:
                    pass
                return found
            finally:
                self._meanwhile = None

    def _long_change(self, plan: Plan, finish: Finish) -> Change | None:
        """Make a change beside the live histories, and then the quick ones. None if one of those had the same event."""
        with self.reading() as engine:
            side = engine.histories.freeze(self._give_way)[0].fork()
            meanwhile: list[Change] = []
            self._meanwhile = meanwhile
        change = plan(engine, side)
        engine.ledger.make(change.edits, side)
        ids = set(change.ids) - {None}
        done = 0
        for is_last in (False, False, True):  # each round has less to do, and only the last holds up others
            with self.lock if is_last else ExitStack():
                others = meanwhile[done:]
                done += len(others)
                if any(not ids.isdisjoint(other.ids) for other in others):
                    return None
                for edits in together([other.edits for other in others]):
                    engine.ledger.make(edits, side)
                if is_last:
                    self._keep(change, finish)
                    engine.histories.shelf.layer = side.layer
        return change

    def _keep(self, change: Change, finish: Finish) -> None:
        finish(self.engine, change)
        if change.entry:
            self.engine.histories.note(change.edits, self.journal.write(change.entry))
            self._unwritten += 1
            if self._meanwhile is not None:
                self._meanwhile.append(change)

    def _give_way(self) -> None:
        with self.lock:
            pass

    def _write_out_if_due(self) -> None:
        if self._unwritten >= UNWRITTEN_CHANGES and self._keeping.acquire(blocking=False):
            self._unwritten = 0
            histories = self.engine.histories
            Thread(target=self._write_out, args=(histories, *histories.freeze(self._give_way))).start()

    def _write_out(self, histories: Histories, frozen: Shelf, progress: str) -> None:
        try:
            with suppress(StorageError), explained(self.folder):  # the changes stay in memory for the next try
                histories.write_out(frozen, progress)
        finally:
            self._keeping.release()

    def _open_histories(self, signature: str) -> Histories:
        if signature not in self._histories:
            path = self.folder / PATTERN.format(signature)
            histories = Histories(path, self.lasts)
            if histories.progress.applied > self.journal.last_change:  # as after the journal was restored from a copy
                histories.close()
                remove(path)
                histories = Histories(path, self.lasts)
            self._histories[signature] = histories
        return self._histories[signature]

    def _keep_only(self, kept: dict[str, Histories]) -> None:
        """Close the other histories. If a model is in use, remove their files, and any from earlier runs."""
        for signature in self._histories.keys() - kept.keys():
            self._histories.pop(signature).close()
        for path in self.folder.glob(PATTERN.format("*")) if kept else ():
            if path not in [histories.path for histories in kept.values()]:
                remove(path)


def _prepare(folder: Path) -> None:
    """Make a new state's folder private. One that holds other files is refused."""
    if folder.is_file():
        raise InputError(
            f"{folder}: is a file, and {option('state')} names a folder. If Scorer.save wrote it, make a folder of it "
            f"with Scorer.load(checkpoint, {str(folder)!r}, state=FOLDER)."
        )
    try:
        if not (folder / JOURNAL).exists():
            folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
            if any(path.name not in (LOCK_FILE, "lost+found") for path in folder.iterdir()):
                raise InputError(
                    f"{folder}: holds other files, and no state. Give {option('state')} a folder of its own."
                )
            with suppress(PermissionError):  # a mounted folder may be another user's. Its files are private anyway
                folder.chmod(PRIVATE_FOLDER)
    except OSError as error:
        raise unwritable(folder, error) from error
