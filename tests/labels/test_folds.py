from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch

from nrgl_lightning import NRGL
from nrgl_lightning.nn.gated import GatedNetwork
from nrgl_lightning.recipes import paper_model
from tests.helpers import quiet_data, small_demo


def folds_of(model, data):
    return data.folds(model.template.network.members, model.hparams.learn_from_validation)


def test_each_label_is_judged_by_the_one_fold_that_did_not_learn_from_it():
    folds = folds_of(NRGL(), quiet_data(small_demo()))
    assert folds.train_mask.sum(1).tolist() == [4] * 360
    assert not folds.out_of_fold(folds.train_mask[:, None].expand(-1, 2, -1).float()).any()
    assert (~folds.train_mask)[folds.fit_split.labels == 1].sum(0).min() >= 7


def test_where_no_row_reads_a_later_one_the_folds_are_periods_and_validation_is_the_last():
    time = np.random.default_rng(0).permutation(600) // 2
    folds = folds_of(NRGL(), quiet_data(replace(small_demo(), time=time.astype(float), relations={})))
    times = [folds.fit_split.times[folds.fold_index == fold] for fold in range(5)]
    assert all(earlier.max() < later.min() for earlier, later in pairwise(times))
    assert np.array_equal(times[-1], folds.val.times)
    assert folds.selection_rows == folds.val_rows


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        (NRGL(learn_from_validation=False), {}),
        (NRGL(GatedNetwork(members=1)), {}),
        (paper_model(), {}),
        (NRGL(), {"clean_validation": True}),
        (NRGL(), {"max_val_nodes": 100}),
        (NRGL(), {"split": "temporal"}),
    ],
)
def test_validation_labels_do_not_always_teach(model, settings):
    data = quiet_data(replace(small_demo(), time=np.arange(600.0)), **{"split": "random", **settings})
    assert torch.equal(folds_of(model, data).fit_split.nodes, data.parts["train"].nodes)
