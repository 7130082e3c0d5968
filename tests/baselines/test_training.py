from dataclasses import replace

import numpy as np
import pytest
import torch
from torchmetrics.functional.classification import binary_auroc

from nrgl_lightning.baselines.amnet import AMNet
from nrgl_lightning.baselines.bwgnn import BWGNN
from nrgl_lightning.baselines.fraudre import FRAUDRE
from nrgl_lightning.baselines.gcn import GCN
from nrgl_lightning.baselines.graphsage import GraphSAGE
from nrgl_lightning.baselines.nrgnn import NRGNN
from nrgl_lightning.baselines.rtgnn import RTGNN
from nrgl_lightning.data.demo import demo_graph
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError
from tests.helpers import each_device, needs_gpu

QUICK = [
    GCN(max_epochs=60),
    GraphSAGE(max_epochs=40),
    NRGNN(max_epochs=60, learning_rate=0.01),
    RTGNN(max_epochs=60),
    FRAUDRE(max_epochs=10),
    AMNet(max_epochs=60, learning_rate=0.005),
    BWGNN(max_epochs=30),
]
each_method = pytest.mark.parametrize("method", QUICK, ids=lambda method: type(method).__name__)
SMALL = demo_graph(300)


def fit(method, data, device="cpu"):
    torch.manual_seed(0)
    return replace(method, device=device).fit(data)


@each_device
@each_method
def test_learns_from_clean_labels(method, device):
    data = GraphDataModule(demo_graph(1500), seed=0)
    outcome, val, test = fit(method, data, device), data.parts["val"], data.parts["test"]
    assert binary_auroc(outcome.scores[test.nodes], test.labels) > 0.75
    torch.testing.assert_close(outcome.scores[val.nodes], outcome.val_scores, atol=1e-5, rtol=0)


@each_method
def test_later_nodes_do_not_reach_training_or_validation(method):
    graph = replace(SMALL, time=np.random.default_rng(1).permutation(300).astype(float))
    later = graph.time >= 225
    changed = replace(graph, x=np.where(later[:, None], 100 - graph.x, graph.x))
    method = replace(method, max_epochs=4, validate_every=2)
    first, second = (fit(method, GraphDataModule(g, split="temporal", seed=0)) for g in (graph, changed))
    assert first.val_scores.equal(second.val_scores)
    assert first.scores.shape == (300,)
    assert not first.scores[later].equal(second.scores[later])


@needs_gpu
@each_method
def test_a_gpu_trains_as_the_cpu_does(method):
    method = replace(method, max_epochs=3, **({"dropout": 0} if hasattr(method, "dropout") else {}))
    data = GraphDataModule(replace(SMALL, time=np.arange(300.0)), split="temporal", seed=0)
    torch.testing.assert_close(fit(method, data, "cuda").scores, fit(method, data).scores, atol=1e-3, rtol=0)


@each_device
@each_method
@pytest.mark.parametrize(
    "graph",
    [
        replace(SMALL, relations={}),
        replace(SMALL, x=SMALL.x[:, :0], columns=()),
        replace(SMALL, x=np.where(SMALL.x > 1, np.nan, SMALL.x * 1e30)),
    ],
    ids=["no edges", "no features", "huge and missing values"],
)
def test_awkward_graphs_get_probabilities(method, graph, device):
    scores = fit(replace(method, max_epochs=3), GraphDataModule(graph, seed=0), device).scores
    assert ((scores >= 0) & (scores <= 1)).all()
    assert len(scores.unique()) > 1


def test_patience_stops_and_the_best_epoch_is_restored():
    data = GraphDataModule(SMALL, noise_rate=0.3, seed=0)
    stopped = fit(GCN(patience=7), data)
    best = stopped.figures["best_epoch"]
    assert stopped.figures["epochs"] == best + 1 + 7
    assert fit(GCN(max_epochs=best + 1, validate_every=1000), data).scores.equal(stopped.scores)


@pytest.mark.parametrize(("name", "value"), [("max_epochs", 0), ("device", "cuda:99")])
def test_impossible_settings_are_refused(name, value):
    with pytest.raises(InputError, match=f"GCN: {name} is {value!r}"):
        GCN(**{name: value})
