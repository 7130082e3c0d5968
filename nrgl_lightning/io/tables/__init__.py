"""From files and data frames to `Table`s in DuckDB. Nothing here knows what a column means."""
