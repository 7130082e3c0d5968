"""Why a node has its score."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import torch

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.graph import UNLABELLED, Graph
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.detector import Detector
from nrgl_lightning.errors import InputError, require
from nrgl_lightning.inspection.homophily import learned_weights

EDGE_BUDGET = 5_000_000  # trying each of d neighbours costs d² edges, so a hub has only some of them tried
MIN_TRIED = 20


def explain(model: Detector, data: GraphDataModule, node_id: str, top: int = 5) -> dict[str, Any]:
    """A node's score, and the `top` columns and neighbours that moved it most.

    Each is taken away in turn: a column gets its typical value, and a neighbour loses its edges to the node.
    `effect` is the log-odds that it added to the score, with the rest of the graph held fixed.
    """
    require(top >= 1, "top", top, "1 or more")
    assert model.schema is not None
    graph, node = model.schema.conform(data.graph), _find(data.graph, str(node_id))
    neighbours = _candidates(model, data.graph, graph, node)
    copies = _with_copies(graph, node, neighbours)
    scores = model.scores_of(copies, torch.arange(graph.num_nodes, copies.num_nodes))
    odds = scores.logit(eps=1e-15)
    changes = [
        {"effect": float(odds[0] - without), "score_without": float(score)}
        for without, score in zip(odds[1:], scores[1:], strict=True)
    ]
    values = {
        column.name: _shown(column, value) for column, value in zip(data.graph.columns, data.graph.x[node], strict=True)
    }
    columns: list[dict[str, Any]] = [
        {"column": column.name, "value": values[column.name], **change}
        for column, change in zip(graph.columns, changes, strict=False)
    ]
    ranked = sorted(zip(neighbours, changes[len(columns) :], strict=True), key=lambda pair: -abs(pair[1]["effect"]))
    weights = _weights(model, copies, graph.num_nodes)
    return {
        "id": str(node_id),
        "score": float(scores[0]),
        "flagged": bool(scores[0] >= model.threshold),
        "columns": sorted(columns, key=lambda entry: -abs(entry["effect"]))[:top],
        "neighbours": [
            {
                "id": graph.ids[other].decode(),
                "relation": ", ".join(name for name, edges in graph.relations.items() if other in edges.of(node)),
                "homophily": float(np.mean(weights[other])),
                **change,
            }
            for other, change in ranked[:top]
        ],
        "neighbours_tried": len(neighbours),
    }


def _find(graph: Graph, node_id: str) -> int:
    found = np.flatnonzero(graph.ids == node_id.encode(errors="replace"))
    if not len(found):
        raise InputError(
            f"{graph.origin}: has no node {node_id!r}. Give an id exactly, such as {graph.ids[0].decode()!r}."
        )
    return int(found[0])


def _candidates(model: Detector, source: Graph, graph: Graph, node: int) -> np.ndarray:
    """The node's neighbours or, for a hub, those whose own scores are the least usual among them."""
    neighbours = np.unique(np.concatenate([np.zeros(0, int), *(edges.of(node) for edges in graph.relations.values())]))
    limit = max(EDGE_BUDGET // max(len(neighbours), 1), MIN_TRIED)
    if len(neighbours) <= limit:
        return neighbours
    logits = model.logits(source, torch.from_numpy(neighbours))
    return neighbours[(logits - logits.median()).abs().topk(limit).indices.numpy()]


def _with_copies(graph: Graph, node: int, neighbours: np.ndarray) -> Graph:
    """The graph, then copies of `node`: one unchanged, one without each column, one without each neighbour.

    Edges lead from the copies but not to them, so one exact pass scores all and they disturb no other node.
    """
    width = len(graph.columns)
    x = np.tile(graph.x[node], (1 + width + len(neighbours), 1))
    x[1 + np.arange(width), np.arange(width)] = list(map(_typical, graph.columns, graph.x.T))
    absent = np.concatenate([np.full(1 + width, -1), neighbours])
    relations = {}
    for name, edges in graph.relations.items():
        kept = edges.of(node) != absent[:, None]
        relations[name] = Adjacency(
            np.concatenate([edges.indptr, edges.indptr[-1] + kept.sum(1).cumsum()]),
            np.concatenate([edges.indices, np.broadcast_to(edges.of(node), kept.shape)[kept]]),
        )
    ids = np.concatenate([graph.ids, np.repeat(graph.ids[node], len(x))])
    unknown: dict[str, Any] = {
        "labels": np.full(len(ids), UNLABELLED, np.int8),
        "split": None,
        "time": None,
        "verified": None,
        "context": None,
    }
    return replace(graph, ids=ids, x=np.concatenate([graph.x, x]), relations=relations, **unknown)


def _typical(column: Column, values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    if len(known) < len(values) / 2:
        return np.nan
    return float(
        np.bincount(known.astype(int)).argmax() if column.kind in ("category", "boolean") else np.median(known)
    )


def _weights(model: Detector, graph: Graph, node: int) -> dict[int, list[float]]:
    """The learned weights of the node's edges, by neighbour."""
    weights: dict[int, list[float]] = {}
    with learned_weights(model, graph) as (block, weight):
        for edges in block.graph.relations.values():
            own = weight[edges.indptr[node] : edges.indptr[node + 1]]
            for other, value in zip(edges.of(node).tolist(), own.tolist(), strict=True):
                weights.setdefault(other, []).append(value)
            weight = weight[len(edges.indices) :]
    return weights


def _shown(column: Column, value: np.floating) -> str | float | bool | None:
    if np.isnan(value):
        return None
    if column.kind == "category":
        return column.categories[int(value)]
    if column.kind == "date":
        moment = datetime(1970, 1, 1) + timedelta(seconds=round(value * 86400))
        return moment.isoformat(" ").removesuffix(" 00:00:00")
    return bool(value) if column.kind == "boolean" else float(str(value))
