from dataclasses import replace

import numpy as np
import pytest
import torch

from nrgl_lightning.baselines.features import standardised
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.splits import Split
from tests.baselines.small import GRAPH, N


def with_column(column, values):
    return replace(GRAPH, columns=(column,), x=np.resize(np.array(values, float), (N, 1)))


def trained_on(graph):
    return Split(graph, *[torch.zeros(0)] * 3)


def test_numbers_are_scaled_by_the_reference_alone():
    reference = with_column(Column("amount"), [1e12, 3e12, np.nan])
    x = standardised(with_column(Column("amount"), [4e12, np.nan, -1e30]), trained_on(reference))
    assert x[:3].tolist() == [[2, 0], [0, 1], [-10, 0]]


@pytest.mark.parametrize("value", [7.0, np.nan])
def test_a_column_without_spread_scores_zero(value):
    x = standardised(with_column(Column("flat"), [1, 2]), trained_on(with_column(Column("flat"), [value])))
    assert not x.any()


def test_each_known_category_gets_a_column():
    column = Column("country", "category", ("de", "fr", "it"))
    x = standardised(with_column(column, [0, 1, 2, np.nan]), trained_on(with_column(column, [0, 1])))
    assert x[:4].sign().tolist() == [[1, -1, 0], [-1, 1, 0], [-1, -1, 0], [0, 0, 0]]
