"""The features of related tables, against plain loops and against the future."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning.data.bags import NO_KEY, category_keys
from nrgl_lightning.data.fingerprint import graph_digest
from nrgl_lightning.io.options import SourceOptions
from tests import shop

DAY = pd.Timedelta(days=1)


def read(found, schema=None, **options):
    options = {"source": found["orders"], "related": shop.entries(found), "link_by": ["customer"], **options}
    return SourceOptions(**options).read(schema)


def summary(name, rows, numbers, categories=()):
    found = {f"{name}.count": len(rows)}
    found |= {f"{name}.{one}.{how}": rows[one].agg(how) for one in numbers for how in ("sum", "mean", "min", "max")}
    return found | {f"{name}.{one}.distinct": rows[one].nunique() for one in categories}


def keys(words):
    return sorted(NO_KEY if pd.isna(word) else int(category_keys([word])[0]) for word in words)


@pytest.mark.parametrize("seed", range(2))
def test_features_and_bags_are_those_of_plain_loops(seed):
    found = shop.tables(seed=seed)
    graph = read(found).rows
    ours, bags = shop.features(graph), shop.bags(graph)
    people = found["customers"].merge(found["regions"], how="left").set_index("customer")
    goods = found["products"].rename(columns={"mass": "products.mass", "make": "products.make"})
    for place, order in enumerate(found["orders"].itertuples()):
        person = people.reindex([order.customer]).iloc[0]
        items = found["items"][found["items"].order_id == order.id].merge(goods, how="left")
        logins = found["logins"][(found["logins"].user == order.customer) & (found["logins"]["at"] < order.time)]
        clicks = found["clicks"][
            found["clicks"].session_id.isin(logins.session_id) & (found["clicks"]["at"] < order.time)
        ]
        expected = {
            "customers.segment": person.segment,
            "customers.joined": np.nan if pd.isna(person.joined) else (person.joined - order.time) / DAY,
            "customers.regions.risk": person.risk,
            **summary("items", items, ["price", "products.mass"], ["colour", "sku", "products.make"]),
            "items.gift.sum": items.gift.sum(),
            "items.gift.mean": items.gift.mean(),
            **summary("logins", logins, ["tries"], ["browser"]),
            "logins.at.latest": (logins["at"].max() - order.time) / DAY if len(logins) else np.nan,
            **summary("logins.clicks", clicks, ["depth"]),
        }
        row = ours.iloc[place]
        for name, value in expected.items():
            assert pd.isna(row[name]) if pd.isna(value) else row[name] == pytest.approx(value), name
        latest = logins[logins["at"] == logins["at"].max()][["tries", "browser"]].fillna({"tries": -1, "browser": ""})
        shown = tuple(
            row[["logins.tries.latest", "logins.browser.latest"]].fillna({"logins.tries.latest": -1}).fillna("")
        )
        assert shown in (list(latest.itertuples(index=False)) or [(-1, "")])
        assert sorted(bags["items.colour"][place]) == keys(items.colour)
        assert graph.has_value("items.colour", "red")[place] == (items.colour == "red").any()
        assert sorted(bags["items.products.make"][place]) == keys(items["products.make"])
        assert sorted(bags["logins.browser"][place]) == keys(logins.browser)
    latest = {"logins.tries", "logins.browser", "logins.clicks.depth", "logins.clicks.at"}
    assert set(ours) - set(expected) == {f"{name}.latest" for name in latest}
    assert graph.bags["logins.browser"].holder.tolist() == [keys([one])[0] for one in found["orders"].customer]


@pytest.mark.parametrize("seed", range(4))
def test_order_later_rows_and_other_keys_change_no_bit(seed):
    found = shop.tables(seed=seed)
    whole = read(found)
    orders = found["orders"]
    cut = orders.time.iloc[20 + 25 * seed]
    kept = np.flatnonzero((orders.time <= cut) & (orders.customer != "c1"))
    then = {name: table.sample(frac=1, random_state=seed) for name, table in found.items()}
    then["orders"] = orders.iloc[kept]
    then["items"] = then["items"][then["items"].order_id.isin(then["orders"].id)]
    then["logins"] = then["logins"][(then["logins"]["at"] < cut) & (then["logins"].user != "c1")]
    then["clicks"] = then["clicks"][then["clicks"]["at"] < cut]
    earlier = read(then, whole.schema).rows
    pd.testing.assert_frame_equal(shop.features(earlier), shop.features(whole.rows.subgraph(kept)), check_exact=True)
    assert shop.bags(earlier) == shop.bags(whole.take(kept).rows)


def test_history_the_cache_and_as_of_keep_features_and_bags(tmp_path):
    found = shop.tables()
    files = shop.written(found | {"old": found["orders"][:70], "new": found["orders"][60:]}, tmp_path)
    whole = read(files)
    expected = whole.rows.subgraph(np.r_[60:120, :60])
    for _ in range(2):
        graph = read(files, whole.schema, source=files["new"], history=files["old"], cache=str(tmp_path / "cache")).rows
        pd.testing.assert_frame_equal(shop.features(graph), shop.features(expected), check_exact=True)
        assert shop.bags(graph) == shop.bags(expected)
    earlier = whole.as_of(whole.rows.log.ticks[50]).rows
    assert shop.bags(earlier)["items.colour"] == shop.bags(whole.rows)["items.colour"][: earlier.num_nodes]

    found["items"].replace({"red": "pink"}).to_csv(files["items"], index=False)
    changed = read(files, whole.schema, source=files["new"], history=files["old"], cache=str(tmp_path / "cache")).rows
    assert graph_digest(replace(changed, x=graph.x)) != graph_digest(graph)


def counts(event_times, row_times, **entry):
    events = pd.DataFrame({"time": event_times, "card": "a"})
    rows = pd.DataFrame({"card": "a", "time": row_times})
    related = [{"source": rows, "key": "card", "time_column": "time", **entry}]
    return shop.features(SourceOptions(events, link_by=["card"], related=related).read().rows)


HOURS = ["2024-01-01 00:00:00", "2024-01-01 23:59:59", "2024-01-02 00:00:00", "2024-01-02 08:00:00"]
SECONDS = [int(pd.Timestamp(hour).timestamp()) for hour in HOURS]


@pytest.mark.parametrize(
    ("events", "rows", "expected"),
    [
        (HOURS, ["2024-01-01", "2024-01-02"], [0, 0, 1, 1]),
        (HOURS, pd.to_datetime(["2024-01-01", "2024-01-02"]), [0, 0, 1, 1]),
        (HOURS, ["2024-01-01", "2024-01-02 07:00"], [0, 0, 1, 2]),
        (HOURS, HOURS, [0, 1, 2, 3]),
        (["2024-01-01", "2024-01-02"], HOURS, [0, 2]),
        (HOURS, SECONDS, [0, 1, 2, 3]),
        (SECONDS, HOURS, [0, 1, 2, 3]),
        (SECONDS, [1000 * second for second in SECONDS], [0, 1, 2, 3]),
        (["2024-01-01T12:00:00+02:00"], ["2024-01-01T09:59:59Z", "2024-01-01T10:00:00Z"], [1]),
        ([1, 2, 3], [1, 2, 2], [0, 1, 3]),
    ],
)
def test_a_row_counts_strictly_after_its_time_or_its_day(events, rows, expected):
    assert counts(events, rows)["related.count"].tolist() == expected


def test_times_of_an_unknown_unit_give_how_long_ago():
    assert counts([1, 7], [1, 2])["related.time.ago"].fillna(-1).tolist() == [-1, 5]


def test_a_plain_time_is_taken_unless_it_is_turned_off():
    assert counts(HOURS, HOURS, time_column=None)["related.count"].tolist() == [0, 1, 2, 3]
    assert counts(HOURS, HOURS, time_column="none")["related.count"].tolist() == [4] * 4


def test_a_looked_up_row_with_a_time_is_hidden_until_then():
    events = pd.DataFrame({"time": [1, 5, 9], "card": "a"})
    limits = pd.DataFrame({"card": ["a", "a"], "from": [4, 8], "limit": [10, 20]})
    entry = {"name": "limits", "key": "card", "time_column": "from"}
    trained = SourceOptions(events, link_by=["card"], related=[{"source": limits[:1], **entry}]).read()
    assert shop.features(trained.rows)["limits.limit"].fillna(0).tolist() == [0, 10, 10]
    later = SourceOptions(events, related=[limits]).read(trained.schema)
    assert shop.features(later.rows)["limits.limit"].fillna(0).tolist() == [0, 10, 20]


def test_a_table_whose_keys_many_rows_share_is_read_as_of_each_rows_time():
    events = pd.DataFrame({"time": [10], "card": "a"})
    visits = pd.DataFrame({"card": "a", "time": [3, 6], "shop": "s"})
    raids = pd.DataFrame({"shop": "s", "time": [1, 3, 5, 8]})
    nested = {"source": raids, "name": "raids", "key": "shop", "time_column": "time"}
    related = {"source": visits, "name": "visits", "key": "card", "time_column": "time", "related": nested}
    found = shop.features(SourceOptions(events, link_by=["card"], related=related).read().rows)
    assert found[["visits.raids.count.min", "visits.raids.count.max"]].values.tolist() == [[1, 3]]


def test_one_busy_key_costs_no_more_than_its_rows():
    steps = np.arange(100_000)
    rows = pd.DataFrame({"card": "a", "time": steps, "size": 1.5})
    related = {"source": rows, "key": "card", "time_column": "time"}
    graph = SourceOptions(rows, related=related).read().rows
    assert (shop.features(graph)["related.size.sum"] == 1.5 * steps).all()


def test_options_name_a_related_tables_columns():
    found = shop.tables()
    dropped = ["items.price", "tries", "items.count", "logins.at", "logins.clicks.depth.max"]
    graph = read(found, drop_columns=dropped, category_columns=["customers.regions.risk", "items.sku"]).rows
    kinds = {column.name: column.kind for column in graph.columns}
    assert not [name for name in kinds if any(word in name for word in ("price", "tries", "depth", "logins.at"))]
    assert "items.count" not in kinds
    assert kinds["customers.regions.risk"] == "category"
    assert "items.sku" in graph.bags


@pytest.mark.parametrize(("name", "prefix"), [("sku", "s"), ("product_id", "10")])
def test_a_key_that_repeats_stays_a_bag_under_a_nested_table(name, prefix):
    found = shop.tables()
    for table in ("items", "products"):
        found[table] = found[table].assign(sku=found[table].sku.str.replace("s", prefix)).rename(columns={"sku": name})
    related = shop.entries(found)
    related[1]["related"][0]["key"] = name
    graph = read(found, related=related).rows
    for order, bag in zip(found["orders"].id, shop.bags(graph)[f"items.{name}"], strict=True):
        assert sorted(bag) == keys(found["items"][name][found["items"].order_id == order])
    dropped = read(found, related=related, drop_columns=[f"items.{name}"]).rows
    assert f"items.{name}" not in dropped.bags
    assert "items.products.make" in dropped.bags


def test_ids_keys_and_labels_are_no_features_but_mixed_codes_are():
    found = shop.tables()
    rows = np.arange(len(found["items"]))
    codes = np.where(rows % 50, (rows % 40).astype(str), "DM5")
    found["items"] = found["items"].assign(line_id=rows, label=rows % 2, goods_code=codes)
    graph = read(found).rows
    words = {word for column in graph.columns for word in column.name.split(".")}
    assert not words & {"line_id", "label", "order_id", "user", "region", "session_id"}
    assert "items.goods_code" in graph.bags


def test_parts_that_overlap_count_once_and_are_no_part_of_the_source(tmp_path):
    found = shop.tables()
    shop.written({"orders": found["orders"]}, tmp_path)
    shop.written({"a": found["logins"][:250], "b": found["logins"][200:]}, tmp_path / "logins")
    expected = shop.features(read(found).rows)["logins.count"]
    for source in (tmp_path / "logins", str(tmp_path / "logins/*.csv")):
        related = {"source": source, "key": "user", "main_key": "customer", "time_column": "at"}
        assert shop.features(read(found, source=tmp_path, related=related).rows)["logins.count"].equals(expected)


def test_dates_stay_dates_if_training_had_no_times():
    found = shop.tables()
    trained = read(found, source=found["orders"].drop(columns="time"), related=shop.entries(found)[:1])
    later = read(found, trained.schema, related=shop.entries(found)[:1])
    pd.testing.assert_frame_equal(shop.features(later.rows), shop.features(trained.rows))


def test_rows_without_ids_differ_by_their_keys():
    related = {"source": pd.DataFrame({"shop_id": ["x" * 9, "y" * 9], "size": [1, 2]}), "key": "shop_id"}
    new, old = (pd.DataFrame({"shop_id": [key * 9], "amount": 5}) for key in "xy")
    graph = SourceOptions(new, history=old, related=related, id_column="none").read().rows
    assert shop.features(graph)["related.size"].tolist() == [1, 2]


def test_one_table_may_be_joined_by_two_keys(tmp_path):
    files = shop.written({"accounts": pd.DataFrame({"account": ["a", "b"], "age": [1, 2]})}, tmp_path)
    related = [{"source": files["accounts"], "key": "account", "main_key": party} for party in ("payer", "payee")]
    payments = pd.DataFrame({"payer": ["a"], "payee": ["b"]})
    trained = SourceOptions(payments, related=related).read()
    for dataset in (trained, SourceOptions(payments, related=related[::-1]).read(trained.schema)):
        assert shop.features(dataset.rows).to_dict("list") == {"accounts_payer.age": [1], "accounts_payee.age": [2]}
