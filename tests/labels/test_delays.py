import numpy as np
import pytest
from scipy.stats import lognorm

from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.events import TICKS_PER_DAY as DAY
from nrgl_lightning.labels.delays import PRIOR_REPORTS, ReportDelays

DELAY = lognorm(1.6, scale=3.5 * DAY)  # half within 3.5 days, and 90% within 27
NOW = 120 * DAY
AGES = np.array([0.5, 1, 3, 7, 14, 30, 60]) * DAY


def simulate(rng, n):
    """Frauds get commoner, so most are young."""
    events = (NOW * rng.power(2, n)).astype(np.int64)
    return events, events + DELAY.rvs(n, random_state=rng).astype(np.int64)


def test_allows_for_young_rows_showing_only_short_delays():
    events, reports = simulate(np.random.default_rng(0), 20_000)
    truth = DELAY.cdf(AGES) / DELAY.cdf(NOW)
    naive = ((reports - events)[reports <= NOW, None] <= AGES).mean(0)
    assert np.abs(naive - truth).max() > 0.06
    assert ReportDelays.fit(events, reports, NOW).reported_by(AGES) == pytest.approx(truth, abs=0.02)


def test_equals_the_product_written_out():
    rng = np.random.default_rng(1)
    events = rng.integers(0, 20, 40)
    reports = events + rng.integers(0, 8, 40)
    pairs = [(report - event, 20 - event) for event, report in zip(events, reports, strict=True) if report <= 20]
    factors = [
        1 - sum(delay == step for delay, _ in pairs) / (sum(d <= step <= age for d, age in pairs) + PRIOR_REPORTS)
        for step in range(9)
    ]
    expected = [np.prod(factors[age + 1 :]) for age in range(9)]
    assert ReportDelays.fit(events, reports, 20).reported_by(np.arange(9)) == pytest.approx(expected)


@pytest.mark.parametrize("n", [1, 3, 10, 30])
def test_is_stable_with_few_reports(n):
    rng = np.random.default_rng(2)
    ages = np.array([-1, 0, *AGES, 10 * NOW])
    curves = np.array([ReportDelays.fit(*simulate(rng, n), NOW).reported_by(ages) for _ in range(100)])
    assert curves.min() > 0.005
    assert (np.diff(curves) >= 0).all()
    assert (curves[:, -1] == 1).all()
    assert np.abs(curves[:, 2:-1] - DELAY.cdf(AGES)).mean() < 0.55 / np.sqrt(n)


def test_reads_nothing_after_now():
    events, reports = simulate(np.random.default_rng(3), 500)
    assert ReportDelays.fit(events, reports, NOW) == ReportDelays.fit(
        events, np.where(reports > NOW, NEVER, reports), NOW
    )
    assert ReportDelays.fit(events, reports, -1).reported_by(AGES).tolist() == [1] * len(AGES)


def test_a_fixed_delay_stays_a_jump():
    events = np.arange(100) * DAY
    early, due = ReportDelays.fit(events, events + 7 * DAY, NOW).reported_by(np.array([7 * DAY - 1, 7 * DAY]))
    assert 0 < early < 0.02
    assert due == 1
