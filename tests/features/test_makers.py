"""Fraud that an analyst would see is found, by features that read nothing later than their row."""

from functools import cache

import numpy as np
import pytest

from nrgl_lightning import NRGL, Ensemble, Scorer
from nrgl_lightning.features.makers import History, Times
from nrgl_lightning.inspection.alerting import reasons_for
from nrgl_lightning.metrics import average_precision
from nrgl_lightning.nn.encoder import StandardEncoder
from nrgl_lightning.nn.event_network import EventNetwork
from nrgl_lightning.nn.gated import GatedNetwork
from tests.helpers import fit, quiet_data
from tests.signals import AS_LOG, SIGNALS, log_with, pipeline_of

pytestmark = pytest.mark.filterwarnings("ignore:Warning")
PLAIN = {"drop_columns": ["card", "shop"]}
CASES = [(signal, True) for signal in SIGNALS]
CASES += [(signal, False) for signal in SIGNALS if signal not in ("new device", "far from home")]
REASONS = {
    "many codes": "mcc",
    "signup": "signup_time is",
    "new device": "device_type",
    "local night": "between 03:00 and 04:00, in local time",
    "pair": "goods",
    "far from home": "card: this distance is",
    "quick shipping": "first_order is 14.4 minutes after signup_time",
}


@cache
def trained(signal, is_log):
    data = quiet_data(log_with(signal), **AS_LOG if is_log else PLAIN)
    ensemble = fit(data, lambda: NRGL("none", refit=False)).ensemble
    return data, Ensemble.from_state(ensemble.state())


@pytest.mark.parametrize(("signal", "is_log"), CASES)
def test_the_signal_is_found_and_named(signal, is_log):
    data, ensemble = trained(signal, is_log)
    test = data.parts["test"]
    scores = ensemble.scores_of(test.graph, test.nodes)
    assert average_precision(scores, test.labels) > 0.8
    (lines,) = reasons_for(ensemble, test.graph, test.nodes[scores.argmax()][None].numpy(), 1)
    assert REASONS[signal] in lines[0]


@pytest.mark.parametrize(("signal", "is_log"), CASES)
def test_a_scorer_equals_predict_also_for_late_rows_and_after_loading(signal, is_log, tmp_path):
    _, ensemble = trained(signal, is_log)
    rows = log_with(signal, 700, seed=1)
    expected = ensemble.score(rows, history="none").numpy()
    scorer = Scorer(ensemble, rows[:600] if is_log else None)
    for row in rows[600:640].sample(frac=1, random_state=0).to_dict("records"):
        scorer.add(row)
    scorer.save(tmp_path / "state")
    scorer = Scorer.load(ensemble, tmp_path / "state")
    found = []
    for row in rows[640:].to_dict("records"):
        found.append(scorer.score(row))
        scorer.add(row)
    assert np.ptp(found) > 0.05
    np.testing.assert_allclose(found, expected[640:], atol=1e-5, rtol=0)


@pytest.mark.parametrize(("signal", "is_log"), CASES)
def test_no_feature_depends_on_later_rows_on_unknown_labels_or_on_the_order_of_rows(signal, is_log):
    _, ensemble = trained(signal, is_log)
    rows = log_with(signal, 900, seed=2)

    def features(some):
        table = ensemble.pipeline.transform(ensemble.read(some))
        return table.derived[np.argsort(some.index)] if table.derived is not None else np.empty((len(some), 0))

    whole = features(rows)
    young = rows[:500].assign(label=rows.label.mask(rows.index > 492, 1 - rows.label))  # within the delay
    np.testing.assert_array_equal(features(young), whole[:500])
    np.testing.assert_array_equal(features(rows.sample(frac=1, random_state=0)), whole)


def test_a_log_keeps_its_history_under_any_encoder():
    data = quiet_data(log_with("none", 600), **AS_LOG)
    model = fit(data, lambda: NRGL(encoder=StandardEncoder(), boosted_trees=False, refit=False), epochs=1)
    assert "card: fraud share" in [feature.name for feature in model.ensemble.pipeline.features]


def test_a_subclass_of_the_network_is_rebuilt_for_a_log_unless_it_computes_something_else():
    class Renamed(GatedNetwork):
        pass

    class Changed(GatedNetwork):
        def decide(self, views):
            return views[:, 0]

    assert isinstance(Renamed().for_logs(), EventNetwork)
    assert isinstance(Changed().for_logs(), Changed)


def test_the_list_of_makers_decides_the_features():
    _, pipeline = pipeline_of(log_with("many codes"), [History(past_labels=False, columns=False)], **AS_LOG)
    names = [feature.name for feature in pipeline.features]
    assert "card: gap" in names
    assert not [name for name in names if "fraud" in name or "mcc:" in name or "hour of" in name]
    _, pipeline = pipeline_of(log_with("many codes"), [Times()], **AS_LOG)
    assert [one.name for one in pipeline.features] == ["amount", "mcc", "time: hour of event", "time: weekday of event"]
