import pytest
import torch

from nrgl_lightning.baselines import nearest
from tests.baselines.small import dense, dense_nearest
from tests.helpers import each_device


@each_device
@pytest.mark.parametrize(("pool_size", "count"), [(203, 5), (200, 5), (9, 5), (5, 5), (3, 5), (0, 5), (9, 0)])
def test_links_equal_a_full_search(pool_size, count, device, monkeypatch):
    monkeypatch.setattr(nearest, "CHUNK_ENTRIES", 1000)
    z, nodes, pool = torch.randn(300, 6), torch.randperm(300)[:250], torch.randperm(300)[:pool_size]
    found = nearest.nearest_links(z.to(device), nodes.to(device), pool.to(device), count)
    assert dense(found).equal(dense_nearest(z, nodes, pool, count))
