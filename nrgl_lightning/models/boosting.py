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
from nrgl_lightning.metrics import weighted
from nrgl_lightning.models.boosted import BoostedTrees
from nrgl_lightning.models.lightgbm_library import can_split, lightgbm_threads, load_lightgbm
from nrgl_lightning.models.lightgbm_trees import from_lightgbm
from nrgl_lightning.models.schedule import Schedule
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
    "bin_construct_sample_cnt": 50_000,
    "force_col_wise": True,
    "deterministic": True,
    "verbose": -1,
}
# Below either of these, random split points overfit less than the best ones.
FEW_LABELS = 20_000
FEW_ANOMALIES = 1000
MANY_ANOMALIES = 20_000  # from here on, the quicker settings lose nothing
QUICK_SETTINGS = {"learning_rate": 0.3, "bagging_fraction": 1.0, "max_bin": 127}
UNDIRECTED_GAIN = 0.6  # what a split counts for, beside one on a feature with a direction
ROUNDS_PER_CHECK = 20
MAX_CHECKS = 30
PATIENCE = 2  # checks
# Beyond these, more normal rows add time and little else. The rest is sampled, and weighted to match.
NORMALS_PER_ANOMALY = 15
LEAST_NORMALS = 40_000
MAX_NORMALS = 150_000
PILOT_ROUNDS = 40
# Where anomalies are plentiful too, rows are sampled evenly, so that the time stops growing with the data.
MAX_ANOMALIES = 50_000


@dataclass
class FoldGrower:
    """Adds trees to one fold's model.

    Args:
        dataset: LightGBM's bins of the rows that the fold learns from.
        settings: For LightGBM.
        rows: Those rows' places among the labels.
        targets: What they teach.
        weights: By which they stand for all of the fold's rows.
    """

    dataset: Any
    settings: dict[str, Any]
    rows: Tensor
    targets: Tensor
    weights: Tensor

    @property
    def base(self) -> float:
        """The log-odds of an anomaly label."""
        anomalies = self.weights @ self.targets
        return float(((anomalies + 1) / (self.weights.sum() - anomalies + 1)).log())

    def grow(self, logits: Tensor, rates: FlipRates, seed: int) -> str:
        """ROUNDS_PER_CHECK more trees in LightGBM's format, given the `logits` so far and the `rates` of all labels."""
        if not can_split(self.dataset):
            return ""
        start = logits[self.rows].float()
        posterior = rates[self.rows].to(torch.float32).updater(self.targets)

        def objective(added: np.ndarray, _: object) -> tuple[np.ndarray, np.ndarray]:
            current = start + torch.from_numpy(added).float()
            anomaly = current.sigmoid()
            gradient = anomaly - posterior(current)
            return (self.weights * gradient).numpy(), (self.weights * anomaly * (1 - anomaly)).numpy()

        booster = load_lightgbm().Booster({**self.settings, "seed": seed % 2**31}, self.dataset)
        for _ in range(ROUNDS_PER_CHECK):
            booster.update(fobj=objective)
        return booster.model_to_string()


class Forest:
    """The trees of all folds, as they grow in stages of ROUNDS_PER_CHECK.

    Each round is a Newton step towards the labels' posteriors, as in expectation-maximisation.

    Args:
        pipeline: The features.
        folds: The labels.
        seed: For the samples of rows and columns.
        settings: For LightGBM. Default: those that suit the labels.
    """

    def __init__(
        self, pipeline: FeaturePipeline, folds: Folds, seed: int, settings: dict[str, Any] | None = None
    ) -> None:
        share = MAX_ANOMALIES / max(int(folds.fit_split.labels.sum()), 1)
        self.folds = folds.take(torch.rand(len(folds.known), generator=stream(seed, "trees")) < share)
        self.seed = seed
        self.settings = settings or _settings(self.folds.fit_split)
        parts = self.folds.splits()
        x = np.concatenate([numeric_matrix(pipeline.transform(part.graph), part.nodes.numpy()) for part in parts])
        self.x = x if x.shape[1] else np.zeros((len(x), 1), np.float32)
        all_settings = {**self.settings, **_constraints(pipeline, self.folds), "num_threads": lightgbm_threads()}
        self.growers = _growers(self.x, self.folds, seed, all_settings)
        self.base = torch.tensor([grower.base for grower in self.growers], dtype=torch.float64)
        self.logits = self.base.repeat(len(x), 1)
        self.stages: list[BoostedTrees] = []

    def grow(self, noise: NoiseModel) -> None:
        """Add a stage to each fold, under the loss that allows for `noise`."""
        rates = noise.rates(self.folds.known)
        texts = [
            grower.grow(self.logits[:, fold], rates, derive_seed(self.seed, fold, len(self.stages)))
            for fold, grower in enumerate(self.growers)
        ]
        self.stages.append(from_lightgbm(texts))
        self.logits += torch.from_numpy(self.stages[-1].outputs(self.x))

    def trees(self, num_stages: int) -> BoostedTrees:
        """The member that the first stages make."""
        return BoostedTrees.join(self.base.numpy(), self.stages[:num_stages])


def fit_boosted_trees(
    pipeline: FeaturePipeline,
    folds: Folds,
    noise_model: type[NoiseModel] | None,
    seed: int,
    schedule: Schedule | None = None,
) -> BoostedTrees:
    """Grow all folds' trees in step, until their out-of-fold likelihood stops rising. Note how in any `schedule`.

    After each stage, `noise_model` is fitted to the out-of-fold logits, and corrects the loss from then on.
    """
    forest = Forest(pipeline, folds, seed)
    folds = forest.folds
    noise = NoiseModel()
    rates = []
    num_kept = 0
    best = None
    for _ in tqdm(range(MAX_CHECKS), "Growing trees", leave=False, disable=None, delay=2):
        forest.grow(noise)
        rates.append(noise.class_rates)
        out_of_fold = Predictions(folds.out_of_fold(forest.logits), folds.known)
        if noise_model:
            noise = noise_model.fit(out_of_fold.logits, folds.known)
        latest = out_of_fold[folds.selection_rows]
        if best is None or latest.log_likelihood(noise) > best.log_likelihood(noise):
            best = latest
            num_kept = len(rates)
        if len(rates) - num_kept >= PATIENCE:
            break
    if schedule:
        schedule.tree_settings = forest.settings
        schedule.tree_rates = rates[:num_kept]
    return forest.trees(num_kept)


def refit_boosted_trees(
    pipeline: FeaturePipeline, folds: Folds, noise_model: type[NoiseModel] | None, seed: int, schedule: Schedule
) -> BoostedTrees:
    """Grow as many trees as the `schedule` of an earlier fit has, with its settings and flip rates."""
    forest = Forest(pipeline, folds, seed, schedule.tree_settings)
    for rates in schedule.tree_rates:
        forest.grow((noise_model or NoiseModel)(*rates))
    return forest.trees(len(schedule.tree_rates))


def _settings(labels: Split) -> dict[str, Any]:
    num_anomalies = int(labels.labels.sum())
    settings = {**SETTINGS, "extra_trees": len(labels) < FEW_LABELS or num_anomalies < FEW_ANOMALIES}
    return settings | QUICK_SETTINGS if num_anomalies >= MANY_ANOMALIES else settings


def _constraints(pipeline: FeaturePipeline, folds: Folds) -> dict[str, Any]:
    """Keep the trees monotone in features with a direction, and prefer those. They hold up when fraud changes."""
    graph = pipeline.transform(folds.train.graph)
    directions = [pipeline.features[index].direction for index in feature_of_columns(graph)]
    if not any(directions):
        return {}
    gains = [1.0 if direction else UNDIRECTED_GAIN for direction in directions]
    return {"monotone_constraints": directions, "feature_contri": gains}


def _growers(x: np.ndarray, folds: Folds, seed: int, settings: dict[str, Any]) -> list[FoldGrower]:
    lightgbm = load_lightgbm()
    labels = folds.fit_split
    sampled, weights = thinned(labels, seed)
    if len(sampled) < len(labels):  # the few normal rows that look like anomalies must not be lost
        rows = lightgbm.Dataset(x[sampled.numpy()], labels.labels[sampled].numpy())
        pilot = lightgbm.train({**settings, "objective": "binary"}, rows, PILOT_ROUNDS)
        logits = from_lightgbm([pilot.model_to_string()]).outputs(x[: len(labels)])
        hardness = torch.from_numpy(logits[:, 0]).float().sigmoid()
        sampled, weights = thinned(labels, seed, hardness + hardness[labels.labels == 0].mean())
    whole = lightgbm.Dataset(x[sampled.numpy()], labels.labels[sampled].numpy(), params=settings).construct()
    growers = []
    for learns in folds.train_mask[sampled].T:
        dataset = whole.subset(learns.nonzero()[:, 0].numpy())
        places = sampled[learns]
        growers.append(FoldGrower(dataset, settings, places, labels.targets[places].float(), weights[learns]))
    return growers


def thinned(labels: Split, seed: int, hardness: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The places of the labels that trees learn from, and weights by which those stand for all.

    A normal row is drawn in proportion to its `hardness` [n] and its own weight.
    """
    is_anomaly = labels.labels == 1
    limit = min(max(NORMALS_PER_ANOMALY * int(is_anomaly.sum()), LEAST_NORMALS), MAX_NORMALS)
    weights = labels.fit_weights
    normal_chance = torch.ones(len(labels))
    if (~is_anomaly).sum() > limit:
        merit = weighted(normal_chance if hardness is None else hardness, weights).float()
        normal_chance = limit * merit / merit[~is_anomaly].sum()
    chance = torch.where(is_anomaly, 1, normal_chance).clamp(max=1)
    sampled = (torch.rand(len(labels), generator=stream(seed, "thinning")) < chance).nonzero()[:, 0]
    return sampled, weighted(1 / chance, weights)[sampled].float()
