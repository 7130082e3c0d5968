"""Graphs from the user's own tables: CSV, TSV, Parquet and data frames."""

from nrgl_lightning.data.tables.options import TableOptions

__all__ = ["TableOptions"]
