import math

import pytest
import torch

from nrgl_lightning.labels.noise import FlipRates
from nrgl_lightning.nn.losses import contrastive_loss, label_loss


@pytest.mark.parametrize("seed", range(3))
def test_contrastive_loss_equals_a_loop(seed):
    low, high = torch.randn(2, 5, 4, generator=torch.Generator().manual_seed(seed))
    embeddings, total = [*low, *high], 0
    for i, z in enumerate(embeddings):
        affinity = [math.exp(z @ other / z.norm() / other.norm() / 0.5) for other in embeddings]
        total -= math.log(affinity[(i + 5) % 10] / (sum(affinity) - affinity[i]))
    assert float(contrastive_loss(low, high)) == pytest.approx(total / 10, rel=1e-5)


@pytest.mark.parametrize("rates", [(0, 0), (0.1, 0.3)])
def test_label_loss_equals_a_loop(rates):
    logits = torch.randn(4, 2, 3, generator=torch.Generator().manual_seed(0))
    targets, weights, total = torch.tensor([0, 1, 0.9, 0]), torch.arange(12.0).view(4, 3) / 10, 0
    for node, view, member in torch.ones(4, 2, 3).nonzero():
        p = logits[node, view, member].sigmoid()
        seen = p * (1 - rates[1]) + (1 - p) * rates[0]
        total -= weights[node, member] * (targets[node] * seen.log() + (1 - targets[node]) * (1 - seen).log())
    torch.testing.assert_close(
        label_loss(logits, targets[:, None], weights, FlipRates(*(torch.full((4, 1), float(rate)) for rate in rates))),
        total / 24,
    )


@pytest.mark.parametrize("rates", [(0.0, 0.0), (0.1, 0.3)])
def test_a_preferred_class_leaves_the_best_logit_at_the_true_one(rates):
    seen = 0.2 * (1 - rates[1]) + 0.8 * rates[0]
    weights = torch.tensor([[7 * seen], [1 - seen]])
    logit = torch.tensor(0.2).logit().requires_grad_()
    arguments = (
        logit.expand(2, 1, 1),
        torch.tensor([[1.0], [0.0]]),
        weights,
        FlipRates(*torch.tensor(rates).view(2, 1, 1)),
    )
    allowed, ignored = (torch.autograd.grad(label_loss(*arguments, preference), logit)[0] for preference in (7, 1))
    assert abs(allowed) < 1e-6 < 0.1 < abs(ignored)


def test_label_loss_and_its_gradient_stay_finite_at_extreme_logits():
    logits = torch.tensor([200.0, -200.0]).view(2, 1, 1).requires_grad_()
    loss = label_loss(logits, torch.tensor([[0.0], [1.0]]), torch.ones(2, 1), FlipRates(*torch.zeros(2, 2, 1)))
    loss.backward()
    assert loss.item() == pytest.approx(200)
    assert logits.grad.flatten().tolist() == [0.5, -0.5]
