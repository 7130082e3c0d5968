"""Abbreviations of time zones. DuckDB lacks most of them, and takes others for unexpected places."""

import numpy as np

from nrgl_lightning.data.events import SECONDS_AN_HOUR
from nrgl_lightning.io.cells.readings import Fix
from nrgl_lightning.io.tables.table import TableColumn

_BY_HOURS_AHEAD = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "MDT",
    -5: "EST CDT",
    -4: "EDT",
    -3: "ADT ART BRT",
    0: "UTC GMT WET",
    1: "CET MET MEZ WAT WEST",
    2: "CEST MEST MESZ EET CAT SAST",
    3: "EEST EAT MSK",
    5: "PKT",
    7: "ICT WIB",
    8: "AWST HKT MYT PHT SGT",
    9: "JST KST",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_HOURS_AHEAD = {name: hours for hours, names in _BY_HOURS_AHEAD.items() for name in names.split()}
_AMBIGUOUS = "ACT AET AGT AMT AST BET BST CNT CST CTT ECT GST IET IST MIT NET NST PLT PNT PRT SST VST"

# The groups are the time of day, the zone, and what follows it.
_CLOCK = r"\d:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?"
_ZONE = f"(?i)({_CLOCK}) *({'|'.join([*_HOURS_AHEAD, *_AMBIGUOUS.split()])})( |$)"


def split_zones(cells: TableColumn, date_format: str | None, fix: Fix) -> tuple[str, np.ndarray | float]:
    """SQL for the cells without their abbreviated zones, and the seconds by which each cell is ahead of UTC.

    An abbreviation that `date_format` spells out is left to the format.
    """
    zone = f"upper(regexp_extract({cells.text}, '{_ZONE}', 2))"
    query = f"SELECT DISTINCT {zone} AS zone FROM {cells.table.sql} WHERE zone <> '' ORDER BY zone"
    names = [name for (name,) in cells.table.database.execute(query).fetchall()]
    if all(name in (date_format or "").upper() for name in names):
        return cells.text, 0.0
    for name in names:
        if name not in _HOURS_AHEAD:
            cells.refuse(
                cells.fetch(f"coalesce({zone} = $name, false)", name=name),
                f"has the time zone {name}, which means different zones in different places. "
                f"Replace {name} with an offset such as +01:00, or with a name such as Europe/London.",
                fix,
            )
    cases = " ".join(f"WHEN '{name}' THEN {_HOURS_AHEAD[name] * SECONDS_AN_HOUR}" for name in names)
    ahead = cells.floats(f"CASE {zone} {cases} ELSE 0 END")
    return rf"regexp_replace({cells.text}, '{_ZONE}', '\1\3')", ahead
