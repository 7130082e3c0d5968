"""A log's checkpoints, a Scorer's state and an answered queue that nrgl 0.3.0 wrote, against what it recorded."""

import json
import shutil
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest
import torch

from nrgl_lightning import NRGL, Ensemble, GraphDataModule, Scorer, audit
from nrgl_lightning.models.checkpoint import FORMAT_VERSION
from tests.helpers import nrgl
from tests.models.format2.log import SERVED, rows, write_log

pytestmark = pytest.mark.filterwarnings("ignore:Warning")
FOLDER = Path(__file__).parent / "format2"
BEST = FOLDER / "log_best.ckpt"
RECORDED = json.loads((FOLDER / "recorded.json").read_text())


@pytest.fixture(autouse=True)
def beside_the_log(tmp_path, monkeypatch):
    write_log(tmp_path)
    monkeypatch.chdir(tmp_path)


def later_scores(checkpoint):
    return Ensemble.load(checkpoint).score("later.csv", history="log.csv")


def test_scores_and_threshold_are_as_they_were():
    scores = later_scores(BEST)
    assert scores[:12].tolist() == pytest.approx(RECORDED["scores"], abs=1e-5)
    assert float(scores.mean()) == pytest.approx(RECORDED["mean"], abs=1e-5)
    assert Ensemble.load(BEST).threshold == pytest.approx(RECORDED["threshold"], abs=1e-6)


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("opened", [Path, Ensemble.load], ids=["path", "ensemble"])
def test_a_scorers_state_opens_and_scores_as_it_did(opened, saved_again):
    scorer = Scorer.load(opened(BEST), FOLDER / "state.npz")
    if saved_again:
        scorer.save("state.npz")
        scorer = Scorer.load(opened(BEST), "state.npz")
    every = list(rows())
    assert scorer.horizon // timedelta(days=1) == RECORDED["horizon_days"]
    assert not scorer.add(every[SERVED - 1])
    scorer.label("t899", 1, every[SERVED]["time"])
    scores = []
    for row in every[SERVED:]:
        scores.append(scorer.score(row))
        assert scorer.add(row)
    assert scores == pytest.approx(RECORDED["served"], abs=1e-5)


def test_the_audit_repeats_the_old_split():
    model = NRGL.load_from_checkpoint(BEST)
    found = audit(model, model.data())
    suspicion = dict(zip(found["id"].tolist(), found["suspicion"].tolist(), strict=True))
    assert len(suspicion) == RECORDED["audited"]
    bounds = [suspicion[id] for id in RECORDED["suspicion"]]  # its scores are of the label, so these are upper bounds
    assert all(bound >= recorded for bound, recorded in zip(bounds, RECORDED["suspicion"].values(), strict=True))
    assert (found["suggested_label"] == found["given_label"]).all()


def test_every_command_takes_it_and_it_resumes_into_the_current_format():
    Path("run").mkdir()
    shutil.copy(FOLDER / "log_last.ckpt", "run/last.ckpt")
    for command in ("validate", "test", "audit", "queue", "predict"):
        nrgl(command, "--ckpt_path", "run/last.ckpt")
    before = pd.read_csv("scores.csv", index_col="id").score
    nrgl("fit", "--ckpt_path", "run/last.ckpt", "--trainer.max_epochs", 3)
    stored = torch.load("run/last.ckpt", weights_only=True)
    assert stored["nrgl_format"] == FORMAT_VERSION
    assert len(stored["callbacks"]["RunFolder"]["epochs"]) == 3
    nrgl("predict", "--ckpt_path", "run/best.ckpt")
    assert before.corr(pd.read_csv("scores.csv", index_col="id").score) > 0.95
    assert Ensemble.load("run/best.ckpt").backtest is None


def test_a_datamodule_with_default_fractions_follows_its_split():
    data = GraphDataModule("log.csv", link_by=["card", "merchant"], verbose=False)
    assert len(audit(Ensemble.load(BEST), data)["id"]) == RECORDED["audited"]


def test_a_model_that_learned_from_reviews_scores_and_audits_as_it_did():
    shutil.copy(FOLDER / "queue.csv", "queue.csv")
    model = NRGL.load_from_checkpoint(FOLDER / "reviewed_best.ckpt")
    assert later_scores(FOLDER / "reviewed_best.ckpt")[:12].tolist() == pytest.approx(RECORDED["reviewed"], abs=1e-5)
    assert model.corrected_for_noise
    assert model.estimates["estimated/precision_low"] == pytest.approx(RECORDED["precision_low"])
    assert len(audit(model, model.data())["id"]) == RECORDED["audited"]


def test_a_new_fit_takes_every_answer_of_the_old_queue():
    data = ["--data.source=log.csv", "--data.link_by=[card, merchant]", "--data.reviews", FOLDER / "queue.csv"]
    nrgl("fit", *data, "--trainer.max_epochs=1", "--out=run")
    assert Ensemble.load("run/best.ckpt").reviews.count == RECORDED["reviews"]
    assert later_scores("run/best.ckpt").mean().item() == pytest.approx(RECORDED["mean"], abs=0.1)
