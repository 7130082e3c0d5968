import numpy as np
import pandas as pd
import pytest

from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.table_options import TableOptions
from tests.formats import read_tables

ROWS = 300
RNG = np.random.default_rng(0)
SMALL = RNG.integers(5, size=ROWS)
KEYS = RNG.integers(100, size=ROWS)
CARDS = RNG.integers(4 * 10**15, 5 * 10**15, 100)[KEYS]

IDENTIFIERS = {
    "user_id": KEYS,
    "CustomerID": SMALL,
    "merchantid": KEYS,
    "referred_by_user_id": KEYS,
    "device_id": [f"d{key}" for key in KEYS],
    "InvoiceNo": [f"{'C' if key < 9 else ''}{536000 + key}" for key in KEYS],
    "cc_num": CARDS // 10**SMALL,
    "card_no": CARDS[SMALL],
    "terminal": KEYS,
    "index": 7 * np.arange(ROWS),
    "counter_in_any_order": RNG.permutation(ROWS) + 1000,
    "upwards": np.arange(ROWS) + 1000,
    "downwards": ROWS - np.arange(ROWS),
    "unnamed_cards": np.where(SMALL, CARDS, np.nan),
    "contact": RNG.integers(2 * 10**9, 10**10, ROWS),
}
FEATURES = {
    "rank": np.random.default_rng(1).permutation(ROWS),
    "num_logins": KEYS,
    "paid": KEYS,
    "is_valid": SMALL % 2,
    "has_id": SMALL % 2,
    "card_count": KEYS,
    "card_num": SMALL,
    "number_of_cards": SMALL,
    "orders_per_user_id": KEYS,
    "id_01": KEYS,
    "phone": SMALL % 2,
    "cc": 1000 + 10 * KEYS,
    "zip": 10000 + KEYS,
    "amount": RNG.integers(10**9, 10**10, ROWS),
    "loan": 10**8 + KEYS * 10**6,
    "cents": RNG.integers(10**10, size=ROWS),
    "born": 1_700_000_000 + np.arange(ROWS),
    "born_ms": RNG.integers(1_500 * 10**9, 1_700 * 10**9, ROWS),
    "stamp": 202401311800 + KEYS % 60,
}


def graph_of(columns, **options):
    return read_tables(pd.DataFrame({"id": range(ROWS), **columns}), None, TableOptions(**options))


@pytest.mark.parametrize("as_text", [False, True])
def test_identifiers_are_left_out_and_features_stay(read, as_text):
    columns = IDENTIFIERS | FEATURES
    graph = read(pd.DataFrame(columns).to_csv(index_label="id")) if as_text else graph_of(columns)
    assert [(column.name, column.kind) for column in graph.columns] == [(name, "number") for name in FEATURES]


def test_the_summary_names_them_and_offers_links_where_values_repeat():
    notes = graph_of({"user_id": KEYS, "row": range(ROWS)}).notes
    assert "Left out as identifiers (keep_columns keeps one): 'user_id', 'row'." in notes
    assert "To link the rows that share an identifier, add link_by=['user_id']." in notes


def test_a_few_repeated_codes_are_categories():
    assert graph_of({"type_id": SMALL}).columns[0].categories == ("0", "1", "2", "3", "4")


def test_options_keep_them():
    graph = graph_of({"user_id": KEYS, "card": CARDS}, keep_columns=["USER_ID"], category_columns=["card"])
    assert [column.kind for column in graph.columns] == ["number", "category"]
    np.testing.assert_array_equal(graph.x[:, 0], KEYS)


def test_with_nothing_left_the_error_names_what_was_left_out():
    with pytest.raises(InputError, match=r"neither features nor edges.*identifiers.*'user_id'"):
        Inputs.of(graph_of({"user_id": KEYS}))
