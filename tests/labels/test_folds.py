from dataclasses import replace

import numpy as np
import pytest
import torch

from nrgl_lightning import NRGL
from nrgl_lightning.nn.gated import GatedNetwork
from nrgl_lightning.recipes import paper_model
from tests.helpers import quiet_data, small_demo


def test_each_label_is_judged_by_the_one_member_that_did_not_learn_from_it():
    plan = NRGL().curriculum(quiet_data(small_demo()))
    assert plan.learners.sum(1).tolist() == [4] * 360
    assert not plan.held_out(plan.learners[:, None].expand(-1, 2, -1).float()).any()
    assert (~plan.learners)[plan.taught.labels == 1].sum(0).min() >= 7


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
    data = quiet_data(replace(small_demo(), time=np.arange(600.0)), **settings)
    assert torch.equal(model.curriculum(data).taught.nodes, data.parts["train"].nodes)
