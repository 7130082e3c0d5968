"""Graphs from the user's own tables: CSV, TSV, Parquet and data frames."""

from nrgl_lightning.data.tables.options import TableOptions
from nrgl_lightning.data.tables.reader import read_tables
from nrgl_lightning.data.tables.sources import is_table

__all__ = ["TableOptions", "is_table", "read_tables"]
