"""A graph's features as numbers."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from nrgl_lightning.data.graph import Graph

GROUP = 16  # columns averaged at once
LARGEST = 1e30  # fits float32


def numeric_columns(graph: Graph) -> Iterator[np.ndarray]:
    """Each feature as float64 [N], with NaN where it is empty. A category column gives a 0/1 column per value.

    The graph must conform to a schema, where a code past the listed categories means any other value.
    """
    for column, values in zip(graph.columns, graph.x.T, strict=True):
        if column.kind != "category":
            yield values.astype(np.float64)
            continue
        for code in range(len(column.categories) + 1):
            yield np.where(np.isnan(values), np.nan, values == code)


def summary_columns(graph: Graph, units: Sequence[float]) -> Iterator[np.ndarray]:
    """The numeric columns, each relation's one-hop and two-hop neighbour means of them, and its degrees.

    Means are in the columns' `units`. They are of float32 values, summed in float64, and so do not depend on
    the order of the rows: binning would turn the least rounding error into a different bin.
    """
    own = zip(numeric_columns(graph), units, strict=True)
    while group := list(islice(own, GROUP)):
        yield from (values for values, _ in group)
        with np.errstate(over="ignore"):
            scaled = np.stack([(values / unit).clip(-LARGEST, LARGEST).astype(np.float32) for values, unit in group], 1)
        for edges in graph.relations.values():
            means = scaled
            for _ in range(2):
                means = edges.mean(means.astype(np.float64)).astype(np.float32)
                yield from means.T
    yield from (edges.degree.astype(np.float64) for edges in graph.relations.values())


def unit_of(values: np.ndarray) -> float:
    """A power of two that brings `values` within ±2, without rounding."""
    return float(np.ldexp(0.5, np.frexp(np.nanmax(np.abs(values), initial=0))[1]))
