"""Opening a private SQLite file, and saying what went wrong with it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nrgl_lightning.serving.errors import StorageError
from nrgl_lightning.utils.files import PRIVATE

CACHE_KILOBYTES = 16_000  # for each connection, which bounds its memory
LOG_BYTES = 64 << 20  # to which SQLite's write-ahead log shrinks again after a large write


def connect(path: Path, tables: str, synchronous: str) -> sqlite3.Connection:
    """Open or make a database with these `tables`. Each statement commits, unless a transaction has begun."""
    if not path.exists():  # opening and closing an existing file would drop this process's locks on it
        path.touch(PRIVATE)  # SQLite gives its other files the same mode
    database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    try:
        database.executescript(
            f"PRAGMA journal_mode = WAL; PRAGMA synchronous = {synchronous}; PRAGMA cache_size = -{CACHE_KILOBYTES};"
            f"PRAGMA journal_size_limit = {LOG_BYTES}; {tables}"
        )
    except sqlite3.Error:
        database.close()
        raise
    return database


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    """Commit the block's statements together, or none of them. Within another transaction, that one decides."""
    if database.in_transaction:
        yield
        return
    database.execute("BEGIN IMMEDIATE")
    try:
        yield
        database.execute("COMMIT")
    finally:
        if database.in_transaction:
            database.execute("ROLLBACK")


def is_damage(error: Exception) -> bool:
    """Whether SQLite has found that a file is no sound database."""
    return type(error) is sqlite3.DatabaseError


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turn a failure of the files in `folder` into one message."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if is_damage(error):
            raise StorageError(
                f"{folder}: the state is damaged ({error}). Remove its histories-* files, which are made again. "
                "If that does not help, restore it from a copy."
            ) from error
        if not isinstance(error, sqlite3.OperationalError):
            raise
        raise StorageError(
            f"{folder}: the state cannot be written ({error}), so nothing was changed. Free some space there."
        ) from error
