from dataclasses import replace

import numpy as np
import pytest
import torch

from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.features import neighbours
from nrgl_lightning.features.makers import Neighbours
from nrgl_lightning.features.neighbours import NeighbourFeatures, all_summaries
from nrgl_lightning.features.pipeline import FeaturePipeline
from nrgl_lightning.labels.folds import Folds
from tests.helpers import fit, labelled, quiet_data, random_graph


def test_summaries_are_means_over_the_known_values():
    graph = random_graph(features=1)
    graph.x[[1, 4]] = np.nan
    edges = graph.relations["r0"]

    def means(values):
        known = [[v for v in values[edges.of(node)] if not np.isnan(v)] for node in range(12)]
        return np.array([np.mean(found) if found else np.nan for found in known])

    x, degree = graph.x[:, 0] / 4, np.log1p(edges.degree)
    expected = [means(x), means(means(x)), x - means(x), degree, means(degree), means(means(degree))]
    found = NeighbourFeatures((4.0,), tuple(all_summaries(["r0"], 1))).compute(graph)
    np.testing.assert_allclose(found.T, expected, atol=1e-6)


def test_the_pipeline_keeps_and_names_the_summary_that_tells():
    graph = random_graph(2000, 6000, relations=2, features=20)
    telling = graph.relations["r1"].mean(graph.x[:, [17]])[:, 0]
    labels = replace(labelled(torch.from_numpy(telling > 0.3).long()), graph=graph)
    folds = Folds(labels, labels.take(slice(0)), labels, labels, torch.zeros(2000).long(), count=1)
    pipeline = FeaturePipeline.fit(Inputs.of(graph), [Neighbours(max_columns=1)], folds)
    feature = pipeline.features[-1]
    assert (feature.name, feature.sources, feature.entity) == ("r1: mean of x17", ("x17",), "r1")
    for made in (pipeline, FeaturePipeline.from_state(pipeline.state())):
        np.testing.assert_allclose(made.transform(graph).derived[:, 0] * feature.scale, telling, atol=1e-5)


@pytest.mark.parametrize(("ample", "keeps_all"), [(300, False), (1500, True)])
def test_ample_labels_drop_the_summaries_without_evidence(ample, keeps_all, monkeypatch):
    monkeypatch.setattr(neighbours, "AMPLE_LABELS", ample)
    graph = random_graph(2000, 20_000, features=4)
    telling = graph.relations["r0"].mean(graph.x[:, [2]])[:, 0]
    labels = replace(labelled(torch.from_numpy(telling > 0.1).long()), graph=graph)
    features, values = NeighbourFeatures.fit(graph, labels, limit=100)
    assert ("r0", "mean", 2) in features.summaries
    assert (("r0", "mean", 0) in features.summaries) == keeps_all
    np.testing.assert_array_equal(values, features.compute(graph))


def test_ample_labels_without_any_evidence_leave_no_summary(monkeypatch):
    monkeypatch.setattr(neighbours, "AMPLE_LABELS", 10)
    model = fit(quiet_data(random_graph(600, 1200)), epochs=1)
    assert not model.ensemble.pipeline.neighbours.summaries
    assert model.score(random_graph()).isfinite().all()
