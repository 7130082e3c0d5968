"""Growing trees with LightGBM, under the noise-corrected loss."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from nrgl_lightning.data.splits import Split
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.labels.noise import FlipRates, NoiseModel
from nrgl_lightning.labels.selection import Predictions
from nrgl_lightning.metrics import weighted
from nrgl_lightning.models.member import Training
from nrgl_lightning.models.trees.forest import Forest, tree_matrix
from nrgl_lightning.models.trees.library import can_split, lightgbm_threads, load_lightgbm
from nrgl_lightning.models.trees.lightgbm_text import from_lightgbm
from nrgl_lightning.models.trees.plan import Plan
from nrgl_lightning.models.trees.turns import in_turns
from nrgl_lightning.utils.seeding import derive_seed, stream

SETTINGS = {
    "objective": "none",
    "min_data_in_leaf": 20,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "max_delta_step": 2,  # where anomalies are rare, the first Newton steps would be in the hundreds
    "cat_smooth": 100,  # with these three, a split on a category needs many labels, and singles out few values
    "cat_l2": 100,
    "max_cat_threshold": 4,
    "feature_pre_filter": False,
    "bin_construct_sample_cnt": 50_000,
    "force_col_wise": True,
    "deterministic": True,
    "verbose": -1,
}
ROUNDS_PER_CHECK = 20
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

    def rounds(self, logits: Tensor, rates: FlipRates, seed: int, is_random: bool) -> Iterator[str]:
        """Add a tree at each of ROUNDS_PER_CHECK steps, and then give them all in LightGBM's format.

        The `logits` so far and the `rates` are those of all labels.
        """
        if not can_split(self.dataset):
            return
        start = logits[self.rows].float()
        posterior = rates[self.rows].to(torch.float32).updater(self.targets)

        def objective(added: np.ndarray, _: object) -> tuple[np.ndarray, np.ndarray]:
            current = start + torch.from_numpy(added).float()
            anomaly = current.sigmoid()
            gradient = anomaly - posterior(current)
            return (self.weights * gradient).numpy(), (self.weights * anomaly * (1 - anomaly)).numpy()

        settings = {"extra_trees": is_random, **self.settings, "seed": seed % 2**31}
        booster = load_lightgbm().Booster(settings, self.dataset)
        for _ in range(ROUNDS_PER_CHECK):
            booster.update(fobj=objective)
            yield ""
        yield booster.model_to_string()


class Growth:
    """The trees of all folds, as they grow in stages of ROUNDS_PER_CHECK.

    Each round is a Newton step towards the labels' posteriors, as in expectation-maximisation.
    """

    def __init__(self, training: Training, plan: Plan) -> None:
        folds, seed = training.folds, training.seed
        share = MAX_ANOMALIES / max(int(folds.fit_split.labels.sum()), 1)
        self.folds = folds.take(torch.rand(len(folds.known), generator=stream(seed, "trees")) < share)
        self.seed = seed
        self.plan = plan
        self.ranks = training.ranks
        self.own = self.ranks.share(range(folds.count))
        parts = self.folds.splits()
        x = np.concatenate([tree_matrix(training.pipeline.transform(part.graph), part.nodes.numpy()) for part in parts])
        self.x = x if x.shape[1] else np.zeros((len(x), 1), np.float32)
        settings = {**SETTINGS, **plan.settings, "num_threads": max(lightgbm_threads() // max(len(self.own), 1), 1)}
        categories = np.flatnonzero(training.table.num_categories).tolist()
        self.growers = _growers(self.x, categories, self.folds, seed, settings)
        self.base = torch.tensor([grower.base for grower in self.growers], dtype=torch.float64)
        self.logits = self.base.repeat(len(x), 1)
        self.stages: list[Forest] = []

    def grow(self, noise: NoiseModel) -> None:
        """Add a stage to each fold, under the loss that allows for `noise`."""
        rates = noise.rates(self.folds.known)
        is_random = ROUNDS_PER_CHECK * len(self.stages) < self.plan.random_trees
        seeds = {fold: derive_seed(self.seed, fold, len(self.stages)) for fold in self.own}
        jobs = [self.growers[fold].rounds(self.logits[:, fold], rates, seed, is_random) for fold, seed in seeds.items()]
        texts = in_turns(jobs, ROUNDS_PER_CHECK + 1, lightgbm_threads())
        self.stages.append(from_lightgbm(list(chain.from_iterable(self.ranks.gather(texts)))))
        self.logits += torch.from_numpy(self.stages[-1].outputs(self.x))

    def trees(self, num_stages: int) -> Forest:
        """The forest that the first stages make."""
        return Forest.join(self.base.numpy(), self.stages[:num_stages])


def grow_until_done(training: Training, plan: Plan, max_trees: int) -> tuple[Forest, Plan]:
    """Grow all folds' trees in step, until their out-of-fold likelihood stops rising.

    That is judged after calibration, since the raw likelihood dips while the trees adjust to new flip rates. Where the
    folds are periods, only the last is judged from its past, but it has few labels. It counts as much as all others.

    After each stage, the noise model is fitted to the out-of-fold logits, and corrects the loss from then on.
    """
    growth = Growth(training, plan)
    noise_model = training.noise_model
    folds = growth.folds
    noise = NoiseModel()
    rates = []
    num_kept = 0
    best = -math.inf
    for _ in tqdm(range(math.ceil(max_trees / ROUNDS_PER_CHECK)), "Growing trees", leave=False, disable=None, delay=2):
        growth.grow(noise)
        rates.append(noise.class_rates)
        out_of_fold = Predictions(folds.out_of_fold(growth.logits), folds.known)
        if noise_model:
            noise = noise_model.fit(out_of_fold.logits, folds.known)
        score = out_of_fold[folds.unseen_rows].calibrated_log_likelihood()
        if folds.by_time:
            score += (folds.count - 2) * out_of_fold[folds.selection_rows].calibrated_log_likelihood()
        score = training.ranks.gather(score)[0]  # machines may round differently, but must stop together
        if score > best:
            best = score
            num_kept = len(rates)
        if len(rates) - num_kept >= PATIENCE:
            break
    return growth.trees(num_kept), replace(plan, rates=rates[:num_kept])


def grow_again(training: Training, plan: Plan) -> Forest:
    """Grow the stages that an earlier fit kept."""
    growth = Growth(training, plan)
    for rates in plan.rates:
        growth.grow((training.noise_model or NoiseModel)(*rates))
    return growth.trees(len(plan.rates))


def _growers(
    x: np.ndarray, categories: list[int], folds: Folds, seed: int, settings: dict[str, Any]
) -> list[FoldGrower]:
    lightgbm = load_lightgbm()
    labels = folds.fit_split
    sampled, weights = thinned(labels, seed)
    if len(sampled) < len(labels):  # the few normal rows that look like anomalies must not be lost
        rows = lightgbm.Dataset(x[sampled.numpy()], labels.labels[sampled].numpy(), categorical_feature=categories)
        pilot = lightgbm.train({**settings, "objective": "binary"}, rows, PILOT_ROUNDS)
        logits = from_lightgbm([pilot.model_to_string()]).outputs(x[: len(labels)])
        hardness = torch.from_numpy(logits[:, 0]).float().sigmoid()
        sampled, weights = thinned(labels, seed, hardness + hardness[labels.labels == 0].mean())
    whole = lightgbm.Dataset(
        x[sampled.numpy()], labels.labels[sampled].numpy(), params=settings, categorical_feature=categories
    ).construct()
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
