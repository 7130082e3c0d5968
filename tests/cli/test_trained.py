"""The commands that start from a checkpoint."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import torch

from nrgl_lightning import NRGL
from nrgl_lightning.models.checkpoint import read_checkpoint
from tests.formats import write_npz
from tests.helpers import nrgl, refused, small_demo


def test_test_repeats_the_runs_figures_with_its_own_data_settings(run):
    nrgl("test", "--ckpt_path", run / "best.ckpt", "--config", run / "config.yaml", "--out=again.json")
    again, first = (json.loads(path.read_text()) for path in (Path("again.json"), run / "metrics.json"))
    assert "test/auroc" in again
    assert again.items() <= first.items()


def test_validate_gives_the_best_epochs_figures(run):
    nrgl("validate", "--ckpt_path", run / "best.ckpt", "--out=val.json")
    logged = read_checkpoint(run / "last.ckpt")["callbacks"]["RunFolder"]["epochs"]
    best = logged[json.loads((run / "metrics.json").read_text())["best_epoch"]]
    assert json.loads(Path("val.json").read_text())["val/auroc"] == pytest.approx(best["val/auroc"])


def test_predict_writes_every_node_once_highest_first(run, source):
    nrgl("predict", "--ckpt_path", run / "best.ckpt", "--model.threshold=0.25")
    scores = pd.read_csv("scores.csv")
    assert list(scores) == ["id", "score", "flagged"]
    assert scores.score.is_monotonic_decreasing
    assert (scores.flagged == (scores.score >= 0.25)).all()
    expected = NRGL.load_from_checkpoint(run / "best.ckpt").score(source)
    assert scores.sort_values("id").score.tolist() == pytest.approx(expected.tolist())


def test_another_graph_is_measured_on_all_its_labels(run, capsys):
    write_npz(Path("other.npz"), small_demo(300, seed=1))
    nrgl("test", "--ckpt_path", run / "best.ckpt", "--data.source=other.npz")
    assert "test        300 nodes" in capsys.readouterr().out


def test_a_changed_source_is_not_tested_on_nodes_that_trained():
    write_npz(Path("g.npz"), small_demo())
    nrgl("fit", "--data.source=g.npz", "--out=run", "--trainer.max_epochs=1")
    write_npz(Path("g.npz"), small_demo(seed=1))
    assert "is not the graph of training" in refused("test", "--ckpt_path=run/best.ckpt")
    assert "not the data" in refused("audit", "--ckpt_path=run/best.ckpt")


def test_audit_and_explain(run, capsys):
    nrgl("audit", "--ckpt_path", run / "best.ckpt")
    labels = pd.read_csv("labels.csv")
    assert list(labels) == ["id", "given_label", "suggested_label", "suspicion"]
    assert len(labels) == labels.id.nunique() == 360
    assert labels.suspicion.is_monotonic_decreasing
    capsys.readouterr()
    nrgl("explain", "--ckpt_path", run / "best.ckpt", "--id=17", "--format=json", "--top=2")
    answer = json.loads(capsys.readouterr().out)
    nrgl("explain", "--ckpt_path", run / "best.ckpt", "--id=17")
    text = capsys.readouterr().out
    assert f"17 scores {answer['score']:.3f}" in text
    assert f"{answer['columns'][0]['column']} = " in text
    assert f"{answer['neighbours'][0]['id']} by edges, homophily" in text
    assert "has no node '017'" in refused("explain", "--ckpt_path", run / "best.ckpt", "--id=017")


@pytest.mark.parametrize("command", ["validate", "test", "predict", "audit", "explain"])
def test_a_checkpoint_is_required(command):
    assert "--ckpt_path" in refused(command)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["test", "--seed_everything=8"], "learned from some of these test nodes"),
        (["test", "--model.label_division=false"], "only --model.threshold"),
        (["validate", "--data.clean_validation=true"], "learned from"),
        (["test", "--out=narrow.npz"], "ends in .json"),
        (["predict", "--out=scores.xlsx"], ".parquet"),
        (["predict", "--data.source=narrow.npz"], "lacks the feature 'x5'"),
        (["predict", "--data.source=wide.npz"], "has 13 unnamed features"),
    ],
)
def test_mismatches_are_refused(run, arguments, cause):
    graph = small_demo()
    write_npz(Path("narrow.npz"), replace(graph, x=graph.x[:, :5]))
    write_npz(Path("wide.npz"), replace(graph, x=graph.x[:, [0, *range(12)]]))
    assert cause in refused(*arguments, "--ckpt_path", run / "best.ckpt")
    assert not list(Path().glob("scores*"))


class Payload:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("cut", "damaged"),
        ("bit", "damaged"),
        ("code", "damaged"),
        ("foreign", "not written by nrgl"),
        ("newer", "Upgrade"),
    ],
)
def test_bad_checkpoints_are_refused(run, fault, cause):
    path = Path(shutil.copy(run / "best.ckpt", "bad.ckpt"))
    content, good = bytearray(path.read_bytes()), read_checkpoint(path)
    if fault in ("cut", "bit"):
        content[len(content) // 2] ^= 1
        path.write_bytes(content[:5000] if fault == "cut" else content)
    else:
        torch.save({"code": {**good, "x": Payload()}, "foreign": {}, "newer": {**good, "nrgl_format": 99}}[fault], path)
    assert cause in refused("predict", "--ckpt_path", path)
    assert [file.name for file in Path().iterdir()] == ["bad.ckpt"]
