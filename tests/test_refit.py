"""After a split by time, the saved model has learned every known label, and the figures are of the backtest."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from lightning import Trainer

from nrgl_lightning import NRGL, Ensemble, InputError, Scorer, audit, review_queue
from nrgl_lightning.metrics import auroc, average_precision
from nrgl_lightning.models.trees import BoostedTrees
from nrgl_lightning.models.trees.growing import ROUNDS_PER_CHECK
from nrgl_lightning.recipes import paper_model
from tests import runs
from tests.helpers import fit, python, quiet_data, quiet_trainer, refused, small_demo

pytestmark = [pytest.mark.filterwarnings("ignore:Warning"), pytest.mark.usefixtures("own_folder")]
OPTIONS = ("--data.link_by=[card]", "--data.label_delay=10")
LINKS = {"link_by": ["card"], "label_delay": 10}
COUNT = 2400


def payments(count=COUNT + 600):
    """Large amounts are always fraud. So is a product that first appears in the last fifth of COUNT rows."""
    rng = np.random.default_rng(0)
    is_new = (np.arange(count) > 0.8 * COUNT) & (rng.random(count) < 0.15)
    product = np.where(is_new, "voucher", rng.choice(["food", "fuel"], count))
    amount = rng.lognormal(3, 1, count).round(2)
    rows = {"id": [f"t{row}" for row in range(count)], "time": range(count), "card": rng.integers(150, size=count)}
    return pd.DataFrame({**rows, "product": product, "amount": amount, "label": (is_new | (amount > 90)).astype(int)})


PAST, LATER = payments()[:COUNT], payments()[COUNT:]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return runs.fit(PAST, *OPTIONS, folder=tmp_path_factory.mktemp("refit"), epochs=3)


def later_scores(ensemble):
    return ensemble.score(LATER, history=PAST)


def test_the_saved_model_knows_the_latest_pattern_and_the_backtest_does_not(run):
    labels = torch.tensor(LATER.label.to_numpy())
    fresh, stale = later_scores(run.ensemble), later_scores(run.ensemble.backtest)
    assert average_precision(fresh, labels) > 0.95 > 0.7 > average_precision(stale, labels)
    assert ((fresh >= run.ensemble.threshold) == labels).double().mean() > 0.97
    assert Scorer(run.checkpoint, PAST).score(LATER.iloc[0].to_dict()) == pytest.approx(float(fresh[0]), abs=1e-5)
    assert "every known label" in run.output


def test_the_figures_and_the_audit_are_those_of_a_fit_without_the_refit(run):
    plain = runs.fit(PAST, *OPTIONS, "--model.refit=false", epochs=3)
    assert plain.ensemble.backtest is None
    assert run.metrics == plain.metrics
    assert run.metrics["test/average_precision"] < 0.7
    pd.testing.assert_frame_equal(run.audit(), plain.audit())
    for command in ("test", "validate"):
        for name, one in (("run", run), ("plain", plain)):
            runs.said(command, "--ckpt_path", one.checkpoint, f"--out={name}.json", "--overwrite")
        assert Path("run.json").read_text() == Path("plain.json").read_text()


def test_later_rows_measure_the_saved_model_and_learned_ones_never_do(run):
    def tested(rows, history):
        rows.to_csv("rows.csv", index=False)
        history.to_csv("history.csv", index=False)
        return "test", "--ckpt_path", run.checkpoint, "--data.source=rows.csv", "--data.history=history.csv"

    def quality(rows, history):
        output = runs.said(*tested(rows, history), "--out=test.json")
        return json.loads(Path("test.json").read_text())["test/average_precision"], "backtest's model" in output

    assert quality(LATER, PAST) == (pytest.approx(1, abs=0.05), False)
    for start in (COUNT - 400, COUNT - 12):  # the second reaches two rows into those that the refit learned
        figure, is_of_backtest = quality(payments()[start:], PAST[:start])
        assert is_of_backtest
        assert figure < 0.7
    recomputed = PAST.assign(amount=PAST.amount + 0.001)
    assert "learned from" in refused(*tested(PAST[600:], PAST[:600]))
    assert "learned from" in refused(*tested(recomputed[600:640], PAST[:600]))
    elsewhere = recomputed.assign(id="other " + PAST.id)  # the same period, and other events
    assert quality(elsewhere[600:], elsewhere[:600])[1]


def test_labels_that_the_table_does_not_know_yet_are_not_learned():
    changed = PAST.assign(label=np.where(PAST.time + 10 > PAST.time.max(), 1 - PAST.label, PAST.label))
    first, second = (fit(quiet_data(rows, **LINKS), epochs=1) for rows in (PAST, changed))
    assert torch.equal(later_scores(first.ensemble), later_scores(second.ensemble))


def test_the_refit_repeats_the_backtests_steps_and_trees_and_no_more():
    class Counting(NRGL):
        steps = []  # noqa: RUF012 (the twin shares it)

        def training_step(self, batch, batch_idx):
            self.steps.append(self.datamodule.is_refit)
            super().training_step(batch, batch_idx)

    model = fit(quiet_data(PAST, **LINKS), Counting, epochs=8, limit_train_batches=3)
    assert sum(model.steps) == 3 * (model.best_epoch + 1)
    forests = [one.members["trees"].forest for one in (model.ensemble, model.ensemble.backtest)]
    assert len({round(len(forest.root) / len(forest.base) / ROUNDS_PER_CHECK) for forest in forests}) == 1


@pytest.mark.parametrize("epochs", [1, 3])
def test_a_resumed_run_ends_in_the_same_model(run, epochs):
    first = runs.fit(PAST, *OPTIONS, epochs=epochs)
    runs.said("fit", "--ckpt_path", first.checkpoint.with_name("last.ckpt"), "--trainer.max_epochs=3")
    assert torch.equal(later_scores(first.ensemble), later_scores(run.ensemble))
    assert torch.equal(later_scores(Ensemble.load("run/last.ckpt")), later_scores(run.ensemble))


def test_a_loaded_module_keeps_both_models(run):
    model = NRGL.load_from_checkpoint(run.checkpoint)
    assert torch.equal(later_scores(model), later_scores(run.ensemble))
    figures = quiet_trainer().test(model, model.data(), verbose=False)[0]
    assert figures["test/auroc"] == pytest.approx(run.metrics["test/auroc"])
    assert len(review_queue(model, model.data(), 20)["id"]) == 20


def test_a_plain_trainers_checkpoint_and_precision_reach_the_refit():
    class Watched(NRGL):
        autocast = set()  # noqa: RUF012 (the twin shares it)

        def training_step(self, batch, batch_idx):
            self.autocast.add(torch.is_autocast_enabled("cpu"))
            super().training_step(batch, batch_idx)

    model = Watched()
    trainer = Trainer(accelerator="cpu", max_epochs=1, precision="bf16-mixed", logger=False, enable_progress_bar=False)
    trainer.fit(model, quiet_data(PAST, **LINKS))
    assert model.autocast == {True}
    assert Ensemble.load(trainer.checkpoint_callback.best_model_path).backtest is not None


def test_two_ranks_save_the_refitted_model():
    PAST.to_csv("rows.csv", index=False)
    devices = ["--trainer.devices=2", "--trainer.accelerator=cpu", "--trainer.max_epochs=2"]
    python("-m", "nrgl_lightning", "fit", "--data.source=rows.csv", *OPTIONS, *devices, "--out=run")
    assert auroc(later_scores(Ensemble.load("run/best.ckpt")), torch.tensor(LATER.label.to_numpy())) > 0.98


@pytest.mark.parametrize(
    ("settings", "recipe", "is_refitted"),
    [
        ({"fractions": (0.8, 0.2, 0)}, NRGL, False),  # the folds have learned every label already
        ({"split": "random"}, NRGL, False),
        ({}, paper_model, False),
        ({"split_column": "in_order"}, NRGL, True),
        ({"split_column": "mixed"}, NRGL, False),
    ],
)
def test_only_a_split_by_time_that_leaves_labels_out_is_refitted(settings, recipe, is_refitted):
    parts = np.array(["train", "val", "test"])
    splits = {"in_order": parts[PAST.time // 800], "mixed": parts[PAST.time % 3]}
    rows = PAST.assign(**{name: values for name, values in splits.items() if name in settings.values()})
    model = fit(quiet_data(rows, **LINKS, **settings), recipe, epochs=1)
    assert (model.ensemble.backtest is not None) == is_refitted


def test_a_timed_graph_learns_its_validation_labels_even_without_a_test_part():
    graph = replace(small_demo(), time=np.arange(600.0))
    changed = replace(graph, labels=np.where(graph.time >= 590, 1 - graph.labels, graph.labels).astype(np.int8))
    first, second = (fit(quiet_data(source, fractions=(0.7, 0.3, 0)), epochs=1) for source in (graph, changed))
    logits = [model.ensemble.members["trees"].forest.value for model in (first, second)]
    assert first.ensemble.backtest is not None
    assert not np.array_equal(*logits)


def test_a_users_own_member_gets_folds_that_hold_labels_out():
    seen = []

    class Mine(BoostedTrees):
        def fit(self, training):
            seen.append((len(training.folds.fit_split), training.folds.train_mask.sum(1).unique().tolist()))
            super().fit(replace(training, earlier=None))

    model = fit(quiet_data(PAST, **LINKS), lambda: NRGL(members={"trees": BoostedTrees(), "mine": Mine()}), epochs=1)
    assert seen == [(0.75 * COUNT - 10, [4]), (COUNT - 10, [4])]
    assert later_scores(model).isfinite().all()


@pytest.mark.parametrize("is_queue", [False, True])
def test_answers_for_the_test_period_reach_the_refit_alone(is_queue):
    missed = PAST.assign(label=PAST.label * (PAST["product"] != "voucher"))
    answers = PAST[PAST["product"] == "voucher"].assign(verified_label=1, chance=np.nan)
    if is_queue:
        answers = pd.concat([answers, PAST[:1700:20].assign(verified_label=PAST.label, chance=0.05)])
    model = fit(quiet_data(missed, **LINKS, reviews=answers[["id", "verified_label", "chance"]]), epochs=2)
    is_voucher = torch.tensor((LATER["product"] == "voucher").to_numpy())
    is_normal = torch.tensor((LATER.label == 0).to_numpy())
    fresh, earlier = later_scores(model), later_scores(model.ensemble.backtest)
    assert fresh[is_voucher].median() > 0.25 > fresh[is_normal].quantile(0.99)
    assert earlier[is_voucher].median() < 0.05
    assert model.corrected_for_noise == is_queue


def test_the_audit_of_other_data_is_refused(run):
    model = NRGL.load_from_checkpoint(run.checkpoint)
    with pytest.raises(InputError, match="all that it can audit"):
        audit(model, model.data(fractions=(0.8, 0.2, 0)))


def test_the_start_of_a_log_does_not_lower_the_later_scores():
    """New cards are risky. At the start every card is new, and so looks risky."""
    rng = np.random.default_rng(0)
    count = 12_000
    is_new = rng.random(count) < 0.02
    card = np.where(is_new, 10_000 + np.arange(count), rng.integers(300, size=count))
    label = is_new & (rng.random(count) < 0.8)
    table = pd.DataFrame({"time": range(count), "card": card, "label": label.astype(int)})
    model = fit(quiet_data(table[:8000], link_by=["card"]), lambda: NRGL("none"))
    assert model.score(table, history="none")[8000:].sum() == pytest.approx(label[8000:].sum(), rel=0.2)
