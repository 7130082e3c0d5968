"""A trained model: what a checkpoint holds, and how it scores a graph."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import asdict
from typing import Any, Self
from weakref import WeakKeyDictionary

import torch
from lightning import LightningModule
from torch import Tensor

from nrgl_lightning.checkpoint import FORMAT_VERSION, check_version, read_checkpoint
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError
from nrgl_lightning.labels.calibration import Calibration
from nrgl_lightning.labels.parts import Part
from nrgl_lightning.labels.selection import Selection
from nrgl_lightning.labels.splits import stratified_split
from nrgl_lightning.metrics import detection_metrics, macro_f1
from nrgl_lightning.nn.encoder import Encoder, Statistics
from nrgl_lightning.nn.network import Network
from nrgl_lightning.scoring import ExactBlock, Ranks
from nrgl_lightning.seeding import stream


class Detector(LightningModule):
    """Scores with `selected`, a copy of the network from the best epoch so far. `NRGL` adds the training."""

    network: Network  # the copy that is trained
    average: Network  # its moving average, which is validated
    selected: Network

    def __init__(
        self,
        network: Network,
        encoder: Encoder,
        learned_edges: bool,
        noise_correction: bool,
        threshold: float | None,
    ) -> None:
        super().__init__()
        self.blueprint = (network, encoder)  # unbuilt, and in a tuple so as not to be submodules
        self.learned_edges, self.noise_correction, self.fixed_threshold = (
            learned_edges,
            noise_correction,
            threshold,
        )
        self.schema: Schema | None = None
        self.statistics: Statistics = {}
        self.prior = 0.0
        self.selection = Selection()
        self.data_settings: dict[str, Any] = {}
        self.fingerprint: dict[str, str] = {}
        self._inputs: WeakKeyDictionary[Graph, tuple[Graph, Tensor]] = WeakKeyDictionary()

    @property
    def threshold(self) -> float:
        """Nodes that score this or more are flagged."""
        return self.selection.threshold if self.fixed_threshold is None else self.fixed_threshold

    @property
    def estimates(self) -> dict[str, float]:
        """The two flip rates of the training labels, and the true share of anomalies."""
        estimates = {**asdict(self.selection.calibration.rates), "prevalence": self.selection.prevalence}
        return {f"estimated/{name}": value for name, value in estimates.items()}

    def data(self, source: Any = None, edges: Any = None, **settings: Any) -> GraphDataModule:
        """A DataModule with the settings of training, for the training data or for another `source`."""
        self.require_trained()
        named = {} if source is None else {"source": source, "edges": edges}
        settings = {**self.data_settings, "verbose": False, **named, **settings}
        if settings["source"] is None:
            raise InputError("The model was trained on data in memory. Give that data, or other data, as the source.")
        data = GraphDataModule(**settings)
        data.schema = self.schema
        return data

    def score(self, source: Any, edges: Any = None) -> Tensor:
        """Each node's probability of being an anomaly, as float64 in the source's row order.

        `source` and `edges` are as for `GraphDataModule`. No labels are needed.
        """
        graph = self.data(source, edges).graph
        return self.probability(self.logits(graph))

    def logits(self, graph: Graph, nodes: Tensor | None = None, ranks: Ranks | None = None) -> Tensor:
        """The selected network's logits, before calibration, for `nodes` or for all."""
        self.require_trained()
        nodes = torch.arange(graph.num_nodes) if nodes is None else nodes
        return self.selected.decide(self.exact(self.selected, self.block(graph, nodes, ranks)).mean(2))

    def probability(self, logits: Tensor, selection: Selection | None = None) -> Tensor:
        """Scores from logits, calibrated if the model allows for noise."""
        calibration = (selection or self.selection).calibration
        return (calibration if self.noise_correction else Calibration()).anomaly(logits)

    def folds(self, data: GraphDataModule) -> Tensor:
        """Which member holds out each training label: bool [n, members]. A lone member holds out none."""
        members = self.network.members
        fold = stratified_split(data.parts["train"].labels, [1 / members] * members, stream(data.seed, "folds"))
        return (fold[:, None] == torch.arange(members)) & (members > 1)

    def held_out(self, logits: Tensor, data: GraphDataModule) -> Tensor:
        """Of the training nodes' `logits` [n, 2, members], those [n, 2] of the member that held each out."""
        return logits[torch.arange(len(logits)), :, self.folds(data).long().argmax(1)]

    def exact(self, network: Network, block: ExactBlock) -> Tensor:
        """`network`'s logits [n, 2, members] from all neighbours, in full precision, on the CPU."""
        with torch.no_grad(), torch.autocast(self.device.type, enabled=False):
            logits = network.eval()(block).cpu()
        if not logits.isfinite().all():
            raise InputError(
                f"{block.graph.origin}: the model's outputs are not finite. Train it with a lower learning rate."
            )
        return logits

    def block(self, graph: Graph, nodes: Tensor, ranks: Ranks | None = None) -> ExactBlock:
        return ExactBlock(*self.inputs(graph), nodes, self.device, ranks or Ranks())

    def inputs(self, graph: Graph) -> tuple[Graph, Tensor]:
        """The graph under the model's schema, and its prepared features. Both are kept while the graph lives."""
        if graph not in self._inputs:
            assert self.schema is not None
            conformed = self.schema.conform(graph)
            conformed = conformed.merged() if self.network.merges_relations else conformed
            with torch.inference_mode(False):
                self._inputs[graph] = conformed, self.selected.encoder.prepare(conformed)
        return self._inputs[graph]

    def require_trained(self) -> None:
        if self.selection.epoch < 0:
            raise InputError("The model has not been trained. Fit it, or load a checkpoint.")

    @property
    def ranks(self) -> Ranks:
        return Ranks(self.trainer.global_rank, self.trainer.world_size)

    @property
    def datamodule(self) -> GraphDataModule:
        data = getattr(self.trainer, "datamodule", None)
        if not isinstance(data, GraphDataModule):
            raise InputError("NRGL needs a GraphDataModule. Pass one to the Trainer, as datamodule=.")
        return data

    def test_step(self, part: Part) -> None:
        self.evaluate(part, "test")

    def predict_step(self, graph: Graph) -> Tensor:
        """All nodes' scores, on every rank."""
        return self.probability(self.logits(graph, ranks=self.ranks))

    def evaluate(self, part: Part, stage: str) -> None:
        """Log the selected network's metrics."""
        self.require_trained()
        seen = self.datamodule.fingerprint
        if seen["graph"] == self.fingerprint["graph"] and seen["split"] != self.fingerprint["split"]:
            raise InputError(
                f"{part.graph.origin}: is not split as it was in training, so the model has learned from some of "
                f"these {stage} nodes. Use the seed, split and labels of training."
            )
        scores = self.probability(self.logits(part.graph, part.nodes, self.ranks))
        metrics = detection_metrics(scores, part.labels, self.threshold)
        metrics["macro_f1_at_half"] = macro_f1(scores >= 0.5, part.labels)
        self.record({f"{stage}/{name}": value for name, value in metrics.items()})

    def record(self, figures: Mapping[str, float]) -> None:
        """Log one value per epoch for each figure. All ranks hold the same values, so none are exchanged."""
        for name, value in figures.items():
            shown = name in ("val/auroc", "loss/label")
            self.log(name, value, shown, on_epoch=True, batch_size=1, sync_dist=True, rank_zero_only=True)

    def meet(self, data: GraphDataModule) -> None:
        """Get ready to train on `data`: fit the encoder if this is the first, and forget a best epoch on other data."""
        train = data.parts["train"]
        if self.schema is None:
            schema = Schema.of(train.graph)
            statistics = self.blueprint[1].measure(schema.conform(train.graph), train.nodes, train.labels)
            self.build(schema, statistics, float(train.labels.double().mean().logit()))
        if self.fingerprint != data.fingerprint:
            self.selection, self.fingerprint, self.data_settings = (
                Selection(),
                data.fingerprint,
                data.settings(),
            )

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
        }

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.selection = Selection.from_dict(state["selection"])
        self.data_settings, self.fingerprint = state["data"], state["fingerprint"]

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
        for name in ("network", "encoder", "structure_augmentation", "noise_correction"):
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
