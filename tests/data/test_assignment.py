import pytest
import torch

from nrgl_lightning.data.assignment import given_split, stratified_split, temporal_split

FRACTIONS = (0.4, 0.2, 0.4)
LABELS = torch.tensor([0] * 100 + [1] * 20 + [-1] * 5, dtype=torch.int8)


def generator(seed=0):
    return torch.Generator().manual_seed(seed)


@pytest.mark.parametrize("seed", range(3))
def test_stratified_split_keeps_each_class_in_proportion(seed):
    split = stratified_split(LABELS, FRACTIONS, generator(seed))
    assert split[:100].bincount().tolist() == [40, 20, 40]
    assert split[100:120].bincount().tolist() == [8, 4, 8]
    assert (split[120:] == -1).all()
    assert not torch.equal(split, stratified_split(LABELS, FRACTIONS, generator(seed + 1)))


def test_temporal_split_keeps_equal_times_together():
    time = torch.tensor([5, 1, 2, 2, 2, 3, 4, 6, 1, 7, 0.0])
    labels = torch.tensor([0] * 10 + [-1])
    assert temporal_split(labels, time, FRACTIONS).tolist() == [2, 0, 0, 0, 0, 1, 2, 2, 0, 2, -1]


def test_given_split_without_validation_takes_it_from_training():
    given = (torch.arange(125) % 4 == 0).to(torch.int8) * 2
    split = given_split(LABELS, given, FRACTIONS, generator())
    assert torch.equal(split[:120] == 2, given[:120] == 2)
    assert split[:120].bincount().tolist() == [60, 30, 30]
    assert (split[120:] == -1).all()
