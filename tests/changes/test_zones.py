"""A time that loses or gains its zone gives the same scores or a refusal, however it is stored."""

import json
from datetime import timedelta, timezone
from functools import cache, partial

import dateutil.tz
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from nrgl_lightning import NRGL, Ensemble, InputError, Scorer
from nrgl_lightning.io.options import SourceOptions
from nrgl_lightning.io.read.carried import carried_columns
from nrgl_lightning.io.read.row import RowReader
from nrgl_lightning.io.table_options import TableOptions
from tests.changes.logs import DAY, card_log, parts
from tests.helpers import fit, quiet_data
from tests.serving.test_watch import heard

pytestmark = pytest.mark.filterwarnings("ignore:Warning")
TOKYO = "Asia/Tokyo"
ROWS = card_log()[:20][["id", "time", "card", "amount"]]
PAST, TODAY = parts(card_log())
LOST, GAINED = "lacks a time zone", "has the time zone"


def shown(time, zone):
    """Times in UTC, as typed times in another zone."""
    return time.dt.tz_localize("UTC").dt.tz_convert(zone)


def as_text(time, zone):
    return shown(time, zone).map(pd.Timestamp.isoformat, na_action="ignore")


SPELLINGS = {
    "none": lambda time: time.astype(str),
    "typed": lambda time: time,
    "typed UTC": lambda time: shown(time, "UTC"),
    "typed Tokyo": lambda time: shown(time, TOKYO),
    "Z": lambda time: time.dt.strftime("%F %TZ"),
    "+00:00": lambda time: as_text(time, "UTC"),
    "+09:00": lambda time: as_text(time, TOKYO),
    "several": lambda time: as_text(time, TOKYO).where(time.index % 2 == 0, as_text(time, "America/Lima")),
    "EST": lambda time: (time - 5 * DAY / 24).dt.strftime("%F %T EST"),
}


def spelled(spelling, rows=ROWS, name="time"):
    return rows.assign(**{name: SPELLINGS[spelling](rows[name])})


def read(source, schema=None, **options):
    return SourceOptions(source, link_by=["card"], **options).read(schema)


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        *((before, after, LOST) for before in ("+09:00", "EST", "typed Tokyo") for after in ("none", "typed")),
        *((before, after, GAINED) for before in ("none", "typed") for after in ("+09:00", "typed Tokyo")),
    ],
)
def test_a_change_that_can_shift_times_is_refused(before, after, cause):
    with pytest.raises(InputError, match=f"row 1, column 'time': a time {cause}"):
        read(spelled(after), read(spelled(before)).schema)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        *(("Z", "none"), ("none", "+00:00"), ("typed UTC", "none"), ("none", "typed UTC"), ("+09:00", "Z")),
        *(("Z", "EST"), ("typed Tokyo", "typed UTC"), ("typed Tokyo", "EST"), ("typed UTC", "typed Tokyo")),
    ],
)
def test_any_other_gives_the_same_times(before, after):
    trained = read(spelled(before))
    assert read(spelled(after), trained.schema).rows.log.ticks.tolist() == trained.rows.log.ticks.tolist()


def saved(path, write):
    write(path)
    return path


def with_pandas_metadata(rows, path):
    """A Parquet file with the zone where fastparquet puts it."""
    columns = [{"field_name": "id", "metadata": None}, {"field_name": "time", "metadata": {"timezone": "+09:00"}}]
    with duckdb.connect() as database:
        database.register("rows", rows)
        database.execute(f"COPY rows TO '{path}' (KV_METADATA {{pandas: '{json.dumps({'columns': columns})}'}})")
    return path


STORES = {
    "pandas": lambda rows, path: rows,
    "index": lambda rows, path: rows.set_index("time"),
    "fixed": lambda rows, path: rows.assign(time=rows.time.dt.tz_convert(timezone(timedelta(hours=9)))),
    "dateutil": lambda rows, path: rows.assign(time=rows.time.dt.tz_convert(dateutil.tz.gettz(TOKYO))),
    "objects": lambda rows, path: rows.astype({"time": object}),
    "categories": lambda rows, path: rows.astype({"time": "category"}),
    "pandas on Arrow": lambda rows, path: pa.table(rows).to_pandas(types_mapper=pd.ArrowDtype),
    "Arrow": lambda rows, path: pa.table(rows),
    "polars": lambda rows, path: pl.from_pandas(rows),
    "Parquet": lambda rows, path: saved(path, rows.to_parquet),
    "polars' Parquet": lambda rows, path: saved(path, pl.from_pandas(rows).write_parquet),
    "fastparquet": with_pandas_metadata,
}


@pytest.mark.parametrize("store", STORES)
def test_every_kind_of_table_keeps_its_zone(store, tmp_path):
    plain, source = read(ROWS), STORES[store](spelled("typed Tokyo"), tmp_path / "rows.parquet")
    found = read(source)
    assert found.rows.log.ticks.tolist() == plain.rows.log.ticks.tolist()
    assert found.rows.log.offsets.tolist() == [9 * 3600] * len(ROWS)
    with pytest.raises(InputError, match=LOST):
        read(ROWS, found.schema)
    with pytest.raises(InputError, match=GAINED):
        read(source, plain.schema)


@pytest.mark.parametrize(
    "zone", ["America/St_Johns", "Europe/London", "Australia/Lord_Howe", "-03:30", "+05:45", "-00:30"]
)
def test_typed_times_are_carried_and_offset_as_python_would(zone, tmp_path):
    rows = card_log()[::10][list(ROWS)]
    times = shown(rows.time + DAY * 30 + pd.Timedelta("250ms"), zone)
    rows.assign(time=times).to_parquet(tmp_path / "rows.parquet")
    options = SourceOptions(tmp_path / "rows.parquet", link_by=["card"])
    dataset = options.read()
    assert dataset.rows.log.offsets.tolist() == [time.utcoffset().total_seconds() for time in times]
    carried = carried_columns(options, dataset.schema, ["time"])["time"]
    assert [pd.Timestamp(text).isoformat() for text in carried] == [time.isoformat() for time in times]


def in_parts(folder, *spellings):
    for number, spelling in enumerate(spellings):
        spelled(spelling, ROWS[10 * number : 10 * number + 10]).to_parquet(folder / f"{number}.parquet")
    return folder


@pytest.mark.parametrize(("second", "hours"), [("typed Tokyo", 9), ("typed UTC", 0), ("EST", -5)])
def test_each_part_keeps_its_zone(second, hours, tmp_path):
    log = read(in_parts(tmp_path, "typed Tokyo", second)).rows.log
    assert log.ticks.tolist() == read(ROWS).rows.log.ticks.tolist()
    assert log.offsets.tolist() == [9 * 3600] * 10 + [hours * 3600] * 10


@pytest.mark.parametrize("first", ["typed Tokyo", "+09:00"])
@pytest.mark.parametrize("second", ["typed", "none"])
def test_a_part_without_the_zone_is_named(first, second, tmp_path):
    with pytest.raises(InputError, match=rf"1\.parquet, row 1, column 'time': a time {LOST}"):
        read(in_parts(tmp_path, first, second))


def test_one_row_without_the_zone_is_found_among_many():
    rows = spelled("+09:00", card_log()[list(ROWS)])
    schema = read(rows).schema
    rows.loc[1234, "time"] = rows.time[1234].removesuffix("+09:00")
    with pytest.raises(InputError, match=f"row 1235, column 'time': a time {LOST}"):
        read(rows, schema)


def test_the_times_of_labels_and_edges_must_suit_those_of_the_rows():
    rows = spelled("typed Tokyo", PAST)
    with pytest.raises(InputError, match=f"column 'label_time': a time {LOST}"):
        read(rows)
    with pytest.raises(InputError, match=f"column 'label_time': a time {GAINED}"):
        read(spelled("+09:00", PAST, "label_time"))
    with pytest.raises(InputError, match=f"column 'time': a time {LOST}"):
        read(spelled("typed Tokyo"), edges=pd.DataFrame({"source": [0], "target": [1], "time": ROWS.time[:1]}))


def test_days_need_no_zone():
    rows = spelled("typed Tokyo", PAST).assign(label_time=PAST.label_time.dt.floor("D"))
    logins = pd.DataFrame({"card": ROWS.card, "day": ROWS.time.dt.floor("D"), "tries": ROWS.id % 3})
    found = read(rows, related=[{"source": logins, "key": "card", "time_column": "day"}])
    assert found.schema.labels.time.whole_days
    assert found.schema.related[0].time.whole_days


@pytest.mark.parametrize("day", [str, pd.Timestamp, partial(pd.Timestamp, tz="America/Los_Angeles")])
def test_a_day_counts_only_once_it_has_ended_in_every_zone(day):
    times = ["2024-01-31T22:00:00-08:00", "2024-02-01T04:00:00-08:00"]
    rows = pd.DataFrame({"time": times, "card": "a", "label": 1, "label_time": [day("2024-01-31"), day("2024-02-09")]})
    disputes = pd.DataFrame({"card": "a", "day": [day("2024-01-30"), day("2024-01-31")], "size": [1.5, 2.5]})
    found = read(rows, related=[{"source": disputes, "key": "card", "time_column": "day"}])
    log = found.graph.log
    assert log.report_ticks[0] == log.ticks[1] - 1
    assert found.graph.x[:, 0].tolist() == [1, 2]
    reader = RowReader(found.schema, None, TableOptions())
    assert reader.row(rows.iloc[0].to_dict()).report_tick == log.report_ticks[0]


@pytest.mark.parametrize("zone", [TOKYO, "America/Los_Angeles"])
def test_labels_that_repeat_their_rows_local_day_are_asked_about(zone):
    times = shown(PAST.time, zone)
    with pytest.raises(InputError, match="label_delay"):
        read(PAST.assign(time=times, label_time=times.dt.strftime("%F").where(PAST.label == 1)))


def zoned(rows, spell):
    rows = rows.assign(opened=rows.time - DAY * (1 + rows.id % 7 / 3))
    return rows.assign(**{name: spell(rows[name]) for name in rows.columns.intersection(TIMES)})


TIMES = ["time", "label_time", "opened"]


@cache
def model(spelling):
    data = quiet_data(zoned(PAST, SPELLINGS[spelling]), link_by=["card"])
    return Ensemble.from_state(fit(data, lambda: NRGL("none", refit=False)).ensemble.state())


@pytest.mark.parametrize("spelling", ["typed Tokyo", "+09:00"])
def test_a_table_and_a_scorer_refuse_each_column_that_lost_its_zone(spelling):
    past, today = (zoned(rows, SPELLINGS["typed Tokyo"]) for rows in (PAST, TODAY[:5]))
    scorer = Scorer(model(spelling), past)
    for name in ("time", "opened"):
        bare = today.assign(**{name: today[name].dt.tz_localize(None)})
        with pytest.raises(InputError, match=f"column '{name}': a time {LOST}"):
            model(spelling).score(bare, history=past)
        with pytest.raises(InputError, match=f"^the row, column '{name}': a time {LOST}"):
            scorer.score(bare.iloc[0].to_dict())
    last = past.iloc[-1]
    with pytest.raises(InputError, match=LOST):
        scorer.label(last.id, 1, (last.time + DAY).tz_localize(None))
    scorer.label(last.id, 1, (last.time + DAY).tz_localize(None).floor("D"))


@pytest.mark.parametrize(
    ("before", "after"), [("typed Tokyo", "typed UTC"), ("+09:00", "EST"), ("+09:00", "Z"), ("+09:00", "typed Tokyo")]
)
def test_the_same_times_get_the_same_scores(before, after, tmp_path):
    trained = model(before)
    past, today = (zoned(rows, SPELLINGS[before]) for rows in (PAST, TODAY[:5]))
    expected = trained.score(today, history=past).numpy()
    past, today = (zoned(rows, SPELLINGS[after]) for rows in (PAST, TODAY[:5]))
    np.testing.assert_array_equal(trained.score(today, history=past), expected)
    Scorer(trained, past).save(tmp_path / "state")
    assert Scorer.load(trained, tmp_path / "state").score(today.iloc[0].to_dict()) == pytest.approx(expected[0])


def test_a_state_keeps_its_zone_for_the_next_model(tmp_path):
    Scorer(model("typed Tokyo"), zoned(PAST, SPELLINGS["typed Tokyo"])).save(tmp_path / "state")
    with pytest.raises(InputError, match=GAINED):
        Scorer.load(model("typed"), tmp_path / "state")


@pytest.mark.parametrize("converted", ["Z", "typed UTC", "typed Tokyo"])
def test_a_model_of_several_zones_refuses_rows_in_one_except_in_its_history(converted):
    trained = model("several")
    past, today = (zoned(rows, SPELLINGS["several"]) for rows in (PAST, TODAY))
    with pytest.raises(InputError, match="400 times are in one zone"):
        trained.score(zoned(TODAY, SPELLINGS[converted]), history=past)
    history = zoned(PAST, SPELLINGS[converted])
    np.testing.assert_array_equal(trained.score(today, history=history), trained.score(today, history=past))


@pytest.mark.parametrize(("spelling", "count"), [("several", 0), ("+09:00", 1)])
def test_its_scorer_refuses_a_row_in_utc_and_warns_of_many_in_one_zone(spelling, count):
    scorer = Scorer(model("several"), zoned(PAST, SPELLINGS["several"]))
    with pytest.raises(InputError, match="a time in UTC does not tell it"):
        scorer.score(zoned(TODAY[:1], SPELLINGS["Z"]).iloc[0].to_dict())
    with heard() as lines:
        for row in zoned(TODAY, SPELLINGS[spelling]).to_dict("records"):
            scorer.score(row)
    assert sum("in one zone" in line for line in lines) == count


SAVED_DAYS = {
    "in UTC": lambda day: day.dt.tz_convert("UTC"),
    "in another zone": lambda day: day.dt.tz_convert("Asia/Kolkata"),
    "without the zone": lambda day: day.dt.tz_localize(None),
    "as dates": lambda day: day.dt.strftime("%F"),
}


@pytest.mark.parametrize("zone", [TOKYO, "Pacific/Auckland", "Pacific/Honolulu"])
@pytest.mark.parametrize("saved_as", SAVED_DAYS)
def test_midnights_with_a_zone_stay_their_days(zone, saved_as):
    def with_days(save, schema=None):
        def day(time):
            return save(shown(time, zone).dt.normalize())

        rows = spelled("typed Tokyo", PAST[:300])
        rows = rows.assign(opened=day(PAST.time - 9 * DAY), label_time=day(PAST.label_time + 3 * DAY))
        logins = pd.DataFrame({"card": PAST.card, "day": day(PAST.time), "tries": PAST.id % 3})
        return rows, read(rows, schema, related=[{"source": logins, "key": "card", "time_column": "day"}])

    trained = with_days(lambda day: day)[1]
    rows, found = with_days(SAVED_DAYS[saved_as], trained.schema)
    np.testing.assert_array_equal(found.graph.x, trained.graph.x)
    np.testing.assert_array_equal(found.graph.log.report_ticks, trained.graph.log.report_ticks)
    place = int(rows.label.argmax())
    row = RowReader(trained.schema, None, TableOptions()).row(rows.iloc[place].to_dict())
    assert row.report_tick == trained.graph.log.report_ticks[place]
    assert row.x[-1] == pytest.approx(trained.graph.x[place, len(row.x) - 1])


def test_a_date_with_a_zone_can_be_joined_to_a_time_of_day():
    rows = ROWS.assign(day=ROWS.time.dt.normalize().dt.tz_localize("Asia/Kolkata"), time=ROWS.time.dt.strftime("%T"))
    assert read(rows, time_column=["day", "time"]).rows.log.ticks.tolist() == read(ROWS).rows.log.ticks.tolist()
