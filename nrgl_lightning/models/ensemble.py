"""A trained model, which scores without Lightning."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.changes.drift import Distribution, Reference
from nrgl_lightning.changes.history import column_lines
from nrgl_lightning.changes.reports import lacks_reports
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.per_graph import PerGraph
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.data.splits import Split
from nrgl_lightning.errors import InputError, option, require, warn
from nrgl_lightning.features.pipeline import FeaturePipeline, typical_values
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.io.locations import absolute, listed_sources
from nrgl_lightning.io.options import NOT_INHERITED, SourceOptions
from nrgl_lightning.io.read.cautions import no_known_labels
from nrgl_lightning.io.streaming.sample import Sample, sample_of
from nrgl_lightning.labels.decision import Decision, blend
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.labels.noise import NoiseModel
from nrgl_lightning.models.checkpoint import ensemble_state, read_checkpoint
from nrgl_lightning.models.expectation import Expectation
from nrgl_lightning.models.member import Member
from nrgl_lightning.models.network_member import NetworkMember, Template
from nrgl_lightning.models.record import TrainingRecord
from nrgl_lightning.models.review_findings import ReviewFindings, noise_inputs, with_answers
from nrgl_lightning.models.schedule import Schedule
from nrgl_lightning.models.streamed import streamed_scores, suit_windows
from nrgl_lightning.utils.classes import class_path, import_class
from nrgl_lightning.utils.process_group import ALONE, ProcessGroup
from nrgl_lightning.utils.values import revived

NETWORK = "network"
SHARED_PASS = 0.2  # from this share of a graph's nodes on, all are scored and kept


@dataclass
class Ensemble:
    """Features, members, noise model, calibration and threshold. `NRGL` trains one, and a checkpoint holds it.

    Example:
        >>> ensemble = Ensemble.load("checkpoints/demo.ckpt")
        >>> scores = ensemble.score("demo")
        >>> len(scores), bool((scores >= ensemble.threshold).any())
        (4000, True)

    Args:
        schema: What the columns and the labels of its tables mean.
        pipeline: The model's inputs, and the features that are derived from them.
        members: The network, under `network`, and any others by name. They share the same folds.
        record: What is remembered of the training data.
        noise_model: The class that gives each row's flip rates.
        reference: What the training rows and their scores were like, to notice drift.
        reviews: What re-checked labels showed, if there were any.
        fitted: The members' weights, the calibration and the threshold. None until an epoch has been kept.
        fixed_threshold: The user's own threshold, if there is one.
        schedule: How it was trained, if that is known.
        backtest: If it was refitted on all labels, the model that was trained first, and has held-out labels.
        expectation: Under a split by time, the rates of the test period, by which later rows are watched.
        earlier_digest: The hash by which a `Scorer`'s state of an earlier format knows this model.
    """

    schema: Schema
    pipeline: FeaturePipeline
    members: dict[str, Member]
    record: TrainingRecord
    noise_model: type[NoiseModel] = NoiseModel
    reference: Reference | None = None
    reviews: ReviewFindings | None = None
    fitted: Decision | None = None
    fixed_threshold: float | None = None
    schedule: Schedule | None = None
    backtest: "Ensemble | None" = None
    expectation: Expectation | None = None
    earlier_digest: str | None = None
    _passes: PerGraph[Tensor] = field(default_factory=PerGraph, repr=False)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a checkpoint, on the CPU."""
        return cls.from_state(ensemble_state(read_checkpoint(path)))

    @property
    def network(self) -> NetworkMember:
        """The member that the two steps train."""
        member = self.members[NETWORK]
        assert isinstance(member, NetworkMember)
        return member

    @property
    def decision(self) -> Decision:
        """What turns logits into scores and alerts."""
        if self.fitted is None:
            raise not_trained()
        return self.fitted

    @property
    def measured(self) -> "Ensemble":
        """The model that the training data measures and audits: the backtest if there is one, else this one."""
        return self.backtest or self

    def measured_on(self, data: LabelledGraph, stage: str) -> "Ensemble":
        """The model that the `val` or `test` nodes measure. Only rows later than its own measure a refitted one."""
        return self if self.backtest and self.record.precedes(data, stage) else self.measured

    @property
    def suits_windows(self) -> bool:
        """Whether it can score a log a window of time at once."""
        others = [member for name, member in self.members.items() if name != NETWORK]
        reads_links = self.network.template.reads_links or any(member.reads_links for member in others)
        return not (reads_links or self.pipeline.neighbours.summaries) and suit_windows(self.pipeline.groups)

    @property
    def corrected_for_noise(self) -> bool:
        """True if a score is the probability of the true class. False if it is that of the label that a row gets."""
        return self.decision.corrected_for_noise

    @property
    def threshold(self) -> float:
        """Nodes that score this or more are flagged. It can be set."""
        return self.decision.threshold if self.fixed_threshold is None else self.fixed_threshold

    @threshold.setter
    def threshold(self, value: float | None) -> None:
        self.fixed_threshold = self.measured.fixed_threshold = checked_threshold(value)

    def score(self, source: Any, edges: Any = None, history: Any = None, **options: Any) -> Tensor:
        """Each node's probability of the anomaly label or, if `corrected_for_noise`, of truly being an anomaly.

        Scores are float64, in the source's row order. The arguments are as for `GraphDataModule`, and `options` may be
        `labels`, `reviews` or those on how tables are read. No labels are needed. Rows of `history` get no score.
        """
        return self.predict(self.read(source, edges, history, may_sample=True, **options), history is not None)

    def read(
        self, source: Any, edges: Any = None, history: Any = None, may_sample: bool = False, **options: Any
    ) -> Graph:
        """Read a graph by the rules of training, or by other `options` of `SourceOptions`. It has no labels.

        With `may_sample`, that of a long log is a sample, through which `predict` still scores every row.
        """
        settings = self.settings_for(source, edges, history=history, **options)
        SourceOptions(**options)  # refuses an unknown option
        warn(self.unread_labels(options))
        dataset = SourceOptions.among(settings).read(self.schema, may_sample=may_sample and self.suits_windows)
        return dataset.graph.without_labels()

    def settings_for(self, source: Any = None, edges: Any = None, **changes: Any) -> dict[str, Any]:
        """The options of the training data, or the same for another `source`."""
        named = {} if source is None else {**dict.fromkeys(NOT_INHERITED), "source": source, "edges": edges}
        settings = {name: named.get(name, value) for name, value in self.record.settings.items()} | changes
        if settings["source"] is None:
            raise InputError("The model was trained on data in memory. Give that data, or other data, as the source.")
        return settings

    def instruct(self, data: LabelledGraph) -> None:
        """Make `data` read and split its source by the rules of training."""
        data.follow(self.schema, self.record.rules)
        if not self.suits_windows:
            data.hold_all()

    def training_data(self, data: LabelledGraph) -> LabelledGraph:
        """`data` as it was in training. It may have grown since, and is otherwise refused."""
        self.instruct(data)
        return self.record.training_data(data)

    def predict(self, graph: Graph, has_history: bool, ranks: ProcessGroup = ALONE) -> Tensor:
        """The scores of all rows but those of history, after `check`, with its warnings and any of drift."""
        if sample := sample_of(graph):
            return self._predict_in_windows(graph, sample, has_history, ranks)
        warnings = self.check(graph, has_history)
        scored = torch.from_numpy(graph.scored)
        transformed = self.pipeline.transform(graph)
        scores = self.decision.probability(self.fold_logits(transformed, scored, ranks).mean(1))
        if self.reference and not self.record.is_training_graph(graph):
            warnings += [f"{graph.origin}: {line}" for line in self.reference.changes(transformed, scores.numpy())]
        if ranks.rank == 0:
            warn(warnings)
        return scores

    def _predict_in_windows(self, graph: Graph, sample: Sample, has_history: bool, ranks: ProcessGroup) -> Tensor:
        """`predict` for the log that `graph` is a sample of. The checks take the sample's even part."""
        assert graph.excerpt is not None
        even = graph.subgraph(np.flatnonzero(sample.is_even[graph.excerpt.rows]))
        assert even.excerpt is not None
        warnings = self.check(even, has_history, graph)
        scores, shares = streamed_scores(self, sample, ranks)
        if self.reference and not self.record.is_training_graph(graph):
            shown = scores[sample.places[even.excerpt.rows[even.scored]]].numpy()
            lines = self.reference.changes(self.pipeline.inputs.conform(even), shown, shares)
            warnings += [f"{graph.origin}: {line}" for line in lines]
        if ranks.rank == 0:
            warn(warnings)
        return scores

    def unread_labels(self, settings: Mapping[str, Any]) -> list[str]:
        """A line if `settings` bring new labels or reviews, and the model's scores do not depend on past labels."""
        if self.schema.is_log and self.schema.labels.are_evidence:
            return []
        names = [name for name in ("labels", "reviews") if listed_sources(settings.get(name))]
        new = [
            option(f"data.{name}") for name in names if absolute(settings[name]) != self.record.settings.get(name, "")
        ]
        return [
            f"The model reads no past labels, so scores do not depend on {name}. Train again with it." for name in new
        ]

    def check(self, graph: Graph, has_history: bool, labelled: Graph | None = None) -> list[str]:
        """Lines on what in `graph` the model does not know. If it is a sample, `labelled` has the rows with labels.

        Raises:
            InputError: The scores would be wrong: most of a column is unknown, keys or times are written in another
                way, or earlier rows are missing.
        """
        history = np.delete(np.arange(graph.num_nodes), graph.scored)
        lines = [*graph.warnings, *self.pipeline.inputs.check(graph, graph.scored), *self.changes(graph, history)]
        if self.schema.is_log and self.schema.labels.are_evidence and lacks_reports(labelled or graph):
            lines.append(no_known_labels(graph.origin))
        return lines if has_history else lines + self.record.links.check(graph)

    def changes(self, graph: Graph, history: np.ndarray) -> list[str]:
        """The part of `check` that is about keys and times, and about the rows of `history`."""
        if graph.log and graph.time_column:
            scored = np.delete(np.arange(graph.num_nodes), history)
            self.pipeline.hour_clock.check(graph.origin, graph.time_column.name, graph.log, scored)
        lines = self.record.profile.check(graph, history, self.schema.missing_values)
        return lines + column_lines(graph, history, self.pipeline.inputs, self.reference)

    def scores_of(self, graph: Graph, nodes: Tensor | None = None, ranks: ProcessGroup = ALONE) -> Tensor:
        """The scores of `nodes`, or of all, in a graph that has been read."""
        return self.decision.probability(self.logits(graph, nodes, ranks))

    def logits(self, graph: Graph, nodes: Tensor | None = None, ranks: ProcessGroup = ALONE) -> Tensor:
        """The blended logits before calibration, for `nodes` or for all."""
        nodes = torch.arange(graph.num_nodes) if nodes is None else nodes
        return self._shared_pass(graph, nodes, ranks).mean(1)

    def _shared_pass(self, graph: Graph, nodes: Tensor, ranks: ProcessGroup) -> Tensor:
        """`fold_logits` in a graph that has been read. One pass over all nodes serves test, audit and report."""
        transformed = self.pipeline.transform(graph)
        if graph not in self._passes and len(nodes) < SHARED_PASS * graph.num_nodes:
            return self.fold_logits(transformed, nodes, ranks)
        if graph not in self._passes:
            self._passes[graph] = self.fold_logits(transformed, torch.arange(graph.num_nodes), ranks)
        return self._passes[graph][nodes]

    def fold_logits(self, transformed: FeatureTable, nodes: Tensor, ranks: ProcessGroup = ALONE) -> Tensor:
        """Each fold's blended logit [n, folds], in a graph that has been through the pipeline."""
        weights = self.decision.used_weights
        by_member = {name: self.members[name].fold_logits(transformed, nodes, ranks) for name in weights}
        if self.backtest:  # a refit's members share no folds, so it has one column
            by_member = {name: logits.mean(1, keepdim=True) for name, logits in by_member.items()}
        return blend(by_member, weights)

    def contributions(self, transformed: FeatureTable, nodes: Tensor) -> Tensor:
        """The log-odds that each of `pipeline.features` adds to the scores of `nodes`, over all members."""
        typical = self.pipeline.typical or typical_values(transformed)
        weights = self.decision.used_weights
        by_member = {name: self.members[name].contributions(transformed, nodes, typical) for name in weights}
        return self.decision.slope * blend(by_member, weights)

    def folds(self, data: LabelledGraph, whole_validation: bool = True) -> Folds:
        """The folds that the members share on the training data."""
        count = self.network.best_network.members
        return data.folds(count, self.record.learn_from_validation, whole_validation)

    def known_logits(self, folds: Folds, ranks: ProcessGroup = ALONE) -> Tensor:
        """Each fold's blended logit for the training and then the validation nodes: [n, folds]."""
        parts = [folds.known] if folds.by_time else folds.splits()  # by time, no row reads a later one
        return torch.cat([self._shared_pass(part.graph, part.nodes, ranks) for part in parts])

    def reviewed(self, data: LabelledGraph, logits: Tensor) -> Split:
        """`data.known`, with what any reviews make of each label, given its held-out logit."""
        labels = data.known
        if self.reviews and self.reviews.by_features:
            x, _ = noise_inputs(self.pipeline, self.folds(data))
            log_odds = self.decision.calibration.log_odds(logits).numpy()
            posterior = self.reviews.by_features.posterior(x, log_odds, labels.labels.numpy())
            labels = replace(labels, posterior=torch.from_numpy(posterior))
        return with_answers(labels, data.known_reviews)

    def stage_scores(self, data: LabelledGraph, stage: str, ranks: ProcessGroup = ALONE) -> Tensor:
        """Scores of the `val` or `test` nodes that owe nothing to those nodes' own labels."""
        if (measured := self.measured_on(data, stage)) is not self:
            return measured.stage_scores(data, stage, ranks)
        decision = self.decision
        self.record.require_unseen(data, stage)
        part = data.parts[stage]
        if not self.record.has_graph(data):
            warn(self.check(data.graph, data.history is not None))
        elif stage == "val":
            folds = self.folds(data)
            return decision.probability(folds.out_of_fold(self.known_logits(folds, ranks))[folds.val_rows])
        return self.scores_of(part.graph, part.nodes, ranks)

    def keep(self, weights: Mapping[str, Tensor], decision: Decision, val_scores: Tensor) -> None:
        """Score with these weights of the network, and this decision, which gave `val_scores`."""
        if self.reference:
            self.reference = replace(self.reference, scores=Distribution.of(val_scores.numpy()))
        self.network.best_network.load_state_dict(weights)
        self.fitted = decision
        self.expectation = None
        self._passes.clear()

    def to(self, device: torch.device) -> Self:
        """Score on `device` from now on."""
        for member in self.members.values():
            member.to(device)
        if self.backtest:
            self.backtest.to(device)
        return self

    def state(self) -> dict[str, Any]:
        """Everything, as tensors and plain values."""
        members = self.members.items()
        return {
            "schema": asdict(self.schema),
            "pipeline": self.pipeline.state(),
            "members": {name: {"class_path": class_path(type(one)), "state": one.state()} for name, one in members},
            "record": self.record.state(),
            "noise_model": class_path(self.noise_model),
            "reference": self.reference and self.reference.state(),
            "reviews": self.reviews and self.reviews.state(),
            "decision": self.fitted and asdict(self.fitted),
            "fixed_threshold": self.fixed_threshold,
            "schedule": self.schedule and asdict(self.schedule),
            "backtest": self.backtest and self.backtest.state(),
            "expectation": self.expectation and asdict(self.expectation),
            "earlier_digest": self.earlier_digest,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], template: Template | None = None) -> Self:
        """The inverse of `state`. With the network's `template` at hand, its classes need not be importable."""
        backtest = state["backtest"] and cls.from_state(state["backtest"], template)
        if backtest and template:
            template = template.for_refit()
        members: dict[str, Member] = {}
        for name, stored in state["members"].items():
            if name == NETWORK:
                members[name] = NetworkMember.from_state(stored["state"], template)
            else:
                members[name] = import_class(stored["class_path"], Member).from_state(stored["state"])
        return cls(
            schema=revived(Schema, state["schema"]),
            pipeline=FeaturePipeline.from_state(state["pipeline"]),
            members=members,
            record=TrainingRecord.from_state(state["record"]),
            noise_model=import_class(state["noise_model"], NoiseModel),
            reference=state["reference"] and Reference.from_state(state["reference"]),
            reviews=state["reviews"] and ReviewFindings.from_state(state["reviews"]),
            fitted=state["decision"] and Decision.from_dict(state["decision"]),
            fixed_threshold=state["fixed_threshold"],
            schedule=state["schedule"] and Schedule(**state["schedule"]),
            backtest=backtest,
            expectation=revived(Expectation, state.get("expectation")),
            earlier_digest=state["earlier_digest"],
        )


class HasEnsemble(Protocol):
    """Anything that owns an ensemble, such as `NRGL`."""

    @property
    def ensemble(self) -> Ensemble: ...


Model = Ensemble | HasEnsemble | str | Path


def ensemble_of(model: Model) -> Ensemble:
    """The ensemble that `model` is or owns, or that of a checkpoint."""
    if isinstance(model, str | Path):
        return Ensemble.load(Path(model).expanduser())
    return model if isinstance(model, Ensemble) else model.ensemble


def checked_threshold(value: float | None) -> float | None:
    """A user's threshold, as a Python number."""
    require(value is None or 0 <= value <= 1, "model.threshold", value, "a score from 0 to 1")
    return None if value is None else float(value)


def not_trained() -> InputError:
    """The error for a model that has nothing to score with."""
    return InputError("The model has not been trained. Fit it, or load a checkpoint.")
