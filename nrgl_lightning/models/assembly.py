"""Putting an untrained ensemble together from the training data."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.changes.drift import Reference, new_entity_shares, watched_columns
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.features.feature import FeatureMaker
from nrgl_lightning.features.pipeline import FeaturePipeline
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.labels.noise import NoiseModel
from nrgl_lightning.models.ensemble import NETWORK, Ensemble
from nrgl_lightning.models.network_member import NetworkMember, Template
from nrgl_lightning.models.record import TrainingRecord
from nrgl_lightning.models.schedule import Schedule
from nrgl_lightning.sampling.seeds import representative
from nrgl_lightning.utils.process_group import ALONE, ProcessGroup

MAX_REFERENCE_ROWS = 50_000  # far more than any change worth a warning needs


def fit_preprocessing(
    data: LabelledGraph,
    template: Template,
    features: Sequence[FeatureMaker],
    learn_from_validation: bool,
    noise_model: type[NoiseModel],
    ranks: ProcessGroup = ALONE,
) -> Ensemble:
    """Fit the inputs, the features and the encoder to the labels that are learned from, and build the network."""
    folds = data.folds(template.network.members, learn_from_validation)
    labels = folds.fit_split
    val = data.parts["val"]
    inputs = Inputs.of(labels.graph).validated(val.graph, val.nodes)
    pipeline = FeaturePipeline.fit(inputs, [*features, *template.encoder.feature_groups(labels.graph)], folds, ranks)
    network = NetworkMember.untrained(template, pipeline.transform(labels.graph), folds)
    record = TrainingRecord.of(data, learn_from_validation)
    return Ensemble(
        data.dataset.schema,
        pipeline,
        {NETWORK: network},
        record,
        noise_model,
        _reference(pipeline, folds),
        schedule=Schedule(),
    )


def _reference(pipeline: FeaturePipeline, folds: Folds) -> Reference:
    """A summary of the training graph's rows, labelled or not. Its scores are filled in with each better epoch."""
    graph = pipeline.transform(folds.fit_split.graph)
    rows = np.arange(graph.num_nodes)
    if graph.weights is not None and np.ptp(graph.weights):
        rows = rows[representative(torch.tensor(graph.weights))]
    rows = np.random.default_rng(0).choice(rows, min(len(rows), MAX_REFERENCE_ROWS), replace=False)
    shares = new_entity_shares(folds.val.graph, folds.val.nodes.numpy())
    time = None if graph.time is None else graph.time[rows]
    return Reference.of(*watched_columns(graph, rows), np.zeros(1), shares, time)


def other_logits(ensemble: Ensemble, folds: Folds, ranks: ProcessGroup = ALONE) -> dict[str, Tensor]:
    """The out-of-fold logits of each member but the network."""
    graphs = [ensemble.pipeline.transform(part.graph) for part in folds.splits()]
    return {name: one.out_of_fold(graphs, folds, ranks) for name, one in ensemble.members.items() if name != NETWORK}
