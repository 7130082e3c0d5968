"""A log's scores, as functions of the past alone."""

import numpy as np
import pandas as pd
import pytest
import torch

from nrgl_lightning import NRGL, InputError, audit
from nrgl_lightning.data.demo_log import PATTERNS, demo_log
from nrgl_lightning.features.makers import History, Times
from nrgl_lightning.inspection.alerting import budget_threshold, reasons_for
from nrgl_lightning.inspection.importance import importance
from nrgl_lightning.metrics import average_precision
from nrgl_lightning.recipes import paper_model
from tests.helpers import fit, quiet_data, quiet_trainer

pytestmark = pytest.mark.filterwarnings("ignore:Warning")
LINKS = {"link_by": ["card", "shop"], "label_delay": 5}


def events(count=2400, seed=0):
    """Whole-number times that many rows share. A few shops are bad for a while, which only past labels show."""
    rng = np.random.default_rng(seed)
    time, shop = rng.integers(400, size=count), rng.integers(30, size=count)
    bad = (shop + time // 80 * 7) % 10 == 0
    return pd.DataFrame(
        {
            "id": [f"e{number}" for number in range(count)],
            "time": time,
            "card": np.where(rng.random(count) < 0.1, None, rng.integers(200, size=count).astype(str)),
            "shop": shop,
            "amount": rng.normal(20, 15, count).round(),
            "label": (bad & (rng.random(count) < 0.9)).astype(float),
        }
    )


@pytest.fixture(scope="module", params=[NRGL, paper_model], ids=["default", "paper"])
def model(request):
    return fit(quiet_data(events(), **LINKS), request.param, epochs=3)


def by_id(model, table, **options):
    return pd.Series(model.score(table, **options).numpy(), table.id).sort_index()


@pytest.mark.parametrize("seed", range(3))
def test_later_rows_unknown_labels_and_row_order_change_no_score(model, seed):
    table, other = events(seed=seed + 1), events(seed=seed + 9)
    cut = 120 + 90 * seed
    early = table[table.time <= cut]
    expected = by_id(model, table, history="none")[early.id.sort_values()]
    unknown = early.assign(label=np.where(early.time + 5 >= cut, 1 - early.label, early.label))
    changed_future = pd.concat([unknown, other[other.time >= cut].assign(id=lambda rows: "new" + rows.id)])
    for variant in (early, changed_future, table.sample(frac=1, random_state=seed)):
        found = by_id(model, variant, history="none")[expected.index]
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_todays_rows_score_beside_their_history_as_in_one_table(model):
    table = events()
    past, today = table[table.time < 390], table[table.time >= 390]
    with pytest.raises(InputError, match="lacks the earlier rows"):
        model.score(today)
    expected = by_id(model, table)[today.id.sort_values()]
    np.testing.assert_allclose(by_id(model, today, history=past), expected, atol=1e-6)
    np.testing.assert_allclose(by_id(model, today.drop(columns="label"), history=table), expected, atol=1e-6)


def test_a_backtest_learns_only_labels_known_when_its_test_period_begins():
    table = events()
    data = quiet_data(table, **LINKS)
    start = data.parts["test"].times.min()
    assert data.split_kind == "temporal"
    assert data.known.times.max() + 5 == start - 1
    changed = table.assign(label=np.where(table.time + 5 >= start, 1 - table.label, table.label))
    first, second = (fit(quiet_data(rows, **LINKS)) for rows in (table, changed))
    assert torch.equal(first.ensemble.backtest.score(table), second.ensemble.backtest.score(table))


def test_under_a_random_split_test_labels_are_no_evidence():
    data = quiet_data(events(), split="random", **LINKS)
    assert np.isnan(data.graph.log.reports[data.nodes["test"]]).all()
    assert np.array_equal(data.graph.log.reports[data.known.nodes], data.known.labels)


def test_injected_noise_reaches_the_evidence_of_every_period():
    data = quiet_data(events(), noise_rate=0.6, noise_kind="missed", **LINKS)
    test = data.parts["test"]
    assert data.graph.log.reports[test.nodes][test.labels == 1].mean() == pytest.approx(0.4, abs=0.15)


def test_past_labels_are_what_finds_the_bad_shops():
    data = quiet_data(events(), **LINKS)
    test = data.parts["test"]
    blind = NRGL(features=[History(past_labels=False), Times()])
    blind.template.network.event_inputs = []
    seeing, blind = (fit(data, recipe, epochs=4) for recipe in (NRGL, lambda: blind))
    found = [average_precision(one.ensemble.stage_scores(data, "test"), test.labels) for one in (seeing, blind)]
    assert found[0] > 0.6 > 0.3 > found[1]


def test_the_youngest_rows_scores_add_up_to_their_true_frauds_though_few_are_reported():
    rng = np.random.default_rng(0)
    count = 40_000
    time = rng.uniform(0, 200, count).round(4)
    risk = rng.normal(size=count)
    fraud = rng.random(count) < 1 / (1 + np.exp(-6 * (risk - 1.6)))
    reported = time + rng.lognormal(2.5, 0.7, count).round(4)
    known = fraud & (reported < 200)
    table = pd.DataFrame({"time": time, "risk": risk, "card": rng.integers(2000, size=count)})
    table = table.assign(label=np.where(known, 1, np.nan), label_time=np.where(known, reported, np.nan))
    scores = fit(quiet_data(table, link_by=["card"], fractions=(0.7, 0.3, 0)), epochs=3).score(table).numpy()
    young = time > 185
    assert fraud.sum() > 2000
    assert known[young].sum() < 0.4 * fraud[young].sum()
    assert scores[young].sum() == pytest.approx(fraud[young].sum(), rel=0.15)


@pytest.fixture(scope="module")
def demo():
    data = quiet_data("demo_log")
    return fit(data, epochs=4).ensemble, data


def test_the_planted_cause_is_among_the_top_three_reasons(demo):
    ensemble, data = demo
    log, nodes = demo_log(), data.nodes["test"].numpy()
    scores = ensemble.scores_of(data.graph).numpy()
    caught = nodes[log.fraud[nodes] & (scores[nodes] >= ensemble.threshold)]
    causes = {
        "stolen_card": ("card: ", ("events in", "since the last event")),
        "compromised_merchant": ("merchant: ", ("fraud",)),
        "large_amount": ("", ("amount",)),
    }
    named = []
    for pattern, lines in zip(log.pattern[caught], reasons_for(ensemble, data.graph, caught, 3), strict=True):
        start, words = causes[PATTERNS[pattern]]
        named.append(any(line.startswith(start) and any(word in line for word in words) for line in lines))
    assert len(caught) > 50
    assert np.mean(named) > 0.8


def test_removing_the_top_reason_lowers_a_score_more_than_removing_another(demo):
    ensemble, data = demo
    graph = ensemble.pipeline.transform(data.graph)
    top = ensemble.scores_of(data.graph).topk(50).indices
    first = ensemble.contributions(graph, top).argmax(1)
    other = torch.randint(len(ensemble.pipeline.features), (50,), generator=torch.Generator().manual_seed(0))

    def without(features):
        changed = graph.subgraph(np.arange(graph.num_nodes))
        for node, feature in zip(top.tolist(), features.tolist(), strict=True):
            values = changed.x if feature < len(graph.columns) else changed.derived
            values[node, feature - (values is changed.derived) * len(graph.columns)] = ensemble.pipeline.typical[
                feature
            ]
        return ensemble.fold_logits(changed, top).mean(1)

    before = ensemble.fold_logits(graph, top).mean(1)
    assert (before - without(first)).mean() > 5 * (before - without(other)).abs().mean()


def test_a_budget_of_alerts_per_day_sets_the_threshold(demo):
    ensemble, data = demo
    scores = ensemble.scores_of(data.graph)
    assert int((scores >= budget_threshold(data.graph, scores.numpy(), 20)).sum()) == pytest.approx(20 * 120, abs=2)


def test_a_label_that_is_dated_by_day_counts_from_the_end_of_that_day():
    table = pd.DataFrame({"time": ["2026-03-01 09:00", "2026-03-02 10:00"], "card": 7, "label": 1})
    log = quiet_data(table.assign(label_time="2026-03-02"), link_by=["card"]).source_graph.log
    assert (log.report_ticks - log.ticks[1]).tolist() == [14 * 3600 * 10**6 - 1] * 2


def test_resuming_with_another_delay_is_refused(tmp_path):
    model = fit(quiet_data(events(), split="random", **LINKS), epochs=1)
    model.trainer.save_checkpoint(tmp_path / "last.ckpt")
    hasty = quiet_data(events(), split="random", **{**LINKS, "label_delay": 1})
    with pytest.raises(InputError, match="not the checkpoint's"):
        quiet_trainer().fit(NRGL(), hasty, ckpt_path=tmp_path / "last.ckpt")


def test_training_sees_no_report_from_after_the_cut_and_the_audit_shows_those_frauds_as_frauds(demo):
    ensemble, data = demo
    log = data.parts["train"].graph.log
    assert log.report_ticks[log.reports == 1].max() <= data.training_date
    found = audit(ensemble, data, ordered=False)
    assert data.reported_later.any()
    assert np.array_equal(found["given_label"], data.oracle_labels[data.known.nodes])


def test_importance_names_the_users_own_columns():
    data = quiet_data(events().rename(columns={"amount": "eur"}), amount_column="eur", **LINKS)
    ensemble = fit(data).ensemble
    shares = importance(ensemble, data.graph, data.nodes["test"], ensemble.stage_scores(data, "test"))
    assert set(shares["by_column"]) == {"shop", "card", "eur"}
    assert next(iter(shares["by_entity"])) == "shop"
    assert sum(shares["by_column"].values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda rows: rows.assign(amount=100 * rows.amount), "Column 'amount'"),
        (lambda rows: rows.assign(card=None), "Column 'card' is empty"),
        (lambda rows: rows.drop(columns="label"), "neither it nor its history has a known label"),
    ],
)
def test_a_broken_export_is_named(model, change, warning):
    with pytest.warns(UserWarning, match=warning):
        model.score(change(events(seed=1)), history="none")


def test_a_delay_far_too_short_for_the_log_is_named():
    in_seconds = events().assign(time=lambda rows: 1_700_000_000 + 86_400 * rows.time)
    assert "Check the unit" in quiet_data(in_seconds, **LINKS).warnings[0]
    assert not quiet_data(events(), **LINKS).warnings
