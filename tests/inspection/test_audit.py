from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score, roc_auc_score

from nrgl_lightning import audit
from nrgl_lightning.inspection.audit import debiased_logits, training_logits
from nrgl_lightning.inspection.homophily import edge_study
from nrgl_lightning.labels.noise import NoiseModel
from tests.helpers import fit, labelled, quiet_data, random_graph, small_demo

GRAPH = small_demo(3000)


@pytest.mark.parametrize(("kind", "least"), [("uniform", 0.85), ("missed", 0.4)])
def test_flipped_labels_come_first(kind, least):
    data = quiet_data(GRAPH, noise_rate=0.3, noise_kind=kind)
    model = fit(data, epochs=30)
    labels = audit(model, data)
    wrong = labels["given_label"] != GRAPH.labels[labels["id"].astype(int)]
    assert len(set(labels["id"])) == 1800
    assert average_precision_score(wrong, labels["suspicion"]) > least
    is_injected = (labels["given_label"] == 0) | (kind == "uniform")
    assert np.array_equal(labels["suggested_label"] != labels["given_label"], (labels["suspicion"] > 0.5) & is_injected)


def test_like_edges_come_to_weigh_more():
    data = quiet_data(GRAPH, noise_rate=0.2, batch_size=128)
    edges = edge_study(fit(data, epochs=8).ensemble, data.graph, data.oracle_labels)
    assert edges["edges/like_weight"] > edges["edges/unlike_weight"] + 0.05


@pytest.mark.slow
def test_out_of_fold_scores_have_not_memorised_random_labels():
    """Many columns and few rows, where chance makes some columns look relevant."""
    found = []
    for seed in range(3):
        data = quiet_data(random_graph(900, 1500, relations=2, features=40, seed=seed))
        model = fit(data, epochs=10)
        logits = model.evaluation().logits
        scores = (logits.mean((1, 2)), model.folds.out_of_fold(logits).mean(1), training_logits(model.ensemble, data))
        found.append([roc_auc_score(data.known.labels, values) for values in scores])
    learned, out_of_fold, audited = np.mean(found, 0)
    assert learned > 0.8
    assert max(out_of_fold, audited) < 0.545


def test_a_verified_label_is_not_suspected_and_keeps_its_target():
    labels = GRAPH.labels.copy()
    labels[:10] ^= 1  # however unlikely the model finds these
    data = quiet_data(replace(GRAPH, labels=labels, verified=np.arange(3000) < 300), noise_rate=0.2)
    model = fit(data, epochs=8)
    found, taught = audit(model, data), model.folds.fit_split
    verified = found["id"].astype(int) < 300
    assert not found["suspicion"][verified].any()
    assert found["suspicion"][~verified].max() > 0.5
    assert (model.division.targets == taught.labels[:, None])[taught.verified].all()
    assert (model.division.sample_weight[taught.verified] == 1).all()


def test_what_the_ensemble_memorised_does_not_reach_the_audit():
    generator = torch.Generator().manual_seed(0)
    true_logits, error = torch.randn(2, 20_000, generator=generator).double()
    given = (torch.rand(20_000, generator=generator) < 0.2 + 0.6 * true_logits.sigmoid()).long()
    rates = NoiseModel(0.2, 0.2).rates(labelled(given))
    held_out = true_logits + 0.5 * error
    memorised = true_logits + 3 * (rates.posterior(true_logits, given) - true_logits.sigmoid())
    found = debiased_logits(held_out, memorised, rates.posterior(held_out, given) - held_out.sigmoid()) - true_logits
    assert found.std() < 0.8 * (held_out - true_logits).std()
    assert abs(found[given == 1].mean() - found[given == 0].mean()) < 0.1
