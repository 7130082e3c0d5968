"""Warnings on a log that a table and a single row can both give cause for."""

import numpy as np

from nrgl_lightning.data.clock import show_span
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.tables.spelling import quote


def without_label_times(origin: str, labels: np.ndarray, schema: Schema) -> list[str]:
    """A line if `labels` come without the column of times that training had, and a delay dates them.

    Raises:
        InputError: There is no delay either.
    """
    known = schema.labels
    if not known.are_dated or not known.is_read(labels).any() or known.time is None or schema.clock is None:
        return []
    lacks = f"{origin}: has labels but no column {quote(known.time.name)}, which training had"
    if known.delay is None:
        raise InputError(
            f"{lacks}, so there is no telling from when they were known. "
            f"Add that column, give {option('data.label_delay')}, or remove the labels."
        )
    return [f"{lacks}. They count as known {show_span(known.delay, schema.clock)} after their rows."]


def undated_labels(origin: str, count: int, delay: int | None) -> str:
    """The line for labels that no row can ever read."""
    remedy = "Fill in their times" + (f", or give {option('data.label_delay')}" if delay is None else "")
    return (
        f"{origin}: {count:,} label(s) have no time from which they are known, so they are no evidence about later "
        f"rows. {remedy}."
    )


def no_known_labels(origin: str) -> str:
    """The line for a log without a report, where the model reads reports."""
    return (
        f"{origin}: neither it nor its history has a known label, and the model reads past labels. "
        "Frauds that only those would show get low scores. Include the label columns in the earlier rows, "
        f"or give {option('data.labels')}."
    )


def rounded_times(origin: str) -> str:
    """The line for times that a clock of whole numbers cannot tell apart."""
    return (
        f"{origin}: its times have fractions, and those of training had none. "
        "They are rounded down, so rows within one unit of time do not see each other."
    )
