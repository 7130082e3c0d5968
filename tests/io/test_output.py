import csv

import numpy as np
import pyarrow.parquet as pq
import pytest

from nrgl_lightning.errors import InputError
from nrgl_lightning.io import output
from nrgl_lightning.io.output import check_table_path, write_table

PLAIN = ["007", "-5", "-2.5", "北京", 'a,"b"', "a\tb", "a\nb", "a\rb", "a=b"]
FORMULAS = ["=1+1", "+49", "-1+1", "@SUM(A1)", " =1", "\tx"]
IDS = PLAIN + FORMULAS
SCORES = np.random.default_rng(0).normal(size=len(IDS))
COLUMNS = {"id": np.array([name.encode() for name in IDS]), "score": SCORES, "flagged": SCORES > 0}


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(output, "CHUNK_ROWS", 4)


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.TSV", "\t")])
def test_text_is_exact_but_for_formulas(tmp_path, name, separator):
    write_table(tmp_path / name, COLUMNS)
    with (tmp_path / name).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter=separator))
    assert [row["id"] for row in rows] == PLAIN + ["'" + text for text in FORMULAS]
    assert [float(row["score"]) for row in rows] == SCORES.tolist()
    assert [row["flagged"] for row in rows] == ["true" if score > 0 else "false" for score in SCORES]


def test_parquet_is_exact(tmp_path):
    path = tmp_path / "it's [new]" / "a.parquet"
    write_table(path, COLUMNS | {'odd "name"': np.array(IDS)})
    assert list(path.parent.iterdir()) == [path]
    with path.open("rb") as file:
        written = pq.read_table(file).to_pydict()
    assert written == {"id": IDS, "score": SCORES.tolist(), "flagged": list(SCORES > 0), 'odd "name"': IDS}


def test_missing_numbers_and_no_rows(tmp_path):
    write_table(tmp_path / "a.csv", {"n": np.array([1, 2], np.int8), "x": np.array([np.nan, 0.5])})
    assert (tmp_path / "a.csv").read_text().splitlines() == ["n,x", "1,", "2,0.5"]
    write_table(tmp_path / "a.parquet", {name: values[:0] for name, values in COLUMNS.items()})
    assert pq.read_table(tmp_path / "a.parquet").to_pydict() == {"id": [], "score": [], "flagged": []}


def test_a_failure_keeps_the_old_file(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")
    with pytest.raises(UnicodeDecodeError):
        write_table(path, {"id": np.array([b"a"] * 5 + [b"\xff"])})
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_bad_paths(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        check_table_path(tmp_path)
    with pytest.raises(InputError, match=r"End the name in \.csv"):
        check_table_path(tmp_path / "scores.xlsx")
