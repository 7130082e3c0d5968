"""Scoring with a trained model."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.splits import Split
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError
from nrgl_lightning.labels.calibration import Calibration
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.labels.selection import Selection
from nrgl_lightning.metrics import detection_metrics
from nrgl_lightning.nn.network import Network
from nrgl_lightning.sampling.full_graph import FullGraphBlock, ProcessGroup
from nrgl_lightning.stored import StoredModel


class Detector(StoredModel):
    """Scores and measures graphs exactly. `NRGL` adds the training."""

    noise_correction: bool
    learn_from_validation: bool
    fixed_threshold: float | None

    @property
    def threshold(self) -> float:
        """Nodes that score this or more are flagged."""
        return self.selection.threshold if self.fixed_threshold is None else self.fixed_threshold

    @property
    def estimates(self) -> dict[str, float]:
        """The two flip rates of the training labels, and the true share of anomalies."""
        return self.selection.noise.figures()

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
        return self.scores_of(self.data(source, edges).graph)

    def scores_of(self, graph: Graph, nodes: Tensor | None = None, ranks: ProcessGroup | None = None) -> Tensor:
        """The scores of `nodes`, or of all, in a graph that has been read."""
        return self.probability(self.logits(graph, nodes, ranks))

    def logits(self, graph: Graph, nodes: Tensor | None = None, ranks: ProcessGroup | None = None) -> Tensor:
        """The selected network's logits, before calibration, for `nodes` or for all."""
        self.require_trained()
        nodes = torch.arange(graph.num_nodes) if nodes is None else nodes
        return self.selected.decide(self.exact(self.selected, self.block(graph, nodes, ranks)).mean(2))

    def probability(self, logits: Tensor, selection: Selection | None = None) -> Tensor:
        """Scores from logits, calibrated if the model allows for noise."""
        calibration = (selection or self.selection).calibration
        return (calibration if self.noise_correction else Calibration()).anomaly(logits)

    def curriculum(self, data: GraphDataModule, whole_validation: bool = False) -> Folds:
        """Validation labels teach only an ensemble, and not if they are later, known to be clean, or plentiful."""
        train, val, members = data.parts["train"], data.parts["val"], self.blueprint[0].members
        ordinary = val.graph is train.graph and not data.clean_validation and len(val) <= data.max_val_nodes
        teach = self.learn_from_validation and members > 1 and ordinary
        return Folds.plan(train, val if whole_validation else data.val_sample, members, teach, data.seed)

    def labelled(self, network: Network, plan: Folds, ranks: ProcessGroup | None = None) -> tuple[Tensor, Tensor]:
        """Logits [n, 2, members] for the training and then validation nodes, and the training graph's memory."""
        parts = [plan.train + plan.val] if plan.val.graph is plan.train.graph else [plan.train, plan.val]
        blocks = [self.block(part.graph, part.nodes, ranks) for part in parts]
        return torch.cat([self.exact(network, block) for block in blocks]), blocks[0].memory

    def stage_scores(self, data: GraphDataModule, stage: str, ranks: ProcessGroup | None = None) -> Tensor:
        """Scores of the `val` or `test` nodes that owe nothing to those nodes' own labels."""
        self.require_trained()
        part = data.parts[stage]
        if data.graph_fingerprint != self.fingerprint["graph"]:
            if len(data.parts["train"]) and self._may_have_learned(data, stage):
                raise InputError(
                    f"{part.graph.origin}: is not the graph of training, so there is no telling which {stage} nodes "
                    "the model learned from. Restore the data, or test new data whole, with --data.split random "
                    "--data.fractions '[0, 0, 1]'."
                )
        elif data.fingerprint["split"] != self.fingerprint["split"] or (
            stage == "val" and data.fingerprint != self.fingerprint
        ):
            raise InputError(
                f"{part.graph.origin}: the split or the labels differ from training's, and the model may have learned "
                f"from some of these {stage} nodes. Use the seed, split and labels of training."
            )
        elif stage == "val":
            plan = self.curriculum(data, whole_validation=True)
            views = plan.held_out(self.labelled(self.selected, plan, ranks)[0])
            return self.probability(self.selected.decide(views[-len(part) :]))
        return self.scores_of(part.graph, part.nodes, ranks)

    def _may_have_learned(self, data: GraphDataModule, stage: str) -> bool:
        """Whether the split of another graph than training's could put nodes that taught the model in `stage`."""
        if data.split_kind != "temporal":
            return data.split_kind == "random" or stage == "val"
        first = data.parts[stage].times.min()
        return self.has_source(data) and first <= self.last_times.get("train" if stage == "val" else "val", -torch.inf)

    def has_source(self, data: GraphDataModule) -> bool:
        """Whether `data` comes from where the training data did, though it may have changed since."""
        return data.settings()["source"] == self.data_settings["source"]

    def exact(self, network: Network, block: FullGraphBlock) -> Tensor:
        """`network`'s logits [n, 2, members] from all neighbours, in full precision, on the CPU."""
        with torch.no_grad(), torch.autocast(self.device.type, enabled=False):
            logits = network.eval()(block).cpu()
        if not logits.isfinite().all():
            raise InputError(
                f"{block.graph.origin}: the model's outputs are not finite. Train it with a lower learning rate."
            )
        return logits

    def block(self, graph: Graph, nodes: Tensor, ranks: ProcessGroup | None = None) -> FullGraphBlock:
        return FullGraphBlock(*self.inputs(graph), nodes, self.device, ranks or ProcessGroup())

    def require_trained(self) -> None:
        if self.selection.epoch < 0:
            raise InputError("The model has not been trained. Fit it, or load a checkpoint.")

    @property
    def ranks(self) -> ProcessGroup:
        return ProcessGroup(self.trainer.global_rank, self.trainer.world_size)

    @property
    def datamodule(self) -> GraphDataModule:
        data = getattr(self.trainer, "datamodule", None)
        if not isinstance(data, GraphDataModule):
            raise InputError("NRGL needs a GraphDataModule. Pass one to the Trainer, as datamodule=.")
        return data

    def test_step(self, part: Split) -> None:
        self.evaluate("test")

    def predict_step(self, graph: Graph) -> Tensor:
        """All nodes' scores, on every rank."""
        return self.scores_of(graph, ranks=self.ranks)

    def evaluate(self, stage: str) -> None:
        """Log the selected network's metrics."""
        part, scores = self.datamodule.parts[stage], self.stage_scores(self.datamodule, stage, self.ranks)
        metrics = detection_metrics(scores, part.labels, self.threshold)
        self.record({f"{stage}/{name}": value for name, value in metrics.items()})

    def record(self, figures: Mapping[str, float]) -> None:
        """Log one value per epoch for each figure. All ranks hold the same values, so none are exchanged."""
        for name, value in figures.items():
            shown = name in ("val/auroc", "val/average_precision")
            self.log(name, value, shown, on_epoch=True, batch_size=1, sync_dist=True, rank_zero_only=True)
