import gzip
import os
import subprocess
import sys
from datetime import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.folders import is_table
from tests.formats import read_tables

NODES = pd.DataFrame(
    {
        "id": [10, 2, 3],
        "label": [1, 0, np.nan],
        "amount": [0.1 + 0.2, np.nan, 3e7],
        "active": [True, False, True],
        "opened": pd.to_datetime(["1970-01-02 12:00", None, "1970-01-11 00:00"]),
        "plan": ["b", "a", None],
    }
)
EDGES = pd.DataFrame({"source": [10.0], "target": [3.0]})


def check(graph):
    assert graph.ids.tolist() == [b"10", b"2", b"3"]
    assert graph.labels.tolist() == [1, 0, -1]
    assert graph.columns == (
        Column("amount"),
        Column("active", "boolean"),
        Column("opened", "date"),
        Column("plan", "category", ("a", "b")),
    )
    nan = np.nan
    np.testing.assert_array_equal(graph.x, [[0.1 + 0.2, 1, 1.5, 1], [nan, 0, nan, 0], [3e7, 1, 10, nan]])
    assert graph.relations["edges"].indices.tolist() == [2, 0]


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table, lambda frame: frame.set_index(frame.columns[0])])
def test_frames(convert):
    assert is_table(convert(NODES))
    check(read_tables(convert(NODES), convert(EDGES), TableOptions()))


@pytest.mark.parametrize("name", ["nodes.csv", "Nodes.TSV", "nodes.csv.GZ", "nodes.parquet"])
def test_folders_whose_names_look_like_patterns(tmp_path, name):
    folder = tmp_path / "day=1" / "it's [a]*?"
    decoy = tmp_path / "day=1" / "it's ab"
    for place, nodes in ((folder, NODES), (decoy, NODES[:1])):
        place.mkdir(parents=True)
        if name.endswith("parquet"):
            nodes.to_parquet(place / name)
        else:
            nodes.to_csv(place / name, sep="\t" if "TSV" in name else ",")
    EDGES.to_parquet(folder / "edges.parquet")
    assert is_table(folder / name)
    check(read_tables(folder, None, TableOptions()))


@pytest.mark.parametrize("source", ["yelp", Path("graph.npz"), Path("a.pt.gz"), np.zeros(3), None])
def test_what_is_not_a_table(source):
    assert not is_table(source)


@pytest.mark.parametrize(
    ("files", "source", "message"),
    [
        ({}, "", "holds no table"),
        ({}, "nodes.csv", "No such file"),
        ({}, "nodes.parquet", "No such file"),
        ({"nodes.csv": b"", "nodes.tsv": b""}, "", "holds both nodes.csv and nodes.tsv"),
        ({"nodes.parquet": b"id\na\n"}, "", "cannot be read as a table"),
        ({"nodes.csv.gz": gzip.compress(b"id\na\n")[:-5]}, "", "not a whole gzip file"),
        ({"nodes.xlsx": b""}, "nodes.xlsx", "cannot be read as a workbook"),
        ({"nodes.ods": b""}, "nodes.ods", "does not end in a known format"),
    ],
)
def test_unreadable_sources(tmp_path, files, source, message):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_tables(tmp_path / source, None, TableOptions())


@pytest.mark.parametrize(
    ("values", "message"),
    [([1, np.inf], "row 2, column 'v': 'inf' is infinite"), ([[1, 2], [3, 4]], "holds several values")],
)
def test_unusable_typed_columns(values, message):
    with pytest.raises(InputError, match=message):
        read_tables(pd.DataFrame({"id": ["a", "b"], "v": values}), None, TableOptions())


def test_stored_types():
    frame = pd.DataFrame(
        {
            "id": ["a"],
            "zone": pd.Categorical(["12"]),
            "seen": pd.to_datetime(["1970-01-02 06:00+06:00"]),
            "wait": pd.to_timedelta(["90s"]),
        }
    )
    graph = read_tables(frame, None, TableOptions())
    assert [column.kind for column in graph.columns] == ["category", "date", "number"]
    assert graph.x.tolist() == [[0, 1, 90]]


@pytest.mark.parametrize("unit", ["us", "ns"])
def test_a_time_of_day_is_seconds(unit):
    frame = pa.table({"id": ["a"], "at": pa.array([time(1, 0, 30)], pa.time64(unit))})
    assert read_tables(frame, None, TableOptions()).x.tolist() == [[3630]]


def test_a_rare_fraction_among_python_integers_is_kept():
    values = [1, 2.5, *[1] * 5000]
    frame = pd.DataFrame({"id": range(len(values)), "v": pd.Series(values, dtype=object)})
    assert read_tables(frame, None, TableOptions()).x[:, 0].tolist() == values


def test_files_need_neither_pandas_nor_arrow(tmp_path):
    script = """
import sys
from pathlib import Path
sys.modules.update(pandas=None, pyarrow=None)
import numpy as np
from nrgl_lightning.io.output import write_table
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.io.table_options import TableOptions
from tests.formats import read_tables
assert "duckdb" not in sys.modules
for name in ("a.csv", "a.parquet"):
    path = Path(sys.argv[1], name)
    write_table(path, {"id": np.array([b"a", b"b"]), "day": np.array([b"1970-01-03", b"2 Jan 1970"])})
    assert read_tables(path, None, TableOptions()).x.tolist() == [[2], [1]]
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


@pytest.mark.parametrize("kind", ["pandas", "arrow", "parquet"])
@pytest.mark.parametrize("second", ["label", "Label"])
def test_a_repeated_name_is_an_error_unless_a_model_knows_its_numbered_form(tmp_path, kind, second):
    names = ["id", "extra", "label", second]
    source = pa.table([["a", "b"], [{"p": [1]}, {"p": [2]}], [0, 1], [5, 6]], names)
    if kind == "pandas":
        source = pd.DataFrame([["a", 1, 0, 5], ["b", 2, 1, 6]], columns=names)
    if kind == "parquet":
        pq.write_table(source, tmp_path / "nodes.parquet")
        source = tmp_path
    options = TableOptions(drop_columns=["extra"])
    with pytest.raises(InputError, match="2 columns are called 'label'"):
        read_tables(source, None, options)
    assert read_tables(source, None, options, Schema((Column("label_1"),), ())).x.tolist() == [[5], [6]]


def test_periods_bins_and_sparse_columns():
    frame = pd.DataFrame(
        {
            "month": pd.PeriodIndex(["1970-02", None], freq="M"),
            "band": pd.cut([5, np.nan], [0, 10, 20]),
            "rare": pd.arrays.SparseArray([0.0, 2.5], fill_value=0.0),
        }
    )
    types = frame.dtypes.tolist()
    graph = read_tables(frame, None, TableOptions())
    assert [column.kind for column in graph.columns] == ["date", "category", "number"]
    np.testing.assert_array_equal(graph.x, [[31, 0, 0], [np.nan, np.nan, 2.5]])
    assert frame.dtypes.tolist() == types


def test_polars_without_arrow():
    pytest.importorskip("polars")
    script = """
import sys
sys.modules.update(pandas=None, pyarrow=None)
import polars as pl
from nrgl_lightning.io.table_options import TableOptions
from tests.formats import read_tables
nodes = pl.DataFrame({"id": ["a", "b"], "v": [1.5, 2], "plan": pl.Series(["y", "x"], dtype=pl.Categorical)})
graph = read_tables(nodes, pl.DataFrame({"source": ["a"], "target": ["b"]}), TableOptions())
assert graph.x.tolist() == [[1.5, 1], [2, 0]] and graph.relations["edges"].num_edges == 1
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_unread_tables_in_a_folder_are_named(tmp_path):
    NODES.to_csv(tmp_path / "nodes.csv")
    EDGES.astype(int).to_csv(tmp_path / "payments.csv")
    [warning] = read_tables(tmp_path, None, TableOptions()).warnings
    assert f"edges={str(tmp_path / 'payments.csv')!r}" in warning
    graph = read_tables(tmp_path, tmp_path / "payments.csv", TableOptions())
    assert not any("not read" in line for line in (*graph.notes, *graph.warnings))


def test_names_outside_ascii_are_read_and_cached_in_an_ascii_locale(tmp_path):
    (tmp_path / "nodes.csv").write_text("id,größe,卡\na,1,x\nb,2,x\n", encoding="utf-8")
    script = r"""
import sys
from pathlib import Path
from nrgl_lightning.io.cache import cached
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.sources import load_dataset
folder = Path(sys.argv[1])
options = TableOptions(link_by=["\u5361"])
graph = cached(folder / "cache", [folder / "nodes.csv"], options, lambda: load_dataset(folder, options=options)).graph
assert graph.columns[0].name == "gr\xf6\xdfe" and graph.entities["\u5361"].tolist() == [0, 0]
"""
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, env=os.environ | locale)
