"""Which labels of a log were known when."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.assignment import temporal_split, train_and_val
from nrgl_lightning.data.dataset import Dataset
from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import ANOMALY, NO_SPLIT, NORMAL, TEST, TRAIN, UNLABELLED, VAL
from nrgl_lightning.data.label_events import DATED
from nrgl_lightning.data.splits import Split
from nrgl_lightning.labels.delays import ReportDelays

NEARLY_ALL = 0.95


def training_date(dataset: Dataset, split: Tensor) -> int | None:
    """The last tick before the test period, or the table's date if there is none. None if the parts mix in time."""
    assert dataset.rows.log is not None
    ticks = dataset.rows.log.ticks
    parts = split.numpy()
    test = ticks[parts == TEST]
    if not len(test):
        return dataset.last_tick
    is_backtest = (ticks[np.isin(parts, (TRAIN, VAL))] < test.min()).all()
    return int(test.min()) - 1 if is_backtest else None


def has_label(then: Dataset) -> np.ndarray:
    """Bool [N]: which rows can be learned from at `then.date`.

    Where one class takes longer to be known than the other, a young row's having a label says which it is. So where
    blanks are unknown, a row counts only from the age by which nearly all labels of both classes have come.
    """
    assert then.rows.log is not None
    ticks = then.rows.log.ticks
    since = np.where(then.known_from == NEVER, ticks, then.known_from)
    known = (then.labels != UNLABELLED) & (since <= then.date)
    if then.schema.labels.blank == "unreported" or not (then.events.rank == DATED).any():
        return known
    classes = [known & (then.labels == label) for label in (NORMAL, ANOMALY)]
    settled = max(ReportDelays.fit(ticks[rows], since[rows], then.date).age_at(NEARLY_ALL) for rows in classes)
    return known & (then.date - ticks >= settled)


def without_unknown_labels(
    split: Tensor, has_label: np.ndarray, ticks: np.ndarray, fractions: Sequence[float] | None
) -> Tensor:
    """Take the rows that have no label yet out of training and validation.

    Given the `fractions` of a temporal split, the latest of the other labels then validate.
    """
    learned = (split == TRAIN) | (split == VAL)
    known = learned & torch.from_numpy(has_label)
    if torch.equal(known, learned):
        return split
    split = split.masked_fill(learned & ~known, NO_SPLIT)
    if fractions is not None and known.any():
        split[known] = temporal_split(split[known], torch.from_numpy(ticks)[known], train_and_val(fractions))
    return split


def as_it_stood(part: Split, dataset: Dataset, date: int) -> Split:
    """`part` with the labels that its rows had at `date`. A row that had none was not reported so far."""
    nodes = part.nodes.numpy()
    then = dataset.labels_as_of(date).labels[nodes]
    has_changed = torch.from_numpy(then != dataset.labels[nodes])
    labels = torch.where(has_changed, torch.from_numpy(then).clamp(min=NORMAL), part.labels)
    return replace(part, labels=labels, verified=part.verified & ~has_changed)


def with_maturity(part: Split, dataset: Dataset, date: int) -> Split:
    """`part` with the chance that each row's fraud would have been reported by `date`, as far as that date shows."""
    assert dataset.rows.log is not None
    delays = report_delays(dataset, date)
    ages = date - dataset.rows.log.ticks[part.nodes.numpy()]
    return part if delays is None else replace(part, maturity=torch.from_numpy(delays.reported_by(ages)))


def report_delays(dataset: Dataset, date: int) -> ReportDelays | None:
    """How long the reports up to `date` took, if there were any."""
    log = dataset.without_reviews().labels_as_of(date).graph.log
    assert log is not None and log.report_ticks is not None
    reported = log.report_ticks != NEVER
    return ReportDelays.fit(log.ticks[reported], log.report_ticks[reported], date) if reported.any() else None
