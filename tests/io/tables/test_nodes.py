import numpy as np
import pytest


def test_ids_are_exact(read):
    ids = ["007", "7", "7.0", "NA", "a", "A", "北京", "e\u0301", "9" * 64]
    assert [name.decode() for name in read("\n".join(["id", *ids])).ids] == ids


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,v\na,1\nb,2\na,3\n", "line 4, column 'id': 'a' is also the id on line 2"),
        ("id,v\na,1\n ,2\n", "line 3, column 'id': an empty cell cannot be an id"),
        ("id\n" + "x" * 257, "over 256 characters"),
        ("id,v\na,1\nTotal,1\n", "'Total' looks like a row of totals"),
        ("plan,v\na,1\nTotal,1\n", "'Total' looks like a row of totals"),
    ],
)
def test_bad_ids(refusal, text, message):
    assert message in refusal(text)


@pytest.mark.parametrize(
    ("cells", "anomaly", "labels"),
    [
        (["0", "1", "", "-1", "NA", "1.0", "-1.0", "0"], None, [0, 1, -1, -1, -1, 1, -1, 0]),
        (["False", "TRUE"], None, [0, 1]),
        (["ok", "Fraud", "", "OK", "-1"], "fraud", [0, 1, -1, 0, -1]),
        (["none", "fraud", ""], "fraud", [0, 1, -1]),
        (["1", "-1", ""], "-1", [0, 1, -1]),
        (["1", "0"], "0", [0, 1]),
    ],
)
def test_labels(read, table, cells, anomaly, labels):
    assert read(table(cells, "Label"), anomaly_label=anomaly).labels.tolist() == labels


def test_bad_labels(read, refusal, table):
    assert "line 4, column 'label': '2' is not a label" in refusal(table("012", "label"))
    text = table(["ok", "frad", "fraud", "ok"], "label")
    assert "line 3, column 'label': 'frad' is not a label" in refusal(text, anomaly_label="fraud")
    assert "no row has the label 'bad'" in refusal(text, anomaly_label="bad")
    assert read(table(["ok"], "label"), expected=[], anomaly_label="fraud").labels.tolist() == [0]


def test_split_time_and_verified_are_not_features(read):
    text = "key,Split,when,verified\na,Train,1970-01-02,yes\nb,validation,,\nc,test,1970-01-04,no\nd,,,\n"
    graph = read(text, id_column="KEY", time_column="when", verified_column="verified")
    assert graph.columns == ()
    assert graph.split.tolist() == [0, 1, 2, -1]
    np.testing.assert_array_equal(graph.time, [1, np.nan, 3, np.nan])
    assert graph.verified.tolist() == [True, False, False, False]


def test_a_default_column_can_be_dropped(read, refusal, table):
    assert "'noon' is not a number" in refusal(table(["noon"], "time"))
    assert "'soon' is not train, val or test" in refusal(table(["soon"], "split"))
    assert read(table(["noon"], "time"), drop_columns=["time"]).time is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label_column": "fraud"}, "no column 'fraud'"),
        ({"drop_columns": ["x"]}, "Correct drop_columns"),
        ({"category_columns": ["x"]}, "Correct category_columns"),
        ({"link_by": ["x"]}, "correct link_by"),
        ({"link_by": ["label"]}, "is both 'label' in link_by and the label column"),
        ({"link_by": "device"}, "Give a list"),
        ({"link_by": None}, "Give a list"),
        ({"max_links": 0}, "Give a count from 1 to 1000"),
        ({"id_column": "key"}, "no column 'key'"),
        ({"encoding": "rot13"}, "Give a text encoding"),
        ({"anomaly_label": "A", "normal_label": "a"}, "a value of its own"),
        ({"decimal": ","}, "Give point or comma"),
    ],
)
def test_bad_options(refusal, options, message):
    assert message in refusal("id,label\na,1\n", **options)


def test_without_an_id_column_a_plain_one_is_taken_and_any_other_is_offered(read):
    text = "Export of Monday\namount,card_id,transaction_id\n1.5,7,31\n2.5,7,32\n"
    assert read(text).ids.tolist() == [b"31", b"32"]
    assert read(text, id_column="none").ids.tolist() == [b"0", b"1"]
    graph = read(text.replace("transaction_id", "slip"))
    assert graph.ids.tolist() == [b"0", b"1"]
    assert any("id_column='slip'" in note for note in graph.notes)


def test_a_scored_table_without_the_id_column_of_training_gets_row_numbers_and_a_warning(read):
    graph = read("v\n1\n2\n", expected=[], id_column="key")
    assert graph.ids.tolist() == [b"0", b"1"]
    assert "no column 'key'" in graph.warnings[0]


def test_a_column_that_is_merely_called_verified(read, refusal, table):
    assert read(table(["true", ""], "verified")).verified.tolist() == [True, False]
    kyc = table(["true", "false"], "Verified")
    assert "verified_column='Verified'" in refusal(kyc)
    kept = read(kyc, keep_columns=["verified"])
    assert (kept.verified, kept.x.tolist()) == (None, [[1], [0]])
    assert read(kyc, expected=kept.columns).x.tolist() == [[1], [0]]
    assert read(kyc, expected=[]).verified is None
    assert read(table(["by post"], "verified"), expected=[]).verified is None
