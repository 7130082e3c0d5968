"""Times that changed their unit or lost a part, and histories with holes or with labels that stop."""

import pandas as pd
import pytest

from nrgl_lightning import InputError
from nrgl_lightning.changes.profile import TableProfile
from tests.changes.logs import DAY, START, card_log, check, parts, profile_of, reported_by

with_and_without_profile = pytest.mark.parametrize("made", [profile_of, lambda _: TableProfile()], ids=["new", "old"])


def counted(rows, unit, origin=0):
    """The rows with times as numbers."""
    names = rows.columns.intersection(["time", "label_time"])
    return rows.assign(**{name: (rows[name] - pd.Timestamp(origin)) // pd.Timedelta(1, unit) for name in names})


@with_and_without_profile
def test_times_of_day_may_not_be_lost_but_a_few_rows_may_be_at_midnight(made):
    past, today = parts(card_log())
    profile = made(past)
    days = today.assign(time=today.time.dt.ceil("D"))
    with pytest.raises(InputError, match="all 400 times have lost their time of day"):
        check(profile, days, past)
    assert check(profile, days[:5], past) == []
    [line] = check(profile, today.assign(time=today.time.dt.floor("min")), past)
    assert "lost their seconds" in line


def test_a_log_that_is_dated_by_day_passes():
    past, today = parts(card_log().assign(time=card_log().time.dt.floor("D")))
    assert check(profile_of(past), today, past) == []


@with_and_without_profile
@pytest.mark.parametrize(
    ("before", "after", "origin", "cause"),
    [
        ("s", "ms", 0, "1,000 times too large, as with milliseconds for seconds"),
        ("ms", "s", 0, "1,000 times too small, as with seconds for milliseconds"),
        ("s", "ns", 0, "nanoseconds for seconds"),
        ("s", "ms", START, "milliseconds for seconds"),
    ],
)
def test_another_unit_is_refused(before, after, origin, cause, made):
    past, today = parts(card_log())
    past = counted(past, before, origin)
    with pytest.raises(InputError, match=cause):
        check(made(past), counted(today, after, origin), past)


def test_the_unit_of_the_history_and_of_its_labels_is_checked():
    dated, today = parts(card_log())
    past, today = counted(dated, "s"), counted(today, "s")
    with pytest.raises(InputError, match=r"^the history of .* column 'time'"):
        check(profile_of(past), today, counted(dated, "ms"))
    with pytest.raises(InputError, match=r"^the history of .* column 'label_time'"):
        check(profile_of(past), today, past.assign(label_time=past.label_time * 1000))


def test_a_log_may_grow_far_beyond_training():
    log = card_log().drop(columns="label_time").assign(time=lambda rows: rows.id)
    assert check(profile_of(log[:22]), log[-50:], log[:-50]) == []


@with_and_without_profile
def test_holes_are_named_with_their_dates(made):
    past, today = parts(card_log(fraud=0.2))
    profile = made(past)
    assert check(profile, today, past) == []
    [line] = check(profile, today, past[~past.time.between("2024-02-01", "2024-02-04")])
    assert line.startswith("the history of")
    assert "from 2024-01-31 2" in line
    assert "to 2024-02-04 0" in line
    [line] = check(profile, today, past[past.time < "2024-03-01"])
    assert "ends before the rows to score, with a gap of 1" in line


def test_several_holes_do_not_hide_each_other():
    past, today = parts(card_log(fraud=0.2))
    [line] = check(profile_of(past), today, past[~past.time.dt.day.isin([5, 6, 25, 26])])
    assert "and 4 more" in line


def test_nights_weekends_and_the_holidays_of_training_are_no_holes():
    log = card_log(12_000)
    is_open = (log.time.dt.weekday < 5) & log.time.dt.hour.between(9, 16)
    holidays = log.time.between("2024-01-15", "2024-01-22") | log.time.between("2024-02-26", "2024-03-04")
    past, today = parts(log[is_open & ~holidays])
    assert check(profile_of(past[past.time < "2024-02-15"]), today, past) == []


@with_and_without_profile
def test_labels_that_stop_are_named_with_their_dates(made):
    past, today = parts(card_log())
    stale = reported_by(past, START + 45 * DAY)
    [line] = check(made(past), today, stale)
    assert f"stop at the rows of {stale.time[stale.label == 1].max():%F %R}" in line
    assert f"go on to {past.time.max():%F %R}" in line


@pytest.mark.parametrize("is_monthly", [False, True])
def test_rare_frauds_and_reports_in_batches_do_not_look_stale(is_monthly):
    for seed in range(5):
        log = card_log(fraud=0.1 if is_monthly else 0.007, seed=seed)
        if is_monthly:
            log = log.assign(label_time=log.label_time.dt.ceil("30D"))
        past, today = parts(log)
        assert check(profile_of(reported_by(past[:1500], past.time[1500])), today, past) == []
