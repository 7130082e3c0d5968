"""Which labels a model learns from, and which fold holds each out."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from nrgl_lightning.data.graph import exact_times
from nrgl_lightning.data.splits import Split


@dataclass(frozen=True)
class Folds:
    """Each member of an ensemble has one model per fold, which learns from the labels of all other folds.

    So every label has an out-of-fold logit, and the ensemble can learn from the validation labels too.
    """

    train: Split
    val: Split
    known: Split  # the training and then the validation nodes, numbered in the whole graph
    fit_split: Split  # the nodes to learn from: the training nodes, perhaps followed by the validation nodes
    fold_index: Tensor  # [len(fit_split)] the fold that holds each out
    count: int
    by_time: bool = False  # whether the folds are periods, of which the validation nodes are the last
    holds_out: bool = True  # if not, as in a refit, every model learns from every label

    @property
    def train_mask(self) -> Tensor:
        """Bool [len(fit_split), count]: which models learn from each label. A lone model learns from all."""
        return (self.fold_index[:, None] != torch.arange(self.count)) | (self.count == 1 or not self.holds_out)

    @property
    def val_rows(self) -> slice:
        """Where the validation nodes are in `known`."""
        return slice(len(self.train), None)

    @property
    def unseen_rows(self) -> slice:
        """The rows of `known` whose out-of-fold logits owe nothing to their own labels."""
        return slice(None) if self.count > 1 else self.val_rows

    @property
    def typical_rows(self) -> slice | Tensor:
        """The `unseen_rows` that are like later rows. In the first period every entity is new, and no label known."""
        return self.fold_index > 0 if self.by_time else self.unseen_rows

    @property
    def selection_rows(self) -> slice:
        """The rows of `known` that choose between models. Of periods, only the last is judged from its past alone."""
        return self.val_rows if self.by_time else self.unseen_rows

    def with_posteriors(self, known: Split) -> "Folds":
        """The same folds, with the posteriors that `known` has for the same nodes."""
        assert known.posterior is not None
        train = replace(self.train, posterior=known.posterior[: len(self.train)])
        val = replace(self.val, posterior=known.posterior[self.val_rows])
        fit_split = replace(self.fit_split, posterior=known.posterior[: len(self.fit_split)])
        return replace(self, train=train, val=val, known=known, fit_split=fit_split)

    def take(self, is_kept: Tensor) -> "Folds":
        """The same folds with only some rows of `known`, given as bool [len(known)]."""
        is_fitted = is_kept[: len(self.fit_split)]
        return replace(
            self,
            train=self.train.take(is_kept[: len(self.train)]),
            val=self.val.take(is_kept[self.val_rows]),
            known=self.known.take(is_kept),
            fit_split=self.fit_split.take(is_fitted),
            fold_index=self.fold_index[is_fitted],
        )

    def splits(self) -> list[Split]:
        """The nodes of `known`, each in the graph that it is scored in."""
        return [self.train + self.val] if self.val.graph is self.train.graph else [self.train, self.val]

    def out_of_fold(self, logits: Tensor) -> Tensor:
        """Reduce `logits` [len(known), ..., count] to those of the models that did not learn from each node."""
        num_fitted = len(self.fit_split)
        held_out = logits[torch.arange(num_fitted), ..., self.fold_index]
        return torch.cat([held_out, logits[num_fitted:].mean(-1)])


def periods(part: Split, count: int) -> Tensor:
    """Cut `part` into `count` periods with equal numbers of anomaly labels. Equal times stay together."""
    time = torch.from_numpy(exact_times(part.graph))[part.nodes]
    anomalies = time[part.labels == 1].sort().values
    starts = torch.arange(1, count) * len(anomalies) // count
    return torch.bucketize(time, anomalies[starts], right=True)
