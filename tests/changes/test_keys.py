"""Keys that are respelled, rounded, or stand for nothing."""

from dataclasses import asdict

import numpy as np
import pytest

from nrgl_lightning import InputError
from nrgl_lightning.changes.long_numbers import refuse_rounded
from nrgl_lightning.changes.profile import TableProfile, check_training_keys
from tests.changes.logs import card_log, check, parts, profile_of, read


def spelled(spelling):
    log = card_log()
    return parts(log.assign(card=[spelling(int(card)) for card in log.card]))


def with_key(rows, key, every=10):
    return rows.assign(card=rows.card.mask(rows.index % every == 0, key))


@pytest.mark.parametrize("has_profile", [True, False])
@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("{:06}".format, int, "lost its leading zeros"),
        (str, "{:06}".format, "gained leading zeros"),
        ("c{}".format, "C{}".format, "letter case"),
        ("Ab{}".format, "aB{}".format, "letter case"),
        ("c{}".format, str, "lost its prefix"),
        (lambda card: f"0{card}" if card % 2 else str(card), str, "lost its leading zeros"),
        (lambda card: 4 * 10**17 + card, lambda card: 4e17 + card, "lost its last digits"),
        (lambda card: 4 * 10**15 + card, lambda card: f"{4e15 + card:.5E}", "lost its last digits"),
        (lambda card: 4 * 10**15 + 13 * card, lambda card: 4 * 10**15 + 13 * card // 10 * 10, "end in a 0"),
        (lambda card: 4 * 10**17 + 77 * card, lambda card: f"{4e17 + 77 * card:.0f}", "as a float would"),
    ],
)
def test_a_change_that_splits_or_merges_entities_is_refused(before, after, cause, has_profile):
    past, _ = spelled(before)
    with pytest.raises(InputError, match=f"column 'card'.*{cause}"):
        check(profile_of(past) if has_profile else TableProfile(), spelled(after)[1], past)


def test_a_history_that_lost_its_zeros_is_named():
    past, today = parts(card_log())
    with pytest.raises(InputError, match=r"^the history of .* lost its leading zeros"):
        check(profile_of(past), today, spelled(int)[0])


def test_a_change_in_both_tables_splits_nothing_and_is_only_named():
    past, today = spelled(int)
    lines = check(profile_of(parts(card_log())[0]), today, past)
    assert ["not written as in training" in line for line in lines] == [True, True]


def test_an_added_prefix_is_named():
    past, today = parts(card_log())
    [line] = check(profile_of(past), today.assign(card="EU-" + today.card), past)
    assert "with 'EU-' in front" in line


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{:06}".format, lambda card: f"{card + 5000:06}"),
        (lambda card: 800 + card, lambda card: 900 + card),
        (lambda card: card**2, lambda card: card**3),
        (lambda card: 90_000 + card, lambda card: f"{card + 1000:05}"),
        (lambda card: f"{card:x}" + "aA"[card % 2], lambda card: f"{card + 100:x}" + "aA"[card % 2]),
        (lambda card: f"k{card // 2}" + "aA"[card % 2], lambda card: f"k{card // 2}" + "aA"[card % 2]),
        (lambda card: f"{card}ab", lambda card: f"{card}ab" if card > 3 else f"{card + 1}.29E+18"),
        (lambda card: (4 * 10**14 + card) * 1024, lambda card: (5 * 10**14 + card) * 1024),
    ],
    ids=["new", "grown counter", "any length", "first zero", "mixed case", "case matters", "stray code", "round"],
)
def test_sound_keys_pass(before, after):
    past, today = spelled(before)[0], spelled(after)[1]
    profile = profile_of(past)
    assert check(profile, today, past) == check(profile, today[:1], past) == []


@pytest.mark.parametrize("spelling", [lambda card: 4e17 + 64 * card, lambda card: 9.5e15 + 7 * card])
def test_floats_past_exact_whole_numbers_are_refused_in_training(spelling):
    with pytest.raises(InputError, match="lost its last digits"):
        check_training_keys(read(spelled(spelling)[0]))


def test_ids_are_refused_only_where_they_are_numbers():
    refuse_rounded("a.csv", "id", [b"718e16", b"1e+05", b"12"])
    refuse_rounded("a.csv", "id", [b"1.29E+18", b"94f9", b"c0ff"])
    with pytest.raises(InputError, match=r"a\.csv, column 'id': '4\.0E17'"):
        refuse_rounded("a.csv", "id", [b"12", b"4.0E17"])


@pytest.mark.parametrize("key", ["unknown", "0", "0.0.0.0", "-1", "Guest", "no card"])
def test_a_placeholder_is_named_when_it_comes_and_in_training(key):
    past, today = parts(card_log())
    graph = read(with_key(today, key), past)
    [line] = profile_of(past).check(graph, np.flatnonzero(graph.context), ["?!"])
    assert f"{key!r} is in 40 rows (10.0%)" in line
    assert f"missing_values=['?!', {key!r}]" in line
    [line] = check(profile_of(past), today, with_key(past, key))
    assert line.startswith("the history of")
    [line] = check_training_keys(read(with_key(past, key)))
    assert f"{key!r} is in 200 rows" in line


def test_an_entity_that_was_as_busy_in_training_is_not_named():
    past, today = parts(with_key(card_log(), "000007", every=3))
    assert check_training_keys(read(past)) == check(profile_of(past), today, past) == []


def test_the_profile_holds_no_key():
    profile = profile_of(with_key(spelled("secret{}".format)[0], "unknown"))
    assert "secret" not in str(profile)
    assert "unknown" not in str(profile)
    assert TableProfile.from_dict(asdict(profile)) == profile
