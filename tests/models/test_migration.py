"""Checkpoints that nrgl 0.2.0 wrote, against what it recorded of them."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from lightning import Trainer

from nrgl_lightning import NRGL, GraphDataModule, audit, explain
from nrgl_lightning.models.checkpoint import FORMAT_VERSION
from tests.helpers import nrgl
from tests.models.format1.tables import write_tables

FOLDER = Path(__file__).parent / "format1"
RECORDED = json.loads((FOLDER / "recorded.json").read_text())


@pytest.fixture(autouse=True)
def beside_the_tables(tmp_path, monkeypatch):
    write_tables(tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["default", "paper", "temporal"])
def test_scores_and_threshold_are_as_they_were(name):
    model = NRGL.load_from_checkpoint(FOLDER / f"{name}.ckpt")
    scores = model.score("accounts.csv", None if name == "temporal" else "payments.csv")
    assert scores[:12].tolist() == pytest.approx(RECORDED[name]["scores"], abs=1e-5)
    assert float(scores.mean()) == pytest.approx(RECORDED[name]["mean"], abs=1e-5)
    assert model.threshold == pytest.approx(RECORDED[name]["threshold"], abs=1e-6)
    assert explain(model, model.data(), "a1")["score"] == pytest.approx(RECORDED[name]["scores"][1], abs=1e-5)


@pytest.mark.parametrize("name", RECORDED)
def test_the_audit_repeats_the_old_split(name):
    model = NRGL.load_from_checkpoint(FOLDER / f"{name}.ckpt")
    found = audit(model, model.data(), ordered=False)
    assert found["id"][:8].tolist() == RECORDED[name]["audited"]
    if name == "default":
        assert found["suspicion"][:8] == pytest.approx(RECORDED[name]["suspicion"], abs=1e-4)


@pytest.mark.filterwarnings("ignore:Warning")
@pytest.mark.parametrize("name", RECORDED)
def test_every_command_takes_it_and_it_resumes_into_the_current_format(name, tmp_path):
    (tmp_path / "run").mkdir()
    shutil.copy(FOLDER / f"{name}.ckpt", "run/last.ckpt")
    for command in ("validate", "test", "audit", "predict"):
        nrgl(command, "--ckpt_path", "run/last.ckpt")
    before = pd.read_csv("scores.csv", index_col="id").score
    nrgl("fit", "--ckpt_path", "run/last.ckpt", "--trainer.max_epochs", 4)
    stored = torch.load("run/last.ckpt", weights_only=True)
    assert stored["nrgl_format"] == FORMAT_VERSION
    assert len(stored["callbacks"]["RunFolder"]["epochs"]) == 4
    assert "'de'" not in repr(stored["state_dict"]["_extra_state"]["pipeline"]).lower()
    nrgl("predict", "--ckpt_path", "run/best.ckpt")
    assert before.corr(pd.read_csv("scores.csv", index_col="id").score) > 0.9


def test_a_plain_trainer_resumes_it_with_a_new_module_and_datamodule():
    stored = NRGL.load_from_checkpoint(FOLDER / "default.ckpt")
    model = NRGL(stored.template.network, stored.template.encoder)
    data = GraphDataModule(**stored.ensemble.record.settings, verbose=False)
    trainer = Trainer(max_epochs=4, logger=False, enable_checkpointing=False, enable_progress_bar=False)
    trainer.fit(model, data, ckpt_path=FOLDER / "default.ckpt")
    assert (data.split_kind, list(model.ensemble.members), trainer.current_epoch) == ("random", ["network"], 4)
