from itertools import combinations

import numpy as np
import pytest

from nrgl_lightning.data.reviews import Reviews, Round, combine_rounds
from nrgl_lightning.errors import InputError
from nrgl_lightning.labels.queue import EVEN_SHARE, draw_queue


def rows(n):
    rng = np.random.default_rng(0)
    scores = rng.random(n) ** 8
    return scores, (scores > 0.5).astype(np.int8), rng.random(n) ** 4


@pytest.mark.parametrize("size", [1, 5, 15, 20])
def test_rows_are_drawn_as_often_as_their_chances_say(size):
    rng = np.random.default_rng(1)
    inputs = rows(20)
    counts = np.zeros(20)
    stated = np.zeros(20)
    for _ in range(3000):
        drawn, chances = draw_queue(*inputs, size, rng, np.arange(20))
        assert len(set(drawn)) == len(drawn) == size
        counts[drawn] += 1
        stated[drawn] = chances
    assert stated.sum() == pytest.approx(size)
    assert counts / 3000 == pytest.approx(stated, abs=0.04)
    assert stated.min() >= EVEN_SHARE * size / 20
    assert size == 20 or stated[inputs[0].argmax()] > stated[inputs[0].argmin()]


def test_row_order_has_no_effect():
    inputs = rows(500)
    keys = np.random.default_rng(2).integers(2**63, size=500)
    order = np.random.default_rng(3).permutation(500)
    drawn, chances = draw_queue(*inputs, 50, np.random.default_rng(4), keys)
    again, same = draw_queue(*(values[order] for values in inputs), 50, np.random.default_rng(4), keys[order])
    assert order[again].tolist() == drawn.tolist()
    assert same.tolist() == chances.tolist()


def test_without_any_lead_the_chances_are_equal():
    inputs = (np.zeros(10), np.full(10, -1), np.full(10, np.nan))
    assert draw_queue(*inputs, 4, np.random.default_rng(0), np.arange(10))[1] == pytest.approx(0.4)
    with pytest.raises(InputError, match="from 1 to 10"):
        draw_queue(*inputs, 11, np.random.default_rng(0), np.arange(10))


def test_each_row_has_a_mean_weight_of_one_over_all_outcomes_of_two_rounds():
    """Two of five rows are drawn and one is answered. The second round's chances depend on which."""
    mean_weight = np.zeros(5)
    for pair in combinations(range(5), 2):
        for answered in ([True, False], [False, True]):
            first = Round(np.array(pair), np.full(2, 0.4), np.array(answered))
            known = first.nodes[first.answered][0]
            rest = np.delete(np.arange(5), known)
            for node, chance in zip(rest, np.roll([0.1, 0.2, 0.3, 0.4], known), strict=True):
                nodes, chances = combine_rounds([first, Round(np.array([node]), np.array([chance]), np.array([True]))])
                mean_weight[nodes] += chance / 20 / chances
    assert mean_weight == pytest.approx(1)


def test_one_round_keeps_its_chances_times_the_answered_share():
    queue = Round(np.array([7, 3, 5]), np.array([0.2, 0.5, np.nan]), np.array([True, False, True]))
    nodes, chances = combine_rounds([queue])
    assert nodes.tolist() == [7, 5]
    np.testing.assert_allclose(chances, [0.1, np.nan])


def test_reviews_are_renumbered_within_a_split():
    reviews = Reviews(np.array([2, 5, 9]), np.array([1, 0, 1]), np.array([0.1, 0.2, 0.3])).among(np.array([9, 4, 5]))
    assert dict(zip(reviews.nodes, reviews.chances, strict=True)) == {2: 0.2, 0: 0.3}
