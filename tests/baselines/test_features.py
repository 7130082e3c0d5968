from dataclasses import replace

import numpy as np
import pytest

from nrgl_lightning.baselines.features import standardised
from nrgl_lightning.data.graph import Column
from tests.baselines.small import GRAPH, N


def with_column(column, values):
    return replace(GRAPH, columns=(column,), x=np.resize(np.array(values, float), (N, 1)))


def test_numbers_are_scaled_by_the_reference_alone():
    reference = with_column(Column("amount"), [1e12, 3e12, np.nan])
    x = standardised(with_column(Column("amount"), [4e12, np.nan, -1e30]), reference)
    assert x[:3].tolist() == [[2, 0], [0, 1], [-10, 0]]


@pytest.mark.parametrize("value", [7.0, np.nan])
def test_a_column_without_spread_scores_zero(value):
    x = standardised(with_column(Column("flat"), [1, 2]), with_column(Column("flat"), [value]))
    assert not x.any()


def test_categories_are_one_hot_with_unseen_ones_pooled():
    column = Column("country", "category", ("de", "fr", "it"))
    x = standardised(with_column(column, [0, 1, 2, np.nan]), with_column(column, [0, 1]))
    assert x[:4].tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]]
