import numpy as np
import pytest

from nrgl_lightning.data.columns import Column
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.infer import features
from nrgl_lightning.io.tables import limits


def test_categories_are_sorted_and_spelled_one_way(read, table):
    graph = read(table(["US", "Café", " us ", "CAFE\u0301", "NA", "null", ""]))
    assert graph.columns == (Column("v", "category", ("café", "na", "us")),)
    np.testing.assert_array_equal(graph.x[:, 0], [2, 0, 2, 0, 1, np.nan, np.nan])


def test_forced_categories(read, table):
    graph = read(table(["01234", "1234", "1234.0"]), category_columns=["V"])
    assert graph.columns == (Column("v", "category", ("01234", "1234")),)


def test_free_text_is_left_out_unless_forced(read, table):
    text = table([f"user{i}@example.com" for i in range(60)])
    graph = read(text)
    assert graph.x.shape == (60, 0)
    assert graph.notes[-1].startswith("Left out as names or free text")
    assert len(read(text, category_columns=["v"]).columns[0].categories) == 60


def test_limits(refusal, table, monkeypatch):
    assert "over 10,000 characters" in refusal(table(["x" * (limits.MAX_CELL_LENGTH + 1)]))
    monkeypatch.setattr(features, "MAX_CATEGORIES", 2)
    assert "has 3 categories, over the limit of 2" in refusal(table("abc"))


def test_summary(read):
    text = "id,plan,a,b,nothing,secret\nx,gold,1,,,s\ny,free,2,3,NA,t\n"
    assert set(read(text, drop_columns=["Secret"]).notes) >= {
        "Numbers: 'a', 'b' (1 empty).",
        "Categories: 'plan' (2 distinct).",
        "Left out as empty: 'nothing'.",
    }


def test_names_are_never_sql(read):
    graph = read('id,"a""); DROP TABLE nodes; --",*,$1,rowid\nx,1,2,3,4\n', keep_columns=["rowid"])
    assert [column.name for column in graph.columns] == ['a"); DROP TABLE nodes; --', "*", "$1", "rowid"]
    assert graph.x.tolist() == [[1, 2, 3, 4]]


def test_scoring_reads_the_expected_columns(read):
    expected = [Column("Plan", "category"), Column("n"), Column("day", "date"), Column("flag")]
    graph = read(
        "flag,extra,DAY,id,n,plan\ntrue,oops,,x,,7\nfalse,1,,y,,12\n",
        expected=expected,
        label_column="fraud",
        time_column="when",
        drop_columns=["gone"],
        category_columns=["gone"],
    )
    assert graph.columns == (Column("Plan", "category", ("12", "7")), *expected[1:])
    np.testing.assert_array_equal(graph.x, [[1, np.nan, np.nan, 1], [0, np.nan, np.nan, 0]])
    assert graph.labels.tolist() == [-1, -1]
    assert "Ignored, as the model was not trained with them: 'extra'." in graph.notes


def test_scoring_refuses_what_the_model_cannot_take(refusal):
    expected = [Column("amount")]
    assert "no column 'amount' (nearest: 'amuont'" in refusal("id,amuont\na,1\n", expected=expected)
    assert "'high' is not a number" in refusal("id,amount\na,high\n", expected=expected)


def test_one_error_names_every_bad_column_and_its_fix_gets_past_them(read):
    rows = [f"n{i},{i / 7},{i % 3},5.577 €,01-02-24,13/02/2024,2024-01-31 10:00 BST,a\n" for i in range(60)]
    last = "z,oops,x,307 €,01-03-24,13/02/2024,2024-01-31 10:00 BST," + "a" * (limits.MAX_CELL_LENGTH + 1)
    text = "id,many,few,price,born,expiry,moment,long\n" + "".join(rows) + last
    with pytest.raises(InputError, match="6 problems") as caught:
        read(text)
    graph = read(text, **{name.removeprefix("data."): value for name, value in caught.value.fix.items()})
    kinds = {column.name: column.kind for column in graph.columns}
    assert kinds == {"few": "category", "price": "number", "born": "date", "expiry": "date", "moment": "category"}
    assert graph.x[0, 1] == 5577


def test_one_error_names_every_column_that_a_model_cannot_take(refusal):
    message = refusal("id,b,c\nx,high,soon\n", expected=[Column("a"), Column("b"), Column("c", "date")])
    for problem in ("no column 'a'", "'high' is not a number", "'soon' is not a date"):
        assert problem in message
