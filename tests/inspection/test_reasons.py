import numpy as np
import pandas as pd
import pytest

from nrgl_lightning import explain
from nrgl_lightning.inspection.alerting import MAX_REASONS, reasons_for
from nrgl_lightning.models.ensemble import Ensemble
from tests.helpers import ROOT, fit, quiet_data

pytestmark = pytest.mark.filterwarnings("ignore:Warning")


@pytest.fixture(scope="module")
def trained():
    """A log in which the frauds are the payments to payees that never come again."""
    rng = np.random.default_rng(0)
    is_fraud = rng.random(1500) < 0.1
    table = pd.DataFrame(
        {
            "id": range(1500),
            "time": range(1500),
            "payer": rng.integers(40, size=1500),
            "payee": np.where(is_fraud, 100 + np.arange(1500), rng.integers(10, size=1500)),
            "amount": rng.lognormal(3, 1, 1500).round(2),
            "label": is_fraud.astype(int),
        }
    )
    data = quiet_data(table, link_by=["payer", "payee"], label_delay=20)
    return fit(data, epochs=2).ensemble, data, np.flatnonzero(is_fraud)


def test_a_new_entity_is_said_to_be_new_once(trained):
    ensemble, data, frauds = trained
    for lines in reasons_for(ensemble, data.graph, frauds, MAX_REASONS):
        assert lines[0] == "first time this payee is seen"
        assert len(set(lines)) == len(lines)


def test_explain_reads_the_whole_history_as_predict_does(trained):
    ensemble, data, frauds = trained
    found = reasons_for(ensemble, data.graph, frauds[-3:], 5)
    assert [explain(ensemble, data, str(node))["reasons"] for node in frauds[-3:]] == found
    assert any(line.startswith("payer: ") for lines in found for line in lines)


def test_a_checkpoint_without_medians_says_nothing_of_the_usual():
    ensemble = Ensemble.load(ROOT / "tests/models/format1/demo.ckpt")
    graph = ensemble.read("demo")
    found = reasons_for(ensemble, graph, ensemble.scores_of(graph).topk(20).indices.numpy(), 3)
    assert all(found)
    assert not any("usual" in line for lines in found for line in lines)
