"""Graph files, PyG graphs and the named data sets."""
