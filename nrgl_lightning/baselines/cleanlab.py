"""The usual way to find wrong labels: cleanlab over cross-fitted trees."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from nrgl_lightning.baselines.folded_trees import FoldedTrees
from nrgl_lightning.baselines.method import Outcome
from nrgl_lightning.baselines.trees import extra
from nrgl_lightning.datamodule import GraphDataModule


@dataclass
class Cleanlab(FoldedTrees):
    """cleanlab judges the out-of-fold probabilities of the like-for-like trees, on the labels that NRGL audits.

    Args:
        noise_correction: Score with the corrected trees. cleanlab always gets the plain ones, as it expects.
    """

    noise_correction: bool = False

    def fit(self, data: GraphDataModule) -> Outcome:
        cleanlab = extra("cleanlab")
        outcome = super().fit(data)
        labels = data.known.labels.numpy()
        anomaly = self.plain_logits.sigmoid().numpy()
        probabilities = np.stack([1 - anomaly, anomaly], 1)
        return replace(
            outcome,
            suspicion=torch.from_numpy(1 - cleanlab.rank.get_label_quality_scores(labels, probabilities)),
            suggested=torch.from_numpy(cleanlab.filter.find_label_issues(labels, probabilities, n_jobs=1)),
        )
