from dataclasses import replace

import numpy as np
import pytest
import torch

from nrgl_lightning import GraphDataModule, InputError
from tests.formats import write_npz
from tests.helpers import quiet_data, random_graph, small_demo


def flips(data, name):
    return data.parts[name].labels != data.original_labels(name)


@pytest.mark.parametrize(
    ("kind", "of_normal", "of_anomalies"), [("uniform", 0.3, 0.3), ("missed", 0, 0.3), ("instance", 0.3, 0.3)]
)
def test_noise_hits_training_and_validation_at_its_rate_and_never_test(kind, of_normal, of_anomalies):
    data = quiet_data(random_graph(30_000), noise_rate=0.3, noise_kind=kind)
    for name in ("train", "val"):
        rates = [float(flips(data, name)[data.original_labels(name) == label].double().mean()) for label in (0, 1)]
        assert rates == pytest.approx([of_normal, of_anomalies], abs=0.03)
    assert not flips(data, "test").any()


@pytest.mark.parametrize(("kind", "depends"), [("uniform", False), ("instance", True)])
def test_only_instance_noise_depends_on_the_features(kind, depends):
    data = quiet_data(random_graph(10_000, features=1), noise_rate=0.3, noise_kind=kind)
    correlation = np.corrcoef(data.graph.x[data.nodes["train"], 0], flips(data, "train"))[0, 1]
    assert (abs(correlation) > 0.2) == depends


def test_clean_validation_changes_only_validation():
    noisy, clean = (quiet_data(small_demo(), noise_rate=0.3, clean_validation=flag) for flag in (False, True))
    assert torch.equal(noisy.parts["train"].labels, clean.parts["train"].labels)
    assert flips(noisy, "val").any()
    assert not flips(clean, "val").any()


def test_verified_labels_are_never_flipped():
    data = quiet_data(replace(small_demo(), verified=np.arange(600) < 300), noise_rate=0.4)
    train = data.parts["train"]
    assert flips(data, "train")[~train.verified].any()
    assert not flips(data, "train")[train.nodes < 300].any()


def test_the_graph_that_models_get_has_no_labels():
    assert (quiet_data(small_demo()).parts["train"].graph.labels == -1).all()


def test_a_split_column_is_the_default_split():
    split = (np.arange(600) % 3).astype(np.int8)
    data = quiet_data(replace(small_demo(), split=split))
    assert data.nodes["val"].tolist() == list(range(1, 600, 3))
    assert len(quiet_data(replace(small_demo(), split=split), split="random").nodes["val"]) == 120


def test_summary_gives_counts_noise_and_telltale_columns(capsys):
    graph = small_demo()
    x = graph.x.copy()
    x[:, 0] = graph.labels + x[:, 0] / 100
    x[graph.labels == 1, 1] = np.nan
    GraphDataModule(replace(graph, x=x), noise_rate=0.2, clean_validation=True, seed=0).setup("fit")
    assert "labels flipped on purpose (uniform noise, rate 0.2)" in capsys.readouterr().out
    GraphDataModule(replace(graph, x=x)).setup("fit")
    printed = capsys.readouterr().out
    assert "600 nodes, 12 features" in printed
    assert "240 nodes   10.0%" in printed
    assert [column.name for column in graph.columns if f"{column.name!r} alone" in printed] == [
        "account_age",
        "payment_count",
    ]


def test_validation_can_be_limited():
    part = quiet_data(small_demo(), max_val_nodes=70).folds(5, True).val
    assert len(part) == len(part.nodes.unique()) == 70


@pytest.mark.parametrize(
    ("changes", "settings", "cause"),
    [
        ({"labels": np.full(600, -1, np.int8)}, {}, "has no labels"),
        ({"labels": np.zeros(600, np.int8)}, {}, "train split has no anomalies"),
        ({"labels": np.ones(600, np.int8)}, {}, "train split has no normal nodes"),
        ({"labels": (np.arange(600) < 2).astype(np.int8)}, {}, "val split has no anomalies"),
        ({}, {"noise_rate": 0.5}, "noise_rate is 0.5"),
        ({}, {"fractions": (0.5, 0.6, 0.1)}, "sum to 1"),
        ({}, {"split": "temporal"}, "has no times"),
        ({"time": np.full(600, np.nan)}, {"split": "temporal"}, "has a label but no time"),
        ({}, {"split": "given"}, "gives no split"),
        ({}, {"relations": ["transfers"]}, "nearest: 'transfer'"),
    ],
)
def test_bad_input_names_its_cause(changes, settings, cause):
    with pytest.raises(InputError, match=cause):
        quiet_data(replace(small_demo(), **changes), **settings).setup("fit")


def test_cache_is_mapped_reused_and_dropped_when_the_source_changes(tmp_path, monkeypatch):
    path, cache = tmp_path / "g.npz", tmp_path / "cache"
    write_npz(path, small_demo())
    direct, first = quiet_data(path), quiet_data(path, cache=str(cache))
    assert first.fingerprint == direct.fingerprint
    assert isinstance(first.graph.x.base, np.memmap)
    with monkeypatch.context() as patch:
        patch.setattr("nrgl_lightning.io.options.load_dataset", None)
        assert quiet_data(path, cache=str(cache)).fingerprint == direct.fingerprint
    assert quiet_data(path, cache=str(cache), relations=[]).graph.relations == {}
    write_npz(path, small_demo(seed=1))
    assert quiet_data(path, cache=str(cache)).fingerprint == quiet_data(path).fingerprint != direct.fingerprint
    assert len(list(cache.iterdir())) == 2


def test_a_damaged_cache_says_what_to_delete(tmp_path):
    write_npz(path := tmp_path / "g.npz", small_demo())
    quiet_data(path, cache=str(tmp_path)).prepare_data()
    next(tmp_path.glob("graph-*/x.npy")).write_bytes(b"cut")
    with pytest.raises(InputError, match="Delete it"):
        quiet_data(path, cache=str(tmp_path)).prepare_data()
