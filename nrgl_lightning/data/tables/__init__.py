"""Graphs from the user's own tables: text files, Parquet and data frames."""

from nrgl_lightning.data.tables.folders import is_table
from nrgl_lightning.data.tables.options import TableOptions
from nrgl_lightning.data.tables.reader import read_tables

__all__ = ["TableOptions", "is_table", "read_tables"]
