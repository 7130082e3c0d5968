import pandas as pd
import pytest

from nrgl_lightning.errors import InputError
from nrgl_lightning.io.table_options import TableOptions
from tests.formats import read_tables


def labelled(cells, **options):
    return read_tables(pd.DataFrame({"label": cells}), None, TableOptions(**options), need_labels=True)


@pytest.mark.parametrize(
    ("cells", "options", "labels"),
    [
        (["unknown", "unknown", "bad", "good"], {"anomaly_label": "bad"}, [-1, -1, 1, 0]),
        (["Pending review", "not_reviewed", "bad", "good"], {"normal_label": "good"}, [-1, -1, 1, 0]),
        (["fraud", "none", "unknown"], {"anomaly_label": "fraud"}, [1, 0, -1]),
        (["unknown", "bad"], {"anomaly_label": "bad", "normal_label": "unknown"}, [0, 1]),
        (["grey", "grey", "bad", "good"], {"anomaly_label": "bad", "unknown_label": "grey"}, [-1, -1, 1, 0]),
        (["bad", "bad", "good", "unknown"], {}, [1, 1, 0, -1]),
        (["Not-Fraud", "'fraud'", "False positive"], {}, [0, 1, 0]),
        ([1, -1], {"normal_label": -1}, [1, 0]),
        ([0, 1, 2], {"unknown_label": 2}, [0, 1, -1]),
        ([0, 1, 2], {"anomaly_label": 2, "unknown_label": 0}, [-1, 0, 1]),
        (["0.00", "1.00", "pending"], {}, [0, 1, -1]),
    ],
)
def test_what_each_value_becomes(cells, options, labels):
    assert labelled(cells, **options).labels.tolist() == labels


def test_the_notes_count_each_value():
    graph = labelled(["good"] * 4 + ["unknown"] * 3 + ["bad"] * 2 + [None], anomaly_label="bad")
    wanted = (
        "Labels: 'good' is normal (4), 'unknown' is unlabelled (3), 'bad' is anomalous (2), empty is unlabelled (1)."
    )
    assert wanted in graph.notes


@pytest.mark.parametrize(
    ("cells", "options", "labels"),
    [
        ([-1, -1, 1], {}, [0, 0, 1]),
        ([2, 2, 2, 1, 1, 0], {}, [-1, -1, -1, 1, 1, 0]),
        ([2, 2, 2, 1, 1, 0], {"anomaly_label": "1"}, [-1, -1, -1, 1, 1, 0]),
        ([1, 1, 2], {}, [0, 0, 1]),
        (["paid", "paid", "stolen"], {}, [0, 0, 1]),
        (["unknown", "bad"], {"anomaly_label": "bad"}, [0, 1]),
        (["unknown", "bad"], {}, [0, 1]),
        (["none", "stolen"], {}, [0, 1]),
    ],
)
def test_labels_that_need_a_word_are_told_the_options(cells, options, labels):
    with pytest.raises(InputError) as caught:
        labelled(cells, **options)
    fix = {name.removeprefix("data."): value for name, value in caught.value.fix.items()}
    assert labelled(cells, **options | fix).labels.tolist() == labels
