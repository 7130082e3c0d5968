import pytest
import torch

from nrgl_lightning.nn.lookup import weighted_rows


@pytest.mark.parametrize("shape", [(1, 1), (9, 4), (40, 7)])
def test_values_and_gradients_equal_plain_indexing(shape):
    generator = torch.Generator().manual_seed(0)
    table = torch.randn(6, 5, generator=generator, requires_grad=True)
    rows, shares = torch.randint(6, shape, generator=generator), torch.randn(shape, generator=generator)
    shares *= shares > -1  # as after dropout
    found, expected = weighted_rows(table, rows, shares), (table[rows] * shares[..., None]).sum(1)
    torch.testing.assert_close(found, expected)
    upstream = torch.randn(5, shape[0], generator=generator).T
    torch.testing.assert_close(*(torch.autograd.grad(result, table, upstream) for result in (found, expected)))
