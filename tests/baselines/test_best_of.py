import pytest
import torch

from nrgl_lightning import InputError
from nrgl_lightning.baselines.best_of import BestOf
from nrgl_lightning.baselines.method import Method, Outcome
from tests.helpers import quiet_data, small_demo


class Fixed(Method):
    def __init__(self, scores):
        self.scores = scores.double()

    def fit(self, data):
        return Outcome(self.scores[data.parts["val"].nodes], self.scores)


def test_the_given_validation_labels_decide_and_not_the_true_ones():
    data = quiet_data(small_demo(), noise_rate=0.3)
    true, given = Fixed(data.oracle_labels), Fixed(data.given_labels == 1)
    outcome = BestOf([true, given, Fixed(torch.rand(600))]).fit(data)
    assert outcome.scores.equal(given.scores)
    assert outcome.figures == {"candidate": 1}


def test_no_candidates_are_refused():
    with pytest.raises(InputError, match="at least one"):
        BestOf([])
