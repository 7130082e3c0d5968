"""The columns of a history, checked like those of the table."""

from dataclasses import replace

import numpy as np

from nrgl_lightning.changes.drift import Reference
from nrgl_lightning.changes.profile import history_origin
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.errors import InputError

MAX_ROWS = 50_000  # far more than any change worth a warning needs


def column_lines(graph: Graph, history: np.ndarray, inputs: Inputs, reference: Reference | None) -> list[str]:
    """Lines on drift in the rows of `history`, and on categories that are mostly unknown.

    A table would be refused for the latter. A history is not, since a log's model reads no earlier row's categories.
    A few new values get no line: they were named on the day that they were scored.
    """
    if not len(history):
        return []
    graph = replace(graph, origin=history_origin(graph, history))
    rows = np.random.default_rng(0).choice(history, min(len(history), MAX_ROWS), replace=False)
    lines: list[str] = []
    try:
        inputs.check(graph, rows)
    except InputError as error:
        lines += map(str, error.problems)
    if reference:
        lines += [f"{graph.origin}: {line}" for line in reference.column_changes(inputs.conform(graph), rows)]
    return lines
