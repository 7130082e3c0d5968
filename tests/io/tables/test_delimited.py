import csv

import pytest

from nrgl_lightning.io.tables import limits

CLEAN = "id,label,amount\n007,0,1.5\nb,1,-2\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n", 2),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ",\n").replace("amount,", "amount"),
        CLEAN.replace("amount", '"amount\n"'),
        CLEAN.replace("\n", '\n\n  \n,,\n,\n"","",""\n'),
        "\ufeff" + CLEAN.rstrip(),
        "Accounts, by id\n\n" + CLEAN,
        "Accounts,,\n,,\n" + CLEAN,
        "id,17\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        '"ID", "Label", "amount"\n"007", "0", "1.5"\n"b", "1", "-2"\n',
        ",id,label,amount\n0,007,0,1.5\n1,b,1,-2\n",
    ],
)
def test_files_as_people_save_them(read, text):
    graph = read(text)
    assert graph.ids.tolist() == [b"007", b"b"]
    assert graph.labels.tolist() == [0, 1]
    assert [column.name for column in graph.columns] == ["amount"]
    assert graph.x.tolist() == [[1.5], [-2]]


def test_quotation_marks(read):
    assert read('id,v\n"a,""b""",1\n5" disk,2\n').ids.tolist() == [b'a,"b"', b'5" disk']


def test_errors_give_the_line_that_an_editor_shows(refusal):
    text = 'Title\n\nid,note,v\na,"two\n\nlines",1\n\n,,\nb,x,2\nc,y,3o\n'
    assert "nodes.csv, line 10, column 'v': '3o' is not a number" in refusal(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        ("id,v\n", "has a header but no rows"),
        ("id,v\na,1\nb,1,5\n", "line 3: 'b,1,5' has 3 cells, but the header on line 1 has 2"),
        ("id,v,w\na,1,2\nb,1,5,\n", "line 3: 'b,1,5,' has 4 cells"),
        ("id,v,w\na,1,2\nb,1\n", "line 3: 'b,1' has 2 cells"),
        ('id,v\na,x\nb,"y\nc,z\n', "line 3: a quotation mark is not closed"),
        ("id,v\nMüller,1\n".encode("latin-1"), "is not UTF-8"),
        (CLEAN.encode("utf-16"), "is not UTF-8"),
        ("id,v,V\na,1,2\n", "2 columns are called 'v'"),
    ],
)
def test_broken_files(refusal, text, message):
    assert message in refusal(text)


def test_limits(refusal):
    field_limit = csv.field_size_limit()
    assert "over the limit of 5,000" in refusal("id" + ",c" * limits.MAX_COLUMNS + "\n")
    assert "line 3: " in refusal("id,v\na,b\nc," + "x" * (2 * limits.MAX_ROW_BYTES) + "\n")
    assert csv.field_size_limit() == field_limit


def test_a_row_that_holds_id_is_not_taken_for_a_header_with_an_unnamed_column(read):
    graph = read("id,label,state,\na,0,NY,1\nb,1,ID,2\nc,0,TX,3\n")
    assert graph.ids.tolist() == [b"a", b"b", b"c"]


@pytest.mark.parametrize("position", [0, 1, 3])
@pytest.mark.parametrize("closed", [4, 30])
@pytest.mark.parametrize("separator", [",", "\t"])
def test_stray_quotation_marks_do_not_swallow_rows(refusal, position, closed, separator):
    rows = [["id", "label", "x"], *([f"r{i}", str(i % 2), f"{i}.5"] for i in range(40))]
    notes = {0: "note", 3: '"called twice', closed: 'a TV of 55"'}
    for number, row in enumerate(rows):
        row.insert(position, notes.get(number, f"note {number}"))
    message = refusal("".join(separator.join(row) + "\n" for row in rows))
    assert "line 4, column 'note'" in message and "swallows" in message


@pytest.mark.parametrize("note", ["12 Main St\nApt 4, Leeds, UK", "Dear Sir,\nno, no, no\nBye", "a\nb", "1,2\n3,4"])
def test_honest_cells_may_span_lines(read, note):
    assert read(f'id,x,note\nr1,1,"{note}"\nr2,2,none\n').ids.tolist() == [b"r1", b"r2"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "UTF8"])
def test_a_stated_encoding(read, encoding):
    graph = read("id,Größe\nMüller,1\n".encode(encoding), "source,target\n".encode(encoding), encoding=encoding)
    assert (graph.ids[0].decode(), graph.columns[0].name) == ("Müller", "Größe")


@pytest.mark.parametrize("header", ["label,state,1,2", "Class,state,v1,v2"])
def test_the_header_is_found_without_an_id(read, header):
    assert read(f"Accounts\n{header}\n0,NY,a,b\n1,ID,a,b\n0,TX,a,c\n").num_nodes == 3
