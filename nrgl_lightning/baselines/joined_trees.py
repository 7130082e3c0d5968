"""The peer on related tables: the like-for-like trees, on a join as it is made by hand."""

from dataclasses import dataclass

import numpy as np

from nrgl_lightning.baselines.folded_trees import NUM_FOLDS, FoldedTrees
from nrgl_lightning.baselines.method import Outcome
from nrgl_lightning.baselines.trees import extra
from nrgl_lightning.data.bags import NO_KEY, Bag
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.datamodule import GraphDataModule

PRIOR_ROWS = 10  # Each value's own rows are joined by this many with the usual share of frauds.
NO_FOLD = -1


@dataclass
class JoinedTrees(FoldedTrees):
    """Beside the summaries of numbers, each category of a related table gives its frequency and its share of frauds.

    Both are summarised by their mean, least and greatest. A parent's shares come from the other folds' parents.
    It needs a split in which all parts are of one graph.
    """

    def fit(self, data: GraphDataModule) -> Outcome:
        folds = data.folds(NUM_FOLDS, learn_from_validation=True, whole_validation=True)
        nodes = folds.fit_split.nodes.numpy()
        self.labels = np.full(data.graph.num_nodes, np.nan)
        self.labels[nodes] = folds.fit_split.labels.numpy()
        self.fold = np.full(data.graph.num_nodes, NO_FOLD)
        self.fold[nodes] = folds.fold_index.numpy()
        return super().fit(data)

    def table(self, graph: Graph) -> np.ndarray:
        return np.hstack([super().table(graph), *map(self._summaries, graph.bags.values())], dtype=np.float32)

    def _summaries(self, bag: Bag) -> np.ndarray:
        parent = np.repeat(np.arange(len(bag.start)), bag.stop - bag.start)
        values = np.concatenate([bag.keys[start:stop] for start, stop in zip(bag.start, bag.stop, strict=True)])
        columns = {"parent": parent, "value": values, "label": self.labels[parent], "fold": self.fold[parent]}
        rows = extra("pandas").DataFrame(columns)[values != NO_KEY]
        every, own = (rows.groupby(keys)["label"].transform for keys in ("value", ["value", "fold"]))
        frauds = every("sum") - own("sum") + PRIOR_ROWS * np.nanmean(self.labels)
        rows = rows.assign(frequency=every("size"), share=frauds / (every("count") - own("count") + PRIOR_ROWS))
        summaries = rows.groupby("parent")[["frequency", "share"]].agg(["mean", "min", "max"])
        return summaries.reindex(range(len(bag.start))).to_numpy()
