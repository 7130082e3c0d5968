"""What a run says of its scores and its labels is true, at any prevalence."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import average_precision_score, roc_auc_score

from nrgl_lightning.metrics import calibration_error
from tests.helpers import refused
from tests.runs import COLUMNS, customers, draw, fit, said

pytestmark = pytest.mark.usefixtures("own_folder")
ALARM = "no better than chance"


def estimate(run, name):
    """The low end, the best guess and the high end."""
    return [run.metrics[f"estimated/{name}{end}"] for end in ("_low", "", "_high")]


def cleared(run):
    """The share of fraud labels that the audit would take away."""
    labels = run.audit()
    return 1 - labels.suggested_label[labels.given_label == 1].mean()


def changes(run):
    labels = run.audit()
    return labels.suggested_label != labels.given_label


def plateaus(low, high, share, count=5000):
    """Right labels, with one chance of fraud in a segment and another outside it."""
    rows = customers(count, share, 0)
    segment = rows.label == 1
    fraud = draw(rows, np.where(segment, high, low))
    return rows.assign(product=np.where(segment, "gift card", "food"), label=fraud.astype(int))


def error_of(run, labels):
    return calibration_error(run.ensemble.score(run.source), torch.tensor(labels.to_numpy()))


@pytest.mark.parametrize(
    ("low", "high", "share", "options"),
    [(0.004, 0.5, 0.06, []), (0.05, 0.35, 0.15, []), (0.2, 0.8, 0.3, ["--model.false_alarms=false"])],
)
def test_a_segment_with_right_labels_is_scored_at_its_rate(low, high, share, options):
    rows = plateaus(low, high, share)
    run = fit(rows, *options, epochs=3)
    scores = run.predict(rows).score.groupby(rows["product"].to_numpy()).mean()
    assert scores.tolist() == pytest.approx([low, high], abs=0.06)
    assert run.metrics["corrected_for_noise"] is False
    assert estimate(run, "anomaly_as_normal")[:2] == [0, 0]
    assert not changes(run).any()
    assert "has the anomaly label" in run.output
    (line,) = (line for line in run.output.splitlines() if "--model.missed_anomalies true" in line)
    assert f"{estimate(run, 'anomaly_as_normal')[2]:.1%}" in line


@pytest.mark.parametrize("is_told", [False, True])
def test_uneven_flips_are_corrected_only_once_the_user_names_them(is_told):
    rows = customers(8000, 0.15, 2.3)
    given = rows.label ^ draw(rows, np.where(rows.label, 0.1, 0.2))
    options = ["--model.false_alarms=true", "--model.missed_anomalies=true"] * is_told
    run = fit(rows.assign(label=given), *options, epochs=3)
    low, guess, high = estimate(run, "prevalence")
    assert low <= 0.15 <= high
    assert guess == pytest.approx(0.15 if is_told else given.mean(), abs=0.02)
    assert error_of(run, rows.label if is_told else given) < 0.04
    assert run.metrics["corrected_for_noise"] == changes(run).any() == ("true anomaly" in run.output) == is_told


@pytest.mark.parametrize(("kind", "has_false_alarms"), [("uniform", True), ("missed", False)])
def test_injected_noise_tells_its_kind(kind, has_false_alarms):
    run = fit(customers(2000, 0.2, 0.6), "--data.noise_rate=0.2", f"--data.noise_kind={kind}")
    assert run.metrics["corrected_for_noise"] is True
    assert estimate(run, "anomaly_as_normal")[1] > 0
    assert (estimate(run, "normal_as_anomaly")[1] > 0) == has_false_alarms


@pytest.mark.filterwarnings("ignore:Warning")
def test_figures_from_few_frauds_come_with_their_count():
    run = fit(customers(1500, 0.01, 2))
    assert "6 in train, 3 in val, 6 in test" in run.output
    assert all("val/anomalies=3" in line for line in run.output.splitlines() if "val/auroc" in line)
    assert run.metrics["test/anomalies"] == 6
    with pytest.warns(UserWarning, match="3 in val"):
        said("validate", "--ckpt_path", run.checkpoint)


@pytest.mark.parametrize(("count", "share"), [(30_000, 0.001), (6000, 0.02), (1000, 0.45)])
def test_clean_labels_are_called_clean(count, share):
    run = fit(customers(count, share, 3.5), epochs=2)
    assert estimate(run, "anomaly_as_normal")[1] < 0.05
    assert estimate(run, "normal_as_anomaly")[1] < 0.1 * share
    assert estimate(run, "prevalence")[1] == pytest.approx(share, rel=0.1)


@pytest.mark.parametrize(("count", "share", "missed"), [(20_000, 0.005, 0.6), (5000, 0.1, 0.8)])
def test_most_frauds_may_be_missed(count, share, missed):
    rows = customers(count, share, 3.5)
    run = fit(rows.assign(label=rows.label * ~draw(rows, missed)), "--model.missed_anomalies=true", epochs=2)
    labels = run.audit()
    really_missed = 1 - labels.given_label.sum() / rows.set_index("id").label[labels.index].sum()
    low, guess, high = estimate(run, "anomaly_as_normal")
    assert low <= really_missed <= high
    assert guess == pytest.approx(really_missed, abs=0.1)
    assert cleared(run) == 0
    assert run.metrics["corrected_for_noise"] is True


@pytest.mark.parametrize(
    ("share", "gap", "unseen"), [(0.2, 0.45, 0), (0.04, 0.8, 0), (0.05, 2.5, 0.6), (0.25, 2.5, 0.4), (0.15, 2, 0.75)]
)
def test_right_labels_on_frauds_that_do_not_show_are_kept(share, gap, unseen):
    rows = customers(3000, share, gap)
    rows.loc[draw(rows, unseen) & (rows.label == 1), COLUMNS] -= gap
    run = fit(rows, epochs=3)
    assert not changes(run).any()
    low, guess, high = estimate(run, "prevalence")
    assert low <= share + 0.001 <= high + 0.002
    assert guess > 0.9 * share


def test_random_flips_are_found_in_both_directions():
    rows = customers(3000, 0.2, 2)
    run = fit(rows.assign(label=rows.label ^ draw(rows, 0.2)), epochs=3)
    for name in ("normal_as_anomaly", "anomaly_as_normal", "prevalence"):
        assert estimate(run, name)[1] == pytest.approx(0.2, abs=0.05)
    labels = run.audit().join(rows.set_index("id"))
    assert labels.suggested_label[(labels.given_label == 1) & (labels.label == 0)].mean() < 0.2
    assert "random flips" in run.output
    assert "To take the labels as they are, add --model.false_alarms false" in " ".join(run.output.split())


def test_the_audit_of_a_graph_ranks_missed_frauds_as_well_as_the_true_odds():
    rows = customers(2500, 0.12, 1.1)
    rng = np.random.default_rng(2)
    frauds = rows.id[rows.label == 1]
    ends = np.concatenate([rng.choice(rows.id, (4000, 2)), rng.choice(frauds, (250, 2))])
    edges = pd.DataFrame(ends, columns=["source", "target"])
    run = fit(rows.assign(label=rows.label * ~draw(rows, 0.4)), edges=edges, epochs=3)
    labels = run.audit().join(rows.set_index("id"))
    wrong = labels.given_label != labels.label
    # The best ranking from the columns alone, for one who is told that there are no false alarms.
    told = labels[COLUMNS].sum(axis=1).where(labels.given_label == 0, -100)
    assert average_precision_score(wrong, labels.suspicion) > average_precision_score(wrong, told) - 0.02


@pytest.mark.parametrize("values", [("yes", "no"), (1, 0)])
def test_a_verified_column_with_false_values_is_asked_about(values):
    rows = customers(300)
    rows.assign(VERIFIED=np.where(draw(rows, 0.7), *values)).to_csv("rows.csv", index=False)
    assert "--data.verified_column" in refused("fit", "--data.source=rows.csv")


@pytest.mark.parametrize(("other", "options"), [("", []), ("false", ["--data.verified_column=verified"])])
def test_verified_labels_alone_are_beyond_suspicion(other, options):
    rows = customers(800)
    rows = rows.assign(label=rows.label ^ draw(rows, 0.15), verified=np.where(draw(rows, 0.3, 2), "true", other))
    labels = fit(rows, *options).audit().join(rows.set_index("id"))
    assert labels.suspicion[labels.verified == "true"].max() == 0
    assert labels.suspicion[labels.verified != "true"].max() > 0.5


@pytest.mark.parametrize(("count", "share", "flips"), [(4000, 0.015, 0.12), (12_000, 0.005, 0.05)])
def test_a_good_model_of_rare_frauds_raises_no_alarm_under_flips(count, share, flips):
    rows = customers(count, share, 2.5)
    run = fit(rows.assign(label=rows.label ^ draw(rows, flips)), epochs=3)
    assert roc_auc_score(rows.label, run.ensemble.score(run.source)) > 0.9
    assert ALARM not in run.output
    low, _, high = estimate(run, "prevalence")
    assert low <= share <= high


@pytest.fixture(scope="module")
def runs_on_noise(tmp_path_factory):
    return {share: fit(customers(1500, share, 0), folder=tmp_path_factory.mktemp("noise")) for share in (0.03, 0.3)}


def test_a_model_of_noise_raises_the_alarm(runs_on_noise):
    assert all(ALARM in run.output for run in runs_on_noise.values())


@pytest.mark.parametrize("share", [0.03, 0.3])
def test_a_model_of_noise_quotes_no_missed_rate(share, runs_on_noise):
    low, guess, high = estimate(runs_on_noise[share], "anomaly_as_normal")
    assert low == guess == 0
    assert high > 0.5
