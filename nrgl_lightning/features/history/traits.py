"""Choosing the history of a log's other columns, on the evidence of the training labels."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from tqdm import tqdm

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.features.admission import Admission
from nrgl_lightning.features.history.catalogue import define_trait
from nrgl_lightning.features.history.group import HistoryFeatures
from nrgl_lightning.features.history.settings import Settings, Trait, level_unit
from nrgl_lightning.features.keys import key_columns, key_hashes, likely_pairs
from nrgl_lightning.utils.arrays import sorted_set

TRAITS_AT_ONCE = 24  # bounds the memory of their records
RECORDS_PER_ROW = 0.5  # In a log on disk, a trait is not tried if it could need more records than this for each row.


def admitted_traits(settings: Settings, graph: Graph, admission: Admission[Trait]) -> tuple[Trait, ...]:
    """Try each column by itself and with each entity, and then pairs of the most telling columns.

    The columns of related tables get no history, since a related row that comes late would change earlier events.
    """
    own = [column.name for column in graph.columns if column.table is None]
    keys = [name for name in key_columns(graph) if name in own]
    _offer(settings, graph, admission, list(_single_traits(settings, graph, keys)))
    if settings.labels:
        keys.sort(key=lambda name: -admission.strength(Trait("risk", (name,))))
        pairs = likely_pairs([*settings.scales, *keys], graph.num_nodes)
        _offer(settings, graph, admission, [Trait("risk", pair) for pair in pairs if pair[1] in keys])
    return tuple(admission.admit())


def _single_traits(settings: Settings, graph: Graph, keys: Sequence[str]) -> Iterator[Trait]:
    for name in keys:
        yield from (Trait(kind, (name,)) for kind in ("count", "risk", "recent risk")[: 3 if settings.labels else 1])
        yield from (Trait("habit", (entity, name)) for entity in settings.scales)
    for column in graph.columns:
        if column.kind == "number" and not (column.since or column.table) and column.name != settings.amount_column:
            unit = level_unit(graph.cells(column.name))
            yield from (Trait("level", (entity, column.name), unit) for entity in settings.scales)


def _batches(graph: Graph, traits: Sequence[Trait]) -> list[tuple[Trait, ...]]:
    """The traits that are tried together. In a log on disk, their records must not outgrow the memory."""
    sizes, limit = [1.0] * len(traits), float(TRAITS_AT_ONCE)
    if graph.excerpt and graph.weights is not None:
        distinct = cache(lambda name: len(sorted_set(key_hashes(graph, name))))
        limit = RECORDS_PER_ROW * graph.weights.sum()
        keys = (one.names[: 1 if one.kind == "level" else None] for one in traits)
        sizes = [max(math.prod(map(distinct, key)), limit / TRAITS_AT_ONCE) for key in keys]
    batches: list[list[Trait]] = []
    held = math.inf
    for trait, size in zip(traits, sizes, strict=True):
        if size <= limit:
            if held + size > limit:
                batches.append([])
                held = 0
            batches[-1].append(trait)
            held += size
    return list(map(tuple, batches))


def _offer(settings: Settings, graph: Graph, admission: Admission[Trait], traits: Sequence[Trait]) -> None:
    for some in tqdm(_batches(graph, traits), "Trying features", leave=False, disable=None, delay=2):
        features = HistoryFeatures(replace(settings, traits=some), [define_trait(settings, one) for one in some])
        for trait, values in zip(some, np.ascontiguousarray(features.compute(graph)[admission.nodes].T), strict=True):
            admission.offer(trait, values)
