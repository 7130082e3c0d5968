"""Readers of tables and graph files, and writers of result tables."""
