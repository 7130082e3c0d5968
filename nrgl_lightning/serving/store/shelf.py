"""Streams of chunks in SQLite, under layers of changes that are still in memory."""

import math
import sqlite3
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

from nrgl_lightning.data.events import NEVER
from nrgl_lightning.features.history.kernel import NO_TICK

TABLES = """
CREATE TABLE IF NOT EXISTS chunks (stream INTEGER, tick INTEGER, rank INTEGER, cells BLOB, steps BLOB);
CREATE UNIQUE INDEX IF NOT EXISTS chunks_by_start ON chunks (stream, tick, rank);
CREATE TABLE IF NOT EXISTS progress (only INTEGER PRIMARY KEY, content TEXT);
"""
_BACKWARDS = (
    "SELECT tick, rank, cells, steps FROM chunks WHERE stream = ? AND (tick, rank) < (?, ?) "
    "ORDER BY tick DESC, rank DESC"
)
STREAMS_AT_ONCE = 32  # This many streams are written between two pauses.

Start = tuple[int, int]  # a tick, and a rank among the steps of that tick
Chunk = tuple[int, int, bytes, bytes]  # its start, its record's cells at that point, and the steps up to the next chunk
Layer = dict[int, list[Chunk]]  # for a stream, the chunks that replace all from the first one's start on
FIRST: Start = (NO_TICK, 0)  # of every stream
END: Start = (NEVER, 0)
NO_CHUNK: Chunk = (*FIRST, b"", b"")


class TooLong(Exception):
    """More chunks are needed than the shelf's budget allows."""


class Shelf:
    """Reads through its layers, newest first, and then the database. It writes only to its own layer.

    Args:
        database: What has been written out. Only this shelf's thread may use the connection.
        below: The layers under its own.
        budget: How many chunks it may read beyond the first few of each stream.
        pause: Is called all through long work, and returns when no more urgent work is under way.
    """

    def __init__(
        self,
        database: sqlite3.Connection,
        below: Sequence[Layer] = (),
        budget: float = math.inf,
        pause: Callable[[], None] = lambda: None,
    ) -> None:
        self.database = database
        self.layer: Layer = {}
        self.below = list(below)
        self.budget = budget
        self.pause = pause

    def fork(self, budget: float = math.inf) -> "Shelf":
        """A shelf on top of this one, whose changes count only once they are merged."""
        return Shelf(self.database, [self.layer, *self.below], budget, self.pause)

    def merge(self, layer: Layer) -> None:
        """Take over the changes in a layer above this shelf's."""
        for stream, chunks in layer.items():
            self.replace_tail(stream, chunks)

    def spend(self, count: int) -> None:
        self.pause()
        self.budget -= count
        if self.budget < 0:
            raise TooLong

    def backwards(self, stream: int, before: Start = END) -> Iterator[Chunk]:
        """The chunks that start before `before`, from the last to the first."""
        for layer in (self.layer, *self.below):
            if chunks := layer.get(stream):
                for place in reversed(range(bisect_left(chunks, before))):
                    yield chunks[place]
                before = min(before, chunks[0][:2])
                if before == FIRST:
                    return
        yield from self.database.execute(_BACKWARDS, (stream, *before))

    def replace_tail(self, stream: int, chunks: list[Chunk]) -> None:
        own = self.layer.setdefault(stream, [])
        own[bisect_left(own, chunks[0][:2]) :] = chunks

    def get(self, key: int) -> bytes:
        """What `put` has stored under a key that is no stream's, or nothing."""
        return next(self.backwards(key), NO_CHUNK)[3]

    def put(self, key: int, content: bytes) -> None:
        self.layer[key] = [(*FIRST, b"", content)]


def write_out(shelf: Shelf, progress: str) -> None:
    """Write a shelf's own layer, and the `Progress` that its database then has. The caller begins the transaction."""
    database, layer = shelf.database, shelf.layer
    for streams in _in_parts(sorted(layer)):
        shelf.pause()
        starts = [(stream, *layer[stream][0][:2]) for stream in streams]
        database.executemany("DELETE FROM chunks WHERE stream = ? AND (tick, rank) >= (?, ?)", starts)
        chunks = [(stream, *chunk) for stream in streams for chunk in layer[stream]]
        database.executemany("INSERT INTO chunks VALUES (?, ?, ?, ?, ?)", chunks)
    database.execute("REPLACE INTO progress VALUES (0, ?)", [progress])


def _in_parts(streams: list[int]) -> Iterator[list[int]]:
    return (streams[start : start + STREAMS_AT_ONCE] for start in range(0, len(streams), STREAMS_AT_ONCE))
