import pytest
import torch

from nrgl_lightning.baselines import nearest
from tests.baselines.small import dense, dense_nearest


@pytest.mark.parametrize(("pool_size", "count"), [(203, 5), (9, 5), (5, 5), (3, 5), (0, 5), (9, 0)])
def test_links_equal_a_full_search(pool_size, count, monkeypatch):
    monkeypatch.setattr(nearest, "CHUNK_ENTRIES", 1000)
    z, nodes, pool = torch.randn(300, 6), torch.randperm(300)[:250], torch.randperm(300)[:pool_size]
    assert dense(nearest.nearest_links(z, nodes, pool, count)).equal(dense_nearest(z, nodes, pool, count))
