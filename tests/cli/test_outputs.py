"""What a command may replace."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from nrgl_lightning.callbacks.run_folder import RunFolder
from nrgl_lightning.cli.outputs import input_files
from nrgl_lightning.cli.parsing import model_parser
from nrgl_lightning.cli.run_folder import hold_folder
from tests.helpers import ROOT, nrgl, refused

QUICK = ["--trainer.max_epochs=1", "--trainer.limit_train_batches=1"]


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("audit", "a.csv"),
        ("predict", "a.tsv"),
        ("predict", "a [1].parquet"),
        ("test", "a.json"),
        ("validate", "a.json"),
    ],
)
def test_an_empty_file_and_the_commands_own_file_are_replaced(run, command, name):
    Path(name).touch()
    for _ in range(2):
        nrgl(command, "--ckpt_path", run / "best.ckpt", "--out", name)
    assert Path(name).stat().st_size


@pytest.mark.parametrize(
    "text",
    [
        b"id,label\n1,0\n",
        b"id,given_label,suggested_label,suspicion,note\n1,0,0,0.1,called\n",
        b"id,given_label,suggested_label,suspicion\n1,0,0,0.1\n2,0,0,0.1,called\n",
        b"id,score,flagged\n1,0.5,1\n",
        b"\nmy notes\n",
        "id\n1\n".encode("utf-16"),
    ],
)
def test_a_users_table_needs_overwrite(run, text):
    Path("labels.csv").write_bytes(text)
    assert "--overwrite" in refused("audit", "--ckpt_path", run / "best.ckpt")
    assert Path("labels.csv").read_bytes() == text


def test_overwrite_replaces_a_users_parquet_file(run):
    pd.DataFrame({"id": [1], "amount": [2]}).to_parquet("a.parquet")
    arguments = ["predict", "--ckpt_path", run / "best.ckpt", "--out=a.parquet"]
    assert "'amount'" in refused(*arguments)
    nrgl(*arguments, "--overwrite")
    assert list(pd.read_parquet("a.parquet")) == ["id", "score", "flagged"]


def test_a_runs_metrics_are_not_replaced_by_a_tests(run):
    shutil.copy(run / "metrics.json", "metrics.json")
    assert "'best_epoch'" in refused("test", "--ckpt_path", run / "best.ckpt", "--out=metrics.json")
    assert "best_epoch" in json.loads(Path("metrics.json").read_text())


@pytest.mark.parametrize("name", ["nodes.csv", "links.csv", "model.csv", "alias.csv"])
def test_an_input_is_never_replaced(run, name):
    Path("nodes.csv").write_text("id\n1\n")
    Path("links.csv").write_text("source,target\n1,1\n")
    Path("alias.csv").symlink_to("nodes.csv")
    shutil.copy(run / "best.ckpt", "model.csv")
    options = ["--ckpt_path=model.csv", "--data.source=nodes.csv", "--data.edges=links.csv"]
    assert "is the input" in refused("predict", *options, "--out", name, "--overwrite")


def test_history_counts_as_input():
    Path("past.csv").write_text("id\n1\n")
    config = model_parser("predict").parse_args(["--data.source=demo"])
    config.data.history = ["past.csv"]
    assert input_files(config) == [Path("past.csv")]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("results.csv", ["benchmark", "--config", ROOT / "configs/benchmark/trees.yaml"]),
        ("results.md", ["benchmark", "--config", ROOT / "configs/benchmark/trees.yaml"]),
        ("scores.csv", ["speed", "growth"]),
        ("report.html", ["fit"]),
        ("metrics.json", ["fit"]),
    ],
)
def test_a_users_file_in_an_out_folder_is_kept(name, arguments):
    Path(name).write_text("mine\n")
    assert "--overwrite" in refused(*arguments, "--out=.")
    assert contents() == {Path(name): b"mine\n"}


def test_resuming_keeps_a_users_files_beside_the_checkpoint(run):
    shutil.copy(run / "last.ckpt", "last.ckpt")
    Path("report.html").write_text("mine")
    assert "report.html" in refused("fit", "--ckpt_path=last.ckpt")


def test_overwrite_replaces_a_run_but_not_for_bad_input(run, source):
    shutil.copytree(run, "run")
    before = contents()
    assert "absent.csv" in refused("fit", "--data.source=absent.csv", "--out=run", "--overwrite")
    assert "not the checkpoint's" in refused("fit", "--ckpt_path=run/last.ckpt", "--data.noise_rate=0.1")
    assert contents() == before
    nrgl("fit", "--data.source", source, "--out=run", "--overwrite", *QUICK)
    assert json.loads(Path("run/metrics.json").read_text())["best_epoch"] == 0
    assert "overwrite" not in Path("run/config.yaml").read_text()


def test_a_second_fit_into_one_folder_is_refused(source):
    with hold_folder(RunFolder(Path("new/run").absolute(), "")):
        assert "another nrgl fit" in refused("fit", "--data.source", source, "--out=new/run", "--overwrite")
        assert "another nrgl fit" in refused("fit", "--data.source", source, "--out=new/run")
    assert contents() == {}
