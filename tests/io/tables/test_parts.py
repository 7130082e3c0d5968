from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from nrgl_lightning.errors import InputError
from nrgl_lightning.io.locations import absolute, source_files
from nrgl_lightning.io.sources import load_graph
from nrgl_lightning.io.tables import stacking
from nrgl_lightning.io.tables.folders import files_of, locate
from nrgl_lightning.io.tables.matrices import matrix_ends

WRITERS = {
    "csv": lambda rows, path: rows.to_csv(path, index=False),
    "tsv.gz": lambda rows, path: rows.to_csv(path, sep="\t"),
    "txt": lambda rows, path: rows.to_csv(path, sep=";", index=False),
    "parquet": lambda rows, path: rows.to_parquet(path, index=False),
    "jsonl": lambda rows, path: rows.to_json(path, orient="records", lines=True, date_format="iso"),
    "xlsx": lambda rows, path: rows.to_excel(path, index=False),
    "zip": lambda rows, path: rows.to_csv(path, index=False, compression={"method": "zip", "archive_name": "a.csv"}),
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize("seed", range(3))
def test_parts_equal_the_whole(tmp_path, seed):
    rng = np.random.default_rng(seed)
    n = 60
    rows = pd.DataFrame(
        {
            "id": [f"{i:04}" for i in range(n)],
            "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(10**6, size=n), unit="s"),
            "amount": rng.normal(size=n).round(3),
            "fee": [None] * 40 + list(rng.integers(5, size=20) / 2),
            "plan": [None] * 30 + list(rng.choice(["a", "b"], 30)),
            "label": rng.integers(2, size=n),
        }
    )
    cuts = sorted([0, 0, n, *rng.integers(n, size=9)])
    for number in range(11):
        suffix = rng.choice(list(WRITERS))
        part = rows[cuts[number] : cuts[number + 1]]
        if number > 1 and cuts[number] > 0:
            part = part[rng.permutation(part.columns)].rename(columns=str.upper)
        WRITERS[suffix](part, tmp_path / f"part-{number}.{suffix}")
    whole, parts = load_graph(rows), load_graph(tmp_path)
    assert parts.columns == whole.columns
    for name in ("ids", "x", "labels", "time"):
        np.testing.assert_array_equal(getattr(parts, name), getattr(whole, name))


def test_folders_patterns_and_lists(tmp_path, monkeypatch, load, texts):
    monkeypatch.setattr(stacking, "PARTS_AT_ONCE", 2)
    folder = tmp_path / "x[1]"
    clutter = [".a.csv", "~$a.xlsx", "_SUCCESS", "README.txt", "_temporary/0.csv", "notes.pdf"]
    write(folder, {"d10/p.csv": "id\nc\n", "d2/p.csv": "id\nb\n", "a[1].csv": "id\na\n", "e.csv": ""})
    write(folder, dict.fromkeys(clutter, "other\n1\n"))
    table = load(folder)
    assert texts(table) == {"id": ["a", "b", "c"]}
    assert "e.csv" in table.notes[1] and "notes.pdf" in table.notes[0] and "SUCCESS" not in str(table.notes)
    assert texts(load(folder / "**/*.csv")) == {"id": ["a", "b", "c"]}
    assert texts(load(folder / "a[1].csv")) == {"id": ["a"]}
    mixed = [folder / "d10", pd.DataFrame({"ID": ["z"]}), folder / "d*", folder / "a[1].csv"]
    assert texts(load(mixed)) == {"id": ["c", "z", "b", "a"]}
    assert absolute(mixed) is None and source_files(mixed) == []
    with pytest.raises(InputError, match="matches no table"):
        load(folder / "*.parquet")

    monkeypatch.chdir(folder)
    stored = absolute(["d*/*.csv", "a[1].csv"])
    monkeypatch.chdir(tmp_path)
    assert texts(load(stored)) == {"id": ["b", "c", "a"]}
    assert source_files(stored[1], labels=[folder / "d2"]) == [folder / "a[1].csv", folder / "d2/p.csv"]


def test_edges_in_parts(tmp_path, pairs):
    write(tmp_path, {"1.csv": "id\na\nb\n", "2.csv": "id\nc\n"})
    write(tmp_path, {"links/1.csv": "source,target\na,b\n", "links/2.txt": "b c\n"})
    assert pairs(load_graph(tmp_path, edges=tmp_path / "links"), "edges") == {("a", "b"), ("b", "c")}
    assert files_of(locate(tmp_path / "*.csv", besides=[tmp_path / "2.csv"]).nodes) == [tmp_path / "1.csv"]


@pytest.mark.parametrize(
    ("first", "second", "expected", "kind"),
    [
        ([12], ["007"], ["12", "007"], "varchar"),
        ([2**60 + 1], [2.0], [str(2**60 + 1), "2"], "varchar"),
        ([1], [2.5], ["1", "2.5"], "double"),
        (np.array([2**63 + 1], np.uint64), [-1], [str(2**63 + 1), "-1"], "hugeint"),
        ([None], [3], ["", "3"], "bigint"),
        ([np.nan], pd.to_datetime(["2024-01-02"]).as_unit("us"), ["", "2024-01-02 00:00:00"], "timestamp"),
    ],
)
def test_stored_types_lose_nothing(load, texts, first, second, expected, kind):
    table = load([pd.DataFrame({"id": ["a"], "v": first}), pd.DataFrame({"id": ["b"], "v": second})])
    assert (texts(table)["v"], table.find("v").type) == (expected, kind)
    assert ("007 is not 7" in str(table.notes)) == (expected[1] == "007")


def test_a_part_that_has_lost_digits_is_refused(load):
    with pytest.raises(InputError, match=r"data frame 2, row 1, column 'id'.*lost digits"):
        load([pd.DataFrame({"id": [2**60 + 1]}), pd.DataFrame({"id": [2.0**60]})])


def test_other_columns_are_refused(tmp_path, load):
    write(tmp_path, {"a.csv": "id,label_time\n1,2\n", "b.csv": "id,time,card,amount,shop\n1,2,3,4,5\n"})
    with pytest.raises(InputError, match=r"a.csv: has no column 'time', which \S+b.csv has.*a.csv lists labels"):
        load(tmp_path)


def test_messages_name_the_part_and_its_line(tmp_path, load):
    write(tmp_path, {"a.csv": "id,v\na,1\nb,2\n", "b.csv": "Title\nid,v\n\nc,3\nd,4o\n"})
    with pytest.raises(InputError) as caught:
        load_graph(tmp_path)
    assert str(caught.value).startswith(f"{tmp_path / 'b.csv'}, line 5, column 'v': '4o'")
    taken = load(tmp_path).take(np.array([3, 0]))
    assert [str(taken.find("v").error(row, "")) for row in (0, 1)] == [
        f"{tmp_path / 'b.csv'}, line 5, column 'v': '4o' ",
        f"{tmp_path / 'a.csv'}, line 2, column 'v': '1' ",
    ]


@pytest.mark.parametrize(("suffix", "place"), [("csv", "line 3"), ("parquet", "row 2")])
def test_files_of_one_layout_stay_different_parts(tmp_path, load, texts, suffix, place):
    rows = pd.DataFrame({"id": list("abcd"), "v": [1, 2, 3, 4]})
    for number, part in enumerate([rows[:2], rows[:0], rows[1:3], rows[2:][["v", "id"]]]):
        WRITERS[suffix](part, tmp_path / f"{number}.{suffix}")
    table = load(tmp_path).without_repeats()
    assert texts(table)["id"] == list("abcd")
    assert [table.trace(row) for row in (1, 2, 3)] == [(str(tmp_path / f"{n}.{suffix}"), place) for n in (0, 2, 3)]


def test_a_broken_row_in_a_later_part_is_named(tmp_path, load):
    write(tmp_path, {"a.csv": "id,v\na,1\n", "b.csv": "id,v\nb,1\nc,2\nd,3,4\n"})
    with pytest.raises(InputError, match=r"b.csv, line 4: 'd,3,4' has 3 cells"):
        load(tmp_path)


def test_only_repeats_of_an_earlier_part_are_dropped(tmp_path, load, texts):
    write(tmp_path, {"a.csv": "id,v\na,1\na,1\nb,\n", "b.csv": "v,id\n,b\n2,a\n3,c\n3,c\n"})
    table = load(tmp_path).without_repeats()
    assert texts(table) == {"id": list("aabacc"), "v": ["1", "1", "", "2", "3", "3"]}
    assert "1 row(s) repeat" in table.notes[-1] and table.where(3).endswith("b.csv, line 3")
    assert table.without_repeats() is table


def test_folder_names_become_columns_only_when_asked_for(tmp_path, load, texts):
    write(tmp_path, {"day=1/shop=a%27b/p.csv": "id\na\n", "day=2/shop=__HIVE_DEFAULT_PARTITION__/p.csv": "id\nb\n"})
    assert texts(load(tmp_path)) == {"id": ["a", "b"]}
    assert texts(load(tmp_path, ["id", "Shop"])) == {"id": ["a", "b"], "shop": ["a'b", ""]}
    write(tmp_path, {"own/id=9/p.csv": "id\nz\n"})
    assert texts(load(tmp_path / "own")) == {"id": ["z"]}


def test_the_tables_in_a_zip_file_are_parts(tmp_path, load, texts):
    with ZipFile(tmp_path / "a.zip", "w") as archive:
        for name, text in {"p/10.csv": "id\nc", "../9.CSV": "id\nb", "__MACOSX/1.csv": "x", "a.pdf": ""}.items():
            archive.writestr(name, text)
    table = load(tmp_path / "a.zip")
    assert texts(table) == {"id": ["b", "c"]}
    assert table.where(1) == f"{tmp_path}/a.zip/p/10.csv, line 2" and "a.pdf" in table.notes[0]


def test_a_sparse_matrix_lists_row_numbers(load):
    nodes = load(pd.DataFrame({"id": ["c", "a", "b"]}))
    matrix = sparse.coo_array(([1, 0, 1], ([2, 0, 0], [1, 2, 1])), (3, 3))
    edges = load(matrix, keys=(), ends=("from", "to"))
    assert [ends.tolist() for ends in matrix_ends(edges, nodes)] == [[0, 2], [1, 1]]
    with pytest.raises(InputError, match=r"has 3 rows and columns, but .* has 2 rows"):
        matrix_ends(edges, nodes.take(np.arange(2)))
    with pytest.raises(InputError, match=r"shape \(2, 3\)"):
        load(sparse.csr_matrix((2, 3)), keys=(), ends=("from", "to"))
