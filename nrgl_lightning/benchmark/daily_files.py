"""A generated card log of any length, as one Parquet file a day. Run it as a module, with a folder and a length."""

import sys
from pathlib import Path

import duckdb

from nrgl_lightning.data.demo_log import demo_log
from nrgl_lightning.io.scratch import scratch_folder

CHARGEBACKS = "chargebacks.parquet"
REGION_EVENTS = 2_500_000  # This many events are generated at once, with cards and merchants of their own.


def write_daily_files(folder: Path, events: int) -> None:
    """Write `folder`/events/<day>.parquet, and last the reported frauds as `folder`/chargebacks.parquet."""
    (folder / "events").mkdir(parents=True, exist_ok=True)
    with scratch_folder() as scratch, duckdb.connect(scratch / "log.db") as database:
        for start in range(0, events, REGION_EVENTS):
            database.register("region", demo_log(min(REGION_EVENTS, events - start), start // REGION_EVENTS).columns)
            own = ", ".join(f"{name} + {start} AS {name}" for name in ("id", "card", "merchant"))
            action = "INSERT INTO log" if start else "CREATE TABLE log AS"
            database.execute(f"{action} SELECT * REPLACE ({own}) FROM region")
        for (day,) in database.execute("SELECT DISTINCT time::DATE FROM log").fetchall():
            rows = f"SELECT * EXCLUDE (label, label_time) FROM log WHERE time >= '{day}' AND time < DATE '{day}' + 1"
            database.sql(f"{rows} ORDER BY time").write_parquet(str(folder / "events" / f"{day}.parquet"))
        database.sql("SELECT id, label_time FROM log WHERE label = 1").write_parquet(str(folder / CHARGEBACKS))


def daily_options(folder: Path) -> list[str]:
    """The flags that name such a log."""
    return [f"--data.source={folder / 'events'}", f"--data.labels={folder / CHARGEBACKS}"]


if __name__ == "__main__":
    write_daily_files(Path(sys.argv[1]), int(sys.argv[2]))
