"""Graphs from the user's own tables: text files, Parquet and data frames."""

from nrgl_lightning.io.tables.folders import is_table
from nrgl_lightning.io.tables.options import TableOptions
from nrgl_lightning.io.tables.reader import read_tables

__all__ = ["TableOptions", "is_table", "read_tables"]
