"""The shipped checkpoints, and earlier ones, must keep giving these logits, or the format needs a migration."""

from dataclasses import replace

import pytest

from nrgl_lightning import Ensemble
from nrgl_lightning.data.columns import unnamed_columns
from tests.helpers import ROOT, nrgl, small_demo


def tolokers_like():
    graph = small_demo().merged()
    return replace(graph, x=1 / (1 + 3 ** -graph.x[:, :10]), columns=unnamed_columns(10))


# The first four logits, their mean over all nodes, and the mean score.
RECORDED = {
    "checkpoints/demo.ckpt": [-1.966111, -1.89589, -2.3333, -2.435501, -1.920747, 0.11171],
    "checkpoints/tolokers.ckpt": [-5.532251, -1.398604, -5.100166, -5.548005, -5.427447, 0.009258],
    "tests/models/format2/demo.ckpt": [-1.930033, -3.340092, -2.267886, -2.140234, -2.184058, 0.091553],
    "tests/models/format2/tolokers.ckpt": [-5.162456, -1.105664, -4.875836, -4.690642, -4.899966, 0.021872],
    "tests/models/format1/demo.ckpt": [-4.57565, -7.06365, -5.14844, -5.88421, -4.93140, 0.0634918],
    "tests/models/format1/tolokers.ckpt": [-8.67756, -1.10283, -8.05284, -7.46085, -7.51361, 0.0083911],
}


@pytest.mark.parametrize("name", RECORDED)
def test_a_shipped_checkpoint_gives_its_recorded_logits(name):
    path = ROOT / name
    graph = small_demo if "demo" in name else tolokers_like
    ensemble = Ensemble.load(path)
    logits = ensemble.logits(graph())
    found = [*logits[:4].tolist(), float(logits.mean()), float(ensemble.scores_of(graph()).mean())]
    assert found == pytest.approx(RECORDED[name], abs=2e-5)
    assert path.stat().st_size < 5_000_000


def test_the_cards_command_scores_the_demo(tmp_path):
    nrgl("predict", "--ckpt_path", ROOT / "checkpoints/demo.ckpt", "--out", tmp_path / "scores.csv")
    assert len((tmp_path / "scores.csv").read_text().splitlines()) == 4001
