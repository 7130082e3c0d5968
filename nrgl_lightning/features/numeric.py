"""A graph's features as numbers."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.graph import Graph

GROUP = 16  # columns averaged at once, which bounds the memory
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


def neighbour_columns(graph: Graph, units: Sequence[float]) -> Iterator[np.ndarray]:
    """Columns that summarise each node's neighbours.

    Each relation and numeric column gives three: the neighbours' mean, the neighbours' mean of that mean, and the
    node's gap to the first. Each relation also gives its log degree, with both means.

    Means are in the columns' `units`. They are of float32 values, summed in float64, and so do not depend on
    the order of the rows: binning would turn the least rounding error into a different bin.
    """
    own = zip(numeric_columns(graph), units, strict=True)
    for _ in range(0, len(units), GROUP):
        group = [_scaled(values, unit) for values, unit in islice(own, GROUP)]
        values = np.stack(group, 1)
        for edges in graph.relations.values():
            near = _mean(edges, values)
            for block in (near, _mean(edges, near), values - near):
                yield from block.T
    for edges in graph.relations.values():
        degree = np.log1p(edges.degree[:, None]).astype(np.float32)
        near = _mean(edges, degree)
        yield from (block[:, 0] for block in (degree, near, _mean(edges, near)))


def _scaled(values: np.ndarray, unit: float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return (values / unit).clip(-LARGEST, LARGEST).astype(np.float32)


def _mean(edges: Adjacency, values: np.ndarray) -> np.ndarray:
    return edges.mean(values.astype(np.float64)).astype(np.float32)


def unit_of(values: np.ndarray) -> float:
    """A power of two that brings `values` within ±2, without rounding."""
    largest = np.nanmax(np.abs(values), initial=0)
    _, exponent = np.frexp(largest)
    return float(np.ldexp(0.5, exponent))
