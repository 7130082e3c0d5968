"""Training the boosted member with LightGBM, under the noise-corrected loss."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from nrgl_lightning.data.splits import Split
from nrgl_lightning.features.numeric import feature_of_columns, numeric_matrix
from nrgl_lightning.features.pipeline import FeaturePipeline
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.labels.noise import FlipRates, NoiseModel
from nrgl_lightning.labels.selection import Predictions
from nrgl_lightning.models.boosted import BoostedTrees
from nrgl_lightning.models.lightgbm_trees import from_lightgbm
from nrgl_lightning.utils.seeding import derive_seed, stream

SETTINGS = {
    "objective": "none",
    "learning_rate": 0.1,
    "num_leaves": 16,
    "min_data_in_leaf": 20,
    "feature_fraction": 0.4,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "lambda_l2": 8,
    "max_delta_step": 2,  # where anomalies are rare, the first Newton steps would be in the hundreds
    "feature_pre_filter": False,
    "force_col_wise": True,
    "deterministic": True,
    "verbose": -1,
}
# Below either of these, random split points overfit less than the best ones.
FEW_LABELS = 20_000
FEW_ANOMALIES = 1000
UNDIRECTED_GAIN = 0.6  # what a split counts for, beside one on a feature with a direction
ROUNDS_PER_CHECK = 20
MAX_CHECKS = 30
PATIENCE = 2  # checks
# Beyond these, more normal rows add time and little else. The rest is sampled, and weighted to match.
NORMALS_PER_ANOMALY = 15
LEAST_NORMALS = 40_000
MAX_ROWS_PER_CLASS = 150_000
PILOT_ROUNDS = 40


@dataclass
class FoldBooster:
    """One fold's trees, while they grow."""

    booster: Any
    base: float
    targets: Tensor
    weights: Tensor
    rows: Tensor  # the places in `fit_split` that it learns from
    judged: Tensor  # the places in `known` that it gives logits for
    judged_x: np.ndarray

    def grow(self, rates: FlipRates) -> Tensor:
        """Add ROUNDS_PER_CHECK trees, and return what they add to the logits of the `judged` rows."""
        rates = rates[self.rows].to(torch.float32)

        def objective(raw: np.ndarray, _: object) -> tuple[np.ndarray, np.ndarray]:
            logits = torch.from_numpy(raw).float() + self.base
            anomaly = logits.sigmoid()
            gradient = anomaly - rates.posterior(logits, self.targets)
            return (self.weights * gradient).numpy(), (self.weights * anomaly * (1 - anomaly)).numpy()

        start = self.booster.current_iteration()
        for _ in range(ROUNDS_PER_CHECK):
            self.booster.update(fobj=objective)
        if not len(self.judged) or self.booster.current_iteration() == start:
            return torch.zeros(len(self.judged), dtype=torch.float64)
        threads = torch.get_num_threads()
        return torch.from_numpy(self.booster.predict(self.judged_x, start_iteration=start, num_threads=threads))


def fit_boosted_trees(
    pipeline: FeaturePipeline, folds: Folds, noise_model: type[NoiseModel] | None, seed: int
) -> BoostedTrees:
    """Grow all folds' trees in step, until their out-of-fold likelihood stops rising.

    After every few rounds, `noise_model` is fitted to the out-of-fold logits, and corrects the loss from then on.
    Each round is a Newton step towards the labels' posteriors, as in expectation-maximisation.
    """
    x = np.concatenate([numeric_matrix(pipeline.transform(part.graph), part.nodes.numpy()) for part in folds.splits()])
    boosters = _boosters(
        x if x.shape[1] else np.zeros((len(x), 1), np.float32), folds, seed, _constraints(pipeline, folds)
    )
    del x
    logits = torch.tensor([booster.base for booster in boosters], dtype=torch.float64).repeat(len(folds.known), 1)
    noise = NoiseModel()
    checks: list[Predictions] = []
    sizes: list[list[int]] = []
    best = 0
    for _ in tqdm(range(MAX_CHECKS), "Growing trees", leave=False, disable=None, delay=2):
        rates = noise.rates(folds.known)
        for fold, booster in enumerate(boosters):
            logits[booster.judged, fold] += booster.grow(rates)
        out_of_fold = Predictions(folds.out_of_fold(logits), folds.known)
        if noise_model:
            noise = noise_model.fit(out_of_fold.logits, folds.known)
        checks.append(out_of_fold[folds.selection_rows])
        sizes.append([booster.booster.current_iteration() for booster in boosters])
        if checks[-1].log_likelihood(noise) > checks[best].log_likelihood(noise):
            best = len(checks) - 1
        if len(checks) - 1 - best >= PATIENCE:
            break
    texts = [one.booster.model_to_string(max(size, 1)) for one, size in zip(boosters, sizes[best], strict=True)]
    return from_lightgbm(texts, [booster.base for booster in boosters])


def _constraints(pipeline: FeaturePipeline, folds: Folds) -> dict[str, Any]:
    """Keep the trees monotone in features with a direction, and prefer those. They hold up when fraud changes."""
    graph = pipeline.transform(folds.train.graph)
    directions = [pipeline.features[index].direction for index in feature_of_columns(graph)]
    if not any(directions):
        return {}
    gains = [1.0 if direction else UNDIRECTED_GAIN for direction in directions]
    return {"monotone_constraints": directions, "feature_contri": gains}


def _boosters(x: np.ndarray, folds: Folds, seed: int, constraints: dict[str, Any]) -> list[FoldBooster]:
    import lightgbm  # slow to import, and not needed to score

    labels = folds.fit_split
    sampled, weights = thinned(labels, seed)
    has_few = len(labels) < FEW_LABELS or int(labels.labels.sum()) < FEW_ANOMALIES
    threads = torch.get_num_threads()
    settings = {**SETTINGS, **constraints, "extra_trees": has_few, "num_threads": threads}
    if len(sampled) < len(labels):  # the few normal rows that look like anomalies must not be lost
        rows = lightgbm.Dataset(x[sampled.numpy()], labels.labels[sampled].numpy())
        pilot = lightgbm.train({**settings, "objective": "binary"}, rows, PILOT_ROUNDS)
        hardness = torch.from_numpy(pilot.predict(x[: len(labels)], num_threads=threads)).float()
        sampled, weights = thinned(labels, seed, hardness + hardness[labels.labels == 0].mean())
    whole = lightgbm.Dataset(x[sampled.numpy()], labels.labels[sampled].numpy(), params=settings).construct()
    unfitted = torch.arange(len(labels), len(folds.known))
    boosters = []
    for fold in range(folds.count):
        learns = folds.train_mask[sampled, fold]
        rows = sampled[learns]
        targets = labels.targets[rows].float()
        anomalies = weights[learns] @ targets
        base = float(((anomalies + 1) / (weights[learns].sum() - anomalies + 1)).log())
        own_settings = {**settings, "seed": derive_seed(seed, "trees", fold) % 2**31}
        booster = lightgbm.Booster(own_settings, whole.subset(learns.nonzero()[:, 0].numpy()))
        judged = torch.cat([(folds.fold_index == fold).nonzero()[:, 0], unfitted])
        boosters.append(FoldBooster(booster, base, targets, weights[learns], rows, judged, x[judged.numpy()]))
    return boosters


def thinned(labels: Split, seed: int, hardness: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The places of the labels that trees learn from, and weights by which those stand for all.

    A normal row is drawn in proportion to its `hardness` [n].
    """
    is_anomaly = labels.labels == 1
    limit = min(max(NORMALS_PER_ANOMALY * int(is_anomaly.sum()), LEAST_NORMALS), MAX_ROWS_PER_CLASS)
    normal_chance = torch.ones(len(labels))
    if (~is_anomaly).sum() > limit:
        hardness = normal_chance if hardness is None else hardness
        normal_chance = limit * hardness / hardness[~is_anomaly].sum()
    chance = torch.where(is_anomaly, MAX_ROWS_PER_CLASS / is_anomaly.sum(), normal_chance).clamp(max=1)
    sampled = (torch.rand(len(labels), generator=stream(seed, "thinning")) < chance).nonzero()[:, 0]
    return sampled, 1 / chance[sampled]
