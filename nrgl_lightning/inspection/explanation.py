"""Why one node has its score: what happens without each column, and without each neighbour."""

from copy import copy
from typing import Any

import numpy as np
import torch

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.neighbourhood import NOBODY, neighbourhood, with_copies
from nrgl_lightning.errors import InputError, require, warn
from nrgl_lightning.features.cells import shown_value
from nrgl_lightning.features.pipeline import typical_values
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.inspection.homophily import learned_weights
from nrgl_lightning.inspection.reasons import reasons
from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.models.ensemble import Ensemble, Model, ensemble_of

EDGE_BUDGET = 5_000_000  # trying each of d neighbours costs d² edges, so a hub has only some of them tried
MIN_TRIED = 20
LEAST_SCORE = 1e-15  # keeps log-odds finite


def explain(
    model: Model, data: Any, node_id: str, top: int = 5, edges: Any = None, history: Any = None, related: Any = None
) -> dict[str, Any]:
    """A node's score, and the `top` columns, neighbours and reasons that moved it most.

    `data` is a `GraphDataModule`, or a source with any `edges`, `history` and `related`. Each item is taken away in
    turn: a column gets its typical value, and a neighbour loses its edges to the node. `effect` is the log-odds that
    it added to the score, with the rest of the graph and the history features held fixed.

    Example:
        >>> answer = explain(Ensemble.load("checkpoints/demo.ckpt"), "demo", "7", top=2)
        >>> answer["id"], len(answer["columns"])
        ('7', 2)
    """
    require(top >= 1, "top", top, "1 or more")
    ensemble = ensemble_of(model)
    source = _read(ensemble, data, edges, history, related)
    node = _find(source, str(node_id))
    pipeline = ensemble.pipeline
    whole = pipeline.with_groups(source)
    typical = np.array(pipeline.typical or typical_values(whole))[: len(whole.columns)]
    hops = ensemble.network.best_network.hops + pipeline.neighbours.hops
    kept = neighbourhood(whole, np.array([node]), hops)
    around = whole.subgraph(kept)
    centre = int(np.searchsorted(kept, node))

    neighbours = _candidates(ensemble, around, centre)
    width = len(typical)
    absent = np.concatenate([np.full(1 + width, NOBODY), neighbours])
    copies = with_copies(around, np.full(len(absent), centre), absent)
    first = around.num_nodes  # the copy that is unchanged
    copies.x[first + 1 + np.arange(width), np.arange(width)] = typical
    copies = pipeline.with_neighbours(copies)
    scores = ensemble.decision.probability(ensemble.fold_logits(copies, first + torch.arange(len(absent))).mean(1))
    odds = scores.logit(eps=LEAST_SCORE)
    changes = [
        {"effect": float(odds[0] - without), "score_without": float(score)}
        for without, score in zip(odds[1:], scores[1:], strict=True)
    ]

    columns = [
        {"column": column.name, "value": shown_value(source, node, column.name), **change}
        for column, change in zip(whole.columns, changes[:width], strict=True)
    ]
    weights = _weights(ensemble, copies, first)
    linked = [
        {
            "id": around.ids[other].decode(),
            "relation": ", ".join(name for name, edges in around.relations.items() if other in edges.of(centre)),
            "homophily": float(np.mean(weights[other])) if weights else None,
            **change,
        }
        for other, change in zip(neighbours, changes[width:], strict=True)
    ]
    values = copies.values(np.array([first]))
    effects = ensemble.contributions(copies, torch.tensor([first])).numpy()
    return {
        "id": str(node_id),
        "score": float(scores[0]),
        "flagged": bool(scores[0] >= ensemble.threshold),
        "columns": _largest(columns, top),
        "neighbours": _largest(linked, top),
        "neighbours_tried": len(neighbours),
        "reasons": reasons(ensemble, source, whole, np.array([node]), values, effects, top)[0],
    }


def _read(ensemble: Ensemble, data: Any, edges: Any, history: Any, related: Any) -> Graph:
    if isinstance(data, LabelledGraph):
        ensemble.instruct(data)
        data = copy(data)
        data.hold_all()
        graph = data.unlabelled_graph
        history = data.history
    else:
        graph = ensemble.read(data, edges, history, related=related)
    warn(ensemble.check(graph, history is not None))
    return graph


def _find(graph: Graph, node_id: str) -> int:
    found = np.flatnonzero(graph.ids == node_id.encode(errors="replace"))
    if not len(found):
        raise InputError(
            f"{graph.origin}: has no node {node_id!r}. Give an id exactly, such as {graph.ids[0].decode()!r}."
        )
    return int(found[0])


def _candidates(ensemble: Ensemble, graph: FeatureTable, node: int) -> np.ndarray:
    """The node's neighbours or, for a hub, those whose own scores are the least usual among them."""
    neighbours = np.setdiff1d(neighbourhood(graph, np.array([node]), 1), [node])
    limit = max(EDGE_BUDGET // max(len(neighbours), 1), MIN_TRIED)
    if len(neighbours) <= limit:
        return neighbours
    logits = ensemble.fold_logits(ensemble.pipeline.with_neighbours(graph), torch.from_numpy(neighbours)).mean(1)
    return neighbours[(logits - logits.median()).abs().topk(limit).indices.numpy()]


def _weights(ensemble: Ensemble, transformed: FeatureTable, node: int) -> dict[int, list[float]]:
    """The learned weights of the node's edges, by neighbour. Without a network there are none."""
    weights: dict[int, list[float]] = {}
    if ensemble.network.template.is_absent:
        return weights
    block, weight = learned_weights(ensemble, transformed)
    for edges in block.graph.relations.values():
        own = weight[edges.indptr[node] : edges.indptr[node + 1]]
        for other, value in zip(edges.of(node).tolist(), own.tolist(), strict=True):
            weights.setdefault(other, []).append(value)
        weight = weight[len(edges.indices) :]
    return weights


def _largest(entries: list[dict[str, Any]], count: int) -> list[dict[str, Any]]:
    return sorted(entries, key=lambda entry: -abs(entry["effect"]))[:count]
