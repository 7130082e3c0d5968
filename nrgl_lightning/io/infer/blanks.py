"""What it says if a row has no label."""

from dataclasses import dataclass

from nrgl_lightning.data.schema import Blank
from nrgl_lightning.errors import InputError, option


@dataclass(frozen=True)
class Tally:
    """How many rows of the node table have each kind of label."""

    frauds: int
    normals: int
    blanks: int
    dated: int = 0  # labels of either class with a time of their own
    dated_frauds: int = 0
    instant_frauds: int = 0  # those whose time is that of their row, or its day

    @property
    def most_frauds_dated(self) -> bool:
        return 2 * self.dated_frauds > self.frauds


def infer_blank(tally: Tally, is_log: bool, origin: str) -> Blank:
    """What a row without a label is.

    Between the tables that get `unreported` and those that get `unknown` lies a zone in which the user is asked. So a
    few more labels can raise the question, but cannot change the default.
    """
    if tally.most_frauds_dated or (tally.frauds and tally.blanks and not tally.normals):
        return "unreported"
    is_mostly_blank = tally.blanks > tally.frauds + tally.normals
    looks_like_reports = tally.normals < min(tally.frauds, tally.blanks) or (tally.dated_frauds and tally.blanks)
    if tally.frauds and (looks_like_reports or (is_log and is_mostly_blank)):
        raise InputError(
            f"{origin}: {tally.blanks:,} rows have no label, beside {tally.frauds:,} anomalies and {tally.normals:,} "
            f"normal rows. If no fraud has been reported for them, use {option('data.blank_labels', 'unreported')}. "
            f"If nothing is known of them, use {option('data.blank_labels', 'unknown')}.",
            {"data.blank_labels": "unreported" if tally.normals < tally.frauds else "unknown"},
        )
    return "unknown"
