"""Rows that stand for several rows."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import metrics as reference

from nrgl_lightning.data.reviews import Reviews
from nrgl_lightning.data.splits import Split
from nrgl_lightning.evaluation.figures import plain_figures
from nrgl_lightning.evaluation.outcomes import Outcomes
from nrgl_lightning.evaluation.slices import Slice, by_period
from nrgl_lightning.inspection.queue import review_queue
from nrgl_lightning.io.sources import load_graph
from nrgl_lightning.labels.estimates import FLIPPED, KnownErrors
from nrgl_lightning.labels.noise import NoiseModel
from nrgl_lightning.labels.ranges import alert_ranges, noise_ranges
from nrgl_lightning.labels.selection import Predictions, blend_weights
from nrgl_lightning.metrics import best_threshold, detection_metrics
from nrgl_lightning.models.trees.growing import thinned
from nrgl_lightning.report.evidence import Evidence
from nrgl_lightning.report.findings import Findings
from nrgl_lightning.report.pages import write_report
from tests.helpers import fit, labelled, noisy, quiet_data
from tests.runs import customers, draw, payments


def undersampled(labels, every=10):
    """Every anomaly label and a part of the others, with their weights."""
    labels = np.asarray(labels)
    kept = np.flatnonzero((labels == 1) | (np.arange(len(labels)) % every == 0))
    return kept, np.where(labels[kept] == 1, 1.0, every)


def sampled_predictions(logits, given, scale=1):
    kept, weights = undersampled(given)
    return Predictions(logits[kept], labelled(given[kept], weights=scale * weights))


def scored_log(scale=1):
    """Tied scores, a part with whole weights times `scale`, and the same rows repeated."""
    graph = load_graph(payments(300))
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 6, graph.num_nodes)
    labels = torch.from_numpy(graph.labels).long()
    scores = (torch.from_numpy(rng.normal(size=len(labels))) + labels).sigmoid().round(decimals=2)
    part = Split(graph, torch.arange(len(labels)), labels, labels < 0, torch.linspace(1, 0.2, len(labels)).double())
    repeats = part.nodes.repeat_interleave(torch.from_numpy(counts))
    weighted = replace(part, graph=replace(graph, weights=scale * counts.astype(float)))
    return (scores, weighted), (scores[repeats], part.take(repeats))


def test_metrics_equal_scikit_learns():
    (scores, part), _ = scored_log()
    weights = part.weights.sqrt()
    found = detection_metrics(scores, part.labels, 0.7, weights)
    for name, expected in {
        "auroc": reference.roc_auc_score(part.labels, scores, sample_weight=weights),
        "average_precision": reference.average_precision_score(part.labels, scores, sample_weight=weights),
        "macro_f1": reference.f1_score(part.labels, scores >= 0.7, average="macro", sample_weight=weights),
    }.items():
        assert found[name] == pytest.approx(expected)


@pytest.mark.parametrize("scale", [1, 0.001, 0.7, 300])
def test_metrics_equal_those_of_repeated_rows_and_only_counts_have_a_scale(scale):
    (scores, part), (all_scores, whole) = scored_log(scale)
    expected = plain_figures(Outcomes.of(whole, all_scores, 0.7))
    expected |= {name: scale * expected[name] for name in ("anomalies", "alerts_per_day")}
    assert {"money_recall", "daily_precision", "label_maturity"} < set(expected)
    assert plain_figures(Outcomes.of(part, scores, 0.7)) == pytest.approx(expected)
    assert best_threshold(scores, part.labels, part.weights) == best_threshold(all_scores, whole.labels)


def test_periods_count_the_rows_that_are_stood_for():
    (scores, part), (_, whole) = scored_log()
    outcomes = Outcomes.of(part, scores, 0.7)
    periods = [Slice.of(name, outcomes.take(rows)) for name, rows in by_period(outcomes).items()]
    assert sum(period.rows for period in periods) == len(whole)
    caught = sum(period.estimates["recall"].value * period.anomalies for period in periods)
    assert caught == pytest.approx(part.total(part.labels * (scores >= 0.7)))


def test_calibration_is_for_the_population():
    logits, _, given = noisy((0, 0), prevalence=0.04, separation=2)
    whole = Predictions(logits, labelled(given)).calibrate(NoiseModel()).log_odds(logits).sigmoid()
    for scale in (1e-6, 1, 1e6):
        found = sampled_predictions(logits, given, scale).calibrate(NoiseModel()).log_odds(logits).sigmoid()
        assert (found - whole).abs().mean() < 0.004


def test_the_blend_follows_the_rows_that_weigh_most():
    first, _, given = noisy((0, 0), count=2000)
    chance = first[torch.randperm(2000, generator=torch.Generator().manual_seed(0))]
    is_early = torch.arange(2000) < 1000
    members = {"early": first.where(is_early, chance), "late": chance.where(is_early, first)}
    assert blend_weights(members, labelled(given, weights=1 + 49 * is_early))["early"] > 0.7
    assert blend_weights(members, labelled(given, weights=50 - 49 * is_early))["late"] > 0.7


@pytest.mark.parametrize(("rates", "unseen"), [((0, 0), 0.3), ((0.01, 0.3), 0), ((0.15, 0.15), 0)])
def test_noise_estimates_are_those_of_the_population(rates, unseen):
    logits, _, given = noisy(rates, count=60_000, prevalence=0.1, separation=4, unseen=unseen)
    whole = Predictions(logits, labelled(given)).estimate_noise(KnownErrors())
    sample = sampled_predictions(logits, given)
    found = sample.estimate_noise(KnownErrors())
    assert found.basis == whole.basis == (FLIPPED if rates == (0.15, 0.15) else None)
    assert found.guesses == pytest.approx(whole.guesses, abs=0.01)
    assert found.prevalence.value == pytest.approx(whole.prevalence.value, abs=0.01)
    assert found.normal_as_anomaly.high == pytest.approx(whole.normal_as_anomaly.high, abs=0.015)
    assert rates[1] < found.anomaly_as_normal.high < whole.anomaly_as_normal.high + 0.1
    trained_with = NoiseModel.fit(sample.logits, sample.labels)
    assert trained_with.normal_as_anomaly == pytest.approx(rates[0] + 0.1 * unseen, abs=0.025)


def test_weights_add_no_certainty():
    logits, _, given = noisy((0, 0), count=1500, separation=8)

    def most_missed(weights):
        estimate = Predictions(logits, labelled(given, weights=weights)).estimate_noise(KnownErrors())
        return estimate.anomaly_as_normal.high

    plain = most_missed(None)
    assert most_missed(np.full(1500, 100)) == plain
    heavy = most_missed(np.where(given, 1, 10))  # one unseen normal label would stand for ten
    assert heavy / (1 - heavy) == pytest.approx(10 * plain / (1 - plain))


def test_reviews_stand_for_the_population():
    logits, true, given = (values.numpy() for values in noisy((0.02, 0.4)))
    kept, weights = undersampled(given)
    nodes = np.arange(0, len(kept), 2)
    reviews = Reviews(nodes, true[kept][nodes].astype(np.int8), np.full(len(nodes), 0.5))
    noise = noise_ranges(given[kept], reviews, weights)
    assert noise.guesses == pytest.approx((0.02, 0.4), abs=0.04)
    assert noise.prevalence.value == pytest.approx(0.15, abs=0.015)
    precision, _ = alert_ranges(logits[kept] > 0, given[kept], reviews, weights)
    assert precision.value == pytest.approx(true[logits > 0].mean(), abs=0.04)


def test_thinned_rows_keep_their_weight():
    labels = (torch.arange(100_000) % 100 == 0).long()
    part = labelled(labels, weights=np.where(labels, 1, 1 + 8 * (np.arange(100_000) % 2)))
    rows, weights = thinned(part, seed=0)
    assert len(rows) < 50_000
    assert float(weights @ labels[rows].float() / weights.sum()) == pytest.approx(part.mean(labels), rel=0.02)


def test_equal_weights_change_no_score_and_other_weights_cannot_resume():
    graph = load_graph(customers(400))

    def data(weights):
        return quiet_data(replace(graph, weights=weights))

    plain = fit(data(None), epochs=1)
    assert torch.equal(fit(data(np.full(400, 3.0)), epochs=1).score(graph), plain.score(graph))
    assert plain.ensemble.record.can_resume(data(np.ones(400)))
    assert not plain.ensemble.record.can_resume(data(1.0 + graph.labels))


def test_a_model_of_undersampled_rows_is_one_of_the_population(tmp_path, capsys):
    population = load_graph(customers(12_000, share=0.05, gap=1.0))
    kept, weights = undersampled(population.labels)
    data = quiet_data(replace(population.subgraph(kept), weights=weights), verbose=True)
    model = fit(data, epochs=3)
    assert "5.0%" in capsys.readouterr().out
    with warnings.catch_warnings(action="error"):  # the population is no drift
        scores = model.score(population)
    assert float(scores.mean()) == pytest.approx(0.05, abs=0.006)
    assert float((scores >= model.threshold).double().mean()) == pytest.approx(0.05, abs=0.025)
    assert model.estimates["estimated/prevalence"] == pytest.approx(0.05, abs=0.003)
    transformed = model.ensemble.pipeline.transform(population)
    for member in model.ensemble.members.values():
        assert float(member.fold_logits(transformed, torch.arange(12_000)).sigmoid().mean()) < 0.08

    findings = Findings(model.ensemble, data)
    test = data.parts["test"]
    flagged = findings.measured >= model.threshold
    precision = reference.precision_score(test.labels, flagged, sample_weight=test.weights)
    write_report(findings, [{}], tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"rows stand for {test.weights.sum():,.0f}" in page
    assert f"<dd>{100 * precision:.1f}%<span>Precision. Chance gives 5.0%" in page
    assert list(Evidence(findings.outcomes, {}).catches().values())[-1][0].precision < 0.25


def test_an_answered_queue_corrects_the_scores_for_the_population():
    rows = customers(10_000, share=0.1)
    population = load_graph(rows.assign(label=rows.label * draw(rows, 0.6)))
    kept, weights = undersampled(population.labels, every=5)
    sample = replace(population.subgraph(kept), weights=weights)
    data = quiet_data(sample)
    queue = pd.DataFrame(review_queue(fit(data, epochs=1), data, 600)).astype({"id": str})
    queue["verified_label"] = rows.set_index("id").label[queue.id].to_numpy()
    model = fit(quiet_data(sample, reviews=queue), epochs=1)
    assert model.estimates["estimated/anomaly_as_normal"] == pytest.approx(0.4, abs=0.1)
    assert model.estimates["estimated/prevalence"] == pytest.approx(0.1, abs=0.02)
    assert float(model.score(population).mean()) == pytest.approx(0.1, abs=0.02)
