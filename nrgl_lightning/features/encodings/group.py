"""Features from the tallies of the training labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from nrgl_lightning.data.bags import NO_KEY, Bag
from nrgl_lightning.data.content import mix, text_hash
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.features.encodings.tallies import Tallies, short_hashes
from nrgl_lightning.features.feature import Feature, FeatureGroup
from nrgl_lightning.features.keys import key_values
from nrgl_lightning.features.wording import Wording, counted, escaped, show_number
from nrgl_lightning.utils.compiled import compiled

PARTS = 10  # a training row reads all but its own, and so nine tenths of the labels
SOURCES = ~np.eye(PARTS + 1, PARTS, dtype=bool)  # what each part reads. The last line is for all other rows
ROWS = ""  # in place of a bag's name, for the keys that are columns
Key = tuple[str, ...]  # one column, a pair, or one bag
PHRASES = {
    "count": "how common this {} was in training",
    "risk": "the share of frauds with this {} in training",
    "least count": "how common its rarest {} was in training",
    "mean count": "how common each {} was in training, on average,",
    "greatest count": "how common its commonest {} was in training",
    "least risk": "the share of frauds in training with its safest {}",
    "mean risk": "the mean share of frauds in training with each {}",
    "greatest risk": "the share of frauds in training with its riskiest {}",
}
KINDS, BAG_KINDS = tuple(PHRASES)[:2], tuple(PHRASES)[2:]


class Encoding(NamedTuple):
    """One feature: one of KINDS of a column or a pair, or one of BAG_KINDS of a bag."""

    kind: str
    key: Key


@dataclass(frozen=True)
class CountedWording(Wording):
    """Words an encoding by the `counts` of each node's value: its training rows, and their frauds."""

    counts: Mapping[int, np.ndarray]

    def sentence(self, node: int, value: float) -> str:
        if node not in self.counts:
            return super().sentence(node, value)
        rows, frauds = self.counts[node]
        had = f"{counted(rows, 'training row')} had this {self.feature.topic}"
        return f"{had}, {show_number(frauds)} with the anomaly label" if self.feature.direction else had


@dataclass(frozen=True)
class EncodingFeatures(FeatureGroup):
    """A hash puts each training row in one of PARTS parts, and it reads the frauds of the other parts alone.

    So no row reads its own label, and the order of rows has no effect. Any other row reads all parts. The hash is of
    the row's cells or, for a bag, of the value by which the row was joined.

    Args:
        encodings: The features.
        tallies: Those of each of their keys.
        usual_share: Of frauds among the training labels.
        learned: For ROWS and for each bag, the sorted `short_hashes` of the training rows.
    """

    encodings: Sequence[Encoding]
    tallies: Mapping[Key, Tallies]
    usual_share: float
    learned: Mapping[str, np.ndarray]
    row_wise = True

    @property
    def features(self) -> Sequence[Feature]:
        features = []
        for kind, key in self.encodings:
            title = " and ".join(key)
            phrase = PHRASES[kind].format(escaped(title)) + " {}"
            known: dict[str, Any] = {"unit": "level", "direction": int("risk" in kind), "held_out": "risk" in kind}
            held_out = ", without the row's own part of the labels" if "risk" in kind else ""
            known["definition"] = PHRASES[kind].capitalize().removesuffix(",").format(title) + held_out
            features.append(Feature(f"{title}: {kind} in training", key, None, phrase, topic=title, **known))
        return features

    def compute(self, graph: Graph) -> np.ndarray:
        parts = {}
        for name, learned in self.learned.items():
            hashes = hashes_of(graph, name)
            short = short_hashes(hashes)
            is_learned = learned[learned.searchsorted(short).clip(max=len(learned) - 1)] == short
            parts[name] = np.where(is_learned, row_parts(hashes), PARTS)
        found = {
            key: encode(graph, key, tallies, parts[hashed_by(graph, key)], SOURCES, self.usual_share)
            for key, tallies in self.tallies.items()
        }
        return np.stack([found[key][kind] for kind, key in self.encodings], 1, dtype=np.float32)

    def reword(
        self, plain: Sequence[Wording], graph: Graph, values: np.ndarray, nodes: np.ndarray
    ) -> Sequence[Wording]:
        """A value's share is worded by its counts. Any other share is set against that of all training labels."""
        wordings = []
        for one, (kind, key) in zip(plain, self.encodings, strict=True):
            usual = self.usual_share if one.feature.direction else one.usual
            tallies = self.tallies[key]
            are_counts = kind in KINDS and not (tallies.sums % 1).any()  # weights and reviews make fractions
            counts = {}
            if are_counts:
                found = tallies.look_up(bag_of(graph, key).keys[nodes], np.ones((len(nodes), PARTS), bool))
                counts = {node: row[1:] for node, row in zip(nodes.tolist(), found, strict=True) if row[1] > 0}
            wordings.append(CountedWording(one.feature, usual, one.clock, counts))
        return wordings

    def state(self) -> dict[str, Any]:
        arrays = [(key, [torch.from_numpy(array) for array in vars(one).values()]) for key, one in self.tallies.items()]
        learned = {name: torch.from_numpy(hashes) for name, hashes in self.learned.items()}
        encodings = list(map(tuple, self.encodings))
        return {"encodings": encodings, "tallies": arrays, "usual_share": self.usual_share, "learned": learned}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        tallies = {tuple(key): Tallies(*(array.numpy() for array in arrays)) for key, arrays in state["tallies"]}
        learned = {name: hashes.numpy() for name, hashes in state["learned"].items()}
        return cls(
            [Encoding(kind, tuple(key)) for kind, key in state["encodings"]], tallies, state["usual_share"], learned
        )


def hashed_by(graph: Graph, key: Key) -> str:
    """The bag that the key is, or else ROWS."""
    return key[0] if key[0] in graph.bags else ROWS


def hashes_of(graph: Graph, name: str) -> np.ndarray:
    """The uint64 that gives each row its part, for a bag or for ROWS."""
    return row_hashes(graph) if name == ROWS else graph.bags[name].holder


def row_hashes(graph: Graph) -> np.ndarray:
    """A uint64 for each row, from its cells. Dates are left out, since their last digits depend on the reader."""
    names = tuple(column.name for column in graph.columns if column.kind != "date" and not column.since)
    return sum((_salted(graph, name) for name in names), np.zeros(graph.num_nodes, np.uint64))


def row_parts(hashes: np.ndarray) -> np.ndarray:
    """The part of each row."""
    return (mix(hashes) % np.uint64(PARTS)).astype(np.int64)


def bag_of(graph: Graph, key: Key) -> Bag:
    """The values of a key as a bag. A column or a pair gives each row one value."""
    if key[0] in graph.bags:
        return graph.bags[key[0]]
    is_empty = np.any([key_values(graph, name) == NO_KEY for name in key], 0)
    keys = np.where(is_empty, np.uint64(NO_KEY), sum(_salted(graph, name) for name in key))
    rows = np.arange(graph.num_nodes)
    return Bag(keys, rows, rows + 1, keys)


def encode(
    graph: Graph, key: Key, tallies: Tallies, parts: np.ndarray, sources: np.ndarray, usual_share: float
) -> dict[str, np.ndarray]:
    """Each kind of feature of a key, for rows in these `parts`, which read the parts that `sources` marks for them."""
    bag = bag_of(graph, key)
    root = np.sqrt(usual_share)  # the rarer fraud is, the more labels it takes to leave the usual share

    def count_and_risk(keys: np.ndarray, read: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        every, count, frauds = tallies.look_up(keys, read).T
        return every.clip(min=1), (frauds + root) / (count + 1 / root)  # a new row counts itself too

    if key[0] not in graph.bags:
        return dict(zip(KINDS, count_and_risk(bag.keys, sources[parts]), strict=True))
    found = np.full((graph.num_nodes, len(BAG_KINDS)), np.nan)
    for part in np.unique(parts):
        rows = np.flatnonzero((parts == part) & (bag.stop > bag.start))
        starts, which = np.unique(bag.start[rows], return_inverse=True)
        lengths = np.zeros(len(starts), np.int64)
        np.maximum.at(lengths, which, bag.stop[rows] - bag.start[rows])
        offsets = lengths.cumsum() - lengths
        keys = bag.keys[np.arange(lengths.sum()) + np.repeat(starts - offsets, lengths)]
        read = np.broadcast_to(sources[part], (len(keys), sources.shape[1]))
        running = np.hstack([_running(values, lengths) for values in count_and_risk(keys, read)])
        found[rows] = running[offsets[which] + bag.stop[rows] - bag.start[rows] - 1]
    return dict(zip(BAG_KINDS, found.T, strict=True))


def _salted(graph: Graph, name: str) -> np.ndarray:
    return mix(key_values(graph, name) ^ text_hash(name))


@compiled
def _running(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """[n, 3]: the least, the mean and the greatest up to each value, in successive ranges of these `lengths`."""
    out = np.full((len(values), 3), np.nan)
    place = 0
    for length in lengths:
        least, total, greatest, filled = np.inf, 0.0, -np.inf, 0
        for value in values[place : place + length]:
            if not np.isnan(value):
                least, total, greatest, filled = min(least, value), total + value, max(greatest, value), filled + 1
            if filled:
                out[place, 0], out[place, 1], out[place, 2] = least, total / filled, greatest
            place += 1
    return out
