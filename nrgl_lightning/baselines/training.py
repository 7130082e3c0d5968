"""The training loop and the selection rule that all graph baselines share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nrgl_lightning.baselines.features import standardised
from nrgl_lightning.baselines.method import Method, Outcome
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.splits import Split
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError
from nrgl_lightning.metrics import auroc

Inputs = TypeVar("Inputs")


class BaselineNetwork(nn.Module, ABC, Generic[Inputs]):
    """A baseline's weights and loss. Unless overridden, `forward(inputs, nodes)` gives two logits a node."""

    @abstractmethod
    def prepare(self, graph: Graph, x: Tensor) -> Inputs:
        """Compute, once for each graph, all that training does not change."""

    def losses(self, inputs: Inputs, train: Split, epoch: int) -> Iterator[Tensor]:
        """One loss for each step of an epoch. By default, one class-balanced cross-entropy."""
        yield F.cross_entropy(self(inputs, train.nodes), train.labels, weight=1 / train.labels.bincount())

    def scores(self, inputs: Inputs, nodes: Tensor) -> Tensor:
        return anomaly_probability(self(inputs, nodes))

    def after_validation(self, inputs: Inputs, val: Split) -> None:
        """A hook for networks that steer their training by the validation labels."""

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": [parameter for parameter in self.parameters() if parameter.requires_grad]}]


@dataclass(kw_only=True)
class NetworkMethod(Method):
    """Trains a network with Adam, and keeps the epoch with the best validation AUROC.

    Args:
        learning_rate: Adam's rate.
        weight_decay: Adam's L2 penalty.
        max_epochs: The most epochs to train.
        patience: Stop after this many epochs without a better validation AUROC. None never stops early.
        validate_every: Epochs between validations. The last epoch is always validated.
        device: Where to train, such as `cpu` or `cuda:1`. Default: the first GPU if there is one.
    """

    learning_rate: float = 0.01
    weight_decay: float = 0.0
    max_epochs: int = 200
    patience: int | None = 50
    validate_every: int = 1
    device: str | None = None

    def __post_init__(self) -> None:
        for name in ("max_epochs", "patience", "validate_every"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise InputError(f"{type(self).__name__}: {name} is {value!r}. Give 1 or more.")
        if self.device not in (None, *(known := _devices())):
            raise InputError(f"{type(self).__name__}: device is {self.device!r}. Give {' or '.join(known)}.")

    @abstractmethod
    def network(self, features: int, train: Split) -> BaselineNetwork:
        """A new network for inputs of this width."""

    def fit(self, data: GraphDataModule) -> Outcome:
        train = data.parts["train"]
        val = data.parts["val"]
        train.require_both_classes("train")
        val.require_both_classes("val")
        device = self.device or _devices()[0]
        x = standardised(train.graph, train).to(device)
        network = self.network(x.shape[1], train).to(device)
        train_inputs = network.prepare(train.graph, x)

        def inputs(graph: Graph) -> Any:
            return train_inputs if graph is train.graph else network.prepare(graph, standardised(graph, train).to(x))

        def moved(part: Split) -> Split:
            return replace(part, nodes=part.nodes.to(device), labels=part.labels.to(device))

        best, epochs = self._train(network, train_inputs, moved(train), inputs(val.graph), moved(val))
        network.load_state_dict(best.state)
        with torch.no_grad():
            scores = network.eval().scores(inputs(data.graph), torch.arange(data.graph.num_nodes, device=device))
        return Outcome(best.val_scores.cpu(), scores.cpu(), figures={"best_epoch": best.epoch, "epochs": epochs})

    def _train(
        self, network: BaselineNetwork[Inputs], inputs: Inputs, train: Split, val_inputs: Inputs, val: Split
    ) -> tuple["_Best", int]:
        """The best epoch, and the number of epochs run."""
        groups = network.parameter_groups()
        optimiser = torch.optim.Adam(groups, self.learning_rate, weight_decay=self.weight_decay, fused=True)
        best = _Best()
        for epoch in range(self.max_epochs):
            for loss in network.train().losses(inputs, train, epoch):
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
            if (epoch + 1) % self.validate_every == 0 or epoch + 1 == self.max_epochs:
                best.validate(network, val_inputs, val, epoch)
                if self.patience is not None and epoch - best.epoch >= self.patience:
                    break
        return best, epoch + 1


class _Best:
    """The epoch with the best validation AUROC so far, counted from 0."""

    def __init__(self) -> None:
        self.auroc = -1.0
        self.epoch = 0
        self.val_scores = torch.empty(0)
        self.state: dict[str, Tensor] = {}

    @torch.no_grad()
    def validate(self, network: BaselineNetwork[Inputs], inputs: Inputs, val: Split, epoch: int) -> None:
        scores = network.eval().scores(inputs, val.nodes)
        if (merit := auroc(scores, val.labels)) > self.auroc:
            self.auroc = merit
            self.epoch = epoch
            self.val_scores = scores
            self.state = deepcopy(network.state_dict())
        network.after_validation(inputs, val)


def _devices() -> list[str]:
    """This machine's devices, the best first."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    return ["cuda", *gpus, "cpu"] if gpus else ["cpu"]


def anomaly_probability(logits: Tensor) -> Tensor:
    """[..., 2] -> [...], in float64 so that confident scores do not tie."""
    return (logits[..., 1] - logits[..., 0]).double().sigmoid()
