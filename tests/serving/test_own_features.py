"""A `Scorer` serves a user's own features exactly, or refuses them."""

from dataclasses import replace

import numpy as np
import pytest

from nrgl_lightning import NRGL, Ensemble, InputError, Scorer
from nrgl_lightning.features.makers import History
from tests.helpers import fit, quiet_data
from tests.own_parts import Cents, Linear, OverLargest, OverMean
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
