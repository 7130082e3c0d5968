from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
import torch
from lightning.pytorch.callbacks import EarlyStopping
from torch import nn

from nrgl_lightning import NRGL, Ensemble, InputError, audit, explain
from nrgl_lightning.callbacks.division import LabelDivision
from nrgl_lightning.labels.division import Division
from nrgl_lightning.labels.noise import FlipRates, NoiseModel
from nrgl_lightning.models.member import Member
from nrgl_lightning.nn.network import Network
from tests.helpers import fit, python, quality, quiet_data, quiet_trainer, small_demo


def saved(model, path):
    model.trainer.save_checkpoint(path)
    return path


def test_loading_and_scoring_a_table_imports_neither_lightning_nor_pyg(tmp_path):
    graph = small_demo()
    table = pd.DataFrame(graph.x).add_prefix("x").assign(label=graph.labels, device=np.arange(600) % 90)
    table.to_csv(tmp_path / "rows.csv", index=False)
    model = fit(quiet_data(tmp_path / "rows.csv", link_by=["device"]))
    saved(model, tmp_path / "model.ckpt")
    script = """
import sys
from nrgl_lightning import Ensemble
from nrgl_lightning.cli import main
print(float(Ensemble.load("model.ckpt").score("rows.csv").sum()))
main(["predict", "--ckpt_path", "model.ckpt", "--top", "3", "--reasons", "2"])
slow = {"lightning", "torch_geometric", "torchmetrics", "lightgbm", "scipy.stats"}
imported = sorted(slow & sys.modules.keys())
main(["validate", "--ckpt_path", "model.ckpt"])
main(["test", "--ckpt_path", "model.ckpt"])
print(imported, "lightning" in sys.modules)
"""
    lines = python("-c", script, cwd=tmp_path).splitlines()
    assert float(lines[0]) == pytest.approx(float(model.score(tmp_path / "rows.csv").sum()))
    assert lines[-1] == "[] False"


def test_the_threshold_can_be_set_and_is_stored(tmp_path):
    model = fit(quiet_data(small_demo()))
    chosen = model.threshold
    model.threshold = np.float32(0.25)
    path = saved(model, tmp_path / "model.ckpt")
    assert NRGL.load_from_checkpoint(path).threshold == Ensemble.load(path).threshold == 0.25
    model.threshold = None
    assert model.threshold == chosen
    with pytest.raises(InputError, match=r"^threshold is 2"):
        model.threshold = 2


class MeanOfNeighbours(Network):
    """As docs/extending.md invites: a network in the operations of a Block."""

    hops = 1
    merges_relations = True

    def build(self, encoder, statistics, num_relations, prior):
        encoder.build(statistics, 1, 16)
        self.encoder = encoder
        self.gate = nn.Linear(encoder.light_width, 1)
        self.classifier = nn.Linear(2 * encoder.light_width, 1)

    def homophily(self, block):
        return block.add(block.map_nodes(lambda x: self.gate(self.encoder.light(x))[:, 0], 1), 0).sigmoid()

    def embed(self, block):
        h = block.map_nodes(self.encoder.light, 1)
        sums = [block.seeds(block.sum(w, h, 0))[:, 0] for w in self.view_weights(self.homophily(block))]
        return tuple(torch.cat([block.seeds(h), total / block.seed_degree.clamp(min=1)], 1) for total in sums)

    def contrastive_parameters(self):
        return self.gate.parameters()

    def forward(self, block):
        return torch.stack([self.classifier(view) for view in self.embed(block)], 1)

    def decide(self, views):
        return views.mean(1)


def test_a_users_network_trains_loads_audits_and_explains(tmp_path):
    data = quiet_data(small_demo(1500), batch_size=64)
    model = fit(data, lambda: NRGL(MeanOfNeighbours(), learning_rate=0.05), epochs=6)
    loaded = Ensemble.load(saved(model, tmp_path / "model.ckpt"))
    assert quality(loaded, data) > 0.8
    assert len(audit(loaded, data)["id"]) == 900
    assert explain(loaded, data, "3")["score"] == pytest.approx(float(model.score(data.graph)[3]), abs=1e-5)


def test_a_users_division_sets_the_targets():
    class Contrary(LabelDivision):
        def divide(self, logits, labels, percentile, confidence, rates):
            return Division.all_clean(replace(labels, labels=1 - labels.labels))

    data = quiet_data(small_demo(), batch_size=64)
    model = fit(data, lambda: NRGL(patience=None, noise_correction=False), epochs=12, callbacks=[Contrary()])
    assert sum(isinstance(callback, LabelDivision) for callback in model.trainer.callbacks) == 1
    assert model.evaluation().figures["val/low_pass_auroc"] < 0.35


@dataclass
class FirstColumn(Member):
    folds: int

    def fold_logits(self, graph, nodes, ranks=None):
        return torch.from_numpy(-graph.x[nodes.numpy(), :1] - 2).expand(-1, self.folds)

    def contributions(self, graph, nodes, typical):
        return nn.functional.pad(self.fold_logits(graph, nodes)[:, :1] + 2, (0, len(typical) - 1))

    def state(self):
        return {"folds": self.folds}

    @classmethod
    def from_state(cls, state):
        return cls(**state)


class OnlyOddRowsMiss(NoiseModel):
    def rates(self, labels):
        usual = super().rates(labels)
        return FlipRates(usual.normal_as_anomaly, usual.anomaly_as_normal * (labels.nodes % 2))


class Extended(NRGL):
    noise_model = OnlyOddRowsMiss

    def fit_members(self, folds):
        return {**super().fit_members(folds), "first column": FirstColumn(folds.count)}


def test_a_users_member_and_noise_model_join_and_are_stored(tmp_path):
    data = quiet_data(small_demo())
    model = fit(data, Extended)
    loaded = Ensemble.load(saved(model, tmp_path / "model.ckpt"))
    assert list(loaded.decision.weights) == ["network", "trees", "first column"]
    assert torch.equal(loaded.score(data.graph), model.score(data.graph))
    found = audit(loaded, data)
    is_odd = found["id"].astype(int) % 2 == 1
    assert not found["suspicion"][(found["given_label"] == 0) & ~is_odd].any()
    assert found["suspicion"][(found["given_label"] == 0) & is_odd].all()


def test_the_built_in_stopping_steps_aside_for_a_users_own():
    epochs = {}
    for name, callbacks in {"built in": [], "own": [EarlyStopping("val/auroc", patience=100, mode="max")]}.items():
        torch.manual_seed(0)
        trainer = quiet_trainer(25, callbacks=callbacks)
        trainer.fit(NRGL(patience=1, boosted_trees=False), quiet_data(small_demo(), noise_rate=0.3))
        epochs[name] = trainer.current_epoch
    assert epochs["built in"] < epochs["own"] == 25
