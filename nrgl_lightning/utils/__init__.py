"""Small helpers that know nothing of graphs or labels."""
