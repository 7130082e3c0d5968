"""The like-for-like peer on static graphs: LightGBM with NRGL's labels, folds and noise-aware loss."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.special import expit, logit

from nrgl_lightning.baselines.flows import flow_table
from nrgl_lightning.baselines.method import Method, Outcome
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.features.numeric import numeric_columns
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.labels.noise import NoiseModel
from nrgl_lightning.models.trees.library import lightgbm_threads, load_lightgbm

NUM_FOLDS = 5
SETTINGS = {
    "learning_rate": 0.06,
    "num_leaves": 24,
    "min_data_in_leaf": 40,
    "feature_fraction": 0.3,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "lambda_l2": 5,
    "metric": "none",
    "verbose": -1,
}
MAX_TREES = 1500
PATIENCE = 40
FEW_LABELS = 20_000  # below this, the second round uses random split points
VERIFIED_WEIGHT = 10  # of a label that was re-checked
TINY = 1e-9


@dataclass
class FoldedTrees(Method):
    """LightGBM on five folds of the training and validation labels, each stopped on its held-out fold.

    The columns are the node's own and, per relation, one-hop and two-hop means, the gap to the first, and log degree.
    Accounts with transfers also get their flows. The folds' logits are averaged.

    Args:
        noise_correction: Train a second round with the forward-corrected loss, at the first round's rates.
    """

    noise_correction: bool = True

    def fit(self, data: GraphDataModule) -> Outcome:
        folds = data.folds(NUM_FOLDS, learn_from_validation=True, whole_validation=True)
        inputs = Inputs.of(folds.train.graph)
        graphs = {data.graph, *(part.graph for part in folds.splits())}
        tables = {graph: self.table(inputs.conform(graph)) for graph in graphs}
        x = np.concatenate([tables[part.graph][part.nodes.numpy()] for part in folds.splits()])
        settings = {**SETTINGS, "seed": data.seed, "num_threads": lightgbm_threads()}
        base = logit(float(folds.fit_split.labels.double().mean()))

        boosters = _round(x, folds, NoiseModel(), base, settings)
        self.plain_logits = folds.out_of_fold(_logits(boosters, x, base))
        if self.noise_correction:
            noise = NoiseModel.fit(self.plain_logits, folds.known)
            boosters = _round(x, folds, noise, base, {**settings, "extra_trees": len(x) < FEW_LABELS})
        return Outcome(
            val_scores=folds.out_of_fold(_logits(boosters, x, base))[folds.val_rows].sigmoid(),
            scores=_logits(boosters, tables[data.graph], base).mean(1).sigmoid(),
        )

    def table(self, graph: Graph) -> np.ndarray:
        """The columns of every node."""
        x = np.column_stack([np.empty((graph.num_nodes, 0)), *numeric_columns(graph)])
        blocks = [x]
        for edges in graph.relations.values():
            near = edges.mean(x)
            blocks += [near, edges.mean(near), x - near, np.log1p(edges.degree)[:, None]]
        if graph.transfers is not None and (graph.transfers.ticks is not None or graph.transfers.amount is not None):
            blocks.append(flow_table(graph))
        return np.concatenate(blocks, 1, dtype=np.float32)


def _round(x: np.ndarray, folds: Folds, noise: NoiseModel, base: float, settings: dict[str, Any]) -> list[Any]:
    """One booster per fold, under the loss that allows for `noise`."""
    labels = folds.fit_split.labels.numpy()
    weights = np.where(folds.fit_split.verified.numpy(), VERIFIED_WEIGHT, 1)
    rates = noise.rates(folds.fit_split)
    false_alarm = rates.normal_as_anomaly.numpy()
    kept = 1 - false_alarm - rates.anomaly_as_normal.numpy()

    def train(learned: np.ndarray, held_out: np.ndarray) -> Any:
        def objective(raw: np.ndarray, _: object) -> tuple[np.ndarray, np.ndarray]:
            anomaly = expit(raw + base)
            labelled = false_alarm[learned] + kept[learned] * anomaly
            slope = kept[learned] * anomaly * (1 - anomaly)
            scale = weights[learned] * slope / (labelled * (1 - labelled) + TINY)
            return (labelled - labels[learned]) * scale, slope * scale

        def loss(raw: np.ndarray, _: object) -> tuple[str, float, bool]:
            labelled = false_alarm[held_out] + kept[held_out] * expit(raw + base)
            return "loss", -np.log(np.where(labels[held_out], labelled, 1 - labelled) + TINY).mean(), False

        lightgbm = load_lightgbm()
        rows = lightgbm.Dataset(x[learned], labels[learned])
        return lightgbm.train(
            {**settings, "objective": objective},
            rows,
            MAX_TREES,
            valid_sets=[rows.create_valid(x[held_out], labels[held_out])],
            feval=loss,
            callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
        )

    index = folds.fold_index.numpy()
    return [train(np.flatnonzero(index != fold), np.flatnonzero(index == fold)) for fold in range(folds.count)]


def _logits(boosters: list[Any], x: np.ndarray, base: float) -> torch.Tensor:
    outputs = [booster.predict(x, num_threads=lightgbm_threads()) for booster in boosters]
    return torch.from_numpy(base + np.stack(outputs, 1))
