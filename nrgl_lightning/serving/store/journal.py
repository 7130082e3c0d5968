"""All events, labels and related rows that were acknowledged. Nothing in it depends on a model."""

import json
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple

from nrgl_lightning.errors import InputError
from nrgl_lightning.io.tables.table import without_zero_fraction
from nrgl_lightning.serving.store.database import connect, transaction

FORMAT_VERSION = 2  # of a state. Format 1 was one file of arrays, without a journal
TABLES = """
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS batches (number INTEGER PRIMARY KEY, related TEXT, reading TEXT, content BLOB);
CREATE INDEX IF NOT EXISTS batches_of_related ON batches (related) WHERE related IS NOT NULL;
CREATE TABLE IF NOT EXISTS events (
    number INTEGER PRIMARY KEY, id TEXT, row TEXT, batch INTEGER, place INTEGER, answer TEXT,
    withdrawn INTEGER DEFAULT 0
);
CREATE INDEX IF NOT EXISTS events_by_id ON events (ltrim(id, '0'));
CREATE TABLE IF NOT EXISTS labels (event INTEGER, label INTEGER, tick INTEGER, ticks_a_unit INTEGER, review INTEGER);
CREATE INDEX IF NOT EXISTS labels_by_event ON labels (event);
CREATE TABLE IF NOT EXISTS changes (number INTEGER PRIMARY KEY, event INTEGER);
"""
_EACH = "(SELECT value FROM json_each(?))"


class Event(NamedTuple):
    """An event's cells are its `row`, or else the row at `place` in a `batch`."""

    number: int
    id: str | None
    row: str | None = None
    batch: int | None = None
    place: int | None = None
    answer: str | None = None  # what a retry gets


class Label(NamedTuple):
    """A label event. Of those with the same time, the last one holds."""

    event: int
    label: int
    tick: int | None  # None if it has no time of its own
    ticks_a_unit: int  # of the clock that counted the tick
    review: bool = False


class Batch(NamedTuple):
    """Rows that came together: a Parquet file, dicts as a JSON list of `row_text`, or a state file of format 1."""

    number: int
    related: str | None  # the related table that they are of, if any
    reading: str | None  # of a Parquet file: JSON on how the original was spelled
    content: bytes | str


@dataclass
class Entry:
    """What is written at once."""

    events: list[Event] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    withdrawn: list[int] = field(default_factory=list)
    batches: list[Batch] = field(default_factory=list)
    answers: dict[int, str] = field(default_factory=dict)  # for events that had none

    def __bool__(self) -> bool:
        return any(vars(self).values())


class Journal:
    """The SQLite file of all acknowledged changes. Threads may share it.

    Args:
        path: Its file.
        is_durable: Whether each write waits until the disk has it.
    """

    def __init__(self, path: Path, is_durable: bool) -> None:
        if path.exists():
            with closing(sqlite3.connect(path)) as database:
                version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise InputError(f"{path.parent}: was written by a later version of nrgl. Upgrade nrgl.")
        self._database = connect(path, TABLES, "FULL" if is_durable else "OFF")
        self._lock = RLock()
        if not self._all("PRAGMA user_version")[0][0]:
            self._all(f"PRAGMA user_version = {FORMAT_VERSION}")
        last = self._all("SELECT (SELECT max(number) FROM events), (SELECT max(number) FROM batches)")[0]
        self.event_numbers, self.batch_numbers = (count((number or 0) + 1) for number in last)

    def close(self) -> None:
        self._database.close()

    def copy_to(self, path: Path) -> None:
        with self._lock, closing(sqlite3.connect(path)) as copy:
            self._database.backup(copy)

    @contextmanager
    def together(self) -> Iterator[None]:
        """Keep all that the block writes, or nothing."""
        with self._lock, transaction(self._database):
            yield

    def write(self, entry: Entry) -> int:
        """Write an entry, and return the number of the last change."""
        changed = [*(one.number for one in entry.events), *(one.event for one in entry.labels), *entry.withdrawn]
        statements: dict[str, Sequence[Sequence[Any]]] = {
            "INSERT INTO batches VALUES (?, ?, ?, ?)": entry.batches,
            "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, 0)": entry.events,
            "INSERT INTO labels VALUES (?, ?, ?, ?, ?)": entry.labels,
            "UPDATE events SET withdrawn = 1 WHERE number = ?": [[number] for number in entry.withdrawn],
            "UPDATE events SET answer = ?2 WHERE number = ?1": list(entry.answers.items()),
            "INSERT INTO changes (event) VALUES (?)": [[number] for number in dict.fromkeys(changed)],
        }
        with self.together():
            for statement, rows in statements.items():
                if rows:
                    self._database.executemany(statement, rows)
            return self.last_change

    @property
    def last_change(self) -> int:
        return self._all("SELECT coalesce(max(number), 0) FROM changes")[0][0]

    def changes_after(self, number: int, limit: int) -> tuple[list[int], int]:
        """The events of the next changes, and the number of the last of those."""
        found = self._all("SELECT event, number FROM changes WHERE number > ? ORDER BY number LIMIT ?", number, limit)
        return sorted({event for event, _ in found}), found[-1][1] if found else number

    def find(self, id: str) -> Event | None:
        """The last event that has this id, and has not been withdrawn."""
        return next((event for event in self.twins(id) if event.id == id), None)

    def twins(self, id: str) -> list[Event]:
        """The standing events whose ids differ from this one at most in leading zeros, the last one first."""
        query = "SELECT number, id, row, batch, place, answer FROM events WHERE ltrim(id, '0') = ? AND NOT withdrawn"
        return sorted((Event(*found) for found in self._all(query, id.lstrip("0"))), reverse=True)

    def withdrawn(self, ids: Collection[str]) -> list[Event]:
        """The withdrawn events with these ids, or with their twins."""
        query = f"SELECT number, id, row, batch, place FROM events WHERE ltrim(id, '0') IN {_EACH} AND withdrawn"
        return sorted(Event(*found) for found in self._all(query, json.dumps([id.lstrip("0") for id in ids])))

    def last_row(self) -> str | None:
        """The `row` of the last event, if it came alone."""
        return next(iter(self._all("SELECT row FROM events ORDER BY number DESC LIMIT 1")), [None])[0]

    def ids_like(self, ids: Collection[str]) -> dict[int, str]:
        """The ids of standing events by rising number, if they differ from these at most as a spreadsheet would."""
        wanted = {own.lstrip("0") for id in ids for own in (id, without_zero_fraction(id.removeprefix("'")))}
        query = f"SELECT number, id FROM events WHERE ltrim(id, '0') IN {_EACH} AND NOT withdrawn"
        return dict(sorted(self._all(query, json.dumps(list(wanted)))))

    def events(self, numbers: Sequence[int]) -> list[Event]:
        """The events with these numbers, except any that were withdrawn."""
        query = f"SELECT number, id, row, batch, place FROM events WHERE number IN {_EACH} AND NOT withdrawn"
        return [Event(*found) for found in self._all(query, json.dumps(numbers))]

    def labels(self, numbers: Sequence[int]) -> list[Label]:
        """The labels of these events, in the order in which they came."""
        query = f"SELECT * FROM labels WHERE event IN {_EACH} ORDER BY rowid"
        return [Label(*found) for found in self._all(query, json.dumps(numbers))]

    def batch(self, number: int) -> Batch:
        return Batch(*self._all("SELECT * FROM batches WHERE number = ?", number)[0])

    def related_after(self, number: int) -> list[Batch]:
        """The batches of related rows that came after the batch `number`, in order."""
        query = "SELECT * FROM batches INDEXED BY batches_of_related WHERE related IS NOT NULL AND number > ?"
        return sorted(Batch(*found) for found in self._all(query, number))

    def forget_batch(self, number: int) -> None:
        self._all("DELETE FROM batches WHERE number = ?", number)

    def fact(self, name: str) -> Any:
        """What `note` has kept under `name`, or None."""
        found = self._all("SELECT value FROM facts WHERE name = ?", name)
        return json.loads(found[0][0]) if found else None

    def note(self, name: str, value: Any) -> None:
        self._all("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    def _all(self, statement: str, *parameters: Any) -> list[Any]:
        with self._lock:
            return self._database.execute(statement, parameters).fetchall()
