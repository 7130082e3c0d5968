"""The model of the truth, and the test of whether errors depend on the features."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.special import expit, logit

from nrgl_lightning.data.reviews import Reviews
from nrgl_lightning.labels.dependence import noise_dependence
from nrgl_lightning.labels.noise import NoiseModel
from nrgl_lightning.labels.queue import draw_queue
from nrgl_lightning.labels.reviews import ReviewedNoise, class_rates, fit_truth

N = 4000
NAMES = ["signal", "other signal", "amount", "gaps", "constant", "empty", "idle"]
FALLBACK = NoiseModel(0.1, 0.3)


@dataclass
class World:
    """Labels with known flip rates, so that Bayes' rule gives the exact posterior."""

    features: np.ndarray
    logits: np.ndarray
    rates: np.ndarray
    truth: np.ndarray
    given: np.ndarray
    pilot: np.ndarray
    posterior: np.ndarray

    def reviews(self, size, seed=0):
        suspicion = np.where(self.given, 1 - self.posterior, self.posterior)
        rows, chances = draw_queue(
            expit(self.pilot), self.given, suspicion, size, np.random.default_rng(seed), self.pilot
        )
        return Reviews(rows, self.truth[rows], chances)

    def fit(self, reviews):
        return fit_truth(self.given, self.pilot, self.features, reviews, FALLBACK)

    def dependence(self, reviews):
        return noise_dependence(self.given, self.pilot, self.features, NAMES, reviews)


def bayes(p, rates, given):
    fraud = p * np.where(given, 1 - rates[:, 1], rates[:, 1])
    return fraud / (fraud + (1 - p) * np.where(given, rates[:, 0], 1 - rates[:, 0]))


def world(slope, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(N, len(NAMES)))
    logits = 2 * x[:, 0] + x[:, 1] - 2
    rates = expit(logit([0.1, 0.3]) + slope * np.outer(x[:, 2], [1, -1]))
    p = expit(logits)
    truth = (rng.random(N) < p).astype(np.int8)
    given = truth ^ (rng.random(N) < rates[np.arange(N), truth])
    pilot = logit(p * (1 - rates[:, 1]) + (1 - p) * rates[:, 0]) + rng.normal(0, 0.3, N)
    x[:, 2] = np.exp(3 * x[:, 2])
    x[x[:, 3] > 0, 3] = np.nan
    x[:, 4:6] = [1, np.nan]
    return World(x, logits, rates, truth, given, pilot, bayes(p, rates, given))


def test_reviews_correct_noise_that_depends_on_a_column():
    biased = world(1.5)
    reviews = biased.reviews(300)
    truth = biased.fit(reviews)
    by_class = bayes(expit(biased.logits), np.tile([0.1, 0.3], (N, 1)), biased.given)
    error = np.delete(np.abs(truth.posterior - biased.posterior), reviews.nodes).mean()
    assert error < 0.7 * np.abs(by_class - biased.posterior).mean()
    assert truth.posterior[reviews.nodes].tolist() == reviews.answers.tolist()
    false_alarm, missed = class_rates(truth.posterior, biased.given)
    assert false_alarm == pytest.approx(biased.given[biased.truth == 0].mean(), abs=0.04)
    assert missed == pytest.approx(1 - biased.given[biased.truth == 1].mean(), abs=0.07)


def test_few_reviews_fall_back_to_one_rate_per_class():
    biased = world(1.5)
    reviews = biased.reviews(300)
    distances = []
    for size in (0, 1, 10, 300):
        rates = biased.fit(reviews.take(np.arange(size))).noise.rates(biased.features, biased.logits)
        distances.append(np.abs(rates - [0.1, 0.3]).mean())
    assert distances == sorted(distances)
    assert distances[0] < 1e-9
    assert distances[1] < 0.03


@pytest.mark.parametrize("size", [5, 30, 300])
def test_random_errors_keep_their_posterior(size):
    plain = world(0)
    reviews = plain.reviews(size)
    assert np.delete(np.abs(plain.fit(reviews).posterior - plain.posterior), reviews.nodes).mean() < 0.05


def test_the_stored_model_gives_rates_and_posteriors_from_a_final_logit():
    biased = world(1.5)
    state = json.dumps(biased.fit(biased.reviews(500)).noise.state(), allow_nan=False)
    noise = ReviewedNoise.from_state(json.loads(state))
    later = world(1.5, seed=1)
    rates = noise.rates(later.features, later.logits)
    assert len(state) < 5000
    assert np.abs(rates - later.rates).mean() < 0.07
    posterior = noise.posterior(later.features, later.logits, later.given)
    assert posterior == pytest.approx(bayes(expit(later.logits), rates, later.given))


def test_row_order_has_no_effect():
    biased = world(1.5)
    reviews = biased.reviews(100)
    order = np.random.default_rng(1).permutation(N)
    shuffled = World(*(values[order] for values in vars(biased).values()))
    assert shuffled.fit(reviews.among(order)).posterior == pytest.approx(biased.fit(reviews).posterior[order], abs=1e-3)


def test_needs_neither_features_nor_a_useful_pilot():
    plain = world(0)
    reviews = plain.reviews(300)
    for pilot in (np.zeros(N), plain.pilot):
        truth = fit_truth(plain.given, pilot, np.empty((N, 0)), reviews, NoiseModel())
        assert truth.posterior.mean() == pytest.approx(plain.truth.mean(), abs=0.05)
    assert noise_dependence(plain.given, np.zeros(N), np.empty((N, 0)), [], reviews).p_value == 1


def test_a_queue_of_200_exposes_the_column():
    biased = world(1.5)
    for seed in range(10):
        assert biased.dependence(biased.reviews(200, seed)).columns[:1] == ("amount",)


@pytest.mark.parametrize("size", [50, 200])
def test_random_errors_seldom_look_dependent(size):
    worlds = (world(0, seed) for seed in range(200))
    found = sum(plain.dependence(plain.reviews(size, 1000 + seed)).found for seed, plain in enumerate(worlds))
    assert found <= 20


def test_hand_picked_reviews_train_but_do_not_test():
    biased = world(1.5)
    reviews = biased.reviews(200)
    picked = replace(reviews, chances=np.full(200, np.nan))
    assert biased.dependence(picked) is None
    assert biased.fit(picked).posterior.tolist() == biased.fit(reviews).posterior.tolist()
