"""The zones of typed times. DuckDB keeps only the instants, so `TableColumn.zone` holds the zones beside them."""

from typing import TYPE_CHECKING

from nrgl_lightning.changes.zones import is_utc

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

NO_ZONE, UTC = "''", "'UTC'"  # as SQL


def zone_sql(database: "DuckDBPyConnection", name: str) -> str:
    """SQL for a zone as Arrow names it, such as `Asia/Tokyo` or `+09:00`. DuckDB fails here if it is unknown."""
    import duckdb

    if is_utc(name):
        return UTC
    sql = str(duckdb.ConstantExpression(f"UTC{name}" if name[0] in "+-" else name))
    database.execute(f"SELECT timezone({sql}, now())").fetchall()
    return sql


def minutes_ahead(time: str, zone: str) -> str:
    """SQL for how far the clock of a `zone` is ahead of UTC at a `time`. It is 0 without a zone."""
    fixed = f"try_cast(ltrim({zone}, 'UTC+') AS INTERVAL)"  # DuckDB's own `timezone` drops the minutes of UTC+05:30
    local = f"timezone(coalesce(nullif({zone}, {NO_ZONE}), {UTC}), {time}::TIMESTAMPTZ)"
    return f"(coalesce(epoch_us({fixed}), epoch_us({local}) - epoch_us({time})) // 60000000)"


def local_text(time: str, zone: str) -> str:
    """SQL for a `time` as text on the clock of its `zone`, such as 2024-01-31 18:30:00+09:00."""
    ahead = minutes_ahead(time, zone)
    offset = f"printf('%s%02d:%02d', if({ahead} < 0, '-', '+'), abs({ahead}) // 60, abs({ahead}) % 60)"
    return f"(({time}::TIMESTAMP + to_minutes({ahead}))::VARCHAR || if({zone} <> {NO_ZONE}, {offset}, ''))"
