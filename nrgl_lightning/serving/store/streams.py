"""Each record's steps as two streams on a shelf: one of its events, and one of its reports.

A stream is sorted by time and cut into chunks, and a chunk starts with the cells that its record had at that point.
So a record can be read as of any time from one chunk, and a late step rewrites only its own records' later chunks.
"""

import struct
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

import numpy as np

from nrgl_lightning.features.history import HistoryFeatures
from nrgl_lightning.features.history.kernel import (
    AMOUNT,
    EVENT_CLOCK,
    EVENT_TICK,
    KIND,
    LABEL,
    NUMBERS,
    RECORDS,
    REPORT_CLOCK,
    REPORT_TICK,
    ROW,
    TICK,
    Holds,
    Kind,
    replay,
)
from nrgl_lightning.features.history.sweeper import Actions
from nrgl_lightning.serving.store.events import TIES, WORD, Events
from nrgl_lightning.serving.store.shelf import END, NO_CHUNK, Chunk, Shelf, Start
from nrgl_lightning.utils.arrays import ranges

CHUNK_STEPS = 24
FREE_CHUNKS = 3  # This many chunks of each stream do not count against a shelf's budget.
NUMBER_BITS = 40  # of an event's number. A step's rank is its kind and then that number
OF_EVENTS, OF_REPORTS = range(2)  # a stream's id ends in this bit. Its *sort* is twice its key, plus this bit
_TICK_AND_KIND = struct.Struct("=qq")  # the first two columns of every step
_SIGN = np.uint64(1 << 63)  # the ids of streams are negative, and the numbers of events positive


class Edit(IntEnum):
    """What is done with a step."""

    KEEP = 0
    REMOVE = 1
    ADD = 2
    AMEND = 3  # gives the stored step these summed features


@dataclass(frozen=True)
class Steps:
    """Steps with the streams that they belong to."""

    streams: np.ndarray  # int64 [S]
    sorts: np.ndarray  # int64 [S]
    rows: np.ndarray  # int64 [S, width]: the kernel's steps without records, then the columns that `Streams` names
    edits: np.ndarray  # int64 [S]

    def take(self, chosen: np.ndarray) -> "Steps":
        return Steps(*(values[chosen] for values in vars(self).values()))

    def __add__(self, other: "Steps") -> "Steps":
        return Steps(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


@dataclass(frozen=True)
class Loaded:
    """Stretches of G streams, in the order of their ids."""

    sorts: np.ndarray  # [G]
    starts: list[Start]  # of each stretch
    cells: np.ndarray  # [G, widest record]: at that start
    rows: np.ndarray  # [S, width]: the steps of all
    offsets: np.ndarray  # [G + 1]: where each stream's steps begin

    @property
    def owners(self) -> np.ndarray:
        """The place of each step's stream."""
        return np.arange(len(self.sorts)).repeat(self.offsets[1:] - self.offsets[:-1])


class Streams:
    """Reads and writes the streams of some history features. A stream stores only the columns that it needs.

    Args:
        history: The features.
        has_labels: Whether labels are evidence, if only for the network.

    Attributes:
        width: How many columns a step has.
        summed: The columns of a step with the features that cells sum. One whose record is missing is 0.
        ties: Those with its event's ties.
        entities: Those with the hashes of its event's entities.
        entity_places: Where the entities are among `layout.names`.
        exists: Bool [sorts]: which sorts of streams there are.
        is_of_entity: Bool [sorts].
        gives_summed: Bool [sorts]: whether a summed feature reads such a stream.
    """

    def __init__(self, history: HistoryFeatures, has_labels: bool) -> None:
        self.history = history
        self.program = program = history.program
        layout = history.layout
        keys, names = list(layout.blanks), list(history.settings.scales)
        ends = np.cumsum([RECORDS + len(program.units), len(layout.summed), TIES, len(names)]).tolist()
        self.summed, self.ties, self.entities = (slice(*pair) for pair in pairwise(ends))
        self.width = ends[-1]
        self.entity_places = [layout.names.index(name) for name in names]
        self.view_sorts = np.array([2 * keys.index(view.key) for view in layout.views])

        is_cell = np.arange(layout.cells.shape[1]) < layout.widths[:, None]
        of_reports = layout.cells["holds"] >= Holds.REPORTS
        reads_labels = of_reports.any(1)
        of_reports[:, REPORT_CLOCK] = True
        self._cell_masks = np.stack([is_cell & ~of_reports, of_reports], 1).reshape(2 * len(keys), -1)
        blanks = np.zeros(is_cell.shape, np.int64)
        blanks[is_cell] = np.concatenate(list(layout.blanks.values()))
        self._blanks = [blanks[sort // 2][mask].tobytes() for sort, mask in enumerate(self._cell_masks)]

        is_entity = np.array([len(key) == 1 and key[0] in names for key in keys])
        self.is_of_entity = is_entity.repeat(2)
        self.exists = np.column_stack([np.ones(len(keys), bool), reads_labels | (is_entity & has_labels)]).ravel()
        self.gives_summed = np.zeros(2 * len(keys), bool)
        for reading in program.readings[layout.summed]:
            self.gives_summed[[2 * reading["record"], 2 * reading["record"] + (reading["clock"] != EVENT_CLOCK)]] = True
        self._takes = np.zeros((len(Kind), 2 * len(keys)), bool)  # the sorts of streams that each kind of step joins
        self._takes[Kind.EVENT] = np.column_stack([np.ones(len(keys), bool), reads_labels & program.silent]).ravel()
        self._takes[Kind.WITHDRAWAL :, OF_REPORTS::2] = self.exists[OF_REPORTS::2]

        self._masks = np.zeros((2 * len(keys), ends[-1]), bool)
        self._masks[:, [TICK, KIND, ROW, RECORDS + AMOUNT]] = True
        self._masks[OF_REPORTS::2, [EVENT_TICK, REPORT_TICK, RECORDS + LABEL]] = True
        for key, (mask, cells) in enumerate(zip(self._masks[OF_EVENTS::2], layout.cells, strict=True)):
            mask[RECORDS + cells["value"][cells["value"] >= NUMBERS]] = True
            sums = (cells["holds"] >= Holds.FEATURE) & (cells["holds"] < Holds.REPORTS)
            mask[self.summed] = np.isin(layout.summed, cells["feature"][sums])
            mask[self.ties] = is_entity[key]
            mask[self.entities] = is_entity[key] or self.gives_summed[2 * key]
        self._step_bytes = WORD * self._masks.sum(1)
        self._cell_bytes = WORD * self._cell_masks.sum(1)
        self._sums = self._masks[:, self.summed].any(1)

    @property
    def rows_at_once(self) -> int:
        """The number of events that can be read or written in a few hundred megabytes."""
        return 2**24 // (len(self.view_sorts) * max(self._masks.shape[1], self._cell_masks.shape[1]))

    def ids(self, keys: np.ndarray) -> np.ndarray:
        """Int64 [n, views]: the stream of events of each record that events with these `keys` read, or 0."""
        hashes = self.history.layout.record_keys(keys)
        return np.where(hashes, (hashes << np.uint64(1)) | _SIGN, hashes).view(np.int64)

    def steps(self, events: Events, actions: Actions, edit: Edit, summed: np.ndarray | None = None) -> Steps:
        """The steps that `actions` make in the streams of `events`, whose `summed` features may be given."""
        own = actions.rows
        rows = np.zeros((len(own), self._masks.shape[1]), np.int64)
        floats = rows.view(np.float64)
        rows[:, TICK], rows[:, KIND], rows[:, ROW] = actions.ticks, actions.kinds, events.numbers[own]
        rows[:, EVENT_TICK], rows[:, REPORT_TICK] = events.ticks[own], actions.report_ticks
        floats[:, RECORDS : self.summed.start] = events.values[own]
        floats[:, RECORDS + LABEL] = actions.labels
        if summed is not None:
            floats[:, self.summed] = summed[own]
        rows[:, self.ties] = events.ties[own].view(np.int64)
        rows[:, self.entities] = events.keys[own][:, self.entity_places].view(np.int64)
        ids = self.ids(events.keys)[own, : len(self.exists) // 2].repeat(2, 1)
        places, sorts = (self._takes[actions.kinds] & (ids != 0) & (self._sums | (edit != Edit.AMEND))).nonzero()
        return Steps(ids[places, sorts] + sorts % 2, sorts, rows[places], np.full(len(places), edit))

    def load(
        self,
        shelf: Shelf,
        streams: np.ndarray,
        sorts: np.ndarray,
        since: list[Start],
        until: list[Start],
        links: int = 0,
    ) -> Loaded:
        """The chunks of each of these rising `streams` that hold its steps from `since` to before `until`.

        An entity's streams also reach back to its last `links` events before `since`, and to their reports.
        """
        starts: list[Start] = []
        steps: list[bytes] = []
        cells, sizes = [], []
        step_bytes, is_of_entity = self._step_bytes.tolist(), self.is_of_entity.tolist()
        for stream, sort, first, last in zip(streams.tolist(), sorts.tolist(), since, until, strict=True):
            missing = 0
            if links and is_of_entity[sort] and sort % 2 == OF_REPORTS:
                first = min(first, (starts[-1][0], 0))
            elif is_of_entity[sort]:
                missing = links * step_bytes[sort]
            chunk = NO_CHUNK
            found: list[bytes] = []
            counts = False
            for chunk in shelf.backwards(stream, last):
                found.append(chunk[3])
                if len(found) > FREE_CHUNKS:
                    shelf.spend(1)
                if counts and missing > 0 and (missing := missing - len(chunk[3])) <= 0:
                    first = (chunk[0], 0)  # which of the events of one tick are the last depends on all their ties
                counts = chunk[:2] <= first or counts
                if missing <= 0 and chunk[:2] <= first:
                    break
            starts.append(chunk[:2])
            cells.append(chunk[2] or self._blanks[sort])
            steps += reversed(found)
            sizes.append(sum(map(len, found)) // step_bytes[sort])
        rows = _unpacked(steps, self._masks[sorts.repeat(sizes)])
        return Loaded(sorts, starts, _unpacked(cells, self._cell_masks[sorts]), rows, np.cumsum([0, *sizes]))

    def cells_at(self, loaded: Loaded, owners: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """The cells of the streams at the places `owners`, each before the step at `stops`. Both must be rising."""
        values = loaded.rows.view(np.float64)[:, RECORDS:]
        return replay(
            self.program, loaded.sorts, loaded.offsets, loaded.cells.copy(), loaded.rows, values, owners, stops
        )

    def append(self, shelf: Shelf, steps: Steps) -> bool:
        """Add steps if each goes last in the last chunk of a stream of its own, as most live rows' do. Else False."""
        packed = steps.rows[self._masks[steps.sorts]].tobytes()
        chunks: dict[int, Chunk] = {}
        end = 0
        for stream, size in zip(steps.streams.tolist(), self._step_bytes[steps.sorts].tolist(), strict=True):
            tick, rank, cells, earlier = next(shelf.backwards(stream), NO_CHUNK)
            step, end = packed[end : end + size], end + size
            last = _TICK_AND_KIND.unpack_from(earlier, len(earlier) - size) if earlier else (tick, 0)
            if stream in chunks or len(earlier) >= CHUNK_STEPS * size or _TICK_AND_KIND.unpack_from(step) < last:
                return False
            chunks[stream] = tick, rank, cells, earlier + step
        for stream, chunk in chunks.items():
            shelf.replace_tail(stream, [chunk])
        return True

    def write(self, shelf: Shelf, steps: Steps) -> None:
        """Make the edits of `steps`."""
        if not len(steps.streams):
            return
        ranks = _ranks(steps.rows)
        order, firsts, owners = grouped(steps.streams, ranks, steps.rows[:, TICK])
        heads = order[firsts]
        since = list(zip(steps.rows[heads, TICK].tolist(), ranks[heads].tolist(), strict=True))
        streams, sorts = steps.streams[heads], steps.sorts[heads]
        loaded = self.load(shelf, streams, sorts, since, [END] * len(since))

        owners = np.concatenate([loaded.owners, owners])
        rows = np.concatenate([loaded.rows, steps.rows[order]])
        edits = np.concatenate([np.zeros(len(loaded.rows), np.int64), steps.edits[order]])
        order = np.lexsort((edits, _ranks(rows), rows[:, TICK], owners))  # so an edit follows the step that it is of
        owners, edits = owners[order], edits[order]
        is_kept = edits % 2 == 0
        is_kept[np.flatnonzero(edits == Edit.REMOVE) - 1] = False
        is_changed = edits != Edit.KEEP
        if len(amended := np.flatnonzero(edits == Edit.AMEND)):
            new = rows[order[amended], self.summed] * self._masks[sorts[owners[amended]], self.summed]
            is_changed[amended] = (rows[order[amended - 1], self.summed] != new).any(1)
            rows[order[amended - 1], self.summed] = new
        sizes = np.bincount(owners[is_kept], minlength=len(sorts))
        edited = Loaded(sorts, loaded.starts, loaded.cells, rows[order[is_kept]], np.append(0, sizes.cumsum()))
        self.store(shelf, streams, edited, np.flatnonzero(np.bincount(owners[is_changed])))

    def store(self, shelf: Shelf, streams: np.ndarray, loaded: Loaded, places: np.ndarray) -> None:
        """Cut the stretches at these `places` into chunks, which replace the rest of their streams."""
        offsets, sorts = loaded.offsets, loaded.sorts
        counts = np.maximum(-((offsets[places] - offsets[places + 1]) // CHUNK_STEPS), 1)
        owners = places.repeat(counts)
        begins = offsets[owners] + CHUNK_STEPS * ranges(np.zeros_like(counts), counts)
        cells = self.cells_at(loaded, owners, begins)[self._cell_masks[sorts[owners]]].tobytes()
        step_sorts = sorts[loaded.owners]
        steps = loaded.rows[self._masks[step_sorts]].tobytes()
        ends = np.append(0, self._step_bytes[step_sorts].cumsum())
        cell_end = 0
        columns = (
            owners,
            sorts[owners],
            begins,
            ends[begins],
            ends[np.minimum(begins + CHUNK_STEPS, offsets[owners + 1])],
        )
        tails: dict[int, list[Chunk]] = {}
        cell_bytes = self._cell_bytes.tolist()
        for owner, sort, begin, first, last in zip(*(values.tolist() for values in columns), strict=True):
            own, cell_end = cells[cell_end : cell_end + cell_bytes[sort]], cell_end + cell_bytes[sort]
            tail = tails.setdefault(owner, [])
            start = (int(loaded.rows[begin, TICK]), int(_ranks(loaded.rows[begin]))) if tail else loaded.starts[owner]
            tail.append((start[0], start[1], b"" if own == self._blanks[sort] else own, steps[first:last]))
        for stream, tail in zip(streams[places].tolist(), tails.values(), strict=True):
            shelf.replace_tail(stream, tail)


def grouped(streams: np.ndarray, *keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The order by stream and then by `keys` from the last, where each stream begins in it, and each one's stream."""
    order = np.lexsort((*keys, streams))
    is_first = np.ones(len(order), bool)
    is_first[1:] = streams[order[1:]] != streams[order[:-1]]
    return order, is_first.nonzero()[0], is_first.cumsum() - 1


def _ranks(rows: np.ndarray) -> np.ndarray:
    return rows[..., KIND] << NUMBER_BITS | rows[..., ROW]


def _unpacked(parts: list[bytes], mask: np.ndarray) -> np.ndarray:
    found = np.zeros(mask.shape, np.int64)
    found[mask] = np.frombuffer(b"".join(parts), np.int64)
    return found
