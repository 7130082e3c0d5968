"""Quality over time."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.splits import Split
from nrgl_lightning.metrics import average_precision

MAX_PERIODS = 6
ANOMALIES_PER_PERIOD = 15  # with fewer, a period's figures are mostly chance
SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class Period:
    """The measured nodes of one stretch of time. Counts are weighted. A figure that they cannot give is NaN."""

    start: str
    rows: int
    anomalies: int
    precision: float
    recall: float
    average_precision: float


def by_period(scores: Tensor, part: Split, threshold: float) -> list[Period]:
    """Periods with about equal numbers of rows, or none if `part` has no times or too few anomalies."""
    count = min(int(part.labels.sum()) // ANOMALIES_PER_PERIOD, MAX_PERIODS)
    if part.graph.time is None or np.isnan(part.times).any() or count < 2:
        return []
    starts = np.unique(np.quantile(part.times, np.arange(count) / count, method="lower"))
    index = torch.from_numpy(np.searchsorted(starts, part.times, "right") - 1)
    has_dates = part.graph.log is not None and part.graph.log.clock.dates
    periods = []
    for number, start in enumerate(starts):
        rows = part.take(index == number)
        labels = rows.labels
        flagged = scores[index == number] >= threshold
        moment = str(np.datetime64(round(start * SECONDS_PER_DAY), "s").astype("datetime64[m]")) if has_dates else ""
        period = Period(
            start=moment.replace("T", " ").removesuffix(" 00:00") or f"{start:,.10g}",
            rows=round(rows.num_stood_for),
            anomalies=round(rows.total(labels)),
            precision=rows.mean(labels, flagged),
            recall=rows.mean(flagged, labels == 1),
            average_precision=average_precision(scores[index == number], labels, rows.weights)
            if labels.any()
            else math.nan,
        )
        periods.append(period)
    return periods
