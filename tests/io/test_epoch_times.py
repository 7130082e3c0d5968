"""Times that count from 1970 mean what the same times mean as dates."""

import numpy as np
import pytest

from nrgl_lightning import GraphDataModule, InputError
from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.io.read.row import RowReader
from nrgl_lightning.io.table_options import TableOptions
from tests.exports import DAY, payments, seconds

LOG = payments(600).assign(signup_ts=lambda log: log.time - DAY * (np.arange(600) % 50))
FRAUDS = LOG[LOG.label == 1]
TIMES = ["time", "signup_ts"]


def read(log, **options):
    return GraphDataModule(log, link_by=["card"], **options).source_graph


def in_units(log, unit, columns=TIMES):
    return log.assign(**{name: seconds(log[name]) * unit for name in columns})


def known_days(graph):
    ticks = graph.log.report_ticks
    return ticks[ticks != NEVER] / graph.log.clock.day


@pytest.mark.parametrize("unit", [1, 10**3, 10**9])
def test_a_delay_with_a_unit_and_the_distance_of_another_time(unit):
    log = LOG.drop(columns="label_time")
    dates, numbers = read(log, label_delay="7d"), read(in_units(log, unit), label_delay="7d")
    assert numbers.log.delay == 7 * 86_400 * unit
    assert numbers.log.delay == read(in_units(log, unit), label_delay=7 * 86_400 * unit).log.delay
    np.testing.assert_allclose(numbers.x, dates.x, atol=1e-6)


@pytest.mark.parametrize("main_unit", [None, 1, 10**3])
@pytest.mark.parametrize("written", ["dates", "days", 1, 10**3])
def test_labels_may_be_dated_in_another_way_than_the_rows(main_unit, written):
    log = LOG.drop(columns=["label", "label_time"])
    labels = FRAUDS[["id", "label_time"]]
    if written == "days":
        labels = labels.assign(label_time=labels.label_time.dt.strftime("%Y-%m-%d"))
    expected = known_days(read(log, labels=labels))
    labels = labels if isinstance(written, str) else in_units(labels, written, ["label_time"])
    graph = read(log if main_unit is None else in_units(log, main_unit), labels=labels)
    assert len(expected) == len(FRAUDS)
    np.testing.assert_allclose(known_days(graph), expected, atol=1.1 / 86_400, rtol=0)


def test_a_dict_is_read_as_its_row():
    log = in_units(LOG, 1000).drop(columns="merchant").rename(columns={"amount": "basket.total"})
    data = GraphDataModule(log, link_by=["card"])
    graph = data.source_graph
    reader = RowReader(data.dataset.schema, Inputs.of(graph), TableOptions())
    place = int(FRAUDS.index[0])
    row = log.iloc[place].to_dict()
    row["basket"] = {"total": row.pop("basket.total")}
    found = reader.row(row)
    np.testing.assert_allclose(found.x, graph.x[place], atol=1e-6)
    assert (found.ticks, found.report_tick) == (graph.log.ticks[place], graph.log.report_ticks[place])
    with pytest.raises(InputError, match="is not a time since 1970 with 1,000 to a second"):
        reader.row(row | {"signup_ts": row["signup_ts"] // 1000})
