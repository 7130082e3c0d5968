"""Boosted trees, with their options."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.errors import require_argument
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.models.member import REFIT_MODELS, Member, Training
from nrgl_lightning.models.trees.forest import Forest, tree_matrix
from nrgl_lightning.models.trees.plan import Plan
from nrgl_lightning.utils.process_group import ALONE, ProcessGroup

CHUNK_ROWS = 65_536  # The features of this many rows are gathered at once.
# At this many anomaly labels, the default learning rate is halfway between its least and its most.
MANY_ANOMALIES = 20_000


@dataclass(eq=False)
class BoostedTrees(Member):
    """LightGBM's trees, grown under the noise-corrected loss until the held-out labels stop gaining.

    Args:
        learning_rate: Default: from 0.1, rising towards 0.3 as anomaly labels become plentiful.
        leaves: The most leaves of a tree.
        max_trees: The most trees of a fold.
        random_trees: How many of the first trees have random split points, which overfit less. Only labels that
            still have more to teach then reach the later trees, which search for the best points.
        column_share: The share of features that a tree may use.
        l2: The penalty on the leaves' values.
        settings: Any other parameters of LightGBM.
    """

    reads_links = False
    shares_fit = True
    learning_rate: float | None = None
    leaves: int = 16
    max_trees: int = 800
    random_trees: int = 120
    column_share: float = 0.4
    l2: float = 8.0
    settings: dict[str, Any] | None = None
    forest: Forest = field(init=False, repr=False)
    plan: Plan | None = field(init=False, repr=False, default=None)

    def __post_init__(self) -> None:
        require_argument(self.learning_rate is None or self.learning_rate > 0, self, "learning_rate", "a rate above 0")
        require_argument(0 < self.column_share <= 1, self, "column_share", "a share above 0, up to 1")
        for name, least in {"leaves": 2, "max_trees": 1, "random_trees": 0, "l2": 0}.items():
            require_argument(getattr(self, name) >= least, self, name, f"{least} or more")

    def fit(self, training: Training) -> None:
        """A refit grows as many trees as the backtest kept, with its settings and flip rates."""
        from nrgl_lightning.models.trees.growing import grow_again, grow_until_done  # slow, and scoring needs neither

        earlier = training.earlier
        if isinstance(earlier, BoostedTrees) and earlier.plan:
            folds = replace(training.folds, count=min(training.folds.count, REFIT_MODELS), holds_out=False)
            folds = replace(folds, fold_index=folds.fold_index % folds.count)
            self.plan = earlier.plan
            self.forest = grow_again(replace(training, folds=folds), self.plan)
        else:
            self.forest, self.plan = grow_until_done(training, self._plan(training), self.max_trees)

    def _plan(self, training: Training) -> Plan:
        anomalies = int(training.folds.fit_split.labels.sum())
        plenty = anomalies**4 / (anomalies**4 + MANY_ANOMALIES**4)
        settings = {
            "learning_rate": self.learning_rate or 0.1 + 0.2 * plenty,
            "num_leaves": self.leaves,
            "feature_fraction": self.column_share,
            "lambda_l2": self.l2,
        }
        return Plan(settings | (self.settings or {}), self.random_trees)

    def fold_logits(self, table: FeatureTable, nodes: Tensor, ranks: ProcessGroup = ALONE) -> Tensor:
        outputs = [self.forest.outputs(x) for x in _matrices(table, nodes.tensor_split(ranks.count)[ranks.rank])]
        return torch.from_numpy(self.forest.base + np.concatenate(ranks.gather(np.concatenate(outputs))))

    def contributions(self, table: FeatureTable, nodes: Tensor, typical: Sequence[float]) -> Tensor:
        parts = [self.forest.contributions(x) for x in _matrices(table, nodes)]
        return torch.from_numpy(np.concatenate(parts))

    def state(self) -> dict[str, Any]:
        return {"forest": self.forest.state(), "plan": self.plan and vars(self.plan)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        member = cls()
        member.forest = Forest.from_state(state["forest"])
        member.plan = state["plan"] and Plan(**state["plan"])
        return member


def _matrices(table: FeatureTable, nodes: Tensor) -> Iterator[np.ndarray]:
    rows = nodes.numpy()
    return (tree_matrix(table, rows[start : start + CHUNK_ROWS]) for start in range(0, max(len(rows), 1), CHUNK_ROWS))
