import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from nrgl_lightning import InputError
from nrgl_lightning.models.trees.library import can_split, lightgbm_threads, load_lightgbm
from tests.helpers import fit, quiet_data, small_demo, without


def test_a_missing_openmp_is_named(monkeypatch):
    def find_spec(name, *arguments):
        if name == "lightgbm":
            raise OSError("dlopen(lib_lightgbm.dylib): Library not loaded\n  Referenced from: elsewhere")

    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    monkeypatch.setattr(sys, "meta_path", [SimpleNamespace(find_spec=find_spec), *sys.meta_path])
    with pytest.raises(InputError, match=r"Library not loaded\).*brew install libomp"):
        load_lightgbm()


@pytest.mark.parametrize(("platform", "threads"), [("darwin", 1), ("linux", 4)])
def test_macos_gets_one_thread(monkeypatch, platform, threads):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 4)
    monkeypatch.setattr(sys, "platform", platform)
    assert lightgbm_threads() == threads


def test_only_rows_that_vary_can_be_split():
    x = np.ones((100, 2))
    assert not can_split(load_lightgbm().Dataset(x, params={"verbose": -1}))
    x[:50, 1] = 2
    assert can_split(load_lightgbm().Dataset(x, params={"verbose": -1}))


def test_a_graph_in_which_no_column_varies_trains_without_trees():
    graph = without(small_demo(), "edges")
    model = fit(quiet_data(replace(graph, x=graph.x * 0)), epochs=1)
    assert not len(model.ensemble.members["trees"].forest.root)
