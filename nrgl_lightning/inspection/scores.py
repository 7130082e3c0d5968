"""The table of scores."""

from pathlib import Path

import numpy as np
from torch import Tensor

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.io.output import write_table


def write_scores(path: Path, graph: Graph, scores: Tensor, threshold: float) -> None:
    """Write id, score and flagged for every node, highest score first."""
    ranked, order = scores.sort(descending=True, stable=True)
    flagged = (ranked >= threshold).numpy().astype(np.int8)
    write_table(path, {"id": graph.ids[order.numpy()], "score": ranked.numpy(), "flagged": flagged})
