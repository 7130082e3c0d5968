"""The refusals and warnings of `predict`, for rows that come one at a time. No warning is given twice."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from nrgl_lightning.changes.holes import hole_lines, rest
from nrgl_lightning.changes.keys import KnownKeys
from nrgl_lightning.changes.long_numbers import refuse_rounded
from nrgl_lightning.changes.part import Part
from nrgl_lightning.changes.profile import TableProfile
from nrgl_lightning.changes.reports import LEAST_ROWS, LEAST_ROWS_WITH_HISTORY, stopped_lines
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import Clock, EventLog
from nrgl_lightning.data.graph import UNLABELLED, Graph, row_ids
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.data.unknown import MAX_NAMED, MOST
from nrgl_lightning.errors import InputError
from nrgl_lightning.features.hour_clock import HourClock
from nrgl_lightning.io.read.cautions import no_known_labels
from nrgl_lightning.io.read.row import ORIGIN, Row
from nrgl_lightning.io.tables.spelling import quote
from nrgl_lightning.serving.store.progress import Progress
from nrgl_lightning.serving.store.spellings import Spellings, StoredKeys

BATCH_CELLS = 200  # This many cells of a category column are judged together, as those of a table would be.
HISTORY = "the history"
LATEST = "the latest rows"
WINDOW = 1000  # The keys and times of this many latest rows are judged together, after every BATCH_CELLS rows.


class Watch:
    """Sees what a `Scorer` is given, and returns the lines to warn of.

    Args:
        schema: The model's schema.
        inputs: Its categories.
        profile: That of its training table.
        clock: That of its hours.
    """

    def __init__(self, schema: Schema, inputs: Inputs, profile: TableProfile, clock: HourClock) -> None:
        self.schema = schema
        self._log = _LogWatch(schema, profile)
        self._zones = _ZoneWatch(self._log.time_name, clock)
        self._least_rows = LEAST_ROWS
        self._past = np.empty(0)  # the last times of the history, until a later row has come
        self._said: set[str] = set()
        self._lacks_labels = False
        columns = enumerate(inputs.columns)
        self._columns = {place: _ColumnWatch(inputs, column) for place, column in columns if column.kind == "category"}

    def learn(self, history: Graph) -> None:
        """For a model that was saved without a profile, take that of its `history`."""
        self._log.profile = self._log.profile.or_of(history, np.arange(history.num_nodes))

    def follow(self, spellings: Mapping[str, Callable[[], Spellings]], progress: Progress) -> None:
        """Start from a log, whose keys in each `link_by` column are kept up to date in its `spellings`."""
        shapes = self._log.profile.shapes
        self._log.known = {name: StoredKeys(name, own, shapes(name)) for name, own in spellings.items()}
        if progress.recent:
            self._least_rows = LEAST_ROWS_WITH_HISTORY
            self._past = np.array(progress.recent)
            self._log.reached = progress.recent[-1]

    def check(self, row: Row) -> None:
        """Refuse a row whose keys or time are written in a way that would change the scores."""
        self._zones.check(row)
        for name, known in self._log.known.items():
            if (key := row.entities[name]) and not known.has(key):
                if self._log.profile.has_numbers(name):
                    refuse_rounded(ORIGIN, name, [key])
                known.check_key(ORIGIN, key)
        if (times := self._log.profile.times) and self.schema.clock:
            times.check_unit(ORIGIN, self._log.time_name, np.array([row.ticks]), self.schema.clock, self._log.reached)

    def check_table(self, graph: Graph) -> list[str]:
        """Check the keys and the times of a graph's scored rows against those of the log."""
        part = Part.of(graph.origin, graph, graph.scored)
        lines = []
        for name, known in self._log.known.items() if len(self._past) else ():
            for key in part.keys[name]:
                known.check_key(graph.origin, key)
            lines += known.check_table(graph.origin, part.keys[name])
        return lines + self._hole_before(part.ticks) if graph.context is None else lines

    def scored(self, row: Row) -> list[str]:
        """Note a row that has been scored. Its categories are checked now, and not when it is added."""
        lines = self._seen(row) + self._zones.see(row)
        for place, watch in self._columns.items():
            if not np.isnan(row.x[place]):
                lines += watch.see(row.words[watch.column.name], int(row.x[place]))
        return lines

    def added(self, row: Row, progress: Progress) -> list[str]:
        """Note a row that is in the log now."""
        self._log.reached = max(self._log.reached, row.ticks)
        return self._seen(row) + self.missing_labels(ORIGIN, progress)

    def lacking_id(self, row: Row) -> list[str]:
        line = f"{ORIGIN}: has no {quote(str(self.schema.id))}, so no label can name it, and an equal row is its retry."
        return self._once([line]) if self.schema.id and not row.id else []

    def missing_labels(self, origin: str, progress: Progress) -> list[str]:
        """A line if the log is long and has no label."""
        labels = self.schema.labels
        has_any = progress.frauds if labels.presume_normal else progress.reports
        if self._lacks_labels or has_any or not labels.are_evidence or progress.events < self._least_rows:
            return []
        self._lacks_labels = True
        return [no_known_labels(origin)]

    def stopped_labels(self, origin: str, progress: Progress) -> list[str]:
        """A line if frauds would have been reported since the last one, had they come at their usual rate."""
        clock, lag, last = self.schema.clock, self._log.profile.lag, progress.last_fraud
        if clock is None or lag is None or not progress.frauds or last <= progress.first:
            return []
        missing = progress.frauds * (progress.now - lag - rest(clock) - last) / (last - progress.first)
        return stopped_lines(origin, clock, last, progress.now, missing)

    def _seen(self, row: Row) -> list[str]:
        lines = self._once(row.warnings)
        if len(self._past) and row.ticks > self._past[-1]:
            lines += self._hole_before(np.array([row.ticks]))
            self._past = np.empty(0)
        return lines + self._log.see(row) if self.schema.is_log else lines

    def _hole_before(self, ticks: np.ndarray) -> list[str]:
        """Only the last time stands for the history, since its own holes were named when it came."""
        if self.schema.clock is None or not len(self._past) or not len(ticks):
            return []
        later = np.append(self._past, ticks[:1])
        return hole_lines(HISTORY, self._past[-1:], later, self.schema.clock, self._log.profile.pause)

    def _once(self, lines: Iterable[str]) -> list[str]:
        new = [line for line in lines if line not in self._said]
        self._said.update(new)
        return new


class _LogWatch:
    """Judges a log's latest rows as a table. A service must go on, so what `predict` would refuse is only a warning."""

    def __init__(self, schema: Schema, profile: TableProfile) -> None:
        self.profile = profile
        self.known: dict[str, KnownKeys] = {}
        self.reached = 0  # the latest tick that has been added
        self.time_name = schema.time.name if schema.time else "time"
        self._clock = schema.clock
        self._missing_values = schema.missing_values
        self._rows: dict[tuple[object, ...], Row] = {}  # a row that is scored and then added is here once
        self._said: set[tuple[str, bytes | None]] = set()  # each column, with any key that was named

    def see(self, row: Row) -> list[str]:
        """Note a row. Returns the new lines on the latest rows, if it is time to judge them."""
        count = len(self._rows)
        self._rows[row.id, row.ticks, *row.entities.values()] = row
        if len(self._rows) == count or len(self._rows) % BATCH_CELLS:
            return []
        self._rows = dict(list(self._rows.items())[-WINDOW:])
        rows = self._rows.values()
        keys = {name: dict(Counter(key for row in rows if (key := row.entities[name]))) for name in self.known}
        part = Part(LATEST, keys, self._clock, np.sort([row.ticks for row in rows]))
        found = {(name, key): line for name in (self.time_name, *keys) for key, line in self._judge(part, name).items()}
        lines = [line for topic, line in found.items() if topic not in self._said]
        self._said.update(found)
        return lines

    def _judge(self, part: Part, name: str) -> dict[bytes | None, str]:
        """The lines on one column, each under the key that it names, or under None."""
        busy = {}
        try:
            if name in part.keys:
                lines = self.known[name].check_table(LATEST, part.keys[name])
                busy = self.profile.check_keys(part, name, self._missing_values)
            else:
                lines = self.profile.check_times(part, name, self.reached)
        except InputError as error:
            return {None: str(error)}
        return dict([*busy.items(), *((None, line) for line in lines)])


class _ZoneWatch:
    """Notices rows that were converted to one zone, where the model reads each on its own clock."""

    def __init__(self, name: str, clock: HourClock) -> None:
        self.name = name
        self.clock = clock
        self._latest: deque[tuple[int, int]] = deque(maxlen=max(WINDOW, 2 * clock.longest_run))
        self._count = 0
        self._alarmed = False

    def check(self, row: Row) -> None:
        if self.clock.is_own and row.offset is None:
            self.clock.check(ORIGIN, self.name, EventLog(Clock(), np.array([row.ticks])), np.arange(1))

    def see(self, row: Row) -> list[str]:
        """What `predict` would refuse the latest rows for, if it is time to judge them."""
        if self._alarmed or not self.clock.is_own:
            return []
        self._latest.append((row.ticks, row.offset or 0))
        self._count += 1
        if self._count % BATCH_CELLS == 0:
            ticks, offsets = np.array(self._latest).T
            try:
                self.clock.check(LATEST, self.name, EventLog(Clock(), ticks, offsets=offsets), np.arange(len(ticks)))
            except InputError as error:
                self._alarmed = True
                return [str(error)]
        return []


class _ColumnWatch:
    """Names the first MAX_NAMED unknown values of a category column, and says once if they come to be most of it."""

    def __init__(self, inputs: Inputs, column: Column) -> None:
        self.inputs = inputs
        self.column = column
        self._named: set[str] = set()
        self._batch: list[str] = []
        self._unlisted = 0
        self._alarmed = False

    def see(self, word: str, code: int) -> list[str]:
        """Lines on one filled cell, which the model reads as `code`."""
        lines = []
        is_unlisted = code == len(self.column.categories)
        may_name = is_unlisted and len(self._named) < MAX_NAMED and word not in self._named
        if may_name and (lines := self._check(ORIGIN, [word])):
            self._named.add(word)
        self._batch.append(word)
        self._unlisted += is_unlisted
        return lines + self._end_batch() if len(self._batch) == BATCH_CELLS else lines

    def _end_batch(self) -> list[str]:
        """What `predict` would refuse these cells for, if anything. A service must go on, so it is only a warning."""
        words, unlisted = self._batch, self._unlisted
        self._batch, self._unlisted = [], 0
        if not self._alarmed and unlisted > MOST * len(words):
            try:
                self._check(LATEST, words)
            except InputError as error:
                self._alarmed = True
                return [str(error)]
        return []

    def _check(self, origin: str, words: list[str]) -> list[str]:
        """`Schema.check` for a table that has only these cells."""
        codes = {word: code for code, word in enumerate(dict.fromkeys(words))}
        column = Column(self.column.name, "category", tuple(codes), stored_as="text")
        x = np.array([[codes[word]] for word in words], np.float64)
        graph = Graph(origin, row_ids(len(x)), x, (column,), {}, np.full(len(x), UNLABELLED, np.int8))
        return self.inputs.check(graph, graph.scored)
