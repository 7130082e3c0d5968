from datetime import date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning.data.clock import number_clock, number_ticks, parse_delay, show_span, to_ticks
from nrgl_lightning.data.events import NEVER, Clock
from nrgl_lightning.errors import InputError

DATES = Clock()
WHOLE = Clock(1, dates=False)
HOUR = 3_600_000_000


@pytest.mark.parametrize(
    ("delay", "clock", "ticks", "words"),
    [
        ("7d", DATES, 168 * HOUR, "7 days"),
        ("36h", DATES, 36 * HOUR, "36 hours"),
        ("90m", DATES, 1.5 * HOUR, "90 minutes"),
        ("2w", DATES, 336 * HOUR, "14 days"),
        ("0.5 Days", DATES, 12 * HOUR, "12 hours"),
        (timedelta(days=1), DATES, 24 * HOUR, "1 day"),
        (0, DATES, 0, "0 seconds"),
        (2000, WHOLE, 2000, "2,000 time units"),
        ("2.5", WHOLE, 2, "2 time units"),
        (0.29, Clock(100, dates=False), 29, "0.29 time units"),
    ],
)
def test_delays_become_ticks_and_words(delay, clock, ticks, words):
    assert parse_delay(delay, clock) == ticks
    assert show_span(ticks, clock) == words


@pytest.mark.parametrize(
    ("delay", "clock", "cause"),
    [
        (7, DATES, "needs a unit"),
        ("7d", WHOLE, "times are numbers.*604800 if they are seconds"),
        ("3M", DATES, "is not known"),
        ("1y", DATES, "is not known"),
        ("-1d", DATES, "0 or more"),
        ("1e30", WHOLE, "shorter"),
    ],
)
def test_a_wrong_delay_is_explained(delay, clock, cause):
    with pytest.raises(InputError, match=cause):
        parse_delay(delay, clock)


def test_every_kind_of_date_gives_the_same_ticks():
    values = [
        date(1970, 1, 2),
        datetime(1970, 1, 2, 1, tzinfo=timezone(timedelta(hours=1))),
        "1970-01-02T00:00:00Z",
        np.datetime64("1970-01-02"),
        pd.Timestamp("1970-01-02 00:00:00.000000999"),
    ]
    assert {to_ticks(value, DATES) for value in values} == {24 * HOUR}
    assert {to_ticks(value, DATES) for value in (None, np.nan, pd.NaT, pd.NA, np.datetime64("NaT"))} == {NEVER}


@pytest.mark.parametrize(("value", "clock"), [(5, DATES), ("soon", DATES), (date.min, WHOLE), (np.inf, WHOLE)])
def test_a_time_of_the_wrong_kind_is_refused(value, clock):
    with pytest.raises(InputError, match="is not a time"):
        to_ticks(value, clock)


@pytest.mark.parametrize("size", [1, 1e4, 1.7e9])
def test_one_number_gets_the_ticks_that_it_has_in_an_array(size):
    times = np.random.default_rng(0).uniform(-size, size, 200)
    clock = number_clock(times)
    assert clock.ticks_per_unit >= 10**6
    assert number_ticks(times, clock).tolist() == [to_ticks(time, clock) for time in times]
