"""Rounding a column's values, so that a checkpoint that holds some of them holds no identifier."""

import numpy as np

LONG_NUMBER = 1e8  # nine digits, from where a number may be that of a card, a phone or an account
KEPT_DIGITS = 6  # of a card number, these name only the bank


def without_last_digits(values: np.ndarray) -> np.ndarray:
    """Float64 `values`, with long numbers cut to KEPT_DIGITS."""
    rounded = values.astype(np.float64)
    long = np.abs(rounded) >= LONG_NUMBER
    step = 10 ** (np.floor(np.log10(np.abs(rounded[long]))) + 1 - KEPT_DIGITS)
    rounded[long] = np.trunc(rounded[long] / step) * step
    return rounded
