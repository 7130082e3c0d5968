"""The usual way to find wrong labels: cleanlab over cross-fitted trees."""

from dataclasses import replace

import numpy as np
import torch

from nrgl_lightning.baselines.method import Outcome
from nrgl_lightning.baselines.trees import TunedTrees, extra
from nrgl_lightning.data.assignment import stratified_split
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.utils.seeding import stream

FOLDS = 5


class Cleanlab(TunedTrees):
    """Refits the tuned trees on five folds of the training and validation nodes, for cleanlab to judge."""

    def fit(self, data: GraphDataModule) -> Outcome:
        outcome, xgboost, cleanlab = super().fit(data), extra("xgboost"), extra("cleanlab")
        given = data.known.labels
        folds = stratified_split(given, [1 / FOLDS] * FOLDS, stream(data.seed, "folds")).numpy()
        rows, labels, anomaly = np.concatenate(self.rows), given.numpy(), np.zeros(len(given))
        for held in (folds == fold for fold in range(FOLDS)):
            booster = xgboost.train(self.settings, xgboost.QuantileDMatrix(rows[~held], labels[~held]), self.trees)
            anomaly[held] = self.predict(booster, rows[held]).numpy()
        probabilities = np.stack([1 - anomaly, anomaly], 1)
        return replace(
            outcome,
            suspicion=torch.from_numpy(1 - cleanlab.rank.get_label_quality_scores(labels, probabilities)),
            suggested=torch.from_numpy(cleanlab.filter.find_label_issues(labels, probabilities, n_jobs=1)),
        )
