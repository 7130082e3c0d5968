"""A count of an entity's frauds that was taken at export is named, and honest figures on the entity are not."""

import numpy as np
import pytest

from nrgl_lightning import GraphDataModule
from tests.exports import payments


def log(merchants):
    """A log in which each merchant has its own risk, with honest figures and leaking ones."""
    rng = np.random.default_rng(0)
    rows = payments(8000).drop(columns=["label_time", "card"])
    merchant = rng.integers(merchants, size=len(rows))
    risk = rng.choice([0.01, 0.05, 0.1, 0.2], merchants)[merchant]
    rows = rows.assign(merchant=[f"m{number}" for number in merchant], label=(rng.random(len(rows)) < risk).astype(int))
    labels = rows.groupby("merchant").label
    honest = {"risk": risk, "tier": np.unique(risk, return_inverse=True)[1], "so_far": labels.cumsum() - rows.label}
    honest["payments"] = labels.transform("size")
    return rows.assign(**honest, count=labels.transform("sum"), rate=labels.transform("mean"))


@pytest.mark.parametrize(("merchants", "link_by"), [(3000, []), (3000, ["merchant"]), (150, ["merchant"])])
def test_lifetime_figures_are_named(merchants, link_by):
    rows = log(merchants)
    rows = rows.assign(lost=(rows.amount * rows.label).groupby(rows.merchant).transform("sum")) if not link_by else rows
    warnings = GraphDataModule(rows, link_by=link_by).warnings
    named = [line.split("'")[1] for line in warnings if "whole life of each 'merchant'" in line]
    assert named == ["count", "rate", *([] if link_by else ["lost"])]
