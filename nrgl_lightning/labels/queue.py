"""Which rows to re-check: a random draw with known chances, and the chances after several rounds of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nrgl_lightning.data.graph import ANOMALY
from nrgl_lightning.errors import InputError

# How a queue's places are shared out. They sum to 1.
EVEN_SHARE = 0.4  # so that no row stands for more than 2.5 times as many as in a plain random sample
SCORE_SHARE = 0.35  # by √score, which finds frauds at every level of the ranking
SUSPICION_SHARE = 0.2  # by √(suspicion × (1 − suspicion)), the standard deviation of the answer
LABELLED_SHARE = 0.05  # for the rows labelled as fraud, which alone show false alarms however rare they are


@dataclass(frozen=True, eq=False)
class Reviews:
    """Re-checked labels. Each array has one value per review, and no node is there twice."""

    nodes: np.ndarray  # int64
    answers: np.ndarray  # int8: NORMAL or ANOMALY
    chances: np.ndarray  # float64: the review stands for 1 / chance rows. NaN if it was picked by hand

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def drawn(self) -> np.ndarray:
        """Bool: whether each review was drawn at random."""
        return ~np.isnan(self.chances)

    def take(self, chosen: np.ndarray) -> "Reviews":
        """The reviews that the mask or the indices `chosen` pick."""
        return Reviews(self.nodes[chosen], self.answers[chosen], self.chances[chosen])

    def among(self, nodes: np.ndarray) -> "Reviews":
        """The reviews of `nodes`, such as those of one split, renumbered by their position there."""
        _, positions, chosen = np.intersect1d(nodes, self.nodes, return_indices=True)
        return Reviews(positions, self.answers[chosen], self.chances[chosen])


@dataclass(frozen=True, eq=False)
class Round:
    """One queue as it came back, with its unanswered rows."""

    nodes: np.ndarray  # int64 [m], distinct
    chances: np.ndarray  # float64 [m], as drawn. NaN for a row that was added by hand
    answered: np.ndarray  # bool [m]


def queue_shares(scores: np.ndarray, given: np.ndarray, suspicion: np.ndarray) -> np.ndarray:
    """Each row's share [n] of a queue's places. A part that favours no row is spread over all."""
    shares = np.full(len(scores), EVEN_SHARE / len(scores))
    doubt = suspicion.astype(np.float64) * (1 - suspicion)
    parts = (
        (SCORE_SHARE, np.sqrt(scores, dtype=np.float64)),
        (SUSPICION_SHARE, np.sqrt(np.nan_to_num(doubt))),
        (LABELLED_SHARE, given == ANOMALY),
    )
    for share, merit in parts:
        shares += share * merit / merit.sum() if merit.any() else share / len(scores)
    return shares


def draw_queue(
    scores: np.ndarray, given: np.ndarray, suspicion: np.ndarray, size: int, rng: np.random.Generator, keys: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Draw `size` different rows by systematic sampling from a shuffled list (Madow 1949).

    Args:
        scores: [n] The probability of fraud, of each row that has no answer yet.
        given: [n] The given labels.
        suspicion: [n] The probability that the given label is wrong, or NaN for a row without one.
        size: How many rows to draw.
        rng: The source of chance.
        keys: [n] Distinct hashes of the rows, which make the draw independent of their order.

    Returns:
        The rows in random order, and the exact chance that each had of being drawn.
    """
    if not 1 <= size <= len(scores):
        raise InputError(f"A queue of {size:,} rows cannot be drawn. Give a size from 1 to {len(scores):,}.")
    order = rng.permutation(np.argsort(keys))
    chances = _capped(queue_shares(scores[order], given[order], suspicion[order]), size)
    certain = np.flatnonzero(chances == 1)
    others = np.flatnonzero(chances < 1)
    starts = np.cumsum(chances[others]) - chances[others]
    hits = np.searchsorted(starts, rng.random() + np.arange(size - len(certain)), side="right") - 1
    drawn = rng.permutation(np.concatenate([certain, others[hits]]))
    return order[drawn], chances[drawn]


def combine_rounds(rounds: Sequence[Round]) -> tuple[np.ndarray, np.ndarray]:
    """The answered nodes of `rounds`, oldest round first, and chances whose inverses are unbiased weights.

    A later queue depends on the earlier answers, so no row has one overall chance. But each round r alone gives an
    unbiased total (Des Raj 1956): the rows answered before it count once, and each of its new answers counts
    1 / (π a) times, for its chance π and the round's answered share a. These totals are averaged with weights λ in
    proportion to the rounds' numbers of answers:

        1 / chance = λ_r / (π a) + Σ_{s > r} λ_s

    That holds if a later queue can draw every row without an answer, and answers are missing at random. Rows
    picked by hand keep NaN.
    """
    nodes = np.empty(0, np.int64)
    weights = np.empty(0)  # times the number of drawn answers so far
    num_drawn = 0
    for queue in rounds:
        new = ~np.isin(queue.nodes, nodes)
        offered = new & ~np.isnan(queue.chances)
        num_answered = int((offered & queue.answered).sum())
        added = new & queue.answered
        nodes = np.concatenate([nodes, queue.nodes[added]])
        weights = np.concatenate([weights + num_answered, offered.sum() / queue.chances[added]])
        num_drawn += num_answered
    return nodes, num_drawn / weights


def _capped(shares: np.ndarray, size: int) -> np.ndarray:
    """Chances min(1, c × share), with the c that makes them sum to `size`."""
    descending = np.sort(shares)[::-1]
    remaining = np.cumsum(descending[::-1])[::-1][:size]
    scales = (size - np.arange(size)) / remaining  # c, if the first 0, 1, 2 ... rows are certain
    return np.minimum(scales.max() * shares, 1) if size < len(shares) else np.ones(size)
