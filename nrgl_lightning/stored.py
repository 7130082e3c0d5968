"""What a checkpoint holds: layers built from the data, and what was fitted with them."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import asdict
from typing import Any, Self
from weakref import WeakKeyDictionary

import torch
from lightning import LightningModule
from torch import Tensor

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.data.splits import Split
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError
from nrgl_lightning.labels.selection import Selection
from nrgl_lightning.models.checkpoint import FORMAT_VERSION, check_version, read_checkpoint
from nrgl_lightning.nn.encoder import Encoder, Statistics
from nrgl_lightning.nn.network import Network


class StoredModel(LightningModule):
    """Three copies of a network, of which `selected`, from the best epoch so far, is the one that scores."""

    network: Network  # the copy that is trained
    average: Network  # its moving average, which is validated
    selected: Network

    def __init__(self, network: Network, encoder: Encoder, learned_edges: bool) -> None:
        super().__init__()
        self.blueprint = (network, encoder)  # unbuilt, and in a tuple so as not to be submodules
        self.learned_edges = learned_edges
        self.schema: Schema | None = None
        self.statistics: Statistics = {}
        self.prior = 0.0
        self.selection = Selection()
        self.data_settings: dict[str, Any] = {}
        self.fingerprint: dict[str, str] = {}
        self.last_times: dict[str, float] = {}  # of the `train` and the `val` nodes, under a temporal split
        self._inputs: WeakKeyDictionary[Graph, tuple[Graph, Tensor]] = WeakKeyDictionary()

    def meet(self, data: GraphDataModule, taught: Split) -> None:
        """Get ready to train: fit the encoder unless that is done, and forget a best epoch on other data."""
        if self.schema is None:
            schema = Schema.of(taught.graph)
            statistics = self.blueprint[1].measure(schema.conform(taught.graph), taught.nodes, taught.labels)
            self.build(schema, statistics, float(taught.labels.double().mean().logit()))
        if self.fingerprint != data.fingerprint:
            self.selection, self.fingerprint, self.data_settings = Selection(), data.fingerprint, data.settings()
            timed = ("train", "val") if data.split_kind == "temporal" else ()
            self.last_times = {name: float(data.parts[name].times.max()) for name in timed}

    def inputs(self, graph: Graph) -> tuple[Graph, Tensor]:
        """The graph under the model's schema, and its prepared features. Both are kept while the graph lives."""
        if graph not in self._inputs:
            assert self.schema is not None
            conformed = self.schema.conform(graph)
            conformed = conformed.merged() if self.network.merges_relations else conformed
            with torch.inference_mode(False):
                self._inputs[graph] = conformed, self.selected.encoder.prepare(conformed)
        return self._inputs[graph]

    def build(self, schema: Schema, statistics: Statistics, prior: float) -> None:
        """Make the layers. Their sizes follow from the data, so this waits for a graph or a checkpoint."""
        self.schema, self.statistics, self.prior = schema, statistics, prior
        network, encoder = deepcopy(self.blueprint)
        network.learned_edges = self.learned_edges
        network.build(encoder, statistics, len(schema.relations), prior)
        self.network = network.to(self.device)
        self.average, self.selected = (deepcopy(network).requires_grad_(False) for _ in range(2))
        self._inputs.clear()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_inputs"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({**state, "_inputs": WeakKeyDictionary()})

    def get_extra_state(self) -> dict[str, Any]:
        return {
            "schema": self.schema and asdict(self.schema),
            "statistics": self.statistics,
            "prior": self.prior,
            "selection": asdict(self.selection),
            "data": self.data_settings,
            "fingerprint": self.fingerprint,
            "last_times": self.last_times,
        }

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.selection = Selection.from_dict(state["selection"])
        self.data_settings, self.fingerprint = state["data"], state["fingerprint"]
        self.last_times = state.get("last_times", self.last_times)  # format 1 may lack them

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        """Build the layers that the state describes, and fill them. Absent copies start from `selected`."""
        extra = state_dict["_extra_state"]
        statistics = {name: values.cpu() for name, values in extra["statistics"].items()}
        self.build(Schema.from_dict(extra["schema"]), statistics, extra["prior"])
        copies = {
            name.replace("selected", copy, 1): weight
            for name, weight in state_dict.items()
            if name.startswith("selected.")
            for copy in ("network", "average")
        }
        return super().load_state_dict({**copies, **state_dict}, strict, assign)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["nrgl_format"] = FORMAT_VERSION
        if "optimizer_states" not in checkpoint:  # training cannot resume from it, so it needs only one copy
            weights = checkpoint["state_dict"].items()
            checkpoint["state_dict"] = {k: v for k, v in weights if not k.startswith(("network.", "average."))}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        check_version(checkpoint, "The checkpoint")
        for name in ("network", "encoder", "structure_augmentation", "noise_correction", "learn_from_validation"):
            if (stored := checkpoint["hyper_parameters"][name]) != self.hparams[name]:
                raise InputError(
                    f"The checkpoint was trained with {name} = {stored}, not {self.hparams[name]}. "
                    "Load it with its own settings, as load_from_checkpoint does."
                )
        if self._trainer and self.trainer.state.fn == "fit":
            if "optimizer_states" not in checkpoint:
                raise InputError("This checkpoint holds only the model. Resume from the run's last.ckpt.")
            if checkpoint["state_dict"]["_extra_state"]["fingerprint"] != self.fingerprint:
                raise InputError(
                    "The data, split or labels are not the checkpoint's. Restore them, or start a new run."
                )

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, map_location: Any = None, **overrides: Any) -> Self:  # type: ignore[override]
        """Load a model, ready to score, onto the CPU or `map_location`. `overrides` replace its arguments."""
        checkpoint = read_checkpoint(checkpoint_path)
        overrides.pop("weights_only", None)  # Lightning's argument; it is always on here
        arguments = {**checkpoint["hyper_parameters"], **overrides}
        for name, base in (("network", Network), ("encoder", Encoder)):
            if name not in overrides:
                arguments[name] = base.rebuild(arguments[name])
        model = cls(**arguments)
        model.on_load_checkpoint(checkpoint)
        model.load_state_dict(checkpoint["state_dict"])
        return model.to(map_location or "cpu").eval()
