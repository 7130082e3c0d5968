"""A graph's features as numbers."""

from collections.abc import Iterator

import numpy as np

from nrgl_lightning.data.graph import Graph

LARGEST = 1e30  # fits float32


def numeric_columns(graph: Graph, rows: np.ndarray | slice = slice(None)) -> Iterator[np.ndarray]:
    """Each feature of `rows` as float64, with NaN where it is empty: the graph's own, and then the derived ones.

    A category column gives a 0/1 column per value. The graph must conform to a schema, where a code past the
    listed categories means any other value.
    """
    for block in numeric_blocks(graph, rows):
        for values in block:
            yield values.astype(np.float64)


def numeric_blocks(graph: Graph, rows: np.ndarray | slice) -> Iterator[np.ndarray]:
    """The `numeric_columns` as arrays [columns, n] of any floats: one for each own feature, and one for all others."""
    for column, values in zip(graph.columns, graph.x[rows].T, strict=True):
        if column.kind == "category":
            codes = np.arange(len(column.categories) + 1)[:, None]
            yield np.where(np.isnan(values), np.float32(np.nan), values == codes)
        else:
            yield values[None]
    if graph.derived is not None:
        yield graph.derived[rows].T


def numeric_matrix(graph: Graph, rows: np.ndarray) -> np.ndarray:
    """The `numeric_columns` of `rows`, side by side, as float32."""
    own = num_own_columns(graph)
    matrix = np.empty((len(rows), own + (0 if graph.derived is None else graph.derived.shape[1])), np.float32)
    if graph.derived is not None:
        matrix[:, own:] = graph.derived[rows]
    with np.errstate(over="ignore"):
        for index, values in zip(range(own), numeric_columns(graph, rows), strict=False):
            matrix[:, index] = values
    matrix[:, :own].clip(-LARGEST, LARGEST, out=matrix[:, :own])
    return matrix


def num_own_columns(graph: Graph) -> int:
    """How many of the `numeric_columns` are the graph's own."""
    return sum(len(column.categories) + 1 if column.kind == "category" else 1 for column in graph.columns)


def feature_of_columns(graph: Graph) -> np.ndarray:
    """For each of the `numeric_columns`, its feature's place among the own and then the derived ones."""
    widths = [len(column.categories) + 1 if column.kind == "category" else 1 for column in graph.columns]
    widths += [1] * (0 if graph.derived is None else graph.derived.shape[1])
    return np.repeat(np.arange(len(widths)), np.array(widths, int))


def feature_values(graph: Graph, index: int) -> np.ndarray:
    """The values [N] of the feature in this place among the own and then the derived ones."""
    if index < len(graph.columns):
        return graph.x[:, index]
    assert graph.derived is not None
    return graph.derived[:, index - len(graph.columns)]


def unit_of(values: np.ndarray) -> float:
    """A power of two that brings `values` within ±2, without rounding."""
    largest = np.nanmax(np.abs(values), initial=0)
    _, exponent = np.frexp(largest)
    return float(np.ldexp(0.5, exponent))
