"""Which clock a model reads the hour on, and which rows it refuses as converted."""

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning import InputError
from nrgl_lightning.features.hour_clock import HourClock
from nrgl_lightning.io.options import SourceOptions

TIMES = pd.date_range("2024-01-01", "2026-01-01", freq="7h", tz="UTC")
SPRING = TIMES[:450]  # every clock below has changed once by its end


def log_of(times):
    rows = pd.DataFrame({"time": times, "card": "a", "size": np.arange(len(times)) % 5})
    return SourceOptions(rows, link_by=["card"]).read().rows.log


def clock_of(times):
    return HourClock.of(log_of(times), np.arange(len(times)))


def local_ticks(times):
    return [pd.Timestamp(time).tz_localize(None).value // 1000 for time in times]


def in_turn(times, *zones):
    return [time.tz_convert(zones[place % len(zones)]) for place, time in enumerate(times)]


@pytest.mark.parametrize("zone", ["Europe/London", "Europe/Paris", "America/New_York", "Australia/Sydney", "+05:30"])
@pytest.mark.parametrize("kind", [object, str])
def test_one_places_clock_is_followed_through_later_years_from_times_in_utc(zone, kind):
    clock = clock_of(SPRING.tz_convert(zone).astype(kind))
    assert clock.ticks(log_of(TIMES)).tolist() == local_ticks(TIMES.tz_convert(zone))


def test_a_few_days_in_another_zone_leave_the_clock_as_it_is():
    times = SPRING.tz_convert("Asia/Tokyo")
    assert clock_of([*times[:100], *SPRING[100:110], *times[110:]]) == clock_of(times) == HourClock(ahead=9 * 3600)
    assert clock_of(SPRING).is_utc


def test_rows_from_several_zones_are_read_on_their_own_clocks():
    zones = "America/New_York", "America/Chicago"
    later = in_turn(TIMES[-50:], *zones, "Asia/Tokyo")
    assert clock_of(in_turn(SPRING, *zones)).ticks(log_of(later)).tolist() == local_ticks(later)


def test_such_a_clock_refuses_rows_that_seem_converted():
    def check(clock, times):
        clock.check("today", "time", log_of(times), np.arange(len(times)))

    far, near = (clock_of(in_turn(SPRING, "America/Lima", other)) for other in ("Asia/Tokyo", "Europe/London"))
    check(near, SPRING[:29])
    check(far, SPRING[:29].tz_convert("Africa/Accra"))
    with pytest.raises(InputError, match="a time in UTC does not tell it"):
        check(far, SPRING[:1])
    for times in (SPRING[:30], SPRING.tz_convert("Europe/Paris")):
        with pytest.raises(InputError, match="times are in one zone"):
            check(near, times)
