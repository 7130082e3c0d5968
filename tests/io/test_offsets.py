"""How far each row's clock is ahead of UTC, from a table and from one row."""

from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.io.options import SourceOptions
from nrgl_lightning.io.read.row import RowReader


def log(times, **columns):
    return pd.DataFrame({"time": times, "card": "a", "size": np.arange(len(times)) + 0.5, **columns})


def read(table, **options):
    options = SourceOptions(table, link_by=["card"], **options)
    dataset = options.read()
    return dataset.rows.log.offsets, RowReader(dataset.schema, Inputs.of(dataset.rows), options.table_options())


@pytest.mark.parametrize(
    ("hours", "options"),
    [
        ({"2024-01-31T23:30:00+05:30": 5.5, "2024-01-31T01:00:00.25-10:00": -10, "2024-01-31 01:00+14:00": 14}, {}),
        ({"2024-01-31 23:30:00 -0800": -8, "2024-01-31 23:30:00+02": 2}, {}),
        ({"1/31/2024 6:30 PM EST": -5, "7/1/2024 6:30 AM CEST": 2}, {}),
        ({"2024-01-31 12:00:00 Europe/London": 0, "2024-07-31 12:00:00 America/Port-au-Prince": -4}, {}),
        (
            {"31/Jan/2024:12:00:00 +0100": 1, "01/Feb/2024:02:00:00 -0330": -3.5},
            {"date_format": "%d/%b/%Y:%H:%M:%S %z"},
        ),
        ({"Wed Jan 31 12:00:00 PST 2024": -8}, {"date_format": "%a %b %d %H:%M:%S %Z %Y"}),
    ],
)
def test_a_table_and_a_row_give_each_times_offset(hours, options):
    table = log(list(hours))
    offsets, reader = read(table, **options)
    assert offsets.dtype == np.int32
    assert offsets.tolist() == [3600 * ahead for ahead in hours.values()]
    assert [reader.row(row).offset for row in table.to_dict("records")] == offsets.tolist()


@pytest.mark.parametrize(
    "time",
    [
        *("2024-01-31 12:00:00", "2024-01-31", "1/31/2024 6:30 PM", 5, pd.Timestamp("2024-01-31 12:00")),
        *("2024-01-31T23:30:00Z", "2024-01-31 23:30:00+00:00", "7/20/2024 6:30 AM UTC"),
        pd.Timestamp("2024-01-31 12:00", tz="UTC"),
    ],
)
def test_times_in_utc_or_without_a_zone_have_none(time):
    offsets, reader = read(log([time]))
    assert offsets is None
    assert reader.row(log([time]).to_dict("records")[0]).offset is None


def test_an_aware_datetime_has_its_offset():
    reader = read(log(["2024-01-31T12:00:00+01:00"]))[1]
    for zone, seconds in ((timezone(timedelta(hours=-3)), -10_800), (ZoneInfo("Europe/London"), 0), (UTC, None)):
        assert reader.row({"time": datetime(2024, 2, 1, tzinfo=zone), "card": "a", "size": 1}).offset == seconds


def test_a_time_of_day_in_a_column_of_its_own_brings_its_zone():
    table = log(["23:30:00+02:00", "6:30 PM EST"], day="2024-01-31")
    offsets, reader = read(table, time_column=["day", "time"])
    assert offsets.tolist() == [reader.row(row).offset for row in table.to_dict("records")] == [7200, -18_000]


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_stored_times_keep_their_zone_in_every_unit(unit, tmp_path):
    times = pd.to_datetime(["2024-01-31 23:30:00.5", "2024-07-01 06:00:00.0"]).tz_localize("Europe/Paris")
    log(times.as_unit(unit)).to_parquet(tmp_path / "rows.parquet")
    stored, frame = (SourceOptions(table, link_by=["card"]).read() for table in (tmp_path / "rows.parquet", log(times)))
    assert stored.schema.time.zone == frame.schema.time.zone == "offset"
    assert stored.rows.log.ticks.tolist() == frame.rows.log.ticks.tolist()


def test_offsets_pass_through_history_and_the_cache(tmp_path):
    log(["2024-02-02T12:00:00+01:00"]).to_csv(tmp_path / "today.csv", index=False)
    log([pd.Timestamp("2024-01-01", tz="UTC")]).to_parquet(tmp_path / "first.parquet")
    log(["2024-02-01T12:00:00-02:00", "2024-02-02T12:00:00+01:00"]).iloc[::-1].assign(size=0.5).to_csv(
        tmp_path / "second.csv", index=False
    )
    history = [tmp_path / "first.parquet", tmp_path / "second.csv"]
    for _ in range(2):
        offsets = read(tmp_path / "today.csv", history=history, cache=str(tmp_path / "cache"))[0]
        assert offsets.tolist() == [3600, 0, -7200]
