"""The graph type, one reader per format, and the data set catalogue."""
