"""The loop of fit, queue, answers and fit."""

import json

import numpy as np
import pandas as pd
import pytest
import torch

from nrgl_lightning import NRGL, InputError, audit
from nrgl_lightning.metrics import average_precision, calibration_error
from tests.helpers import fit, nrgl, quiet_data, refused


def accounts(count=5000):
    """Fraud shows in `risk`, but is mostly reported only where `size` is large."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(count, 3)).round(4), columns=["risk", "size", "noise"])
    true = table.risk + 0.3 * rng.normal(size=count) > 1
    reported = true & (rng.random(count) < np.where(table["size"] > 0, 0.9, 0.1))
    return table.assign(id=np.arange(count), label=np.where(reported, "fraud", "")), true.to_numpy().astype(int)


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    table, true = accounts()
    table.to_csv(folder / "rows.csv", index=False)
    options = ["--data.source", folder / "rows.csv", "--data.anomaly_label=fraud", "--trainer.max_epochs=6"]
    nrgl("fit", *options, "--out", folder / "first")
    nrgl("queue", "--ckpt_path", folder / "first/best.ckpt", "--size=400", "--out", folder / "queue.csv")
    queue = pd.read_csv(folder / "queue.csv")
    assert list(queue) == ["id", "given_label", "suspicion", "chance", "verified_label"]
    assert queue.verified_label.isna().all()
    queue["verified_label"] = np.where(queue.index < 300, np.array(["No", "Yes"])[true[queue.id]], "")
    queue.assign(analyst="A").sort_values("id").to_csv(folder / "queue.csv", sep=";", index=False)
    nrgl("fit", *options, "--data.reviews", folder / "queue.csv", "--out", folder / "second")
    return folder, true


def test_reviews_mend_scores_that_biased_reports_had_bent(loop):
    folder, true = loop
    first, second = (NRGL.load_from_checkpoint(folder / f"{name}/best.ckpt") for name in ("first", "second"))
    test = first.data().nodes["test"]
    labels = torch.from_numpy(true)[test]
    before, after = (model.score(folder / "rows.csv")[test] for model in (first, second))
    assert average_precision(after, labels) > average_precision(before, labels) + 0.05
    assert calibration_error(after, labels) < 0.03 < calibration_error(before, labels)
    found = audit(second, second.data())
    assert (
        average_precision(
            torch.from_numpy(found["suspicion"]), torch.from_numpy(true[found["id"].astype(int)] - found["given_label"])
        )
        > 0.75
    )


def test_the_ranges_hold_the_truth_and_the_report_names_the_column(loop):
    folder, true = loop
    figures = json.loads((folder / "second/metrics.json").read_text())
    assert figures["estimated/prevalence_low"] < true.mean() < figures["estimated/prevalence_high"]
    assert figures["estimated/anomaly_as_normal_low"] < 0.5 < figures["estimated/anomaly_as_normal_high"]
    assert 0.6 < figures["estimated/precision_low"] < figures["estimated/precision_high"]
    assert "most clearly on size" in (folder / "second/report.html").read_text()
    assert "reviews would test it" in (folder / "first/report.html").read_text()
    assert json.loads((folder / "first/metrics.json").read_text())["estimated/normal_as_anomaly_high"] == 0


def test_an_answered_queue_is_never_replaced_and_its_rows_are_not_drawn_again(loop):
    folder, _ = loop
    command = ["queue", "--ckpt_path", folder / "first/best.ckpt", "--out"]
    assert "answers in it" in refused(*command, folder / "queue.csv", "--overwrite")
    nrgl(*command, folder / "next.csv", "--size=2700", "--data.reviews", folder / "queue.csv")
    answered = pd.read_csv(folder / "queue.csv", sep=";").dropna(subset="verified_label")
    assert not set(answered.id) & set(pd.read_csv(folder / "next.csv").id)


def test_reviews_of_test_rows_never_train_and_hand_picked_ones_give_no_range():
    table, true = accounts(800)
    plain = quiet_data(table, anomaly_label="fraud")

    def reviewed(part):
        nodes = plain.nodes[part][:100].numpy()
        reviews = pd.DataFrame({"id": nodes, "verified_label": true[nodes]})
        return fit(quiet_data(table, anomaly_label="fraud", reviews=reviews))

    assert torch.equal(reviewed("test").score(table), fit(plain).score(table))
    by_hand = reviewed("train")
    assert by_hand.folds.known.corrected.sum() == 100
    assert not by_hand.corrected_for_noise
    assert "estimated/precision" not in by_hand.estimates


def test_swapped_answers_are_refused_and_confirmed_frauds_stay_unsuspected(loop):
    folder, true = loop
    model = NRGL.load_from_checkpoint(folder / "second/best.ckpt")
    found = audit(model, model.data())
    assert not found["suspicion"][found["given_label"] == 1].any()
    queue = pd.read_csv(folder / "queue.csv", sep=";")
    with pytest.raises(InputError, match="answers contradict the given label"):
        audit(model, model.data(reviews=queue.assign(verified_label=1 - true[queue.id])))
