from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from nrgl_lightning.data.columns import Column
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.cells.kinds import read_column
from nrgl_lightning.io.cells.times import read_times
from nrgl_lightning.io.sources import load_graph
from nrgl_lightning.io.table_options import TableOptions


@pytest.mark.parametrize("marks", ["'{}'", '="{}"', "'{}"])
def test_marks_around_dates_and_amounts(read, marks):
    rows = [("1970-01-02 12:00:00.000", "1.5", "4"), ("1970-01-03", "-2", "5"), ("", "", "U")]
    graph = read(
        "id;day;amount;age\n" + "".join(f"{i};{';'.join(map(marks.format, row))}\n" for i, row in enumerate(rows))
    )
    np.testing.assert_array_equal(graph.x[:, :2], [[1.5, 1.5], [2, -2], [np.nan, np.nan]])
    assert [column.kind for column in graph.columns] == ["date", "number", "category"]


def test_values_come_in_the_order_of_the_rows_of_a_large_table(load):
    n = 300_000
    values = np.where(np.arange(n) % 50 == 7, np.arange(n), np.nan)
    cells = load(pd.DataFrame({"id": range(n), "v": pd.Series(values).astype("string")})).find("v")
    np.testing.assert_array_equal(read_column(cells, "number", TableOptions(), "")[1], values)
    in_a_join = cells.fetch(f"coalesce({cells.sql} NOT IN (SELECT 'a' FROM range(9)), false)")
    np.testing.assert_array_equal(in_a_join, ~np.isnan(values))


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_durations_are_seconds_from_every_source(tmp_path, unit):
    frame = pd.DataFrame({"id": [1, 2, 3], "wait": pd.to_timedelta([90, None, -90_000], unit="s").as_unit(unit)})
    frame.to_parquet(tmp_path / "pandas.parquet")
    pl.from_pandas(frame).write_parquet(tmp_path / "polars.parquet")
    for source in (frame, pa.table(frame), pl.from_pandas(frame), *tmp_path.iterdir()):
        np.testing.assert_array_equal(load_graph(source).x[:, 0], [90, np.nan, -90_000])


def test_a_model_that_was_trained_on_the_stored_integers_still_gets_them(tmp_path, load):
    frame = pd.DataFrame({"wait": pd.to_timedelta(["90s"]).as_unit("ns")})
    frame.to_parquet(tmp_path / "a.parquet")
    cells = load(tmp_path / "a.parquet").find("wait")
    earlier = Column("wait", unit="", stored_as="typed")
    from_text = Column("wait", unit="", stored_as="text")
    values = [
        read_column(cells, rules, TableOptions(), "")[1][0]
        for rules in (earlier, from_text, *load_graph(frame).columns)
    ]
    assert values == [90e9, 90, 90]


@pytest.mark.parametrize(
    ("day", "clock", "date_format"),
    [
        ("2024-01-31", "18:30", None),
        ("31/01/2024", "6:30 PM", None),
        ("1/31/2024 12:00:00 AM", "6:30:00pm", None),
        ("'2024-01-31'", "'19:30:00+01:00'", None),
        ("31Jan2024", "18:30", "%d%b%Y"),
        (date(2024, 1, 31), time(18, 30), None),
        (datetime(2024, 1, 31), timedelta(hours=18.5), None),
        (pd.Timestamp("2024-01-31", tz="UTC"), datetime(1899, 12, 30, 18, 30), None),
        (20240131, 183000, None),
    ],
)
def test_a_date_and_a_time_of_day(load, day, clock, date_format):
    table = load(pa.table({"id": [1, 2], "Date": [day, None], "Time": [clock, None]}))
    times = read_times(table.joined("date", "time"), None, TableOptions(date_format=date_format), "")
    assert times.date_ticks[0] == np.datetime64("2024-01-31T18:30", "us").astype(int) and np.isnan(times.values[1])


def test_times_of_day_as_integers_lack_their_leading_zeros(load):
    cells = load(pa.table({"d": ["1970-01-01"] * 3, "t": [5, 130, 93000]})).joined("d", "t")
    assert (read_times(cells, None, TableOptions(), "").date_ticks / 1e6).tolist() == [5, 90, 34200]


@pytest.mark.parametrize(
    ("day", "clock", "message"),
    [
        ("2024-01-31", None, "row 2, column 'T': an empty cell is not a time of day, which the date in 'D' needs"),
        ("2024-01-31", "1830", "'1830' is not a time of day"),
        ("2024-01-31", "86399", "'86399' is not a time of day"),
        ("2024-01-31 10:00", "18:30", "column 'D': .* has a time of day already, so 'T'"),
        ("2024-01-31", "18:75", r"row 2, column 'D \+ T': '2024-01-31 18:75' is not a date"),
    ],
)
def test_a_date_and_a_time_that_do_not_fit(load, day, clock, message):
    table = load(pa.table({"D": ["2024-01-30", day], "T": ["10:00", clock]}))
    with pytest.raises(InputError, match=message):
        read_times(table.joined("D", "T"), None, TableOptions(), "")
