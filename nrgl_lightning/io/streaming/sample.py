"""A weighted sample that stands for a log on disk. It has every row that was ever called an anomaly."""

from dataclasses import dataclass, replace

import numpy as np

from nrgl_lightning.data.content import entity_hashes, float_bits, id_hash, mix
from nrgl_lightning.data.dataset import Dataset
from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.excerpt import Excerpt
from nrgl_lightning.data.graph import ANOMALY, Graph
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.read.ids import unknown_ids
from nrgl_lightning.io.read.labels import read_label_times
from nrgl_lightning.io.streaming.chances import Chances
from nrgl_lightning.io.streaming.drawn import Drawn
from nrgl_lightning.io.streaming.exposure import Exposure
from nrgl_lightning.io.streaming.spool import Spool
from nrgl_lightning.io.streaming.windows import LabelRows, Windows
from nrgl_lightning.io.tables.spelling import quote

WINDOWS_IN_MEMORY = 4  # A window has `max_rows` divided by this. The sample takes as many rows of each kind.


@dataclass(eq=False, kw_only=True)
class Sample(Drawn):
    """The rows that were drawn.

    Args:
        places: Each row's place in the tables.
        is_even: The rows of a smaller sample, in which an anomaly is as likely to be as any other row.
    """

    places: np.ndarray
    is_even: np.ndarray


def sample_of(graph: Graph) -> Sample | None:
    """The sample that a graph is, if it is one."""
    return graph.excerpt.log if graph.excerpt and isinstance(graph.excerpt.log, Sample) else None


def sampled(windows: Windows, max_rows: int) -> Dataset:
    """Read a log to disk, and then read the sample of it."""
    size = max(max_rows // WINDOWS_IN_MEMORY, 1)
    tables = Chances(windows.num_scored, size), Chances(len(windows) - windows.num_scored, size)
    spool, all_chances = _spooled(windows, size, tables)

    drawn = []
    for piece, chances in zip(spool.pieces("Sampling"), all_chances, strict=True):
        least = np.where(piece.places < windows.num_scored, *(table.least for table in tables))
        luck = _luck(piece.graph)
        is_end = np.zeros(len(luck), bool)  # so that the sample begins and ends when the log does
        is_end[piece.order[0]] = piece.start == 0
        is_end[piece.order[-1]] |= piece.start + len(luck) == spool.num_rows
        rows = np.flatnonzero(is_end | (luck < chances))
        weights = np.where(is_end, 1, 1 / chances.astype(float))
        drawn.append((piece.start + rows, piece.places[rows], weights[rows], (is_end | (luck < least))[rows]))
    positions, places, weights, is_even = map(np.concatenate, zip(*drawn, strict=True))
    sample = Sample(spool, positions, windows.schema.max_links, places=places, is_even=is_even)

    order = np.argsort(places)
    with windows.window(places[order]) as window:
        rows = order[np.searchsorted(places, window.places, sorter=order)]
    graph = window.dataset.rows
    lines = [line for file in windows.label_files for line in _unknown_ids(file, windows, graph)]
    notes = (
        spool.description,
        f"All count as history. The figures here are of a weighted sample of {len(rows):,}, with every anomaly label.",
    )
    graph = replace(
        graph,
        weights=weights[rows] * (1 if graph.weights is None else graph.weights),
        excerpt=Excerpt(sample, rows),
        notes=(*notes, *graph.notes),
        warnings=(*graph.warnings, *lines),
    )
    return replace(window.dataset, rows=graph)


def _spooled(windows: Windows, size: int, tables: tuple[Chances, Chances]) -> tuple[Spool, list[np.ndarray]]:
    """The log on disk, and the chances of each window's rows. The `tables` are the node table and its history."""
    spool, exposure = Spool(), Exposure()
    chances, hashes = [], []
    for window in windows.in_time(size):
        graph, events = window.dataset.graph, window.dataset.events
        assert graph.log is not None
        labels = graph.labels.copy()
        labels[events.rows[events.labels == ANOMALY]] = ANOMALY
        exposures = exposure.add(graph, labels == ANOMALY)
        order = np.argsort(graph.log.ticks, kind="stable")
        chances.append(np.empty(len(order), np.float32))
        for is_history, table in enumerate(tables):
            rows = order[(window.places[order] >= windows.num_scored) == is_history]
            chances[-1][rows] = table.add(graph.log.ticks[rows], labels[rows], exposures[rows])
        hashes.append(id_hash(graph.ids if graph.has_ids and not windows.schema.reuses_ids else graph.ids[:0]))
        spool.add(graph.without_labels(), window.places)
    _require_one_time(spool, hashes)
    return spool, chances


def _require_one_time(spool: Spool, parts: list[np.ndarray]) -> None:
    """Refuse an id that stands in two windows, given the hashes of all ids."""
    hashes = np.concatenate(parts)
    parts.clear()
    hashes.sort()
    repeated = hashes[1:][hashes[1:] == hashes[:-1]]
    seen: set[bytes] = set()
    for piece in spool.pieces("Checking ids") if len(repeated) else ():
        ids = set(piece.graph.ids[np.isin(id_hash(piece.graph.ids), repeated)].tolist())
        if twice := ids & seen:
            raise InputError(
                f"{piece.graph.origin}: the id {quote(min(twice).decode())} has two times, but an id is one event "
                f"({len(repeated):,} rows are so). Remove the copies, or give both the same time. If ids start again "
                f"in each table, use {option('data.id_column', 'none')}."
            )
        seen |= ids


def _luck(graph: Graph) -> np.ndarray:
    """A number from 0 to 1 for each row, which depends neither on its place nor on its id."""
    assert graph.log is not None
    total = mix(graph.log.ticks.view(np.uint64))
    for name in sorted(graph.entities):
        total = mix(total + entity_hashes(graph, name))
    if graph.log.amount is not None:
        total = mix(total + float_bits(graph.log.amount.astype(np.float32)))
    return total / 2.0**64


def _unknown_ids(file: LabelRows, windows: Windows, graph: Graph) -> list[str]:
    """As in `EventReader.add_file`, for the labels that no window has taken."""
    assert graph.log is not None
    if file.is_taken.all():
        return []
    is_judged = np.ones(len(file.is_taken), bool)
    if (times := file.sheet.find(file.layout.time)) and windows.schema.labels.time:
        ticks = read_label_times(file.sheet, times, windows.schema)
        is_judged = (ticks == NEVER) | ((ticks >= graph.log.ticks.min()) & (ticks <= graph.log.ticks.max()))
    return unknown_ids(file.sheet, file.ids, ~file.is_taken, is_judged)
