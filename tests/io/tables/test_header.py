import pytest

KEYS = ("id", "label", "time", "fraud", "class")


@pytest.mark.parametrize(
    ("titles", "header", "rows"),
    [
        ("", "WHEN,price,VERDICT", "2024-01-01,1.5,legit\n2024-01-02,2,fraud"),
        ("", "state,price,verdict", "ID,1.5,fraud\nNY,2,legit"),
        ("", "name,state", "Ann,ID\nBob,NY"),
        ("", "name,state,,", "Ann,ID,1,2\nBob,NY,3,4"),
        ("", "0,1,2", "a,ID,1\nb,NY,2"),
        ("", "name,state,score", "Ann,ID,n/a\nBob,NY,2"),
        ("", "name;town;price", "Ann;Main St, Boise, Idaho, USA;1,5\nBob;High St, Leeds, York, UK;2,5"),
        ("Time,12:00,,\nID,17,,\n", "name,state,price,fee", "Ann,ID,1,2\nBob,NY,3,4"),
        ("Report,March\nBy,Ann\nDate,2024-03-01\n", "id,label", "a,fraud\nb,legit"),
        ("Exported,2024-03-01\n", "payment,reported", "a,2024-01-01\nb,2024-01-02"),
        ("Customer,,Payment,\n", "name,state,price,fee", "Ann,ID,1,2\nBob,NY,3,4"),
        ("Accounts, by name\n", "name;state;kind", "Ann;ID;a\nBob;NY;b"),
        ("Chargebacks, March\n", "payment", "t1\nt2"),
        ("Chargebacks\n", "id", "t1\nt2"),
    ],
)
def test_the_header_is_the_first_row_that_can_be_one(tmp_path, load, titles, header, rows):
    (tmp_path / "a.csv").write_text(f"{titles}{header}\n{rows}\n")
    table = load(tmp_path / "a.csv", KEYS)
    assert ([cells.name for cells in table.columns], table.num_rows) == (header.split(table.separator), 2)


@pytest.mark.parametrize("rows", ["a,1,2\nb,3,4\nc,5,6", "a\nb\nc", "1,x,y,2,3\n2,ID,y,3,4\n3,x,y,3,4"])
def test_rows_of_another_width_do_not_replace_the_header(refusal, rows):
    assert "the header on line 1 has 2" in refusal(f"id,v\n{rows}\n")
