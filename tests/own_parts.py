"""Features and a member as a user writes them."""

import numpy as np
import torch

from nrgl_lightning.features.feature import Feature, FeatureGroup
from nrgl_lightning.models.member import Member


class Cents(FeatureGroup):
    features = (Feature("cents", ("amount",)),)
    row_wise = True

    def __init__(self, unit: float = 1.0):
        self.unit = unit

    def compute(self, graph):
        return graph.cells("amount")[:, None] % self.unit


class AtKiosk(FeatureGroup):
    features = (Feature("at a kiosk", ("channel",)),)
    row_wise = True

    def compute(self, graph):
        return graph.has_value("channel", "Kiosk", "booth")[:, None]


class OverLargest(FeatureGroup):
    """The amount over the largest earlier one of its card."""

    features = (Feature("over largest", ("amount", "card")),)

    def compute(self, graph):
        amounts, cards, ticks = graph.cells("amount"), graph.entities["card"], graph.log.ticks
        largest = [
            amounts[(cards == card) & (ticks < tick)].max(initial=1) for card, tick in zip(cards, ticks, strict=True)
        ]
        return (amounts / largest)[:, None]


class OverMean(FeatureGroup):
    """It reads the whole table."""

    features = (Feature("over mean", ("amount",)),)

    def compute(self, graph):
        return (graph.cells("amount") / graph.cells("amount").mean())[:, None]


class Linear(Member):
    """Ridge regression on the numbers."""

    def __init__(self, penalty: float = 1.0):
        self.penalty = penalty

    def fit(self, training):
        labels = training.folds.fit_split
        x = self.inputs(training.table, labels.nodes)
        eye = self.penalty * torch.eye(x.shape[1], dtype=torch.float64)
        folds = training.folds.train_mask.T
        self.weights = torch.stack(
            [(x[own].T @ x[own] + eye).inverse() @ x[own].T @ labels.targets[own] for own in folds], 1
        )

    def inputs(self, table, nodes):
        numbers = table.values(nodes.numpy())[:, table.num_categories == 0]
        return torch.from_numpy(np.column_stack([np.arcsinh(np.nan_to_num(numbers)), np.ones(len(nodes))]))

    def fold_logits(self, table, nodes, ranks=None):
        return 8 * self.inputs(table, nodes) @ self.weights - 4

    def state(self):
        return {"weights": self.weights}

    @classmethod
    def from_state(cls, state):
        member = cls()
        member.weights = state["weights"]
        return member
