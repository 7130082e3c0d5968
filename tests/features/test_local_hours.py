"""Which times tell the local hour, and which have been converted to UTC."""

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning import InputError
from nrgl_lightning.features.local_hours import refuse_converted, tells_local_hours, utc_share
from nrgl_lightning.io.options import SourceOptions

YEARS = pd.date_range("2019-01-01", "2027-01-01", freq="7h", tz="UTC")


def graph_of(times):
    rows = pd.DataFrame({"time": times, "card": "a", "size": np.arange(len(times)) % 5})
    return SourceOptions(rows, link_by=["card"]).read().rows


@pytest.mark.parametrize(("zone", "share"), [("Europe/London", 1), ("Europe/Paris", 0), ("America/New_York", 0)])
def test_only_a_clock_like_londons_can_show_utc(zone, share):
    assert utc_share(graph_of(YEARS.tz_convert(zone))) == share


def test_typed_times_tell_the_hour_only_in_several_zones():
    paris, tokyo = (YEARS[:2000].tz_convert(zone) for zone in ("Europe/Paris", "Asia/Tokyo"))
    assert not tells_local_hours(graph_of(paris))
    assert tells_local_hours(graph_of(paris.astype(str)))
    assert tells_local_hours(graph_of([*paris, *tokyo]))
    assert not tells_local_hours(graph_of(YEARS.astype(str)))


def test_rows_in_utc_are_refused_once_they_are_too_many_for_chance():
    refuse_converted(graph_of(YEARS), "time", 1.0)
    refuse_converted(graph_of(YEARS[:5]), "time", 0.1)
    refuse_converted(graph_of(YEARS[:5].tz_convert("Africa/Accra")), "time", 0.0)
    for count, share in ((7, 0.1), (1, 0.0)):
        with pytest.raises(InputError, match="converted to UTC"):
            refuse_converted(graph_of(YEARS[:count]), "time", share)
