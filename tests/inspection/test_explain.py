from dataclasses import replace

import numpy as np
import pytest

from nrgl_lightning import explain
from nrgl_lightning.data.adjacency import Adjacency
from tests.helpers import both_recipes, fit, quiet_data, random_graph, small_demo


@pytest.fixture(scope="module")
def planted():
    """A node is an anomaly if its own x2 is high, or if it has a neighbour whose x0 is."""
    graph = random_graph(2500, 4000, features=5)
    carriers = np.arange(2500) % 40 == 0
    graph.x[carriers, 0] += 30
    exposed, high = graph.relations["r0"].matrix() @ carriers, graph.x[:, 2] > 1.5
    graph = replace(graph, labels=(exposed | high).astype(np.int8))
    data = quiet_data(graph, noise_rate=0.1)
    by_neighbour = np.flatnonzero(exposed & ~high & (graph.degree >= 3))[:10]
    return fit(data, epochs=25), data, np.flatnonzero((graph.x[:, 2] > 1.8) & ~exposed)[:10], by_neighbour


def test_the_planted_column_comes_first(planted):
    model, data, nodes, _ = planted
    for node in nodes:
        first = explain(model, data, str(node))["columns"][0]
        assert (first["column"], first["value"]) == ("x2", data.graph.x[node, 2])
        assert first["effect"] > 0


def test_the_planted_neighbour_comes_first(planted):
    model, data, _, nodes = planted
    for node in nodes:
        first = explain(model, data, str(node))["neighbours"][0]
        assert int(first["id"]) % 40 == 0
        assert first["relation"] == "r0"
        assert 0 < first["homophily"] < 1


def test_really_removing_the_top_items_moves_the_score_more_than_removing_others(planted):
    model, data, by_column, by_neighbour = planted
    graph, scores = data.graph, model.score(data.graph)
    source, target = graph.relations["r0"].matrix().nonzero()

    def drop(node, kind, entry):
        x, kept = graph.x.copy(), np.ones(len(source), bool)
        if kind == "columns":
            x[node, int(entry["column"][1:])] = 0
        else:
            kept = ~(np.isin(source, (node, int(entry["id"]))) & np.isin(target, (node, int(entry["id"]))))
        edges = {"r0": Adjacency.from_edges(source[kept], target[kept], 2500, "test")}
        return abs(float(model.score(replace(graph, x=x, relations=edges))[node] - scores[node]))

    for kind, nodes in (("columns", by_column), ("neighbours", by_neighbour)):
        moves = [[drop(node, kind, entry) for entry in explain(model, data, str(node))[kind][:3]] for node in nodes[:4]]
        top, *others = np.mean(moves, 0)
        assert top > 3 * np.mean(others)


@both_recipes
def test_the_explained_score_is_the_real_one_for_hubs_and_isolated_nodes_too(recipe, monkeypatch):
    monkeypatch.setattr("nrgl_lightning.inspection.explanation.EDGE_BUDGET", 0)
    data = quiet_data(small_demo())
    model, degree = fit(data, recipe), data.graph.merged().degree
    for node, tried in ((degree.argmax(), 20), (degree.argmin(), 0)):
        answer = explain(model, data, str(node))
        assert answer["score"] == pytest.approx(float(model.score(data.graph)[node]), abs=1e-5)
        assert answer["neighbours_tried"] == tried
