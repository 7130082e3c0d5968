"""A shop's orders, with related tables of every layout."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2024-01-01")


def tables(count=120, seed=0):
    """Many equal times, empty cells, keys without rows and rows without events."""
    rng = np.random.default_rng(seed)
    people = max(count // 8, 4)

    def times(size):
        return START + pd.to_timedelta(rng.integers(60, size=size) * 6 + 1, "h")

    def keys(prefix, distinct, size):
        return [f"{prefix}{number}" for number in rng.integers(distinct, size=size)]

    def numbers(size):
        return np.where(rng.random(size) < 0.15, np.nan, rng.lognormal(2, 3, size))

    def words(choices, size):
        return rng.choice([*choices, None], size)

    orders = {"id": [f"o{number}" for number in range(count)], "time": times(count)}
    orders |= {"customer": keys("c", people + 1, count), "amount": numbers(count)}
    orders = pd.DataFrame(orders).sort_values("time", ignore_index=True)
    orders.loc[rng.random(count) < 0.05, "customer"] = None
    found = {
        "customers": {
            "customer": [f"c{number}" for number in range(people)],
            "segment": words(["new", "gold"], people),
            "joined": START - pd.to_timedelta(rng.integers(900, size=people), "D"),
            "region": keys("r", 4, people),
        },
        "regions": {"region": ["r0", "r1", "r2"], "risk": [0.5, 1.5, 2.5]},
        "items": {
            "order_id": keys("o", count + 5, 2 * count),
            "price": numbers(2 * count),
            "colour": words(["red", "blue", "grey"], 2 * count),
            "gift": rng.random(2 * count) < 0.3,
            "sku": keys("s", 6, 2 * count),
        },
        "products": {"sku": [f"s{number}" for number in range(5)], "mass": numbers(5), "make": list("aabbc")},
        "logins": {
            "user": keys("c", people, 3 * count),
            "at": times(3 * count),
            "tries": numbers(3 * count),
            "browser": words(["fox", "owl", "elk"], 3 * count),
            "session_id": [f"x{number}" for number in range(3 * count)],
        },
        "clicks": {"session_id": keys("x", 3 * count, 4 * count), "at": times(4 * count), "depth": numbers(4 * count)},
    }
    found = {name: pd.DataFrame(columns) for name, columns in found.items()}
    dear = found["items"].order_id[found["items"].price > 150]
    return found | {"orders": orders.assign(label=(orders.id.isin(dear) ^ (rng.random(count) < 0.05)).astype(int))}


def entries(sources):
    """The option `related`, given each table's source."""

    def entry(name, key, **more):
        return {"source": sources[name], "name": name, "key": key, **more}

    clicks = entry("clicks", "session_id", time_column="at")
    return [
        entry("customers", "customer", related=[entry("regions", "region")]),
        entry("items", "order_id", main_key="id", related=[entry("products", "sku")]),
        entry("logins", "user", main_key="customer", time_column="at", related=[clicks]),
    ]


def written(found, folder):
    """The path of each table, as a CSV file in `folder`."""
    folder.mkdir(exist_ok=True)
    for name, table in found.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return {name: str(folder / f"{name}.csv") for name in found}


def features(graph):
    """The related features as a frame, with categories as text."""
    columns = {}
    for column, values in zip(graph.columns, graph.x.T, strict=True):
        if column.table and column.kind == "category":
            values = [None if np.isnan(code) else column.categories[int(code)] for code in values]
        if column.table:
            columns[column.name] = values
    return pd.DataFrame(columns)


def bags(holder):
    """The values of each row in each bag of a graph or a row."""
    return {
        name: [bag.keys[start:stop].tolist() for start, stop in zip(bag.start, bag.stop, strict=True)]
        for name, bag in holder.bags.items()
    }
