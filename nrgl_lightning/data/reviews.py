"""Re-checked labels, and the chances that they had over several rounds of a queue."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nrgl_lightning.errors import InputError, option

LEAST_JUDGED = 30
SWAPPED = 0.7  # Answers are taken to be swapped if they contradict more than this share of each given label.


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


def require_plausible(reviews: Reviews, given: np.ndarray) -> None:
    """Refuse drawn answers that mostly contradict both kinds of `given` label, as swapped ones would."""
    drawn = reviews.take(reviews.drawn)
    labels = given[drawn.nodes]
    differ = drawn.answers != labels
    if len(drawn) >= LEAST_JUDGED and all(differ[labels == label].mean() > SWAPPED for label in np.unique(labels)):
        raise InputError(
            f"{option('data.reviews')}: {differ.sum():,} of {len(drawn):,} answers contradict the given label. "
            "Check that verified_label has 1 for an anomaly and 0 for a normal row, and not whether the label is right."
        )
