"""The peers on event logs, as benchmark methods."""

from dataclasses import dataclass, field

import numpy as np
import torch

from nrgl_lightning.baselines.method import Method, Outcome
from nrgl_lightning.baselines.trees import extra
from nrgl_lightning.baselines.velocity import CHECK_SHARE, fit_velocity_trees, velocity_table
from nrgl_lightning.data.clock import parse_delay
from nrgl_lightning.data.events import EventLog
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.data.splits import Split
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError
from nrgl_lightning.features.numeric import numeric_matrix

DEFAULT_WINDOWS = ("1d", "7d", "30d")
CATBOOST = {"learning_rate": 0.08, "depth": 6, "has_time": True, "verbose": False, "allow_writing_files": False}
MAX_CATBOOST_TREES = 800
CATBOOST_PATIENCE = 50


@dataclass
class LogPeer(Method):
    """A method that reads a log's raw columns, and counts, amounts and known frauds over windows.

    It learns from the training and validation labels, so its validation scores are not held out.

    Args:
        windows: For each first `link_by` column, the three windows of its log. Default: 1, 7 and 30 days.
        normal_after: Where only frauds are reported, the age from which an unreported row is learned as normal.
    """

    windows: dict[str, list[str | int]] = field(default_factory=dict)
    normal_after: str = "30d"

    def velocities(self, data: GraphDataModule) -> np.ndarray:
        """The velocity columns of every row."""
        windows = self.windows.get(next(iter(data.graph.entities), ""), DEFAULT_WINDOWS)
        clock = _log(data).clock
        return velocity_table(data.graph, [parse_delay(window, clock) for window in windows])

    def learned(self, data: GraphDataModule) -> Split:
        """The labels to learn from."""
        log, known = _log(data), data.known
        if not log.silent or data.training_date is None:
            return known
        ages = data.training_date - torch.from_numpy(log.ticks)[known.nodes]
        return known.take((known.labels == 1) | (ages >= parse_delay(self.normal_after, log.clock)))


@dataclass
class VelocityTrees(LogPeer):
    """XGBoost, as a fraud team builds it.

    Args:
        models: How many seeds are averaged.
    """

    models: int = 3

    def fit(self, data: GraphDataModule) -> Outcome:
        graph = data.graph
        raw = numeric_matrix(Inputs.of(data.parts["val"].graph).conform(graph), np.arange(graph.num_nodes))
        table = np.hstack([raw, self.velocities(data)])
        known = self.learned(data)
        nodes = known.nodes.numpy()
        seeds = [self.models * data.seed + model for model in range(self.models)]
        ticks = _log(data).ticks[nodes]
        scores = fit_velocity_trees(table, nodes, known.labels.numpy(), ticks, seeds, torch.get_num_threads())
        return Outcome(torch.from_numpy(scores)[data.nodes["val"]], torch.from_numpy(scores))


@dataclass
class VelocityCatBoost(LogPeer):
    """CatBoost on the same columns, with every category and entity as a category of any number of values.

    Its number of trees is chosen by log-loss on the latest fifth of the labels. Then all labels train.
    """

    def fit(self, data: GraphDataModule) -> Outcome:
        catboost = extra("catboost")
        graph = data.graph
        is_category = np.array([column.kind == "category" for column in graph.columns], bool)
        codes = np.column_stack([np.nan_to_num(graph.x[:, is_category], nan=-1), *graph.entities.values()])
        table = extra("pandas").DataFrame(np.hstack([graph.x[:, ~is_category], self.velocities(data)]))
        categories = list(range(table.shape[1], table.shape[1] + codes.shape[1]))
        table[categories] = codes.astype(np.int64)
        known = self.learned(data)
        known = known.take(torch.from_numpy(np.argsort(_log(data).ticks[known.nodes.numpy()], kind="stable")))

        def pool(part: Split) -> object:
            return catboost.Pool(table.iloc[part.nodes.numpy()], part.labels.numpy(), cat_features=categories)

        settings = {**CATBOOST, "random_seed": data.seed, "thread_count": torch.get_num_threads()}
        cut = int(len(known) * (1 - CHECK_SHARE))
        trial = catboost.CatBoostClassifier(iterations=MAX_CATBOOST_TREES, **settings)
        check = pool(known.take(slice(cut, None)))
        trial.fit(pool(known.take(slice(cut))), eval_set=check, early_stopping_rounds=CATBOOST_PATIENCE)
        model = catboost.CatBoostClassifier(iterations=trial.tree_count_, **settings).fit(pool(known))
        scores = torch.from_numpy(model.predict_proba(table, thread_count=settings["thread_count"])[:, 1])
        return Outcome(scores[data.nodes["val"]], scores, figures={"trees": trial.tree_count_})


def _log(data: GraphDataModule) -> EventLog:
    graph = data.graph
    if graph.log is None or not graph.entities:
        raise InputError(f"{graph.origin}: is no log, which this method needs. Give it times and link_by.")
    return graph.log
