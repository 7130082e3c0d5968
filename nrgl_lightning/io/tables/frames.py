"""Handing data frames to DuckDB, with their own column names and time zones."""

import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from nrgl_lightning.changes.zones import written_zone, zone_name
from nrgl_lightning.data.clock import is_missing
from nrgl_lightning.io.tables.spelling import fold_name
from nrgl_lightning.io.tables.stored_zones import zone_sql

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation


@dataclass(frozen=True, eq=False)
class NamedColumns:
    """A table that this package has made in memory."""

    origin: str  # its name in messages
    columns: Mapping[str, np.ndarray]


def is_frame(source: object) -> bool:
    """Whether `source` is a pandas, polars or Arrow data frame, or `NamedColumns`."""
    if isinstance(source, NamedColumns):
        return True
    return any(hasattr(type(source), protocol) for protocol in ("__arrow_c_stream__", "__dataframe__"))


def without_index(frame: Any) -> Any:
    """The frame without any pandas index, whose named levels `open_frame` would read as columns."""
    return frame.reset_index(drop=True) if _is_pandas(frame) else frame


def with_column(frame: Any, name: str, values: np.ndarray) -> Any:
    """A new frame of the same kind, in which the column `name` is added or replaced."""
    if isinstance(frame, NamedColumns):
        return NamedColumns(frame.origin, {**frame.columns, name: values})
    if _is_pandas(frame):
        return frame.assign(**{name: values})
    if hasattr(frame, "append_column"):  # Arrow
        place = frame.schema.get_field_index(name)
        return frame.append_column(name, [values]) if place < 0 else frame.set_column(place, name, [values])
    return frame.with_columns(**{name: values})


def take_rows(frame: Any, rows: np.ndarray) -> Any:
    """A new frame of the same kind, with these rows."""
    if isinstance(frame, NamedColumns):
        return NamedColumns(frame.origin, {name: values[rows] for name, values in frame.columns.items()})
    return frame.take(rows) if hasattr(type(frame), "take") else frame[rows]  # polars has no `take`


def open_frame(database: "DuckDBPyConnection", frame: Any) -> tuple["DuckDBPyRelation", list[str], dict[int, str]]:
    """A frame's rows, its column names and its `zones`, as `Table.load` takes them. DuckDB numbers a repeated name.

    Durations become microseconds first, because DuckDB fails on an empty cell in a coarser unit.
    """
    polars = sys.modules.get("polars")
    names = None
    named_zones: list[str | None] = []
    zones = {}
    if isinstance(frame, NamedColumns):
        frame = dict(frame.columns)
    elif _is_pandas(frame):
        frame = _plain_pandas(frame)
        names = list(map(str, frame.columns))
        zones = _add_pandas_zones(database, frame)
    elif polars and isinstance(frame, polars.DataFrame):
        names = frame.columns
        named_zones = [getattr(dtype, "time_zone", None) for dtype in frame.dtypes]
        frame = _ArrowStream(frame.cast({polars.Duration: polars.Duration("us")}))
    elif hasattr(getattr(frame, "schema", None), "names"):
        names = frame.schema.names
        named_zones = list(map(_arrow_zone, getattr(frame.schema, "types", ())))
        frame = _plain_arrow(frame)
    database.register("frame", frame)
    rows = database.view("frame")
    zones |= {position: zone_sql(database, name) for position, name in enumerate(named_zones) if name}
    return rows, names or rows.columns, zones


def column_names(own_names: Sequence[str], numbered_names: Sequence[str], keys: Collection[str]) -> list[str]:
    """DuckDB calls a second `label` `label_1`. That name holds only where a model or an option asks for it."""
    wanted = set(map(fold_name, keys))
    names = []
    for own, numbered in zip(own_names, numbered_names, strict=False):
        repeated = own and numbered.startswith(f"{own}_") and fold_name(numbered) not in wanted
        names.append(own if repeated else numbered)
    return names


@dataclass(frozen=True)
class _ArrowStream:
    """A polars frame as a bare Arrow stream. DuckDB would convert the frame itself with pyarrow."""

    frame: Any

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.frame.__arrow_c_stream__(requested_schema)


def _is_pandas(frame: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(frame, pandas.DataFrame)


def _arrow_zone(kind: Any) -> str | None:
    return getattr(getattr(kind, "value_type", kind), "tz", None)


def _add_pandas_zones(database: "DuckDBPyConnection", frame: Any) -> dict[int, str]:
    """The `zones` of a pandas frame. Where no one name covers a column, its cells' zones become a further column."""
    zones = {}
    for position, dtype in enumerate(frame.dtypes):
        dtype = dtype.categories.dtype if dtype == "category" else dtype
        zone = getattr(dtype, "tz", None)
        if name := zone_name(zone) if zone else _arrow_zone(getattr(dtype, "pyarrow_dtype", None)):
            zones[position] = zone_sql(database, name)
        elif zone or dtype == np.dtype(object):
            cells = frame.iloc[:, position]
            first = next((cell for cell in cells if not is_missing(cell)), None)
            if isinstance(first, datetime) and first.tzinfo:
                zones[position] = f"c{frame.shape[1]}"
                frame.insert(
                    frame.shape[1],
                    "zone",
                    cells.map(written_zone, na_action="ignore").astype(object),
                    allow_duplicates=True,
                )
    return zones


def _plain_arrow(frame: Any) -> Any:
    arrow = sys.modules.get("pyarrow")
    if arrow is None or not isinstance(frame, arrow.Table | arrow.RecordBatch):
        return frame
    for position, field in enumerate(frame.schema):
        if arrow.types.is_duration(field.type):
            frame = frame.set_column(position, field.name, frame[position].cast(arrow.duration("us"), safe=False))
    return frame


def _plain_pandas(frame: Any) -> Any:
    """The frame with its named index as columns, and with only such types as DuckDB reads."""
    import pandas as pd

    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        values = frame.iloc[:, position].array
        if isinstance(dtype, pd.SparseDtype):
            frame.isetitem(position, values.to_dense())
        elif isinstance(dtype, pd.PeriodDtype):
            frame.isetitem(position, values.to_timestamp())
        elif isinstance(values, pd.arrays.TimedeltaArray):
            frame.isetitem(position, values.as_unit("us"))
        elif _holds_ranges(dtype):
            frame.isetitem(position, pd.Categorical(values).rename_categories(str))
    return frame


def _holds_ranges(dtype: Any) -> bool:
    """Whether a pandas type holds intervals, as `pd.cut` makes them, or has periods as its categories."""
    import pandas as pd

    if isinstance(dtype, pd.CategoricalDtype):
        dtype = dtype.categories.dtype
    return isinstance(dtype, pd.IntervalDtype | pd.PeriodDtype)
