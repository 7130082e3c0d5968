"""Which labels a model learns from, and which of its members holds each out."""

from dataclasses import dataclass

import torch
from torch import Tensor

from nrgl_lightning.data.assignment import stratified_split
from nrgl_lightning.data.splits import Split
from nrgl_lightning.utils.seeding import stream


@dataclass(frozen=True)
class Folds:
    """An ensemble judges each label by the member that held it out. So it can learn from the validation labels
    too, and still validate on them."""

    train: Split
    val: Split
    taught: Split  # the training nodes, perhaps followed by the validation nodes
    holder: Tensor  # [len(taught)] the member that does not learn from each
    members: int

    @classmethod
    def plan(cls, train: Split, val: Split, members: int, with_validation: bool, seed: int) -> "Folds":
        taught = train + val if with_validation else train
        holder = stratified_split(taught.labels, [1 / members] * members, stream(seed, "folds"))
        return cls(train, val, taught, holder, members)

    @property
    def learners(self) -> Tensor:
        """Bool [len(taught), members]: who learns from each label. A lone member learns from all."""
        return (self.holder[:, None] != torch.arange(self.members)) | (self.members == 1)

    def held_out(self, logits: Tensor) -> Tensor:
        """Reduce the training and then validation nodes' `logits` [n, 2, members] to those that did not learn
        from each node: [n, 2]."""
        taught = len(self.taught)
        return torch.cat([logits[torch.arange(taught), :, self.holder], logits[taught:].mean(2)])
