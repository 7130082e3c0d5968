"""What is said about related tables that cannot be joined as they are."""

from itertools import permutations

import pandas as pd
import pytest

from nrgl_lightning import InputError
from nrgl_lightning.io.options import SourceOptions
from tests import shop

NUMBERS = list(range(90, 130))
MAIN = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=40, freq="h"), "shop": NUMBERS, "amount": 1.5})
SHOPS = pd.DataFrame({"shop": NUMBERS, "size": 2.5})
pytestmark = pytest.mark.usefixtures("own_folder")


def read(shops=SHOPS, main=MAIN, schema=None, options=None, **entry):
    shops.to_csv("shops.csv", index=False)
    main.to_csv("main.csv", index=False)
    related = [{"source": "shops.csv", **({} if schema else {"key": "shop"}), **entry}]
    return SourceOptions("main.csv", link_by=["shop"], related=related, **(options or {})).read(schema)


@pytest.mark.parametrize("is_trained", [False, True])
@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ([f"{key:03}" for key in NUMBERS], "'090' is '90' in main.csv, column 'shop'.*10 keys.*gained leading zeros"),
        ([f"S{key}" for key in NUMBERS], "none of its keys.*text such as 'S100'.*numbers such as '100'.*in one way"),
        ([key + 500 for key in NUMBERS], "none of its keys is in main.csv, column 'shop'.*correct key and main_key"),
        ([f"{key / 100}E+17" for key in range(100, 140)], ".*has lost its last digits"),
    ],
)
def test_keys_that_do_not_match_get_one_message(keys, words, is_trained):
    schema = read().schema if is_trained else None
    with pytest.raises(InputError, match=f"^shops.csv, column 'shop': {words}"):
        read(SHOPS.assign(shop=keys), schema=schema)


def test_keys_in_another_letter_case_are_refused_and_whole_floats_are_not():
    with pytest.raises(InputError, match="changed its letter case"):
        read(SHOPS.assign(shop=[f"S{key}" for key in NUMBERS]), MAIN.assign(shop=[f"s{key}" for key in NUMBERS]))
    assert read(SHOPS.astype(float)).schema.related[0].matched == 1


def test_a_few_new_keys_and_a_table_without_rows_are_scored_with_a_warning():
    schema = read().schema
    assert "has rows for 0 of the 2 keys" in read(SHOPS[5:], MAIN[:2], schema).rows.warnings[0]
    assert "has no rows" in read(SHOPS[:0], MAIN, schema).rows.warnings[0]
    assert "has no rows" in SourceOptions(MAIN, related="none").read(schema).rows.warnings[0]


def test_a_looked_up_table_that_gains_rows_for_a_key_is_refused():
    schema = read().schema
    with pytest.raises(InputError, match=r"shops.csv, line 42, column 'shop': '90' is also on line 2.*Keep one row"):
        read(pd.concat([SHOPS, SHOPS[:1]]), schema=schema)


def test_a_model_needs_just_its_own_tables():
    schema = read().schema
    with pytest.raises(InputError, match="not given: 'shops' by 'shop'"):
        SourceOptions(MAIN).read(schema)
    with pytest.raises(InputError, match="More related tables"):
        SourceOptions(MAIN, related=[SHOPS, SHOPS]).read(schema)
    with pytest.raises(InputError, match="has no column 'size'"):
        read(SHOPS[["shop"]], schema=schema)
    with pytest.raises(InputError, match="trained without a time"):
        read(schema=schema, time_column="size")
    assert read(SHOPS.rename(columns={"shop": "store"}), schema=schema, key="store").rows.x[0, -1] == 2.5


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"key": None}, "'shops' has no key"),
        ({"key": "shp"}, "shops.csv: has no column 'shp' .nearest: 'shop'"),
        ({"key": ["shop", "size"]}, "not one name"),
        ({"main_key": "store"}, "main.csv: has no column 'store'.*main_key"),
        ({"mainkey": "shop"}, "cannot have 'mainkey' .nearest: 'main_key'"),
        ({"source": None}, "needs a source"),
        ({"source": 7}, "needs a source"),
        ({"source": "absent.csv"}, "absent.csv: cannot be read"),
        ({"time_column": "when"}, "has no column 'when'"),
        ({"time_column": "size"}, "no telling which is earlier"),
        ({"shops": SHOPS[:0]}, "has no rows to learn from"),
        ({"shops": SHOPS.assign(shop=None)}, "has no keys"),
        ({"main": MAIN.assign(**{"shops.size": 1})}, "two features would be called 'shops.size'"),
        ({"main": MAIN.drop(columns="time"), "time_column": "size"}, "the main table has no time"),
        (
            {"options": {"drop_columns": ["shops.sise"]}},
            "no related table has a column 'shops.sise' .nearest: 'shops.size'",
        ),
        ({"shops": SHOPS.assign(size=[*range(39), "1O"])}, r"line 41.*To go on, use: \w+=\['shops.size'\]"),
        (
            {"shops": SHOPS.assign(at="2024-01-01T00:00:00+02:00"), "time_column": "at"},
            "column 'at': a time has the time zone",
        ),
    ],
)
def test_bad_input_is_named(entry, words):
    with pytest.raises(InputError, match=f"(?i){words}") as caught:
        read(**entry)
    assert len(caught.value.problems) <= 1


def test_a_time_below_untimed_rows_that_share_its_keys_is_refused():
    stock = pd.concat([SHOPS, SHOPS]).assign(sku="a")
    prices = {"source": pd.DataFrame({"sku": "a", "at": MAIN.time}), "key": "sku", "time_column": "at"}
    with pytest.raises(InputError, match="share its keys and have no time"):
        read(stock, related=[prices])


def test_rows_that_cannot_count_or_may_be_later_are_warned_of():
    visits = pd.concat([SHOPS, SHOPS]).assign(day=pd.date_range("2025-01-01", periods=80))
    assert "all of its rows count" in read(visits).rows.warnings[-1]
    assert "is earlier than an event" in read(visits, time_column="day").rows.warnings[-1]
    visits.iloc[3, 2] = None
    assert "1 of 80 rows have no key or no time" in " ".join(read(visits, time_column="day").rows.warnings)


def test_a_graph_takes_no_related_tables():
    with pytest.raises(InputError, match="takes no related"):
        SourceOptions("demo", related=[{"source": SHOPS, "key": "shop"}]).read()


def later_shop():
    """A trained table's graph, and a reader of the same orders beside unnamed entries."""
    found = shop.tables()
    trained = SourceOptions(found["orders"], related=shop.entries(found)).read()
    nested = {"customers": "regions", "items": "products", "logins": "clicks"}
    entries = {name: {"source": found[name], "related": [found[child]]} for name, child in nested.items()}
    return (
        trained.rows,
        entries,
        lambda related: SourceOptions(found["orders"], related=related).read(trained.schema).rows,
    )


def test_unnamed_tables_are_matched_by_their_columns():
    graph, entries, read_beside = later_shop()
    for order in permutations(entries.values()):
        pd.testing.assert_frame_equal(shop.features(read_beside(order)), shop.features(graph))
    entries["items"]["source"] = entries["items"]["source"].drop(columns="price")
    with pytest.raises(InputError, match=r"was taken as 'items' by its place.*lacks 'price'.*`name`"):
        read_beside(list(entries.values()))


def test_none_in_the_list_stands_for_one_table_and_those_within_it():
    _, entries, read_beside = later_shop()
    graph = read_beside(["none", entries["items"], entries["customers"]])
    assert not graph.cells("logins.clicks.count").any()
    assert [line for line in graph.warnings if "no rows" in line] == [
        "'logins' has no rows, so it tells nothing about any event."
    ]
