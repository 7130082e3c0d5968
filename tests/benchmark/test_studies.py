from dataclasses import replace

import numpy as np
import pytest
import torch

from nrgl_lightning.baselines.gcn import GCN
from nrgl_lightning.benchmark.studies import OracleGCN, epochs_figure, neighbours_figure, unlike_share
from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.inspection.homophily import edge_study, learned_weights, like_share
from nrgl_lightning.metrics import auroc
from tests.helpers import fit, quiet_data, random_graph, small_demo


def test_unlike_share_counts_labelled_neighbours_only():
    star = Adjacency.from_edges(np.array([0, 0, 0, 0]), np.array([1, 2, 3, 4]), 6, "test")
    data = quiet_data(replace(random_graph(6), relations={"r": star}, labels=np.array([1, 0, 0, 1, -1, 0], np.int8)))
    np.testing.assert_allclose(unlike_share(data)[[0, 1, 3, 5]], [2 / 3, 1, 0, np.nan])
    bars = neighbours_figure({"star": data}).axes[0].containers
    assert [bar.get_height() for bar in bars[0]] == pytest.approx([1 / 3, *[0] * 10, 2 / 3])


def test_the_oracle_gains_from_dropping_unlike_edges():
    data = quiet_data(small_demo(1500), noise_rate=0.3, clean_validation=True)
    torch.manual_seed(0)
    plain, oracle = (
        auroc(kind(max_epochs=30).fit(data).val_scores, data.parts["val"].labels) for kind in (GCN, OracleGCN)
    )
    assert oracle > plain + 0.03


def test_edge_figures_equal_a_count_over_the_edges():
    data = quiet_data(small_demo().merged())
    model, labels = fit(data).ensemble, data.oracle_labels.long()
    source, target = data.graph.relations["edges"].matrix().nonzero()
    _, weight = learned_weights(model, model.pipeline.transform(data.graph))
    like, of_anomaly = labels[source] == labels[target], labels[source] == 1
    found, shares = edge_study(model, data.graph, labels), like_share(model, data.graph, labels)["edges", 1]
    assert found["edges/like_weight"] == pytest.approx(float(weight[like].mean()), abs=1e-5)
    assert found["edges/unlike_weight"] == pytest.approx(float(weight[~like].mean()), abs=1e-5)
    assert found["edges/anomaly_like_share_all"] == pytest.approx(1 - np.nanmean(unlike_share(data)[labels == 1]))
    assert shares["high-pass"] == pytest.approx(
        float((1 - weight)[like & of_anomaly].sum() / (1 - weight)[of_anomaly].sum())
    )


def test_epochs_are_drawn_from_the_first_run_that_logs_them():
    run = {"method": "m", "dataset": "d", "noise_rate": 0, "figures": {"best_epoch": 1}}
    figure = epochs_figure([{**run, "epochs": []}, {**run, "epochs": [{"size/clean": 9}, {"size/clean": 7}]}])
    assert list(figure.axes[0].lines[0].get_ydata()) == [9, 7]
