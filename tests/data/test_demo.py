import numpy as np
import pytest
from scipy.sparse import diags_array, eye_array
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from nrgl_lightning.data.demo import demo_graph
from tests.formats import merged, neighbours

GRAPH = demo_graph()


def auroc(*blocks):
    x, y = np.hstack(blocks), GRAPH.labels
    return roc_auc_score(y[1600:], LogisticRegression().fit(x[:1600], y[:1600]).decision_function(x[1600:]))


def test_the_graph_helps():
    means = [edges.matrix() @ GRAPH.x / np.maximum(edges.degree, 1)[:, None] for edges in GRAPH.relations.values()]
    assert 0.78 < auroc(GRAPH.x) < 0.83
    assert 0.94 < auroc(GRAPH.x, *means) < 0.97


def test_plain_convolution_over_merged_edges_learns():
    looped = merged(GRAPH) + eye_array(GRAPH.num_nodes)
    scale = diags_array(looped.sum(axis=1) ** -0.5)
    step = scale @ looped @ scale
    assert auroc(step @ (step @ GRAPH.x)) > 0.85


def test_anomalies_are_rare_and_cluster_on_devices_but_hide_in_transfers():
    y = GRAPH.labels.astype(int)
    alike = {name: y @ (e.matrix() @ y) / (y @ e.degree) for name, e in GRAPH.relations.items()}
    assert y.mean() == 0.1
    assert alike["shared_device"] > 0.6 and alike["transfer"] < 0.1
    assert y @ (merged(GRAPH) @ y) / merged(GRAPH)[y == 1].sum() < 0.35


def test_degrees_are_skewed_and_row_order_says_nothing():
    degree = merged(GRAPH).sum(axis=1)
    assert degree.mean() == pytest.approx(12, rel=0.03)
    assert degree.max() > 100 and (degree == 0).sum() >= 80
    assert roc_auc_score(GRAPH.labels, np.arange(GRAPH.num_nodes)) == pytest.approx(0.5, abs=0.04)


def test_the_seed_fixes_everything():
    again = demo_graph()
    assert (again.x == GRAPH.x).all() and (again.labels == GRAPH.labels).all()
    assert all(neighbours(again.relations[name]) == neighbours(e) for name, e in GRAPH.relations.items())
    assert (demo_graph(seed=1).labels != GRAPH.labels).any()


@pytest.mark.parametrize(("nodes", "features", "degree"), [(1, 1, 12), (4, 2, 12), (20, 3, 0), (100, 32, 20)])
def test_any_size(nodes, features, degree):
    graph = demo_graph(nodes, num_features=features, degree=degree)
    assert (graph.x.shape, graph.x.dtype) == ((nodes, features), np.float32)
    assert len({column.name for column in graph.columns}) == features
