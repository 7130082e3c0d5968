"""Gradient-boosted trees, tuned on the noisy validation labels."""

from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import torch

from nrgl_lightning.baselines.method import Method, Outcome
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError
from nrgl_lightning.features.numeric import numeric_columns

SETTINGS = {"objective": "binary:logistic", "eta": 0.05, "subsample": 0.8, "colsample_bytree": 0.5}
MIN_CHILD_WEIGHT = 5
DEPTHS = (3, 6)
MAX_TREES = 1000
PATIENCE = 40


def extra(name: str) -> ModuleType:
    """Import a package of the benchmark extra."""
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(f"This method needs {name}. In nrgl's folder, run: pip install '.[benchmark]'") from error


class TunedTrees(Method):
    """XGBoost, with its depth and number of trees chosen by validation log-loss."""

    def __init__(self, graph: bool = True) -> None:
        """
        Args:
            graph: Add each relation's one-hop and two-hop neighbour means, and log degree, to the features.
        """
        self.graph = graph

    def fit(self, data: GraphDataModule) -> Outcome:
        xgboost = extra("xgboost")
        train = data.parts["train"]
        val = data.parts["val"]
        inputs = Inputs.of(train.graph)
        tables = {graph: self.table(inputs.conform(graph)) for graph in {train.graph, val.graph, data.graph}}
        self.rows = [tables[part.graph][part.nodes.numpy()] for part in (train, val)]
        learn = xgboost.QuantileDMatrix(self.rows[0], train.labels.numpy())
        check = xgboost.QuantileDMatrix(self.rows[1], val.labels.numpy(), ref=learn)
        common = {
            **SETTINGS,
            "min_child_weight": MIN_CHILD_WEIGHT,
            "seed": data.seed,
            "nthread": torch.get_num_threads(),
        }
        candidates = [{**common, "max_depth": depth} for depth in DEPTHS]
        stopping = {"evals": [(check, "val")], "early_stopping_rounds": PATIENCE, "verbose_eval": False}
        fits = [(settings, xgboost.train(settings, learn, MAX_TREES, **stopping)) for settings in candidates]
        self.settings, booster = min(fits, key=lambda fit: fit[1].best_score)
        self.trees: int = booster.best_iteration + 1
        return Outcome(
            val_scores=self.predict(booster, self.rows[1]),
            scores=self.predict(booster, tables[data.graph]),
            figures={"trees": self.trees},
        )

    def predict(self, booster: Any, rows: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(booster.inplace_predict(rows, iteration_range=(0, self.trees))).double()

    def table(self, graph: Graph) -> np.ndarray:
        x = np.column_stack([np.empty((graph.num_nodes, 0)), *numeric_columns(graph)])
        blocks = [x]
        for edges in graph.relations.values() if self.graph else ():
            near = edges.mean(x)
            blocks += [near, edges.mean(near), np.log1p(edges.degree)[:, None]]
        return np.concatenate(blocks, 1, dtype=np.float32)
