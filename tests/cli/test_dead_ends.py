"""What a new user tries first works, or is refused with the way on."""

import os
import shlex

import pytest
import scipy.io
import scipy.sparse

from nrgl_lightning import NRGL, explain
from tests.helpers import python, refused
from tests.runs import COLUMNS, customers, fit, said

pytestmark = pytest.mark.usefixtures("own_folder")


@pytest.fixture(scope="module")
def rows():
    return customers(400)


@pytest.fixture(scope="module")
def run(rows, tmp_path_factory):
    options = ["--model.network.members", 4, "--model.encoder.max_columns", 6]
    return fit(rows, *options, folder=tmp_path_factory.mktemp("plain"))


def test_the_options_that_end_a_message_get_past_all_its_problems(rows):
    rows = rows.rename(columns={"label": "is_fraud"}).assign(verified=rows.index % 2)
    rows["is_fraud"] = rows.is_fraud.map({0: "genuine", 1: "fraud"})
    rows.to_csv("rows.csv", index=False)
    with pytest.raises(SystemExit) as stop:
        said("fit", "--data.source=rows.csv")
    options = shlex.split(stop.value.code.rpartition("use:")[2])
    assert fit(rows, *options).metrics["test/auroc"] > 0.9


@pytest.mark.parametrize("option", ["link_by=[shop]", "time_column=day", "category_columns=[x0]", "decimal=comma"])
def test_a_table_option_on_a_graph_file_is_refused(option, rows):
    arrays = {"features": rows[COLUMNS].to_numpy(), "label": rows.label.to_numpy(), "homo": scipy.sparse.eye(400, k=1)}
    scipy.io.savemat("graph.mat", arrays)
    assert f"--data.{option.split('=')[0]}" in refused("fit", "--data.source=graph.mat", f"--data.{option}")


def test_options_of_the_default_network_and_encoder_apply(run):
    network = run.ensemble.network.best_network
    assert network.members == 4
    assert network.encoder.max_columns == 6


def test_the_threshold_can_be_set(run, rows):
    model = NRGL.load_from_checkpoint(run.checkpoint)
    model.threshold = 0.07
    assert model.ensemble.threshold == 0.07
    scores = run.predict(rows, "--model.threshold=0.07")
    assert scores.flagged.astype(bool).equals(scores.score >= 0.07)


def test_a_row_of_a_frame_is_explained(run, rows):
    model = NRGL.load_from_checkpoint(run.checkpoint)
    answer = explain(model, rows, "c12")
    assert answer["score"] == pytest.approx(model.score(rows)[12].item(), abs=1e-6)
    assert len(answer["columns"]) == len(COLUMNS)


def test_names_beyond_ascii_work_in_an_ascii_locale(rows, tmp_path):
    rows.rename(columns={"spend": "größe", "logins": "回数", "label": "détecté"}).to_csv("rows.csv", index=False)
    environment = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    options = ["--data.source=rows.csv", "--data.label_column=détecté", "--trainer.max_epochs=1", "--out=run"]
    python("-m", "nrgl_lightning", "fit", *options, env=environment)
    assert "回数" in (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert "größe" in said("explain", "--ckpt_path=run/best.ckpt", "--id=c3")
