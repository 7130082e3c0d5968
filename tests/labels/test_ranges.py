import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import beta

from nrgl_lightning.data.reviews import Reviews, Round, combine_rounds
from nrgl_lightning.labels.queue import draw_queue
from nrgl_lightning.labels.ranges import alert_ranges, noise_ranges, reviews_needed

N = 10_000
QUEUES = 100


def population(prevalence, separation):
    """Frauds that the model finds hard are missed more often."""
    rng = np.random.default_rng(0)
    truth = rng.random(N) < prevalence
    look = rng.normal(size=N)
    given = truth ^ (rng.random(N) < np.where(truth, expit(-look - 0.5), prevalence / 5))
    scores = expit(logit(prevalence) + 2 * (look + separation * (truth - 0.5)))
    return truth, given.astype(np.int8), scores


def review(rng, truth, given, scores, sizes, answered_share):
    rounds = []
    unanswered = np.arange(N)
    for size in sizes:
        suspicion = np.where(given, 1 - scores, scores) / 2
        rows, chances = draw_queue(scores[unanswered], given[unanswered], suspicion[unanswered], size, rng, unanswered)
        rounds.append(Round(unanswered[rows], chances, rng.random(size) < answered_share))
        unanswered = np.delete(unanswered, rows[rounds[-1].answered])
        scores = scores ** rng.uniform(0.5, 2)  # the next round has another model
    nodes, chances = combine_rounds(rounds)
    return Reviews(nodes, truth[nodes].astype(np.int8), chances)


@pytest.mark.parametrize(("sizes", "answered_share"), [([300], 1.0), ([300, 200], 0.6)])
@pytest.mark.parametrize("separation", [3, 0])
@pytest.mark.parametrize("prevalence", [0.01, 0.2])
def test_ranges_hold_the_truth(prevalence, separation, sizes, answered_share):
    truth, given, scores = population(prevalence, separation)
    flagged = scores > np.quantile(scores, 1 - prevalence)
    real = [truth.mean(), given[~truth].mean(), 1 - given[truth].mean(), truth[flagged].mean(), flagged[truth].mean()]
    rng = np.random.default_rng(1)
    found = []
    for _ in range(QUEUES):
        reviews = review(rng, truth, given, scores, sizes, answered_share)
        noise = noise_ranges(given, reviews)
        estimates = [noise.prevalence, noise.normal_as_anomaly, noise.anomaly_as_normal]
        found.append(
            [(each.low, each.value, each.high) for each in (*estimates, *alert_ranges(flagged, given, reviews))]
        )
    low, value, high = np.transpose(found, (2, 0, 1))
    coverage = ((low <= real) & (real <= high)).mean(0)
    assert coverage.min() >= 0.85
    assert value[:, 0].mean() == pytest.approx(real[0], rel=0.1)
    assert (high - low)[:, 0].mean() < (0.035 if prevalence < 0.1 else 0.09)


@pytest.mark.parametrize("frauds", [0, 1, 20])
def test_equal_chances_give_the_clopper_pearson_interval(frauds):
    reviews = Reviews(np.arange(100), (np.arange(100) < frauds).astype(np.int8), np.full(100, 1e-3))
    prevalence = noise_ranges(np.zeros(100_000, np.int8), reviews).prevalence
    assert prevalence.value == pytest.approx(frauds / 100)
    assert prevalence.low == pytest.approx(beta.ppf(0.05, frauds, 101 - frauds) if frauds else 0, rel=0.15)
    assert prevalence.high == pytest.approx(beta.ppf(0.95, frauds + 1, 100 - frauds), rel=0.05)


def test_reviewing_every_row_leaves_no_doubt():
    given = np.array([1, 1, 0, 0, 0])
    reviews = Reviews(np.arange(5), np.array([1, 0, 1, 0, 0]), np.ones(5))
    rate = noise_ranges(given, reviews).normal_as_anomaly
    assert [rate.low, rate.value, rate.high] == pytest.approx([1 / 3] * 3)
    precision, recall = alert_ranges(np.zeros(5, bool), given, reviews)
    assert (precision.low, precision.high, recall.high) == (0, 1, 0)


def test_hand_picked_reviews_give_no_range():
    given = np.array([1, 0, 0])
    reviews = Reviews(np.arange(2), np.array([1, 1]), np.full(2, np.nan))
    assert noise_ranges(given, reviews) is None
    assert alert_ranges(given == 1, given, reviews) is None


def test_more_reviews_are_needed_where_a_queue_finds_fewer_frauds():
    needed = []
    for prevalence in (0.2, 0.01):
        _, given, scores = population(prevalence, 3)
        needed.append(reviews_needed(scores, given, np.where(given, 0.1, scores / 3)))
    assert 100 <= needed[0] < needed[1] <= 2000
    assert reviews_needed(np.zeros(30), np.zeros(30), np.zeros(30)) == 30
