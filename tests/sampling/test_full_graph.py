import numpy as np
import pytest
import torch

from nrgl_lightning.data import adjacency
from nrgl_lightning.sampling import full_graph
from tests.helpers import both_recipes, dense, exact_block, fit, quiet_data, random_graph, small_demo


@pytest.mark.parametrize("chunk", [1, 7, 1 << 20])
def test_operations_equal_dense_products_at_any_chunk_size(monkeypatch, chunk):
    monkeypatch.setattr(adjacency, "CHUNK_EDGES", chunk)
    graph, torch_rng = random_graph(relations=2), torch.Generator().manual_seed(0)
    left, right, gain = (torch.randn(rows, 3, generator=torch_rng) for rows in (12, 12, 2))
    block, masks = exact_block(graph, left), [dense(edges) for edges in graph.relations.values()]
    products = [(left * gain[index]) @ right.T * mask for index, mask in enumerate(masks)]
    weight = block.dot(left, right, gain, 0)
    torch.testing.assert_close(weight, torch.cat([p[mask > 0] for p, mask in zip(products, masks, strict=True)]))
    torch.testing.assert_close(block.sum(weight, right, 0), torch.stack([p @ right for p in products], 1))
    torch.testing.assert_close(block.degree(weight, 0), torch.stack([p.sum(1) for p in products], 1))


@both_recipes
def test_scores_ignore_row_order_and_chunk_size(monkeypatch, recipe):
    graph = small_demo()
    model = fit(quiet_data(graph), recipe)
    scores = model.score(graph)
    order = np.random.default_rng(0).permutation(graph.num_nodes)
    monkeypatch.setattr(adjacency, "CHUNK_EDGES", 100)
    monkeypatch.setattr(full_graph, "CHUNK_NODES", 37)
    torch.testing.assert_close(model.score(graph.subgraph(order)), scores[order], atol=1e-5, rtol=0)
    assert scores.std() > 1e-3
