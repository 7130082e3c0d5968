"""Lightning's side of an ensemble: checkpoints, and the test and predict loops. `NRGL` adds the training."""

from collections.abc import Mapping, Sequence
from copy import copy, deepcopy
from typing import Any, Self

from lightning import LightningModule, Trainer
from torch import Tensor

from nrgl_lightning.adapting import adapt
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.splits import FEW_ANOMALIES, Split
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError
from nrgl_lightning.evaluation.budget import NO_BUDGET, Budget
from nrgl_lightning.evaluation.measurement import Measurement
from nrgl_lightning.features.feature import FeatureMaker
from nrgl_lightning.models.checkpoint import ENSEMBLE_KEY, FORMAT_VERSION, ensemble_state, read_checkpoint, upgraded
from nrgl_lightning.models.ensemble import Ensemble, checked_threshold, not_trained
from nrgl_lightning.models.network_member import Template
from nrgl_lightning.models.parts import built_parts
from nrgl_lightning.models.replay import Replay
from nrgl_lightning.nn.network import Network
from nrgl_lightning.utils.process_group import ProcessGroup
from nrgl_lightning.utils.values import without_numpy

FIXED_ARGUMENTS = ("network", "encoder", "folds", "structure_augmentation", "noise_correction", "learn_from_validation")
FITTED_ARGUMENTS = ("features", "members", "boosted_trees")  # what they made comes with a checkpoint
SHOWN_METRICS = ("val/auroc", "val/average_precision")


class EnsembleModule(LightningModule):
    """Owns an `Ensemble`, and the two copies of its network that training works on."""

    network: Network  # the copy that is trained
    ema_network: Network  # its moving average, which is validated
    budget: Budget = NO_BUDGET  # at which the figures by day are taken
    measurement: Measurement  # of the last test or validation outside a fit

    def __init__(self, template: Template, feature_makers: Sequence[FeatureMaker]) -> None:
        super().__init__()
        self.feature_makers = feature_makers
        self.template = template
        self._ensemble: Ensemble | None = None
        self._replay: Replay | None = None  # only in the twin that is refitted

    @property
    def ensemble(self) -> Ensemble:
        """The trained model, which scores without Lightning."""
        if self._ensemble is None:
            raise not_trained()
        return self._ensemble.to(self.device)

    def adopt(self, ensemble: Ensemble) -> None:
        """Take `ensemble` as the model, and start both copies from the network that its folds trained."""
        self.deploy(ensemble)
        self.ema_network = deepcopy(self.ensemble.measured.network.best_network)
        self.network = deepcopy(self.ema_network).requires_grad_(True)

    def deploy(self, ensemble: Ensemble) -> None:
        """Score with `ensemble`, and leave the state of training as it is."""
        self._ensemble = ensemble
        ensemble.threshold = self.hparams["threshold"]

    def twin(self, replay: Replay) -> Self:
        """A module of the same class and options, which trains the fresh ensemble of `replay`."""
        twin = copy(self)
        twin._modules = dict(self._modules)
        twin._replay = replay
        twin.adopt(replay.fresh)
        return twin

    def score(self, source: Any, edges: Any = None, history: Any = None, **options: Any) -> Tensor:
        """Each node's probability of the anomaly label or, if `corrected_for_noise`, of truly being an anomaly."""
        return self.ensemble.score(source, edges, history, **options)

    @property
    def threshold(self) -> float:
        """Nodes that score this or more are flagged. It can be set, and None restores the one of training."""
        return self.ensemble.threshold

    @threshold.setter
    def threshold(self, value: float | None) -> None:
        self.hparams["threshold"] = checked_threshold(value)
        if self._ensemble:
            self._ensemble.threshold = value

    @property
    def corrected_for_noise(self) -> bool:
        """True if a score is the probability of the true class. False if it is that of the label that a row gets."""
        return self.ensemble.corrected_for_noise

    @property
    def estimates(self) -> dict[str, float]:
        """The two flip rates of the training labels and the true share of anomalies, each with a 90% range."""
        return self.ensemble.decision.figures()

    @property
    def best_epoch(self) -> int:
        """The epoch whose weights score, or −1 before any."""
        return self._ensemble.fitted.epoch if self._ensemble and self._ensemble.fitted else -1

    def data(self, source: Any = None, edges: Any = None, **settings: Any) -> GraphDataModule:
        """A DataModule with the settings of training, for the training data or for another `source`."""
        data = GraphDataModule(**{"verbose": False, **self.ensemble.settings_for(source, edges, **settings)})
        self.ensemble.instruct(data)
        return data

    @property
    def trainer(self) -> Trainer:
        return super().trainer

    @trainer.setter
    def trainer(self, trainer: Trainer | None) -> None:
        """A Trainer takes the module before it picks a checkpoint or a device, and before any data is read."""
        self._trainer = trainer
        if trainer is not None:
            adapt(trainer)
            data = getattr(trainer, "datamodule", None)
            if self._ensemble and isinstance(data, GraphDataModule):
                self._ensemble.instruct(data)

    @property
    def datamodule(self) -> GraphDataModule:
        """The Trainer's data."""
        data = getattr(self.trainer, "datamodule", None)
        if not isinstance(data, GraphDataModule):
            raise InputError("NRGL needs a GraphDataModule. Pass one to the Trainer, as datamodule=.")
        return data

    @property
    def ranks(self) -> ProcessGroup:
        """The Trainer's processes."""
        return ProcessGroup(self.trainer.global_rank, self.trainer.world_size)

    def test_step(self, part: Split) -> None:
        self.measure("test")

    def predict_step(self, graph: Graph) -> Tensor:
        """The scores of all nodes but those of history, on every rank."""
        return self.ensemble.predict(graph, self.datamodule.history is not None, self.ranks)

    def measure(self, stage: str) -> None:
        """Log the ensemble's figures on the `val` or `test` nodes, with their ranges."""
        self.measurement = Measurement.of(self.ensemble, self.datamodule, stage, self.budget, self.ranks)
        self.log_metrics(self.measurement.figures)

    def log_metrics(self, figures: Mapping[str, float]) -> None:
        """Log one value per epoch for each figure. All ranks hold the same values, so none are exchanged."""
        for name, value in figures.items():
            shown = name in SHOWN_METRICS or (name == "val/anomalies" and value < FEW_ANOMALIES)
            self.log(name, value, shown, on_epoch=True, batch_size=1, sync_dist=True, rank_zero_only=True)

    def get_extra_state(self) -> dict[str, Any] | None:
        return self.ensemble.state() if self._ensemble else None

    def set_extra_state(self, state: dict[str, Any]) -> None:
        """Nothing is left to do: `load_state_dict` needs the ensemble before the weights."""

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        """Build the ensemble that the state holds. Copies that it lacks start from the ensemble's network."""
        self.adopt(Ensemble.from_state(state_dict[ENSEMBLE_KEY], self.template))
        return super().load_state_dict({**self.state_dict(), **state_dict}, strict, assign)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["nrgl_format"] = FORMAT_VERSION
        checkpoint["hyper_parameters"]["threshold"] = self.ensemble.fixed_threshold
        if "optimizer_states" not in checkpoint:  # training cannot resume from it, so it needs only the ensemble
            checkpoint["state_dict"] = {ENSEMBLE_KEY: ensemble_state(checkpoint)}
        checkpoint.update(without_numpy(checkpoint))  # the safe loader refuses NumPy's types

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint.update(upgraded(checkpoint, "The checkpoint"))
        stored = checkpoint["hyper_parameters"]
        for name in FIXED_ARGUMENTS:
            if not _agrees(stored[name], self.hparams[name]):
                raise InputError(
                    f"The checkpoint was trained with {name} = {stored[name]}, not {self.hparams[name]}. "
                    "Load it with its own settings, as load_from_checkpoint does."
                )
        self.hparams.update({name: stored[name] for name in FITTED_ARGUMENTS})
        if self._trainer is None or self.trainer.state.fn is None or self.trainer.state.finished:
            return
        ensemble = Ensemble.from_state(ensemble_state(checkpoint), self.template)
        ensemble.instruct(self.datamodule)
        if self.trainer.state.fn == "fit" and "optimizer_states" not in checkpoint:
            raise InputError("This checkpoint holds only the model. Resume from the run's last.ckpt.")
        if self.trainer.state.fn == "fit" and not ensemble.measured.record.can_resume(self.datamodule):
            raise InputError("The data, split or labels are not the checkpoint's. Restore them, or start a new run.")

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, map_location: Any = None, **overrides: Any) -> Self:  # type: ignore[override]
        """Load a model, ready to score, onto the CPU or `map_location`. `overrides` replace its arguments."""
        checkpoint = read_checkpoint(checkpoint_path)
        overrides.pop("weights_only", None)  # Lightning's argument; it is always on here
        stored = {name: value for name, value in checkpoint["hyper_parameters"].items() if name not in overrides}
        model = cls(**stored | built_parts(stored) | overrides)
        model.on_load_checkpoint(checkpoint)
        model.load_state_dict(checkpoint["state_dict"])
        return model.to(map_location or "cpu").eval()


def _agrees(stored: Any, given: Any) -> bool:
    """Whether an argument is as it was stored. A class may since have gained arguments."""
    if isinstance(stored, dict) and isinstance(given, dict):
        return all(name in given and _agrees(value, given[name]) for name, value in stored.items())
    return bool(stored == given)
