"""The grid runner, its tables and figures, and the studies."""
