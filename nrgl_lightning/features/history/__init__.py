"""Point-in-time features of the entities of an event log."""

from nrgl_lightning.features.history.group import HistoryFeatures

__all__ = ["HistoryFeatures"]
