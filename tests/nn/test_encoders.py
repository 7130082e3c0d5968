from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import chi2_contingency

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.features.numeric import numeric_columns
from nrgl_lightning.features.ranks import MISSING, CodeCounts, bins_of, knots_of, rank_codes
from nrgl_lightning.nn.binned import GATE_SPEED, BinnedEncoder
from nrgl_lightning.nn.encoder import StandardEncoder
from tests.helpers import random_graph


def fitted(encoder, graph):
    labels = torch.from_numpy(graph.labels).long()
    encoder.build(encoder.measure(graph, torch.arange(graph.num_nodes), labels), 2, 3)
    return encoder.eval()


def test_rank_codes_keep_order_and_give_a_common_value_its_own_code():
    values = np.concatenate([np.zeros(500), np.arange(1, 501), [np.nan]])
    codes = rank_codes(np.array([-1, 0, 0.5, 250, 1e9, np.nan]), knots_of(values))
    assert codes.tolist() == [-512, -258, -4, 252, 508, MISSING]  # 127 of the 255 knots are 0
    assert bins_of(torch.from_numpy(codes), 4).tolist() == [0, 0, 1, 2, 3, 4]


def test_chi_squared_equals_scipys():
    rng = np.random.default_rng(0)
    values, labels = rng.normal(size=400), torch.from_numpy(rng.integers(2, size=400))
    codes = torch.from_numpy(rank_codes(values, knots_of(values)))[:, None]
    counts = np.histogram2d(bins_of(codes[:, 0], 8), labels, bins=(8, 2))[0]
    reference = chi2_contingency(counts)
    assert [float(found) for found in CodeCounts.of(codes, labels).chi_squared(8)] == pytest.approx(
        [reference.statistic, reference.dof]
    )


def test_only_a_column_with_fine_structure_earns_fine_bins():
    graph = random_graph(6000, 0)
    graph.x[:, 1] = np.arange(6000) % 200
    stripes = np.random.default_rng(0).random(200) < 0.3
    graph = replace(graph, labels=(stripes[np.arange(6000) % 200] | (graph.x[:, 0] > 1.5)).astype(np.int8))
    encoder = fitted(BinnedEncoder(), graph)
    assert encoder.column[encoder.count == 256].tolist() == [1]
    assert encoder.relevance[0] > 10 * encoder.relevance[2]
    assert fitted(BinnedEncoder(max_columns=2), graph).kept.tolist() == [0, 1]


@torch.no_grad()
def test_the_encoding_is_a_centred_sum_over_columns_pieces_and_bins():
    graph = random_graph(900, 0)
    graph.x[::7, 0] = np.nan
    graph = replace(graph, labels=(np.sin(40 * graph.x[:, 1]) > 0).astype(np.int8))
    encoder = fitted(BinnedEncoder(pieces=3, dropout=0), graph)
    encoder.table.normal_(), encoder.gate.normal_(0, 0.02)
    codes = encoder.prepare(graph)
    expected = encoder.bias.expand(900, -1).clone()
    for index, column in enumerate(codes.T):
        ramps = [(3 * (column / 1024 + 0.5) - piece).clamp(0, 1) for piece in range(3)] + [(column == MISSING).float()]
        for piece, ramp in enumerate(ramps):
            vector = encoder.weight[piece, index] * encoder.relevance[index] * (GATE_SPEED * encoder.gate[index]).exp()
            expected += (ramp - ramp.mean())[:, None] * vector.flatten()
    assert len(encoder.column)
    tables = encoder.table.split((encoder.count + 1).tolist())
    for table, index, count, scale in zip(tables, encoder.column, encoder.count, encoder.scale, strict=True):
        expected += scale * table[bins_of(codes[:, index], count)]
    for training in (True, False):
        torch.testing.assert_close(encoder.train(training)(codes), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", [BinnedEncoder, StandardEncoder])
@pytest.mark.parametrize("scale", [2.0**-900, 2.0**900])
def test_a_columns_scale_does_not_matter(kind, scale):
    graph = random_graph(200, 400)
    graph.x[::5, 0] = np.nan
    plain, scaled = (fitted(kind(), g).prepare(g) for g in (graph, replace(graph, x=graph.x * scale)))
    torch.testing.assert_close(plain, scaled)


def test_standard_scores_mark_empty_cells():
    graph = replace(random_graph(3, 1, features=1), x=np.array([[1.0], [np.nan], [5.0]]))
    assert fitted(StandardEncoder(), graph).prepare(graph).tolist() == [[-1, 0], [0, 1], [1, 0]]


def test_categories_match_by_name_and_rare_or_unseen_ones_are_pooled():
    def with_codes(categories, codes):
        columns = (Column("land", "category", categories),)
        return replace(random_graph(len(codes)), x=np.array(codes, float)[:, None], columns=columns)

    inputs = Inputs.of(with_codes(("de", "fr", "someone"), [0] * 5 + [1] * 6 + [2]))
    assert len(inputs.columns[0].categories) == 2
    found = list(numeric_columns(inputs.conform(with_codes(("at", "de", "fr"), [0, 1, 2, np.nan]))))
    np.testing.assert_equal(np.transpose(found), [[0, 0, 1], [0, 1, 0], [1, 0, 0], [np.nan] * 3])
