"""Methods that have some labels re-checked, by an analyst who knows the true ones."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from nrgl_lightning.baselines.cleanlab import Cleanlab
from nrgl_lightning.baselines.folded_trees import FoldedTrees
from nrgl_lightning.baselines.method import Method, Outcome
from nrgl_lightning.baselines.nrgl import Recipe
from nrgl_lightning.benchmark.given_labels import GivenLabels
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.inspection.queue import review_queue
from nrgl_lightning.io.output import write_table
from nrgl_lightning.utils.seeding import stream


class Trusted(Recipe):
    """An oracle: the default recipe on the true training and validation labels."""

    def fit(self, data: GraphDataModule) -> Outcome:
        outcome = super().fit(GivenLabels.of(data, data.oracle_labels.long(), noise_rate=0.0))
        return Outcome(outcome.val_scores, outcome.scores, outcome.threshold)


@dataclass
class Checked(Method):
    """A method with a budget of checks.

    Args:
        size: How many labels are checked.
        large_size: That number where there are more than `large` labels.
        large: See above.
    """

    size: int = 300
    large_size: int = 1000
    large: int = 20_000

    def budget(self, data: GraphDataModule) -> int:
        """The number of checks on `data`."""
        return min(self.large_size if len(data.known) > self.large else self.size, len(data.known))


class Reviewed(Checked):
    """The loop that a user goes through: fit, draw a queue, answer it, and fit again."""

    def fit(self, data: GraphDataModule) -> Outcome:
        first = Recipe().fit(data).model
        assert first is not None
        queue = review_queue(first, data, self.budget(data))
        truth = dict(zip(data.graph.ids.tolist(), data.oracle_labels.tolist(), strict=True))
        queue["verified_label"] = np.array([truth[name.encode()] for name in queue["id"]])
        with TemporaryDirectory() as folder:
            write_table(Path(folder, "queue.csv"), queue)
            outcome = Recipe().fit(replace(data, reviews=Path(folder, "queue.csv")))
        assert outcome.model is not None and outcome.model.reviews is not None
        dependence = outcome.model.reviews.dependence
        outcome.figures["dependence_found"] = float(bool(dependence and dependence.found))
        return outcome


class CheckedTrees(Checked):
    """The like-for-like trees. Rows are drawn in proportion to the root of their score, and corrected."""

    def fit(self, data: GraphDataModule) -> Outcome:
        first = FoldedTrees(noise_correction=False)
        first.fit(data)
        chances = first.plain_logits.sigmoid().sqrt()
        rows = torch.multinomial(chances, self.budget(data), generator=stream(data.seed, "checks"))
        return FoldedTrees().fit(_corrected(data, rows))


class CheckedCleanlab(Checked):
    """cleanlab's loop: its most suspect labels are corrected, and the like-for-like trees train again."""

    def fit(self, data: GraphDataModule) -> Outcome:
        suspicion = Cleanlab().fit(data).suspicion
        assert suspicion is not None
        return FoldedTrees().fit(_corrected(data, suspicion.topk(self.budget(data)).indices))


def _corrected(data: GraphDataModule, rows: torch.Tensor) -> GraphDataModule:
    """The data with the true labels at these `rows` of `data.known`, marked as verified."""
    nodes = data.known.nodes[rows]
    given = data.noisy_labels.index_put((nodes,), data.oracle_labels[nodes].long())
    verified = np.isin(np.arange(len(given)), nodes.numpy())
    return GivenLabels.of(data, given, source=replace(data.source_graph, verified=verified), drop_columns=())
