import numpy as np
import pytest

from nrgl_lightning.data.events import TICKS_PER_DAY, Clock
from nrgl_lightning.features.history.scales import Scales, entity_gaps, spell
from tests.features.history.logs import HOUR


def test_scales_run_from_short_gaps_to_an_eighth_of_the_span():
    ticks = np.arange(240 * 24) * HOUR
    scales = Scales.fit(ticks, entity_gaps(ticks, np.zeros(len(ticks), np.int32)), 6 * TICKS_PER_DAY, Clock())
    assert [spell(scale, Clock()) for scale in scales.events] == ["1 hour", "12 hours", "4 days", "30 days"]
    assert [spell(scale, Clock()) for scale in scales.reports] == ["2 days", "14 days", "60 days"]


def test_a_stray_date_changes_no_scale():
    ticks = np.arange(240 * 24) * HOUR
    codes = np.zeros(len(ticks), np.int32)
    stray = np.append(-20_000 * TICKS_PER_DAY, ticks[1:])
    assert Scales.fit(stray, entity_gaps(stray, codes), 0, Clock()) == Scales.fit(
        ticks, entity_gaps(ticks, codes), 0, Clock()
    )


@pytest.mark.parametrize("clock", [Clock(), Clock(1, False)])
@pytest.mark.parametrize("gap", [0, 1, 10**16])
def test_scales_are_distinct_at_both_extremes(clock, gap):
    scales = Scales.fit(np.arange(100) * gap, np.full(99 if gap else 0, gap), gap, clock)
    assert (np.diff([0, *scales.events]) > 0).all()
    assert (np.diff([0, *scales.reports]) > 0).all()


def test_numbers_are_spelled_in_the_time_columns_unit():
    assert spell(500, Clock(1000, False)) == "0.5 time units"
    assert spell(2000, Clock(1, False)) == "2000 time units"
