"""Features, members and folds are named in the config, and the network may be left out."""

import json

import pytest
import torch

from nrgl_lightning import NRGL, Ensemble, InputError, explain
from nrgl_lightning.features.makers import Times
from nrgl_lightning.models.trees import BoostedTrees
from nrgl_lightning.nn.paper import PaperNetwork
from tests.helpers import fit, nrgl, quiet_data, refused, small_demo
from tests.own_parts import Linear
from tests.runs import payments
from tests.signals import log_with

pytestmark = pytest.mark.filterwarnings("ignore:Warning")
CONFIG = """
model:
  network: none
  folds: 3
  features: [History, {class_path: tests.own_parts.Cents, init_args: {unit: 10}}]
  members:
    small: {class_path: BoostedTrees, init_args: {leaves: 2, max_trees: 20}}
    linear: tests.own_parts.Linear
data:
  link_by: [card]
  label_delay: 2d
"""


def test_a_config_names_them_all_and_every_command_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log_with("signup", 1500).to_csv("log.csv", index=False)
    (tmp_path / "run.yaml").write_text(CONFIG)
    nrgl("fit", "--config", "run.yaml", "--data.source", "log.csv", "--out", "run")
    ensemble = Ensemble.load("run/best.ckpt")
    assert set(ensemble.decision.weights) == {"small", "linear"}
    assert (ensemble.pipeline.features[-1].name, ensemble.pipeline.groups[-1].unit) == ("cents", 10)
    forest = ensemble.measured.members["small"].forest
    assert (len(forest.base), len(forest.left)) == (3, 3 * len(forest.root))
    assert 0 < len(forest.root) <= 3 * 20
    figures = json.loads((tmp_path / "run/metrics.json").read_text())
    assert figures["test/average_precision"] > 0.9
    assert (tmp_path / "run/report.html").exists()

    nrgl("predict", "--ckpt_path", "run/best.ckpt", "--top", 1, "--reasons", 1, "--out", "alerts.csv")
    assert "signup_time" in (tmp_path / "alerts.csv").read_text()
    for command in (["test", "--trainer.devices", 1], ["audit"], ["explain", "--id", "t900"]):
        nrgl(*command, "--ckpt_path", "run/best.ckpt")
    nrgl("fit", "--config", "run/config.yaml", "--out", "again")
    nrgl("fit", "--ckpt_path", "run/last.ckpt")
    for run in ("run", "again"):
        assert json.loads((tmp_path / run / "metrics.json").read_text()) == figures


def test_flags_add_to_the_default_features_and_set_the_trees(tmp_path):
    payments(400).to_csv(tmp_path / "rows.csv", index=False)
    options = ["--model.features+", "tests.own_parts.Cents", "--model.members"]
    options.append("{trees: {class_path: BoostedTrees, init_args: {leaves: 3}}}")
    nrgl("fit", "--data.source", tmp_path / "rows.csv", "--model.network", "none", *options, "--out", tmp_path / "run")
    model = NRGL.load_from_checkpoint(tmp_path / "run/best.ckpt")
    names = [type(maker).__name__ for maker in model.feature_makers]
    assert names == ["History", "Flows", "Times", "Encodings", "Neighbours", "Cents"]
    assert model.ensemble.members["trees"].plan.settings["num_leaves"] == 3


def test_without_a_network_the_trees_are_those_of_the_full_model():
    data = quiet_data(small_demo())
    full, alone = (fit(data, lambda: NRGL(network), epochs=1).ensemble for network in (None, "none"))  # noqa: B023
    nodes = torch.arange(data.graph.num_nodes)
    expected = full.members["trees"].fold_logits(full.pipeline.transform(data.graph), nodes).mean(1)
    torch.testing.assert_close(alone.logits(data.graph), expected)
    assert explain(alone, data, "7")["neighbours"][0]["homophily"] is None


def test_a_member_s_default_contributions_are_the_falls_in_its_logit():
    data = quiet_data(payments(400))
    ensemble = fit(data, lambda: NRGL("none", members={"linear": Linear()}, refit=False)).ensemble
    member, table = ensemble.members["linear"], ensemble.pipeline.transform(data.graph)
    nodes = torch.arange(5)
    expected = 8 * member.inputs(table, nodes)[:, :-1] * member.weights.mean(1)[:-1]
    torch.testing.assert_close(member.contributions(table, nodes, [0.0] * len(table.features)), expected)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: NRGL("none", boosted_trees=False), "nothing would be trained"),
        (lambda: NRGL(PaperNetwork(), folds=3), "PaperNetwork has no option"),
        (lambda: NRGL(members={"network": Linear()}), "other names than network"),
        (lambda: NRGL(members={"trees": BoostedTrees(leaves=1)}), "leaves is 1. Give 2 or more"),
        (lambda: NRGL(features=[Times(), Times()]), "Two features are called"),
    ],
)
def test_impossible_parts_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        fit(quiet_data(log_with("none", 400), link_by=["card"]), make)


def test_a_misspelt_class_is_refused_in_one_line(tmp_path):
    assert "Histroy" in refused("fit", "--model.features", "[Histroy]", "--out", tmp_path)
