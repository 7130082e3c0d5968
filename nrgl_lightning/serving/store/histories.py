"""The file of one model's histories. It can lag behind the journal, or be lost, since it follows from that."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nrgl_lightning.serving.store.database import connect, is_damage, transaction
from nrgl_lightning.serving.store.edits import Edits
from nrgl_lightning.serving.store.progress import Progress
from nrgl_lightning.serving.store.shelf import TABLES, Shelf, write_out

PATTERN = "histories-{}.db"


class Histories:
    """The live view of the streams, and a second connection for the one thread that writes them out.

    Args:
        path: The file. A damaged one is made anew.
        is_durable: Whether the file must be sound after a power cut.

    Attributes:
        shelf: The streams as they stand.
        progress: How far they have come.
    """

    def __init__(self, path: Path, is_durable: bool) -> None:
        self.path = path
        synchronous = "NORMAL" if is_durable else "OFF"
        try:
            self.writer = connect(path, TABLES, synchronous)
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            remove(path)
            self.writer = connect(path, TABLES, synchronous)
        self.shelf = Shelf(connect(path, "", synchronous))
        self.progress = self._stored_progress()

    def close(self) -> None:
        self.shelf.database.close()
        self.writer.close()

    def freeze(self, pause: Callable[[], None] = lambda: None) -> tuple[Shelf, str]:
        """Set the changes so far apart. Returns a view of just those for the writing thread, and their progress."""
        frozen = Shelf(self.writer, pause=pause)
        frozen.layer = self.shelf.below[0] if self.shelf.below else self.shelf.layer
        if self.shelf.below:
            frozen.merge(self.shelf.layer)
        self.shelf = Shelf(self.shelf.database, [frozen.layer])
        return frozen, self.progress.text()

    def write_out(self, frozen: Shelf, progress: str) -> None:
        """Write what `freeze` gave. The live view may be used meanwhile."""
        with transaction(self.writer):
            write_out(frozen, progress)
        self.shelf.below = []

    def copy_to(self, path: Path) -> None:
        self.write_out(*self.freeze())
        with closing(sqlite3.connect(path)) as copy:
            self.writer.backup(copy)

    @contextmanager
    def together(self) -> Iterator[None]:
        """Keep all that is settled in the block, or nothing. No other thread may use the histories meanwhile."""
        self.write_out(*self.freeze())
        live, self.shelf = self.shelf, Shelf(self.writer)
        try:
            with transaction(self.writer):
                yield
                self.settle()
        except BaseException:
            self.progress = self._stored_progress()
            raise
        finally:
            self.shelf = live

    def note(self, edits: Edits, applied: int) -> None:
        """Count edits that have been made, and that bring the histories up to the journal's change `applied`."""
        self.progress.note(edits)
        self.progress.applied = applied

    def settle(self) -> None:
        """Within `together`: move the changes so far out of memory."""
        write_out(self.shelf, self.progress.text())
        self.shelf.layer.clear()

    def _stored_progress(self) -> Progress:
        found = self.writer.execute("SELECT content FROM progress").fetchall()
        return Progress.of(found[0][0]) if found else Progress()


def remove(path: Path) -> None:
    """Remove a database, and the files that SQLite keeps beside it."""
    for ending in ("-wal", "-shm", ""):
        path.with_name(path.name + ending).unlink(missing_ok=True)
