from dataclasses import replace

import lightgbm
import numpy as np
import pytest
import torch

from nrgl_lightning import NRGL, InputError
from nrgl_lightning.data.categories import MAX_LISTED
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.features.feature import Feature
from nrgl_lightning.features.numeric import numeric_columns
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.metrics import auroc, calibration_error
from nrgl_lightning.models.earlier_parts import EARLIER_TREES, current_member
from nrgl_lightning.models.trees import BoostedTrees, growing, member
from nrgl_lightning.models.trees.forest import Forest, tree_matrix
from nrgl_lightning.models.trees.growing import thinned
from nrgl_lightning.models.trees.lightgbm_text import from_lightgbm
from tests.helpers import fit, labelled, quiet_data, random_graph

SETTINGS = {"objective": "binary", "verbose": -1, "boost_from_average": False}


def as_table(graph):
    return FeatureTable.of(graph, [Feature(column.name) for column in graph.columns])


def as_member(forest):
    return BoostedTrees.from_state({"forest": forest.state(), "plan": None})


@pytest.fixture(scope="module")
def grown():
    """Column 0 has gaps in training, and column 1 only when it is scored."""
    graph = random_graph(2000, 0, features=4)
    graph = replace(graph, x=graph.x.astype(np.float32))
    labels = (graph.x[:, 0] * graph.x[:, 1] > 0.3).astype(int)
    graph.x[::5, 0] = np.nan
    boosters = [lightgbm.train({**SETTINGS, "num_leaves": n}, lightgbm.Dataset(graph.x, labels), 20) for n in (5, 30)]
    graph.x[::7, 1] = np.nan
    trees = from_lightgbm([booster.model_to_string() for booster in boosters])
    return as_table(graph), boosters, replace(trees, base=np.array([0.0, 1.0]))


@pytest.mark.parametrize("count", [1, 7, 8, 1025, 2000])
def test_the_tensors_score_as_lightgbm_does(grown, count):
    table, boosters, trees = grown
    expected = np.stack([booster.predict(table.x, raw_score=True) for booster in boosters], 1) + np.array([0, 1])
    np.testing.assert_allclose(as_member(trees).fold_logits(table, torch.arange(count)), expected[:count], atol=1e-5)


@pytest.fixture(scope="module")
def categories():
    """A table with the most codes that a category can have, and labels that follow the highest and the empty cells."""
    rng = np.random.default_rng(0)
    count = 6000
    many, few = rng.integers(MAX_LISTED + 1, size=count), rng.integers(3, size=count)
    x = np.stack([rng.normal(size=count), many, rng.normal(size=count), few], 1)
    x[rng.random(x.shape) < 0.08] = np.nan
    derived = rng.normal(size=(count, 1)).astype(np.float32)
    signs = [np.isin(x[:, 1], [0, 7, MAX_LISTED - 1, MAX_LISTED]), x[:, 3] == 2, derived[:, 0] > 1, x[:, 2] > 1]
    labels = np.logical_xor.reduce([*signs, np.isnan(x[:, 1]) & (x[:, 0] > 0), np.isnan(x[:, 3])])
    words = tuple(map(str, range(MAX_LISTED)))
    columns = (Column("a"), Column("many", "category", words), Column("b"), Column("few", "category", words[:2]))
    graph = replace(random_graph(count, 0), x=x, columns=columns, labels=labels.astype(np.int8))
    return as_table(graph).extended([Feature("derived")], derived)


@pytest.mark.parametrize("chunk", [7, 6000], ids=["row by row", "split by split"])
@pytest.mark.parametrize("settings", [{}, {"max_cat_to_onehot": 64}], ids=["sets", "single codes"])
def test_splits_on_categories_score_as_lightgbm_does(categories, settings, chunk):
    rows = torch.arange(categories.num_nodes)
    x = tree_matrix(categories, rows.numpy())
    is_trained = x[:, 1] != 3  # this code is first seen in scoring
    learned = lightgbm.Dataset(x[is_trained], categories.labels[is_trained], categorical_feature=[1, 3])
    booster = lightgbm.train({**SETTINGS, **settings}, learned, 30)
    forest = from_lightgbm([booster.model_to_string()])
    sets = forest.codes_right[(forest.column == 1) & (forest.codes_right != 0)]
    for code in (MAX_LISTED, MAX_LISTED + 1):  # the rarer values and the empty cells, both past the first 32 bits
        assert set((sets >> code) & 1) == {0, 1}
    trees = as_member(forest)
    found = torch.cat([trees.fold_logits(categories, some)[:, 0] for some in rows.split(chunk)])
    np.testing.assert_allclose(found, booster.predict(x, raw_score=True), atol=1e-5)
    assert (found - trees.contributions(categories, rows, [0.0] * 5).sum(1)).std() < 1e-5


def walked(trees, row):
    """The sum of the leaves that a row reaches in the arrays of format 2."""
    total = 0.0
    for node in trees["root"]:
        while trees["left"][node] != node:
            cell = row[trees["column"][node]]
            goes_right = trees["missing_right"][node] if np.isnan(cell) else cell > trees["threshold"][node]
            node = trees["left"][node] + goes_right
        total += trees["value"][node]
    return total


def test_format_2s_trees_on_a_column_for_each_code_keep_their_outputs(categories):
    x = np.stack(list(numeric_columns(categories)), 1, dtype=np.float32)
    booster = lightgbm.train(SETTINGS, lightgbm.Dataset(x, categories.labels), 30)
    state = from_lightgbm([booster.model_to_string()]).state()
    del state["codes_right"]
    old = {name: values.numpy() for name, values in state.items()}
    on_many = (old["column"] >= 1) & (old["column"] <= MAX_LISTED + 1)
    assert set(old["missing_right"][on_many]) == {False, True}
    assert (old["column"] == MAX_LISTED + 1).any()  # the rarer values
    assert (old["threshold"][on_many] > 1).any()  # a split of the empty cells from all others

    current = current_member({"class_path": EARLIER_TREES, "state": state}, Inputs(categories.columns, ()))
    trees = BoostedTrees.from_state(current["state"])
    expected = [walked(old, row) for row in x[:1000]]
    for chunk in (7, 1000):
        found = torch.cat([trees.fold_logits(categories, rows)[:, 0] for rows in torch.arange(1000).split(chunk)])
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_joined_trees_add_up(grown):
    table, boosters, trees = grown
    swapped = from_lightgbm([booster.model_to_string() for booster in reversed(boosters)])
    joined = as_member(Forest.join(np.array([3.0, 3.0]), [trees, swapped]))
    expected = 3 + sum(booster.predict(table.x, raw_score=True) for booster in boosters)
    np.testing.assert_allclose(joined.fold_logits(table, torch.arange(2000)).T, [expected, expected], atol=1e-5)


def test_contributions_add_up_to_the_logit_and_go_to_the_columns_that_matter(grown):
    table, _, forest = grown
    trees = as_member(forest)
    contributions = trees.contributions(table, torch.arange(2000), [0.0] * 4)
    assert (trees.fold_logits(table, torch.arange(2000)).mean(1) - contributions.sum(1)).std() < 1e-5
    assert contributions[:, :2].abs().mean() > 5 * contributions[:, 2:].abs().mean()


@pytest.mark.parametrize("name", ["left", "root", "fold", "column"])
def test_trees_that_lead_outside_themselves_are_refused(grown, name):
    table, _, trees = grown
    with pytest.raises(InputError, match="damaged"):
        as_member(replace(trees, **{name: getattr(trees, name) + 10**6})).fold_logits(table, torch.arange(3))


def test_trees_out_of_order_or_within_one_another_are_refused(grown):
    _, _, trees = grown
    for root in (trees.root[::-1], np.append(trees.root[0], trees.root[1:] - 2)):
        with pytest.raises(InputError, match="damaged"):
            replace(trees, root=root)


def test_thinning_keeps_every_rare_anomaly_and_the_weights_add_up():
    labels = (torch.arange(400_000) % 200 == 0).long()
    rows, weights = thinned(labelled(labels), seed=0)
    assert labels[rows].sum() == 2000
    assert len(rows) < 45_000
    assert float(weights.sum()) == pytest.approx(400_000, rel=0.02)


def test_the_corrected_loss_gives_the_probability_of_the_true_class():
    graph = random_graph(8000, 0)
    graph = replace(graph, labels=(graph.x[:, 0] > 0.8).astype(np.int8))
    data = quiet_data(graph, noise_rate=0.25)
    test = data.parts["test"]
    errors = {}
    for corrected in (True, False):
        ensemble = fit(data, lambda: NRGL(noise_correction=corrected), epochs=1).ensemble  # noqa: B023
        logits = ensemble.members["trees"].fold_logits(ensemble.pipeline.transform(data.graph), test.nodes)
        errors[corrected] = calibration_error(logits.mean(1).sigmoid(), test.labels)
    assert errors[True] < 0.6 * errors[False]


@pytest.mark.parametrize("learn_from_validation", [True, False])
def test_trees_on_a_sample_of_many_anomalies_keep_their_folds(learn_from_validation, monkeypatch):
    """Half of the labels follow a column, and half are random. Only a model that has seen those can rank them."""
    monkeypatch.setattr(growing, "MAX_ANOMALIES", 600)
    monkeypatch.setattr(member, "MANY_ANOMALIES", 300)
    graph = random_graph(6000, 0)
    follows = graph.x[:, 1] > 0
    data = quiet_data(replace(graph, labels=np.where(follows, graph.x[:, 0] > 0, graph.labels).astype(np.int8)))
    ensemble = fit(data, lambda: NRGL(learn_from_validation=learn_from_validation), epochs=1).ensemble
    folds = ensemble.folds(data)
    scores = ensemble.members["trees"].out_of_fold([ensemble.pipeline.transform(data.graph)], folds).sigmoid()
    easy = torch.from_numpy(follows)[folds.known.nodes]
    assert auroc(scores[easy], folds.known.labels[easy]) > 0.98
    assert auroc(scores[~easy], folds.known.labels[~easy]) < 0.54
