"""A graph that is small enough for dense references."""

from dataclasses import replace

import numpy as np
import torch

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.demo import demo_graph
from nrgl_lightning.data.splits import Split

N, FEATURES = 30, 12
NODES = torch.arange(N)


def random_edges(seed):
    """Edges that leave the last node isolated."""
    return Adjacency.from_edges(*np.random.default_rng(seed).integers(N - 1, size=(2, 25)), N, "test")


def dense(matrix):
    return torch.from_numpy(matrix.toarray()).float()


def symmetric(matrix):
    scale = matrix.sum(1).clamp(min=1).rsqrt()
    return scale[:, None] * matrix * scale


def dense_gcn(gcn, x, links, copy=0):
    """One copy of a `WeightedGCN` with two outputs, on weighted links without self-loops."""
    p = symmetric(links + EYE)
    return p @ gcn.second[copy](gcn.first[copy](p @ x).relu()) + gcn.bias[2 * copy : 2 * copy + 2]


def dense_nearest(z, nodes, pool, count):
    scores = (z @ z.T).fill_diagonal_(-torch.inf)[nodes][:, pool]
    links = torch.zeros(len(z), len(z))
    links[nodes[:, None], pool[scores.topk(min(count, len(pool))).indices]] = 1
    return links.fill_diagonal_(0)


def assert_same_with_gradients(found, expected, inputs):
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    probe, inputs = torch.randn_like(found), list(inputs)
    grads = (torch.autograd.grad(value, inputs, probe, retain_graph=True) for value in (found, expected))
    torch.testing.assert_close(*grads, atol=1e-4, rtol=1e-3)


GRAPH = replace(demo_graph(200).subgraph(NODES.numpy()), relations={"a": random_edges(0), "b": random_edges(1)})
X = torch.from_numpy(GRAPH.x)
RELATIONS = [dense(edges.matrix()) for edges in GRAPH.relations.values()]
A, EYE = torch.maximum(*RELATIONS), torch.eye(N)
TRAIN = Split(GRAPH, NODES[::3], (torch.arange(10) < 3).long(), torch.zeros(10, dtype=torch.bool))
OTHERS = NODES[NODES % 3 > 0]
