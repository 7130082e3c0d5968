import pytest
import torch
from scipy.sparse import csr_array, eye_array

from nrgl_lightning.baselines.sparse import Sparse, similarities
from tests.baselines.small import N, assert_same_with_gradients


@pytest.mark.parametrize("cutoff", [None, 0.3, 100.0])
def test_products_with_learned_weights_equal_dense_ones(cutoff):
    mask = (torch.rand(N, N) < 0.2).float()
    z, x = torch.randn(N, 4, requires_grad=True), torch.randn(N, 3, requires_grad=True)
    sparse, weights = similarities(csr_array(mask.numpy()), z, cutoff), mask * (z @ z.T)
    if cutoff is not None:
        weights = weights * (weights >= cutoff)
    assert len(sparse.weights) == weights.count_nonzero()
    assert_same_with_gradients(sparse.times(x), weights @ x, [z, x])
    assert_same_with_gradients(sparse.transposed_times(x), weights.T @ x, [z, x])


def test_a_million_nodes_need_no_dense_matrix():
    z = torch.ones(10**6, 2, requires_grad=True)
    links = eye_array(len(z), dtype="float32", format="csr")
    similarities(links, z, 0.1).times(Sparse(links).times(z)).sum().backward()
    assert (z.grad == 6).all()  # of (a² + b²)(a + b), at a = b = 1
