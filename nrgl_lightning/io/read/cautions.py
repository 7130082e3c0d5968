"""Warnings on a log that a table and a single row can both give cause for."""

from nrgl_lightning.data.clock import show_span
from nrgl_lightning.data.events import Clock
from nrgl_lightning.errors import option
from nrgl_lightning.io.tables.spelling import quote


def lacks_label_times(origin: str, name: str) -> str:
    """The finding that labels came without the column `name` of their times."""
    return f"{origin}: has labels but no column {quote(name)}, which training had"


def labels_follow_delay(origin: str, name: str, delay: int, clock: Clock) -> str:
    """The line for such labels, where the model has a delay to date them by."""
    return f"{lacks_label_times(origin, name)}. They count as known {show_span(delay, clock)} after their rows."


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
        "Frauds that only those would show get low scores. Include the label columns in the earlier rows."
    )


def rounded_times(origin: str) -> str:
    """The line for times that a clock of whole numbers cannot tell apart."""
    return (
        f"{origin}: its times have fractions, and those of training had none. "
        "They are rounded down, so rows within one unit of time do not see each other."
    )
