"""Point-in-time features of the entities of an event log, for a whole log or one row at a time."""

from nrgl_lightning.features.history.group import HistoryFeatures
from nrgl_lightning.features.history.state import HistoryState, Report

__all__ = ["HistoryFeatures", "HistoryState", "Report"]
