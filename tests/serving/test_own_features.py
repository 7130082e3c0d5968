"""A `Scorer` serves a user's own features exactly, or refuses them."""

from dataclasses import replace

import numpy as np
import pytest

from nrgl_lightning import NRGL, Ensemble, InputError, Scorer
from nrgl_lightning.features.makers import History
from tests.helpers import fit, quiet_data
from tests.own_parts import AtKiosk, Cents, Linear, OverLargest, OverMean
from tests.signals import AS_LOG, log_with

pytestmark = pytest.mark.filterwarnings("ignore:Warning")


def trained(features, **options):
    data = quiet_data(log_with("many codes", 700), max_links=2, **options)
    ensemble = fit(data, lambda: NRGL(features=features, members={"linear": Linear()}, refit=False), epochs=1).ensemble
    ensemble.fitted = replace(ensemble.decision, weights={"network": 0.5, "linear": 0.5}, calibrates=False)
    return Ensemble.from_state(ensemble.state())


@pytest.mark.parametrize("features", [[History(), Cents(5), OverLargest()], [OverLargest()], [Cents()], []], ids=len)
def test_on_a_log(features, tmp_path):
    ensemble = trained(features, **AS_LOG)
    rows = log_with("many codes", 500, seed=1).assign(card=lambda log: log.card.str[:2])
    expected = ensemble.score(rows, history="none").numpy()
    scorer = Scorer(ensemble, rows[:440], horizon="5d")
    found = []
    for place, row in enumerate(rows[440:].to_dict("records")):
        found.append(scorer.score(row))
        scorer.add(row)
        if place == 30:
            scorer.save(tmp_path / "state")
            scorer = Scorer.load(ensemble, tmp_path / "state")
    assert np.ptp(found) > 0.005
    np.testing.assert_allclose(found, expected[440:], atol=1e-6, rtol=0)


@pytest.mark.parametrize("options", [AS_LOG, {"drop_columns": ["card", "shop"]}], ids=["log", "plain"])
def test_features_of_the_whole_table_are_refused(options):
    with pytest.raises(InputError, match="has the features OverMean, which may read more"):
        Scorer(trained([OverMean()], **options), "none")


def test_a_category_is_tested_for_any_value_in_a_table_and_in_a_row():
    def log(count, seed):
        rows = log_with("none", count, seed=seed)
        return rows.assign(channel=np.random.default_rng(seed).choice(["web", "KIOSK", "app", None], len(rows)))

    data = quiet_data(log(500, 0), max_links=2, **AS_LOG)
    ensemble = fit(data, lambda: NRGL("none", features=[AtKiosk()], members={"m": Linear()}, refit=False)).ensemble
    rows = log(200, 1)
    rows.loc[rows.index[-9::2], "channel"] = "booth"  # which training did not see
    graph = ensemble.read(rows, history="none")
    expected = rows.channel.isin(["KIOSK", "booth"]).to_numpy()
    np.testing.assert_array_equal(graph.has_value("channel", "kiosk", "booth"), expected)
    np.testing.assert_array_equal(ensemble.pipeline.transform(graph).derived[:, 0], expected)
    scorer = Scorer(ensemble, rows[:-1])
    assert scorer.score(rows.iloc[-1].to_dict()) == pytest.approx(
        ensemble.score(rows, history="none")[-1].item(), abs=1e-6
    )
    with pytest.raises(InputError, match=r"has no feature 'amout' .nearest: 'amount'"):
        graph.cells("amout")
    with pytest.raises(InputError, match="links rows"):
        graph.cells("card")
    with pytest.raises(InputError, match="is a number, and no category"):
        graph.has_value("amount", 5)
