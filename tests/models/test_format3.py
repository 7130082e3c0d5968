"""A refitted log's checkpoint and a Scorer's state from before `--model.features`, against what was recorded then."""

import json
import shutil
from pathlib import Path

import pytest
import torch

from nrgl_lightning import Ensemble, Scorer
from tests.helpers import nrgl
from tests.models.format2.log import TRAINED, rows, write_log

pytestmark = pytest.mark.filterwarnings("ignore:Warning")
FOLDER = Path(__file__).parent / "format3"
LAST = FOLDER / "log_last.ckpt"
RECORDED = json.loads((FOLDER / "recorded.json").read_text())


@pytest.fixture(autouse=True)
def beside_the_log(tmp_path, monkeypatch):
    write_log(tmp_path)
    monkeypatch.chdir(tmp_path)


def later_scores(ensemble):
    return ensemble.score("later.csv", history="log.csv")


def test_both_models_score_as_they_did():
    ensemble = Ensemble.load(LAST)
    assert later_scores(ensemble)[:12].tolist() == pytest.approx(RECORDED["scores"], abs=1e-5)
    assert later_scores(ensemble.backtest)[:12].tolist() == pytest.approx(RECORDED["backtest"], abs=1e-5)
    assert ensemble.threshold == pytest.approx(RECORDED["threshold"], abs=1e-6)


def test_a_scorers_state_opens_and_scores_as_it_did():
    scorer = Scorer.load(LAST, FOLDER / "state.npz")
    assert scorer.score(list(rows())[TRAINED]) == pytest.approx(RECORDED["scores"][0], abs=1e-5)


def test_it_resumes_and_is_refitted():
    Path("run").mkdir()
    shutil.copy(LAST, "run/last.ckpt")
    nrgl("fit", "--ckpt_path", "run/last.ckpt", "--trainer.max_epochs", 3)
    resumed = Ensemble.load("run/last.ckpt")
    assert resumed.backtest is not None
    assert torch.corrcoef(torch.stack([later_scores(resumed), later_scores(Ensemble.load(LAST))]))[0, 1] > 0.9
