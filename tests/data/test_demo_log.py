import numpy as np
import pandas as pd

from nrgl_lightning.data.demo_log import PATTERNS, demo_log
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.io.locations import absolute, holds_tables, source_files
from nrgl_lightning.io.output import write_table
from nrgl_lightning.io.sources import load_graph, source_options
from nrgl_lightning.io.table_options import TableOptions


def test_the_seed_decides_everything():
    np.testing.assert_equal(demo_log(1000).columns, demo_log(1000).columns)
    assert (demo_log(1000).columns["amount"] != demo_log(1000, seed=1).columns["amount"]).any()


def test_reports_are_late_and_some_never_come():
    log = demo_log()
    rows = pd.DataFrame(log.columns)
    delay = (rows.label_time - rows.time).dropna()
    assert log.fraud.mean() == 0.01
    assert 0.7 < rows.label[log.fraud].mean() < 0.9
    assert not rows.label[~log.fraud].any()
    assert delay.min() > pd.Timedelta(0) and delay.max() > 8 * delay.median()
    assert rows.time.is_monotonic_increasing and rows.label_time.max() <= rows.time.max()


def test_each_pattern_has_its_sign():
    log = demo_log()
    rows = pd.DataFrame(log.columns).assign(pattern=np.array(PATTERNS)[log.pattern], fraud=log.fraud)
    rows["gap"] = rows.groupby("card").time.diff().dt.total_seconds()
    rows["size"] = rows.amount / rows.groupby("card").amount.transform("median")
    rows["risk"] = rows.groupby("merchant").fraud.transform("mean")
    usual = rows.groupby("pattern")[["gap", "size", "risk"]].median()
    assert usual.gap["stolen_card"] < usual.gap["none"] / 50
    assert usual["size"]["large_amount"] > 5
    assert usual.risk["compromised_merchant"] > 0.3


def test_it_is_a_source_and_reads_the_same_from_a_file(tmp_path):
    graph = load_graph("demo_log", need_labels=True)
    assert (graph.origin, list(graph.entities), graph.log.silent) == ("demo_log", ["card", "merchant"], True)
    assert [column.name for column in graph.columns] == ["amount", "category", "channel"]
    assert (holds_tables("demo_log"), absolute("demo_log"), source_files("demo_log")) == (True, "demo_log", [])
    options = source_options("demo_log", TableOptions())
    for name in ("log.csv", "log.parquet"):
        write_table(tmp_path / name, {name: values[-500:] for name, values in demo_log().columns.items()})
        again = load_graph(tmp_path / name, options=options, expected=Schema.of(graph), history="demo_log")
        assert again.num_nodes == graph.num_nodes
        np.testing.assert_equal(again.log.report_ticks[:500], graph.log.report_ticks[-500:])
