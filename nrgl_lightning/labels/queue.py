"""Which rows to re-check: a random draw with known chances."""

import numpy as np

from nrgl_lightning.data.graph import ANOMALY
from nrgl_lightning.errors import InputError

# How a queue's places are shared out. They sum to 1.
EVEN_SHARE = 0.4  # so that no row stands for more than 2.5 times as many as in a plain random sample
SCORE_SHARE = 0.35  # by √score, which finds frauds at every level of the ranking
SUSPICION_SHARE = 0.2  # by √(suspicion × (1 − suspicion)), the standard deviation of the answer
LABELLED_SHARE = 0.05  # for the rows labelled as fraud, which alone show false alarms however rare they are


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
        suspicion: [n] The probability that the given label is wrong or a bound of it, or NaN for a row without one.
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


def _capped(shares: np.ndarray, size: int) -> np.ndarray:
    """Chances min(1, c × share), with the c that makes them sum to `size`."""
    descending = np.sort(shares)[::-1]
    remaining = np.cumsum(descending[::-1])[::-1][:size]
    scales = (size - np.arange(size)) / remaining  # c, if the first 0, 1, 2 ... rows are certain
    return np.minimum(scales.max() * shares, 1) if size < len(shares) else np.ones(size)
