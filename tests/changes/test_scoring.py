"""A trained model and its `Scorer` notice the same changes, in the same words."""

from dataclasses import replace
from functools import cache

import pytest

from nrgl_lightning import InputError, Scorer
from nrgl_lightning.changes.profile import TableProfile
from tests.changes.logs import DAY, START, card_log, parts, reported_by
from tests.helpers import fit, quiet_data
from tests.serving.test_watch import heard, serve

PAST, TODAY = parts(card_log())
ROW = TODAY.iloc[0].to_dict() | {"card": "000010"}


@cache
def model():
    return fit(quiet_data(PAST, link_by=["card"]), epochs=1).ensemble


def checked(today, past):
    return [line.split(": ", 1)[1] for line in model().check(model().read(today, history=past), True)]


def test_sound_rows_get_no_word():
    assert checked(TODAY, PAST) == []
    with heard() as found:
        serve(Scorer(model(), PAST), [*TODAY[:210].to_dict("records"), TODAY.iloc[210].to_dict() | {"card": "1000000"}])
    assert found == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"card": 10}, "'10' is '000010' in other rows"),
        ({"card": 4e17}, "lost its last digits"),
        ({"time": ROW["time"].tz_localize("Asia/Tokyo")}, "has the time zone Asia/Tokyo"),
        ({"time": "1970-01-20T19:00:00"}, "1,000 times too small"),
    ],
)
def test_a_changed_row_is_refused_and_not_added(change, cause, tmp_path):
    Scorer(model(), PAST).save(tmp_path / "state")
    scorer = Scorer.load(model(), tmp_path / "state")
    for call in (scorer.score, scorer.add):
        with pytest.raises(InputError, match=cause):
            call(ROW | change)
    assert scorer.add(ROW)


@pytest.mark.parametrize(("added", "cause"), [(0, "lost its leading zeros"), (4e17, "lost its last digits")])
def test_a_frame_whose_keys_became_numbers_is_refused(added, cause):
    with pytest.raises(InputError, match=cause):
        model().score(TODAY.assign(card=TODAY.card.astype(int) + added), history=PAST)


def test_a_key_that_was_added_later_has_twins_too():
    scorer = Scorer(model(), "none")
    scorer.add(ROW)
    with pytest.raises(InputError, match="lost its leading zeros"):
        scorer.score(ROW | {"card": 10})


def test_a_model_without_a_profile_goes_by_the_history():
    old = replace(model(), record=replace(model().record, profile=TableProfile()))
    with pytest.raises(InputError, match="lost its leading zeros"):
        Scorer(old, PAST).score(ROW | {"card": 10})


@pytest.mark.parametrize(
    ("past", "cause"),
    [
        (PAST.assign(amount=PAST.amount * 100), "Column 'amount' is above"),
        (PAST.assign(channel=PAST.channel + " shop"), "unknown to the model"),
        (PAST[~PAST.time.between("2024-02-01", "2024-02-10")], "has a gap of 9"),
        (reported_by(PAST, START + 45 * DAY), "fraud labels stop"),
    ],
)
def test_a_damaged_history_is_named_when_a_scorer_starts(past, cause):
    expected = checked(TODAY, past)
    assert cause in expected[0]
    with heard() as found:
        Scorer(model(), past)
    assert found == expected


@pytest.mark.parametrize(
    ("today", "cause"),
    [
        (TODAY.assign(card=TODAY.card.mask(TODAY.index % 5 == 0, "unknown")), "'unknown' is in 40 rows"),
        (TODAY.assign(time=TODAY.time.dt.ceil("D")), "all 200 times have lost their time of day"),
    ],
)
def test_what_takes_many_rows_is_said_once(today, cause):
    scorer = Scorer(model(), PAST)
    with heard() as found:
        for row in today.to_dict("records"):
            scorer.add(row)
    assert [cause in line for line in found] == [True]


def test_fit_names_a_placeholder():
    data = quiet_data(PAST.assign(card=PAST.card.mask(PAST.index % 5 == 0, "guest")), link_by=["card"])
    assert any("missing_values=['guest']" in line for line in data.warnings)
