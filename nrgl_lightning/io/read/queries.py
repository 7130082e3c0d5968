"""Sorting and grouping arrays in DuckDB. Ties keep the arrays' own order."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Arrays = Sequence[np.ndarray]


def sorted_by(database: "DuckDBPyConnection", order: Arrays) -> np.ndarray:
    """The rows, sorted by the first array, then by the second, and so on."""
    return _query(database, "SELECT place AS value FROM arrays ORDER BY {order}", (), order)


def first_of_group(database: "DuckDBPyConnection", keys: Arrays, order: Arrays = ()) -> np.ndarray:
    """For each row, the first row by `order` that has the same `keys`."""
    window = "first(place) OVER (PARTITION BY {keys} ORDER BY {order})"
    return _query(database, f"SELECT {window} AS value FROM arrays ORDER BY place", keys, order)


def occurrence(database: "DuckDBPyConnection", keys: Arrays) -> np.ndarray:
    """For each row, how many rows above it have the same `keys`."""
    window = "row_number() OVER (PARTITION BY {keys} ORDER BY {order}) - 1"
    return _query(database, f"SELECT {window} AS value FROM arrays ORDER BY place", keys, ())


def _query(database: "DuckDBPyConnection", query: str, keys: Arrays, order: Arrays) -> np.ndarray:
    named_keys = {f"key{number}": values for number, values in enumerate(keys)}
    named_order = {f"order{number}": values for number, values in enumerate(order)}
    named_order["place"] = np.arange(len([*keys, *order][0]))
    database.register("arrays", named_keys | named_order)
    found = database.execute(query.format(keys=", ".join(named_keys), order=", ".join(named_order))).fetchnumpy()
    database.unregister("arrays")
    return np.asarray(found["value"])
