"""Logs that are larger than memory: cut into windows of time, kept on disk, and passed through one at a time."""
