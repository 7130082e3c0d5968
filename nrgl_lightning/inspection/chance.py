"""Whether a model is any better than chance, on labels that may be mostly wrong."""

import math

import numpy as np
from scipy.special import bdtrc
from torch import Tensor

from nrgl_lightning.metrics import Places, auroc

AUROC_MARGIN = 2.5  # standard errors by which the AUROC must exceed a half
TOP_LEVEL = 0.005  # the chance that random scores pass the test of the top, over all sizes tried
SMALLEST_TOP = 8
ALARM = (
    "This model is no better than chance: random scores could do as well on these labels. Do not act on its alerts, "
    "suspect labels or estimates. It needs more labels, or more telling columns."
)


def no_better_than_chance(scores: Tensor, labels: Tensor) -> bool:
    """Whether random scores could well rank `labels` as these do, both as a whole and at the top.

    Where anomalies are rare, false alarms outnumber them and pull any AUROC to a half. Anomaly labels still crowd
    among a good model's highest scores.
    """
    anomalies = int(labels.sum())
    error = math.sqrt((len(labels) + 1) / (12 * anomalies * (len(labels) - anomalies)))  # Mann and Whitney's
    if auroc(scores, labels) > 0.5 + AUROC_MARGIN * error:
        return False
    sizes = [SMALLEST_TOP << step for step in range((len(labels) // (2 * SMALLEST_TOP)).bit_length())]
    rate = anomalies / len(labels)
    places = Places.of(scores.numpy(), np.ones(len(labels)))
    tails = [bdtrc(math.floor(places.checked(size) @ labels.numpy()) - 1, size, rate) for size in sizes]
    return all(tail > TOP_LEVEL / len(sizes) for tail in tails)
