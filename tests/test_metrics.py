import pytest
import torch
from sklearn import metrics as reference

from nrgl_lightning.metrics import best_threshold, calibration_error, detection_metrics, macro_f1, recall_at_k


def sample(seed):
    generator = torch.Generator().manual_seed(seed)
    labels = (torch.rand(200, generator=generator) < 0.2).long()
    return (torch.randn(200, generator=generator) + labels).sigmoid().double().round(decimals=2), labels


@pytest.mark.parametrize("seed", range(4))
def test_metrics_equal_scikit_learns(seed):
    scores, labels = sample(seed)
    found = detection_metrics(scores, labels, 0.7)
    assert found["auroc"] == pytest.approx(reference.roc_auc_score(labels, scores))
    assert found["average_precision"] == pytest.approx(reference.average_precision_score(labels, scores))
    assert found["macro_f1"] == pytest.approx(reference.f1_score(labels, scores >= 0.7, average="macro"))


@pytest.mark.parametrize("seed", range(4))
def test_no_threshold_beats_the_best(seed):
    scores, labels = sample(seed)
    best = max(macro_f1(scores >= cut, labels) for cut in scores.unique())
    assert macro_f1(scores >= best_threshold(scores, labels), labels) == pytest.approx(best)


def test_ties_at_the_cut_do_not_reward_row_order():
    scores = torch.tensor([0.9, 0.5, 0.5, 0.5, 0.5])
    assert recall_at_k(scores, torch.tensor([1, 1, 0, 0, 0])) == pytest.approx(1.25 / 2)
    assert recall_at_k(scores, torch.tensor([1, 0, 0, 0, 1])) == pytest.approx(1.25 / 2)


def test_calibration_error_weighs_each_bins_gap():
    scores, labels = torch.tensor([0.05, 0.05, 0.95, 1.0]), torch.tensor([0, 1, 1, 1])
    assert calibration_error(scores, labels) == pytest.approx(0.5 * 0.45 + 0.5 * 0.025)
