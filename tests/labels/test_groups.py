from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from nrgl_lightning import InputError
from nrgl_lightning.data.assignment import balanced_split
from nrgl_lightning.data.graph import NO_ENTITY
from nrgl_lightning.io.sources import load_graph
from nrgl_lightning.labels.estimates import KnownErrors
from nrgl_lightning.labels.groups import RowGroups
from nrgl_lightning.labels.selection import Predictions
from nrgl_lightning.labels.summary import split_notes
from tests.helpers import fit, labelled, noisy, quality, quiet_data
from tests.runs import COLUMNS, customers

SHARES = (0.4, 0.2, 0.4)


def with_persons(rows, persons, **options):
    return quiet_data(replace(load_graph(rows), persons=np.asarray(persons, np.int32)), **options)


def places(data):
    """For each row, its fold, or 5 for the test part."""
    folds = data.folds(5, learn_from_validation=True)
    return pd.Series(torch.full((data.graph.num_nodes,), 5).index_put((folds.known.nodes,), folds.fold_index))


def test_knowing_a_person_again_is_no_skill():
    rng = np.random.default_rng(0)
    persons = rng.integers(300, size=4000)
    rows = customers(300, gap=0).iloc[persons].assign(id=range(4000), visit=rng.normal(size=4000))
    data = with_persons(rows, persons)
    assert places(data).groupby(persons).nunique().max() == 1
    assert split_notes(data) == ["300 persons have several rows, and each person stays in one part and one fold."]
    assert quality(fit(data, epochs=1), data) == pytest.approx(0.5, abs=0.13)


@pytest.mark.parametrize("seed", range(5))
def test_uneven_persons_leave_each_part_its_share_of_each_class(seed):
    rng = np.random.default_rng(seed)
    sizes = 1000 // np.arange(2, 100)
    persons = np.repeat(np.arange(len(sizes)), sizes)
    labels = torch.from_numpy(rng.random(len(persons)) < np.where(persons % 5, 0, 0.3)).long()
    labels[::50] = -1
    split = balanced_split(labels, SHARES, torch.Generator().manual_seed(seed), torch.from_numpy(persons))
    assert torch.equal(split == -1, labels == -1)
    for label in (0, 1):
        counts = split[labels == label].bincount()
        excess = np.bincount(persons[labels == label]).max() / int(counts.sum()) - max(SHARES)  # of the largest person
        assert (counts / counts.sum()).tolist() == pytest.approx(SHARES, abs=max(excess, 0) + 0.01)


def test_three_fraudsters_reach_three_parts_and_a_part_without_a_share_stays_empty():
    persons = torch.cat([torch.tensor([0] * 10 + [1] * 2 + [2]), torch.arange(3, 100)])
    labels = (persons < 3).long()
    assert balanced_split(labels, SHARES, torch.Generator(), persons)[:13].unique().tolist() == [0, 1, 2]
    assert balanced_split(labels, (0.8, 0.2, 0), torch.Generator(), persons).bincount().tolist() == [88, 22]


def test_one_fraudster_is_refused_with_the_cause():
    rows = customers(400, share=0.1)
    with pytest.raises(InputError, match="keeps each person's rows in one part"):
        with_persons(rows, np.where(rows.label, 0, NO_ENTITY)).setup("fit")


def test_copies_join_their_persons():
    rows = customers(600)
    rows.loc[1::10, COLUMNS] = rows.loc[2::10, COLUMNS].to_numpy()
    data = with_persons(rows, rows.index // 2)
    joined = np.where(rows.index % 10 < 4, rows.index // 10 * 5, rows.index // 2)
    assert places(data).groupby(joined).nunique().max() == 1
    assert "60 rows are copies of another row. Each stays" in split_notes(data)[1]


def test_persons_stay_whole_where_copies_would_chain_them_all():
    rows = customers(600)
    rows.loc[3:598:4, COLUMNS] = rows.loc[4::4, COLUMNS].to_numpy()
    data = with_persons(rows, rows.index // 4)
    assert places(data).groupby(rows.index // 4).nunique().max() == 1
    assert len(data.parts["test"]) == pytest.approx(240, abs=4)
    assert "Some are parted" in split_notes(data)[1]


@pytest.mark.parametrize("code", [NO_ENTITY, 999], ids=["nobody", "guest"])
def test_rows_without_a_real_person_are_split_one_by_one(code):
    rows = customers(1000)
    data = with_persons(rows, np.where(rows.index < 400, rows.index // 4, code))
    assert places(data)[:400].groupby(rows.index[:400] // 4).nunique().max() == 1
    assert (places(data)[400:] == 5).mean() == pytest.approx(0.4, abs=0.05)
    assert ("The person of row 'c400' has 600 rows" in split_notes(data)[-1]) == (code != NO_ENTITY)


def test_persons_with_one_row_each_change_nothing():
    rows = customers(200)
    data = with_persons(rows, rows.index)
    assert places(data).equals(places(quiet_data(rows)))
    assert split_notes(data) == []


def test_a_persons_rows_all_count_but_are_as_certain_as_one():
    logits, _, given = noisy((0, 0), count=400)
    once = Predictions(logits, labelled(given)).estimate_noise(KnownErrors())
    persons = torch.arange(400).repeat_interleave(torch.where(given == 1, 10, 5))
    rows = Predictions(logits[persons], labelled(given[persons]))
    found = rows.estimate_noise(KnownErrors(), RowGroups(persons=persons))
    assert found.prevalence.value == pytest.approx(float(given[persons].double().mean()))
    assert found.normal_as_anomaly.high == pytest.approx(2 * once.normal_as_anomaly.high, rel=0.05)
