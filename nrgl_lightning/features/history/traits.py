"""Choosing the history of a log's other columns, on the evidence of the training labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.features.admission import Admission
from nrgl_lightning.features.history.catalogue import define_trait
from nrgl_lightning.features.history.group import HistoryFeatures
from nrgl_lightning.features.history.settings import Settings, Trait, level_unit
from nrgl_lightning.features.keys import key_columns, likely_pairs

TRAITS_AT_ONCE = 24  # bounds the memory of their records


def admitted_traits(settings: Settings, graph: Graph, admission: Admission[Trait]) -> tuple[Trait, ...]:
    """Try each column by itself and with each entity, and then pairs of the most telling columns."""
    keys = key_columns(graph)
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
        if column.kind == "number" and not column.since and column.name != settings.amount_column:
            unit = level_unit(graph.cells(column.name))
            yield from (Trait("level", (entity, column.name), unit) for entity in settings.scales)


def _offer(settings: Settings, graph: Graph, admission: Admission[Trait], traits: Sequence[Trait]) -> None:
    for start in tqdm(range(0, len(traits), TRAITS_AT_ONCE), "Trying features", leave=False, disable=None, delay=2):
        some = tuple(traits[start : start + TRAITS_AT_ONCE])
        features = HistoryFeatures(replace(settings, traits=some), [define_trait(settings, one) for one in some])
        for trait, values in zip(some, np.ascontiguousarray(features.compute(graph)[admission.nodes].T), strict=True):
            admission.offer(trait, values)
