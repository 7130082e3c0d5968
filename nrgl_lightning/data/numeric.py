"""A graph's features as numbers."""

from collections.abc import Iterator

import numpy as np

from nrgl_lightning.data.graph import Graph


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
