"""Days that are stored as midnights with a zone. They are read as the dates that they stand for."""

from dataclasses import replace
from typing import Any

import numpy as np

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import QUARTER_HOUR, SECONDS_A_DAY

EASTMOST = 13.5 / 24  # days. A midnight that was converted is taken to be from a zone between -10:00 and +13:00.


def with_days(column: Column, days: np.ndarray, offsets: np.ndarray | None) -> Column:
    """The `column` as one of whole days, if all its `days` since 1970 are at midnight on their own clocks."""
    if column.kind != "date" or (_local_seconds(days, offsets) % SECONDS_A_DAY > 0).any():
        return column
    return replace(column, whole_days=True, zoned_days=offsets is not None)


def plain_days(column: Column, days: Any, offsets: Any) -> Any:
    """The `days` since 1970, with each that stands for a whole day moved to that date's midnight in UTC.

    The `column` has `whole_days`. Such a day is a midnight on its own clock or, under `zoned_days`, in any zone.
    """
    if offsets is None and not column.zoned_days:
        return days
    seconds = _local_seconds(days, offsets)
    if column.zoned_days:
        days = np.where(seconds % QUARTER_HOUR == 0, np.floor(days + EASTMOST), days)
    return np.where(seconds % SECONDS_A_DAY == 0, seconds / SECONDS_A_DAY, days)


def _local_seconds(days: Any, offsets: Any) -> Any:
    return np.round(days * SECONDS_A_DAY + (0 if offsets is None else offsets), 3)
