"""The default recipe, as a user who knows the data would run it."""

from dataclasses import dataclass, replace

import numpy as np

from nrgl_lightning.baselines.method import Method, Outcome
from nrgl_lightning.baselines.nrgl import Recipe
from nrgl_lightning.data.graph import ANOMALY, NORMAL
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError
from nrgl_lightning.module import NRGL


class Told(Method):
    """The user says which kinds of wrong label exist, and not how many."""

    def fit(self, data: GraphDataModule) -> Outcome:
        given = data.known.labels
        wrong = given[given != data.oracle_labels[data.known.nodes]].tolist()
        return Recipe(NRGL(false_alarms=ANOMALY in wrong, missed_anomalies=NORMAL in wrong, refit=False)).fit(data)


@dataclass
class Deployed(Method):
    """The user fits the log as it stood when the test period began, with the default split, and deploys the model.

    Args:
        refit: Whether the model learns from all labels after its own backtest.
    """

    refit: bool = True

    def fit(self, data: GraphDataModule) -> Outcome:
        log = data.graph.log
        if log is None or data.training_date is None:
            raise InputError(f"{data.graph.origin}: is no log with dated labels and a split by time. Give such a log.")
        labels = data.given_labels.numpy().astype(np.int8)[log.ticks <= data.training_date]
        past = replace(data.evidence.as_of(data.training_date).graph, labels=labels)
        model = NRGL(refit=self.refit)
        Recipe(model).train(GraphDataModule(past, seed=data.seed, verbose=False))
        scores = model.ensemble.scores_of(data.graph)
        return Outcome(scores[data.nodes["val"]], scores, model.threshold)


@dataclass
class Sampled(Method):
    """The log is fitted as if it were larger than memory. All of its test rows are then scored.

    Args:
        max_rows: As `--data.max_rows`. A quarter as many normal rows are learned from.
    """

    max_rows: int

    def fit(self, data: GraphDataModule) -> Outcome:
        model = NRGL(refit=False)
        settings = data.settings()
        settings.update(cache=None, max_rows=self.max_rows)
        Recipe(model).train(GraphDataModule(**settings))
        scores = model.ensemble.scores_of(data.graph)
        return Outcome(scores[data.nodes["val"]], scores, model.threshold)
