from dataclasses import replace

import lightgbm
import numpy as np
import pytest
import torch

from nrgl_lightning import NRGL, InputError
from nrgl_lightning.metrics import auroc, calibration_error
from nrgl_lightning.models import boosting
from nrgl_lightning.models.trees.forest import BoostedTrees
from nrgl_lightning.models.trees.growing import thinned
from nrgl_lightning.models.trees.lightgbm_text import from_lightgbm
from tests.helpers import fit, labelled, quiet_data, random_graph


@pytest.fixture(scope="module")
def grown():
    """Column 0 has gaps in training, and column 1 only when it is scored."""
    graph = random_graph(2000, 0, features=4)
    graph = replace(graph, x=graph.x.astype(np.float32))
    labels = (graph.x[:, 0] * graph.x[:, 1] > 0.3).astype(int)
    graph.x[::5, 0] = np.nan
    settings = {"objective": "binary", "verbose": -1, "boost_from_average": False}
    boosters = [lightgbm.train({**settings, "num_leaves": n}, lightgbm.Dataset(graph.x, labels), 20) for n in (5, 30)]
    graph.x[::7, 1] = np.nan
    trees = from_lightgbm([booster.model_to_string() for booster in boosters])
    return graph, boosters, replace(trees, base=np.array([0.0, 1.0]))


@pytest.mark.parametrize("count", [1, 7, 8, 1025, 2000])
def test_the_tensors_score_as_lightgbm_does(grown, count):
    graph, boosters, trees = grown
    expected = np.stack([booster.predict(graph.x, raw_score=True) for booster in boosters], 1) + np.array([0, 1])
    found = BoostedTrees.from_state(trees.state()).fold_logits(graph, torch.arange(count))
    np.testing.assert_allclose(found, expected[:count], atol=1e-5)


def test_joined_trees_add_up(grown):
    graph, boosters, trees = grown
    swapped = from_lightgbm([booster.model_to_string() for booster in reversed(boosters)])
    joined = BoostedTrees.join(np.array([3.0, 3.0]), [trees, swapped])
    expected = 3 + sum(booster.predict(graph.x, raw_score=True) for booster in boosters)
    np.testing.assert_allclose(joined.fold_logits(graph, torch.arange(2000)).T, [expected, expected], atol=1e-5)


def test_contributions_add_up_to_the_logit_and_go_to_the_columns_that_matter(grown):
    graph, _, trees = grown
    contributions = trees.contributions(graph, torch.arange(2000), [0.0] * 4)
    assert (trees.fold_logits(graph, torch.arange(2000)).mean(1) - contributions.sum(1)).std() < 1e-5
    assert contributions[:, :2].abs().mean() > 5 * contributions[:, 2:].abs().mean()


@pytest.mark.parametrize("name", ["left", "root", "fold", "column"])
def test_trees_that_lead_outside_themselves_are_refused(grown, name):
    graph, _, trees = grown
    with pytest.raises(InputError, match="damaged"):
        replace(trees, **{name: getattr(trees, name) + 10**6}).fold_logits(graph, torch.arange(3))


def test_trees_out_of_order_or_within_one_another_are_refused(grown):
    _, _, trees = grown
    for root in (trees.root[::-1], np.append(trees.root[0], trees.root[1:] - 2)):
        with pytest.raises(InputError, match="damaged"):
            replace(trees, root=root)


def test_thinning_keeps_every_rare_anomaly_and_the_weights_add_up():
    labels = (torch.arange(400_000) % 200 == 0).long()
    rows, weights = thinned(labelled(labels), seed=0)
    assert labels[rows].sum() == 2000
    assert len(rows) < 45_000
    assert float(weights.sum()) == pytest.approx(400_000, rel=0.02)


def test_the_corrected_loss_gives_the_probability_of_the_true_class():
    graph = random_graph(8000, 0)
    graph = replace(graph, labels=(graph.x[:, 0] > 0.8).astype(np.int8))
    data = quiet_data(graph, noise_rate=0.25)
    test = data.parts["test"]
    errors = {}
    for corrected in (True, False):
        ensemble = fit(data, lambda: NRGL(noise_correction=corrected), epochs=1).ensemble  # noqa: B023
        logits = ensemble.members["trees"].fold_logits(ensemble.pipeline.transform(data.graph), test.nodes)
        errors[corrected] = calibration_error(logits.mean(1).sigmoid(), test.labels)
    assert errors[True] < 0.6 * errors[False]


@pytest.mark.parametrize("learn_from_validation", [True, False])
def test_trees_on_a_sample_of_many_anomalies_keep_their_folds(learn_from_validation, monkeypatch):
    """Half of the labels follow a column, and half are random. Only a model that has seen those can rank them."""
    monkeypatch.setattr(boosting, "MAX_ANOMALIES", 600)
    monkeypatch.setattr(boosting, "MANY_ANOMALIES", 300)
    graph = random_graph(6000, 0)
    follows = graph.x[:, 1] > 0
    data = quiet_data(replace(graph, labels=np.where(follows, graph.x[:, 0] > 0, graph.labels).astype(np.int8)))
    ensemble = fit(data, lambda: NRGL(learn_from_validation=learn_from_validation), epochs=1).ensemble
    folds = ensemble.folds(data)
    scores = ensemble.members["trees"].out_of_fold([ensemble.pipeline.transform(data.graph)], folds).sigmoid()
    easy = torch.from_numpy(follows)[folds.known.nodes]
    assert auroc(scores[easy], folds.known.labels[easy]) > 0.98
    assert auroc(scores[~easy], folds.known.labels[~easy]) < 0.54
