"""Boosted trees, as a member of an ensemble."""

from nrgl_lightning.models.trees.member import BoostedTrees

__all__ = ["BoostedTrees"]
