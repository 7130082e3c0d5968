import gzip
from datetime import date, datetime, time, timedelta
from zipfile import ZipFile

import numpy as np
import pytest
from openpyxl import Workbook

from nrgl_lightning.errors import InputError
from nrgl_lightning.io.sources import load_graph
from nrgl_lightning.io.tables import archives, workbooks


@pytest.fixture
def workbook(tmp_path):
    def workbook(merged=None, **sheets):
        book = Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
            sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        if merged:
            sheet.merge_cells(merged)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return workbook


@pytest.mark.parametrize("name", ["a.jsonl", "a.NDJSON.GZ"])
def test_json_lines_keep_their_text(tmp_path, load, texts, name):
    lines = b'{"id": 12345678901234567890123, "a/b": null}\n\n{}\n{"id": "007", "a/b": {"c": 1.5}, "it\'s": true}\n'
    (tmp_path / name).write_bytes(gzip.compress(lines) if "GZ" in name else lines)
    table = load(tmp_path / name)
    assert texts(table) == {"id": ["12345678901234567890123", "007"], "a/b.c": ["", "1.5"], "it's": ["", "true"]}
    assert table.place(1) == "line 4"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"id": 1}\n\n{"id": \n{"id": 3}\n', "line 3: is not a whole JSON object"),
        ('[{"id": 1}]\n', "line 1: is not a whole JSON object"),
        ('{"id": 1, "v": [1, 2]}\n', "holds several values"),
        ("", "is empty"),
    ],
)
def test_unusable_json_lines(tmp_path, text, message):
    (tmp_path / "a.jsonl").write_text(text)
    with pytest.raises(InputError, match=message):
        load_graph(tmp_path / "a.jsonl")


def test_a_part_in_json_lines_may_lack_a_key(tmp_path, load, texts):
    (tmp_path / "a.jsonl").write_text('{"id": 1, "v": 2}\n')
    (tmp_path / "b.jsonl").write_text('{"id": 2, "v": 3, "label": 1}\n')
    assert texts(load(tmp_path)) == {"id": ["1", "2"], "v": ["2", "3"], "label": ["", "1"]}


def test_a_sheet_as_people_keep_it(workbook):
    rows = [
        [],
        [None, "Payments", datetime(2024, 3, 1)],
        [None, "id", "day", None, "at", "wait", "amount", "rate", "paid"],
        [None, "007", date(1970, 1, 3), None, time(1, 0), timedelta(hours=25), "1200", 1.234, True],
        [],
        [None, 12, datetime(1970, 1, 3, 12), None, None, timedelta(0), 2.5, "#N/A", False],
    ]
    graph = load_graph(workbook(data=rows))
    assert graph.ids.tolist() == [b"007", b"12"]
    np.testing.assert_array_equal(graph.x, [[2, 3600, 90000, 1200, 1.234, 1], [2.5, np.nan, 0, 2.5, np.nan, 0]])


def test_sheets_are_parts_or_are_named(workbook, load, texts):
    notes = [["Exported by", "the risk team"], ["Period", "two months"], ["Contact", "nobody"]]
    months = {"jan": [["id", "v"], ["a", 1]], "feb": [["V", "ID"], [2, "b"], [None, "c"]]}
    table = load(workbook("A2:A3", about=notes, blank=[], hidden=[["id", "v"], ["z", 9]], **months))
    assert texts(table) == {"id": ["a", "b", "c"], "v": ["1", "2", "2"]}
    assert "'about', 'blank', 'hidden'" in table.notes[0] and table.where(2).endswith("a.xlsx, sheet 'feb', row 3")


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"a": [["id", "v"], ["a", 1]], "b": [["id", "w"], ["b", 1]]}, "sheet 'a': has no column 'w'"),
        ({"a": [["id", "v"], ["a", 1]], "b": [["b", 2], ["c", 3]]}, "not parts of one table"),
        ({"a": [["id", "v"], ["a", 1], [], ["b", "#DIV/0!"]]}, "row 4, column 'v': '#DIV/0!' is not a number"),
        ({"a": [["id", "v"], [4111111111111110, 1]]}, "row 2, column 'id': .* has lost its last digits"),
        ({"a": [["id", "v"]]}, "has a header but no rows"),
        ({"a": []}, "is empty"),
    ],
)
def test_unusable_workbooks(workbook, sheets, message):
    with pytest.raises(InputError, match=message):
        load_graph(workbook(**sheets))


def test_a_stray_cell_in_the_far_corner_is_refused(tmp_path, monkeypatch, workbook):
    book = Workbook()
    book.active["A1"] = "id"
    book.active["XFD1048576"] = "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="limit"):
        load_graph(tmp_path / "a.xlsx")
    monkeypatch.setattr(workbooks, "MAX_SHEET_CELLS", 5)
    with pytest.raises(InputError, match="spans 2 rows and 3 columns"):
        load_graph(workbook(a=[["id"], [None, None, 1]]))


def test_large_damaged_and_locked_files(tmp_path, monkeypatch, workbook):
    book, packed = workbook(a=[["id"], ["a"]]), tmp_path / "a.zip"
    with ZipFile(packed, "w") as archive:
        archive.writestr("a.csv", "id\nabc\n")
    with monkeypatch.context() as patch:
        patch.setattr(archives, "MAX_ZIP_BYTES", 5)
        patch.setattr(workbooks, "MAX_WORKBOOK_BYTES", book.stat().st_size)
        for path in (book, packed):
            with pytest.raises(InputError, match=r"unpacks to .* over the limit"):
                load_graph(path)
    sound = packed.read_bytes()
    flags = sound.index(b"PK\x01\x02") + 8
    for path, content, message in [
        (packed, sound[:-30], "is damaged"),
        (packed, sound.replace(b"abc", b"abd"), "is damaged"),
        (packed, sound[:flags] + b"\x01" + sound[flags + 1 :], "password"),
        (book, book.read_bytes()[:-99], "cannot be read as a workbook"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            load_graph(path)
