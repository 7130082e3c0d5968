"""Integer codes for the values that several tables share, such as ids."""

from collections.abc import Sequence

import numpy as np

from nrgl_lightning.io.cells.keys import MAX_KEY_BYTES
from nrgl_lightning.io.tables.table import ZERO_FRACTION, TableColumn

NO_CODE = -1


class Codebook:
    """Numbers the different values of some columns in sorted order. It lasts until the next codebook is made.

    Args:
        columns: The columns whose values get codes.
        others: Further columns whose values will be looked up.
        links: Whether the values link rows. Then any spelling of NA is empty, 12.0 is 12, and the Unicode form
            is ignored.
    """

    def __init__(self, columns: Sequence[TableColumn], others: Sequence[TableColumn] = (), links: bool = False) -> None:
        self.links = links
        # A database may export the whole number 12 as the decimal 12.000000000.
        self.has_decimals = any(cells.type == "decimal" for cells in [*columns, *others])
        self.database = columns[0].table.database
        values = " UNION ALL ".join(f"SELECT {self.key(cells)} AS key FROM {cells.table.sql}" for cells in columns)
        self.database.execute(
            f"CREATE OR REPLACE TABLE codebook AS SELECT DISTINCT key FROM ({values}) WHERE key IS NOT NULL ORDER BY 1"
        )

    def key(self, cells: TableColumn) -> str:
        """SQL for the text by which cells are compared."""
        key = cells.text
        # pandas writes the whole numbers of a column with gaps as 12.0, so two exports may differ in that.
        if self.has_decimals or (self.links and cells.type in ("varchar", "enum")):
            key = rf"regexp_replace({key}, '{ZERO_FRACTION}', '\1')"
        return f"CASE WHEN {cells.filled} THEN nfc_normalize({key}) END" if self.links else key

    def entity_keys(self) -> np.ndarray:
        """Each code's value as bytes, as `entity_key` gives it."""
        query = f"SELECT CASE WHEN strlen(key) > {MAX_KEY_BYTES} THEN sha256(key) ELSE key END AS key FROM codebook"
        return np.array(list(map(str.encode, self.database.execute(query).fetchnumpy()["key"])), bytes)

    def codes(self, cells: TableColumn) -> np.ndarray:
        """Each cell's code as int32, or NO_CODE."""
        query = (
            "SELECT place, codebook.rowid::INTEGER AS code "
            f"FROM (SELECT rowid AS place, {self.key(cells)} AS key FROM {cells.table.sql}) JOIN codebook USING (key)"
        )
        matches = self.database.execute(query).fetchnumpy()
        codes = np.full(cells.table.num_rows, NO_CODE, np.int32)
        codes[np.asarray(matches["place"])] = matches["code"]
        return codes
