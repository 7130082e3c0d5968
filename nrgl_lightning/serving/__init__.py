"""Scoring one row at a time, beside the history of its entities."""
