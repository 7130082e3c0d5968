"""The two thresholds and label division."""
