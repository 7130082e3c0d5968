import pytest
import torch
from scipy.sparse import csr_array, eye_array

from nrgl_lightning.baselines.sparse import Pattern, Sparse, similarities
from tests.baselines.small import N, assert_same_with_gradients
from tests.helpers import CPU, each_device


@each_device
@pytest.mark.parametrize("density", [0, 0.2])
@pytest.mark.parametrize("cutoff", [-100.0, 0.3, 100.0])
def test_products_with_learned_weights_equal_dense_ones(cutoff, density, device):
    mask = torch.rand(N, N) < density
    z, x = (torch.randn(N, width, device=device, requires_grad=True) for width in (4, 3))
    sparse = similarities(Pattern.of(csr_array(mask.numpy()), device), z, cutoff)
    weights = mask.to(device) * (z @ z.T) * (z @ z.T > cutoff)
    assert_same_with_gradients(sparse.times(x), weights @ x, [z, x])
    assert_same_with_gradients(sparse.transposed_times(x), weights.T @ x, [z, x])


def test_a_million_nodes_need_no_dense_matrix():
    z = torch.ones(10**6, 2, requires_grad=True)
    links = Sparse.of(eye_array(len(z), dtype="float32", format="csr"), CPU)
    similarities(links.pattern, z, 0.1).times(links.times(z)).sum().backward()
    assert (z.grad == 6).all()  # of (a² + b²)(a + b), at a = b = 1
