"""The HTTP service around a `Scorer`. It needs the extra `serve`."""
