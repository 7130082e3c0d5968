"""The shipped checkpoints must keep giving these scores. If they cannot, the format needs a migration."""

from dataclasses import replace

import pytest

from nrgl_lightning import NRGL
from nrgl_lightning.data.columns import unnamed_columns
from tests.helpers import ROOT, nrgl, small_demo


def tolokers_like():
    graph = small_demo().merged()
    return replace(graph, x=1 / (1 + 3 ** -graph.x[:, :10]), columns=unnamed_columns(10))


RECORDED = {
    "demo": [0.0009, 4e-05, 0.00044, 0.00017, 0.06349],
    "tolokers": [0.00096, 0.23232, 0.00154, 0.00241, 0.00839],
}  # the first four scores, and the mean


@pytest.mark.parametrize(("name", "graph"), [("demo", small_demo), ("tolokers", tolokers_like)])
def test_a_shipped_checkpoint_gives_its_recorded_scores(name, graph):
    path = ROOT / "checkpoints" / f"{name}.ckpt"
    scores = NRGL.load_from_checkpoint(path).score(graph())
    assert [*scores[:4].tolist(), float(scores.mean())] == pytest.approx(RECORDED[name], abs=1e-4)
    assert path.stat().st_size < 5_000_000


def test_the_cards_command_scores_the_demo(tmp_path):
    nrgl("predict", "--ckpt_path", ROOT / "checkpoints/demo.ckpt", "--out", tmp_path / "scores.csv")
    assert len((tmp_path / "scores.csv").read_text().splitlines()) == 4001
