import numpy as np
import pytest
import torch

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.graph import Graph, row_ids
from nrgl_lightning.data.splits import Split
from nrgl_lightning.errors import InputError
from nrgl_lightning.labels.corruption import corrupt, flip_probability

N = 4000
COLUMNS = (Column("a"), Column("constant"), Column("shop", "category"), Column("empty"), Column("b"))


def split(columns=slice(None)):
    rng = np.random.default_rng(0)
    x = np.column_stack(
        [rng.normal(size=N), np.ones(N), rng.integers(5, size=N), np.full(N, np.nan), rng.poisson(1, N)]
    )
    labels = rng.integers(2, size=N)
    graph = Graph("test", row_ids(N), x[:, columns], COLUMNS[columns], {}, labels.astype(np.int8))
    return Split(graph, torch.arange(N), torch.from_numpy(labels), torch.zeros(N, dtype=torch.bool))


@pytest.mark.parametrize("rate", [0, 0.01, 0.3, 0.7, 0.99])
def test_selected_misses_the_rate_on_average_even_with_ties(rate):
    part = split()
    x = torch.from_numpy(part.graph.x)
    chance = flip_probability(part.labels, x, rate, "selected", torch.eye(5)[4])
    fraud = part.labels == 1
    assert float(chance[fraud].mean()) == pytest.approx(rate)
    assert not chance[~fraud].any()
    assert (chance[fraud][x[fraud, 4].argsort()].diff() < 1e-12).all()


def test_selected_follows_one_varying_number_in_every_part():
    whole = split()
    chosen = set()
    for seed in range(8):
        strongest = set()
        for name, rows in (("train", torch.arange(N // 2)), ("val", torch.arange(N // 2, N))):
            part = whole.take(rows[whole.labels[rows] == 1])
            reported = corrupt(part, 0.4, "selected", seed, name).labels.numpy()
            links = {i: np.corrcoef(reported, whole.graph.x[part.nodes, i])[0, 1] for i in (0, 2, 4)}
            strongest |= {index for index, link in links.items() if link > 0.4}
        assert len(strongest) == 1
        chosen |= strongest
    assert chosen == {0, 4}


def test_selected_needs_a_column():
    with pytest.raises(InputError, match="no column of numbers that varies"):
        corrupt(split(slice(1, 4)), 0.3, "selected", 0, "train")
