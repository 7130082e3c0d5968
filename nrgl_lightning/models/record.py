"""What a trained model remembers of its training data, so that it can repeat a split and refuse a false test."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from nrgl_lightning.changes.link_profile import LinkProfile
from nrgl_lightning.changes.profile import TableProfile
from nrgl_lightning.data.assignment import SplitRules
from nrgl_lightning.data.content import EVENT_HASH, event_hash, id_hash, row_hash
from nrgl_lightning.data.fingerprint import graph_digest
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.errors import InputError, option, warn
from nrgl_lightning.io.locations import absolute
from nrgl_lightning.labels.labelled_graph import FIT_PARTS, LabelledGraph
from nrgl_lightning.utils.arrays import is_in
from nrgl_lightning.utils.values import revived

SKETCH_SIZE = 1024  # so many hashes notice almost surely when 1 in 200 of the learned rows comes again
EVENT_SKETCH_SIZE = 65_536  # larger, since a day's file can be a tiny share of a log
BEYOND_CHANCE = 4  # Rows count as learned if this many times more of them match than chance explains.


@dataclass(frozen=True)
class TrainingRecord:
    """Hashes of the training data, used to repeat its split and to refuse a test on rows that were learned.

    Args:
        settings: The options of the data.
        rules: How it was split.
        learn_from_validation: Whether validation labels could teach.
        fingerprint: Hashes of the graph, the split and the labels. That of the graph is None if it is unknown.
        last_times: The last time of the `train` and the `val` nodes, under a split by time.
        learned_ids: The smallest hashes of the training and validation nodes' ids.
        learned_rows: Likewise of their features and times, where no other row had the same.
        recurrence: The chance that a new row equals one such row, by the estimate of Good and Turing.
        links: How well the graph was linked.
        details: A hash of the reviews, times and transfers, or None if it is unknown.
        learned_events: If the rows had times, the smallest `event_hash` values of those that were learned, as text.
        num_rows: How many rows the node table had, if that is known.
        last_tick: The latest time of a row or a label, if the rows had times.
        profile: How the keys and times were written.
    """

    settings: dict[str, Any]
    rules: SplitRules
    learn_from_validation: bool
    fingerprint: dict[str, Any]
    last_times: dict[str, float] = field(default_factory=dict)
    learned_ids: list[int] = field(default_factory=list)
    learned_rows: list[int] = field(default_factory=list)
    recurrence: float = 0.0
    links: LinkProfile = field(default_factory=LinkProfile)
    details: str | None = None
    learned_events: str = ""
    num_rows: int | None = None
    last_tick: int | None = None
    profile: TableProfile = field(default_factory=TableProfile)

    @classmethod
    def of(cls, data: LabelledGraph, learn_from_validation: bool) -> Self:
        """The record of training on `data`."""
        graph = data.graph
        nodes = data.known.nodes.numpy()
        timed = FIT_PARTS if data.split_kind == "temporal" or data.is_refit else ()
        hashes = row_hash(graph)
        _, place, counts = np.unique(hashes, return_inverse=True, return_counts=True)
        events = b"" if graph.time is None else np.sort(event_hash(graph, nodes))[:EVENT_SKETCH_SIZE].tobytes()
        return cls(
            settings=data.settings(),
            rules=data.rules,
            learn_from_validation=learn_from_validation,
            fingerprint=data.fingerprint,
            last_times={name: float(data.parts[name].times.max()) for name in timed},
            learned_ids=np.sort(id_hash(graph.ids[nodes]))[:SKETCH_SIZE].tolist(),
            learned_rows=np.sort(hashes[nodes][counts[place[nodes]] == 1])[:SKETCH_SIZE].tolist(),
            recurrence=float((2 * (counts == 2).sum() + 1) / ((counts == 1).sum() + 1) / graph.num_nodes),
            links=LinkProfile.of(graph),
            details=data.details_fingerprint,
            learned_events=b64encode(events).decode(),
            num_rows=len(graph.scored),
            last_tick=data.dataset.last_tick if graph.log and graph.log.reports is not None else None,
            profile=TableProfile.of(graph),
        )

    def state(self) -> dict[str, Any]:
        """The record as plain values."""
        hashes = {name: [f"{value:x}" for value in getattr(self, name)] for name in ("learned_ids", "learned_rows")}
        return asdict(replace(self, learned_ids=[], learned_rows=[])) | hashes  # `asdict` would copy each number

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `state`."""
        parts: dict[str, Any] = {"rules": revived(SplitRules, state["rules"]), "links": LinkProfile(**state["links"])}
        parts |= {name: [int(text, 16) for text in state[name]] for name in ("learned_ids", "learned_rows")}
        parts["profile"] = TableProfile.from_dict(state.get("profile", {}))
        return cls(**{**state, **parts})

    def has_source(self, data: LabelledGraph) -> bool:
        """Whether `data` comes from where the training data did, though it may have changed since."""
        return data.settings()["source"] == absolute(self.settings["source"])

    def has_files(self, data: LabelledGraph) -> bool:
        """`has_source`, unless training's data was in memory, where any two sources look alike."""
        return self.settings["source"] is not None and self.has_source(data)

    def has_graph(self, data: LabelledGraph) -> bool:
        """Whether `data` has the nodes, features and edges of training."""
        if self.fingerprint["graph"] is None:
            return self.has_source(data) and data.fingerprint["split"] == self.fingerprint["split"]
        return data.graph_fingerprint == self.fingerprint["graph"]

    def is_training_graph(self, graph: Graph) -> bool:
        """Whether `graph` is the very graph of training."""
        return graph_digest(graph) == self.fingerprint["graph"]

    def has_data(self, data: LabelledGraph) -> bool:
        """Whether `data` has the graph, the split and the labels of training."""
        return all(value in (None, data.fingerprint[name]) for name, value in self.fingerprint.items())

    def training_data(self, data: LabelledGraph) -> LabelledGraph:
        """The data of training: `data` itself, or what it was before rows and dated labels were added to it."""
        for earlier in self._earlier_states(data):
            if self.has_data(earlier):
                if added := len(data.graph.scored) - len(earlier.graph.scored):
                    warn([f"{data.graph.origin}: {added:,} rows were added after training, and are left out."])
                return earlier
        raise InputError(
            f"{data.graph.origin}: is not the data, split and labels that the model was trained on, which are all that "
            "it can audit. It may have gained rows and dated labels, but nothing else may change. Train on it first."
        )

    def _earlier_states(self, data: LabelledGraph) -> Iterator[LabelledGraph]:
        """The rows of training may be all of them, the earliest, the first or the last."""
        graph = data.dataset.rows
        rows = graph.scored
        count = self.num_rows or len(rows)
        states: Iterable[LabelledGraph] = [data]
        if count < len(rows) and data.dataset.whole is None and graph.excerpt is None:
            earliest = rows if graph.time is None else np.argsort(graph.time[rows], kind="stable")
            choices = np.unique([np.sort(earliest[:count]), rows[:count], rows[-count:]], axis=0)
            states = map(data.of_rows, choices)
        for state in states:
            yield state
            if self.last_tick is not None:
                yield state.with_labels_as_of(self.last_tick)

    def can_resume(self, data: LabelledGraph) -> bool:
        """Whether `data` has all that training had, down to the reviews and the times."""
        same_details = data.reviews is None if self.details is None else self.details == data.details_fingerprint
        return self.has_data(data) and same_details

    def precedes(self, data: LabelledGraph, stage: str) -> bool:
        """Whether all of the `val` or `test` nodes are new rows, and later than any that was learned from."""
        part = data.parts[stage]
        return self._are_later(part.graph, part.nodes.numpy()) and not self.has_graph(data)

    @property
    def last_time(self) -> float:
        """The time of the last row that was learned from. It is infinite unless the split was by time."""
        return max(self.last_times.values(), default=np.inf)

    def may_have_learned(self, data: LabelledGraph, nodes: np.ndarray) -> bool:
        """Whether any of `nodes` can have taught the model. `data` has the model's own options."""
        if self._are_later(data.source_graph, nodes):
            return False
        if self.has_graph(data):
            return not self.has_data(data) or bool(np.isin(nodes, data.known.nodes.numpy()).any())
        return self.has_files(data) or self._holds_learned_rows(data, nodes)

    def _are_later(self, graph: Graph, nodes: np.ndarray) -> bool:
        return graph.time is not None and bool((graph.time[nodes] > self.last_time).all())

    def require_unseen(self, data: LabelledGraph, stage: str) -> None:
        """Refuse to measure the `val` or `test` nodes if the model may have learned from them unawares."""
        origin = data.graph.origin
        if self.has_graph(data):
            same_split = data.fingerprint["split"] == self.fingerprint["split"]
            is_later = stage == "test" and self._are_later(data.graph, data.nodes[stage].numpy())
            if not (same_split or is_later) or (stage == "val" and not self.has_data(data)):
                raise InputError(
                    f"{origin}: the split or the labels differ from training's, and the model may have learned "
                    f"from some of these {stage} nodes. Use the seed, split and labels of training."
                )
        elif len(data.parts["train"]) and self._split_is_unknown(data, stage):
            raise InputError(
                f"{origin}: is not the graph of training, so there is no telling which {stage} nodes the model "
                f"learned from. Restore the data, or measure new data whole, with {option('data.split', 'random')} "
                f"{option('data.fractions', [0, 0, 1] if stage == 'test' else [0, 1, 0])}."
            )
        elif self._holds_learned_rows(data, data.nodes[stage].numpy()):
            raise InputError(
                f"{origin}: the model learned from some of these {stage} nodes, so the figures would flatter it. "
                f"Restore the data of training, or measure only new rows: with the earlier ones as "
                f"{option('data.history')}, or from a date, with {option('data.test_from')}."
            )

    def _split_is_unknown(self, data: LabelledGraph, stage: str) -> bool:
        """Whether the split of another graph than training's could put nodes that taught the model in `stage`."""
        if data.split_kind != "temporal":
            return data.split_kind == "random" or stage == "val"
        return self.has_source(data) and data.parts[stage].times.min() <= self.last_times.get("val", -np.inf)

    def _holds_learned_rows(self, data: LabelledGraph, nodes: np.ndarray) -> bool:
        keeps_ids = self.has_files(data) and data.split_kind == "given"
        if keeps_ids and is_in(id_hash(data.graph.ids[nodes]), np.array(self.learned_ids, np.uint64)).any():
            return True
        if self.learned_events and data.graph.time is not None:
            learned = np.frombuffer(b64decode(self.learned_events), EVENT_HASH)
            equal, by_chance = (is_in(event_hash(data.graph, nodes, mixed), learned).sum() for mixed in (False, True))
            if equal >= BEYOND_CHANCE * (1 + by_chance):
                return True
        found = is_in(np.array(self.learned_rows, np.uint64), row_hash(data.graph)[nodes]).sum()
        return bool(found >= BEYOND_CHANCE * (1 + self.recurrence * len(self.learned_rows) * len(nodes)))
