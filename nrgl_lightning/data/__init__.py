"""The graph, its schema and its splits."""
