"""What each account sent and received: counts, partners, amounts, pace, and the lag between the two directions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from string import ascii_letters
from typing import Any, NamedTuple, Self

import numpy as np

from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.fingerprint import digest
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.text import fold
from nrgl_lightning.data.transfers import Transfers
from nrgl_lightning.errors import InputError
from nrgl_lightning.features.feature import Feature, FeatureGroup
from nrgl_lightning.features.flow_wording import FlowWording, Words
from nrgl_lightning.features.wording import Wording, escaped
from nrgl_lightning.utils.arrays import is_in, sorted_set

# A relation is undirected if this share of its edges looks so. A few stray rows do not give it a direction.
NEARLY_ALL = 0.99
LARGEST = float(np.finfo(np.float32).max)


class Flow(NamedTuple):
    """A feature, with its float64 values [N] and what else a reason needs."""

    feature: Feature
    values: np.ndarray
    words: Words


@dataclass(frozen=True)
class FlowFeatures(FeatureGroup):
    """Features of each node from `Graph.transfers`. None follows absolute time, ids or the order of rows.

    Args:
        kept: The features that varied in the training graph, without any that repeated another.
        undirected: The relations whose direction says nothing. Their edges count in both directions.
    """

    kept: Sequence[Feature]
    undirected: Sequence[str] = ()

    @property
    def features(self) -> Sequence[Feature]:
        return self.kept

    @classmethod
    def of(cls, graph: Graph) -> Self | None:
        """The features that the graph's transfers allow, or None if they say no more than its plain edges."""
        transfers = graph.transfers
        if transfers is None or not len(transfers):
            return None
        relations = _by_relation(transfers)
        undirected = [name for name, rows in relations.items() if not _has_direction(rows, graph.ids)]
        is_plain = transfers.ticks is None and transfers.amount is None and len(undirected) == len(relations)
        if is_plain and not any(_has_repeats(rows, graph.num_nodes) for rows in relations.values()):
            return None
        distinct: dict[str, Feature] = {}
        for feature, values, _ in _flows(_mirrored(transfers, undirected, graph.num_nodes), graph.num_nodes):
            if len(sorted_set(values)) > 1:
                distinct.setdefault(digest(values), feature)
        return cls(tuple(distinct.values()), tuple(undirected)) if distinct else None

    def compute(self, graph: Graph) -> np.ndarray:
        """Float32 [N, len(features)]. NaN is unknown, as is the median of no amounts."""
        missing = {feature.name: index for index, feature in enumerate(self.features)}
        table = np.empty((graph.num_nodes, len(missing)), np.float32)
        if graph.transfers is not None:
            transfers = _mirrored(graph.transfers, self.undirected, graph.num_nodes)
            for feature, values, _ in _flows(transfers, graph.num_nodes):
                if feature.name in missing:
                    table[:, missing.pop(feature.name)] = values.clip(-LARGEST, LARGEST)
        if missing:
            raise InputError(
                f"{graph.origin}: its edges do not give the feature {next(iter(missing))!r}. Supply them as in "
                "training: as an edge table or a PyG graph, with any times and amounts."
            )
        return table

    def reword(self, plain: Sequence[Wording], graph: Graph, values: np.ndarray, nodes: np.ndarray) -> list[Wording]:
        """The features of `nodes` are computed again, since float32 loses the last digits of a sum.

        That also gives the current phrases, in place of those that a checkpoint stores.
        """
        assert graph.transfers is not None
        own = graph.transfers.take(np.isin(graph.transfers.source, nodes) | np.isin(graph.transfers.target, nodes))
        own = _mirrored(own, self.undirected, graph.num_nodes)
        ends = {"sent": own.source, "received": own.target}
        idle = {side: set(np.setdiff1d(nodes, active).tolist()) for side, active in ends.items()}
        ends_and_nodes = sorted_set(np.concatenate([nodes, own.source, own.target]))
        places = ends_and_nodes.searchsorted(nodes)
        flows = {
            feature.name: (feature, dict(zip(nodes.tolist(), exact[places].tolist(), strict=True)), words)
            for feature, exact, words in _flows(own.among(ends_and_nodes, graph.num_nodes), len(ends_and_nodes))
        }
        wordings: list[Wording] = []
        for wording in plain:
            feature, exact, words = flows[wording.feature.name]
            without = idle.get(words.side, set())
            wordings.append(
                FlowWording(feature, wording.usual, wording.clock, words, exact, without, bool(self.undirected))
            )
        return wordings

    def state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        features = [Feature(**{**plain, "sources": tuple(plain["sources"])}) for plain in state["kept"]]
        return cls(tuple(features), tuple(state["undirected"]))


class _Groups:
    """The known values of each node in rising order, so that no statistic depends on the order of the rows."""

    def __init__(self, nodes: np.ndarray, values: np.ndarray, num_nodes: int) -> None:
        known = np.flatnonzero(~np.isnan(values) & (values != NEVER))
        order = known[np.lexsort((values[known], nodes[known]))]
        self.nodes = nodes[order]
        self.values = values[order]
        self.count = np.bincount(self.nodes, minlength=num_nodes)
        self.filled = self.count > 0
        self.start = np.cumsum(self.count) - self.count

    def total(self, values: np.ndarray) -> np.ndarray:
        """Each node's sum of `values`, which are in the order of `self.values`."""
        return np.bincount(self.nodes, values, len(self.count)).astype(np.float64)

    def at(self, rank: np.ndarray | int) -> np.ndarray:
        """Each node's value of this rank from 0, or 0 if it has none."""
        values = np.zeros(len(self.count), self.values.dtype)
        values[self.filled] = self.values[(self.start + rank)[self.filled]]
        return values

    def known(self, values: np.ndarray) -> np.ndarray:
        """`values`, with NaN for the nodes that have none of their own."""
        return np.where(self.filled, values, np.nan)

    @cached_property
    def least(self) -> np.ndarray:
        return self.at(0)

    @cached_property
    def most(self) -> np.ndarray:
        return self.at(self.count - 1)

    @property
    def median(self) -> np.ndarray:
        return self.known(self.at((self.count - 1) // 2) / 2 + self.at(self.count // 2) / 2)

    def steps(self) -> "_Groups":
        """The differences between each node's successive values."""
        same = self.nodes[1:] == self.nodes[:-1]
        return _Groups(self.nodes[1:][same], np.diff(self.values)[same], len(self.count))


def _flows(transfers: Transfers, num_nodes: int) -> Iterator[Flow]:
    """All features that the transfers allow."""
    yield from _counts(transfers, num_nodes)
    rules = transfers.rules
    ends = {"received": transfers.target, "sent": transfers.source}
    if transfers.amount is not None:
        amounts = {side: _Groups(nodes, transfers.amount, num_nodes) for side, nodes in ends.items()}
        yield from _amounts(amounts, rules.amount_column.name if rules.amount_column else "amount")
    if transfers.ticks is not None and rules.clock is not None:
        ticks = {side: _Groups(nodes, transfers.ticks, num_nodes) for side, nodes in ends.items()}
        sources = (rules.time_column.name if rules.time_column else "time",)
        for name, phrase, spans, words in _spans(ticks):
            yield Flow(Feature(name, sources, None, phrase, "duration"), spans / rules.clock.ticks_per_unit, words)


def _counts(transfers: Transfers, num_nodes: int) -> Iterator[Flow]:
    pairs = sorted_set(_pairs(transfers.source, transfers.target, num_nodes))
    payer, payee = np.divmod(pairs, num_nodes)
    counts = {}
    for side, nodes, partner_of in (("received", transfers.target, payee), ("sent", transfers.source, payer)):
        counts[side] = np.bincount(nodes, minlength=num_nodes)
        partners = np.bincount(partner_of, minlength=num_nodes)
        whom = "to" if side == "sent" else "from"
        transfer = Words(side=side, noun="transfer")
        yield Flow(Feature(f"{side}: count", phrase=f"{side} {{}}"), counts[side], transfer)
        accounts = Feature(f"{side}: partners", phrase=f"{side} {whom} {{}}")
        yield Flow(accounts, partners, Words(side=side, noun="account"))
        repeats = Feature(f"{side}: count per partner", phrase=f"{side} {{}} per partner")
        yield Flow(repeats, _ratio(counts[side], partners), transfer)
    share = Feature("sent: share of count", phrase="{} of its transfers were sent", unit="share")
    yield Flow(share, _ratio(counts["sent"], counts["sent"] + counts["received"]), Words(side="sent"))
    mutual = is_in(_pairs(payee, payer, num_nodes), pairs)
    both_ways = Feature("two-way partners", phrase="both sent to and received from {}")
    yield Flow(both_ways, np.bincount(payer[mutual], minlength=num_nodes), Words(noun="account"))


def _amounts(amounts: dict[str, _Groups], column: str) -> Iterator[Flow]:
    sources = (column,)
    amount = escaped(column)
    for side, groups in amounts.items():
        total = groups.total(groups.values)
        mean = _ratio(total, groups.count)
        deviation = np.sqrt(_ratio(groups.total((groups.values - mean[groups.nodes]) ** 2), groups.count))
        statistics = {
            "total": total,
            "mean": mean,
            "median": groups.median,
            "smallest": groups.known(groups.least),
            "largest": groups.known(groups.most),
        }
        for name, values in statistics.items():
            feature = Feature(f"{side}: {name} {column}", sources, phrase=f"{name} {amount} {side}: {{}}")
            yield Flow(feature, values, Words(f"{column} is empty in all that it {side}", side))
        phrase = f"the standard deviation of the {amount} {side} is {{}} of its mean"
        spread = Feature(f"{side}: spread of {column}", sources, None, phrase, "share")
        yield Flow(spread, _ratio(deviation, np.abs(mean)), Words(f"total {column} {side}: 0", side))
    received, sent = (amounts[side].total(np.abs(amounts[side].values)) for side in ("received", "sent"))
    share = Feature(f"sent: share of {column}", sources, None, f"{{}} of the {amount} that it moved was sent", "share")
    yield Flow(share, _ratio(sent, sent + received), Words(f"{column} is 0 or empty in all its transfers", "sent"))


def _spans(ticks: dict[str, _Groups]) -> Iterator[tuple[str, str, np.ndarray, Words]]:
    """The name, phrase, length in ticks and words of each span. Ticks are subtracted as integers, to stay exact."""
    for side, groups in ticks.items():
        gaps = groups.steps()
        span = groups.known(groups.most - groups.least)
        phrase = f"{{}} from the first to the last transfer {side}"
        yield f"{side}: active span", phrase, span, Words(f"{side} no transfer that has a time", side)
        few = Words(f"{side} at most one transfer that has a time", side)
        yield f"{side}: median gap", f"a median of {{}} between transfers {side}", gaps.median, few
        yield f"{side}: longest gap", f"at most {{}} between transfers {side}", gaps.known(gaps.most), few
    received = ticks["received"]
    sent = ticks["sent"]
    for end, lag in (("first", sent.least - received.least), ("last", sent.most - received.most)):
        after, before = (f"{end} sent {{}} {order} it {end} received" for order in ("after", "before"))
        words = Words("did not both send and receive at a known time", "sent", negative=before)
        yield f"lag: {end} received to {end} sent", after, received.known(sent.known(lag)), words
    lags = _lags(received, sent)
    never = Words("is not known to have sent after it received", "sent")
    yield "lag: median", "sent a median of {} after it last received", lags.median, never
    yield "lag: shortest", "once sent {} after it received", lags.known(lags.least), never


def _lags(received: _Groups, sent: _Groups) -> _Groups:
    """For each transfer that a node sent, the ticks since the latest that it had received by then."""
    nodes = np.concatenate([received.nodes, sent.nodes])
    ticks = np.concatenate([received.values, sent.values])
    order = np.lexsort((ticks, nodes))  # stable, so a receipt comes before a sending of the same tick
    is_sent = order >= len(received.nodes)
    latest = np.maximum.accumulate(np.where(is_sent, -1, order))[is_sent]
    sendings = order[is_sent]
    found = (latest >= 0) & (nodes[latest] == nodes[sendings])
    return _Groups(nodes[sendings][found], (ticks[sendings] - ticks[latest])[found], len(sent.count))


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom > 0)


def _pairs(source: np.ndarray, target: np.ndarray, num_nodes: int) -> np.ndarray:
    """One int64 for each ordered pair of nodes."""
    return source.astype(np.int64) * num_nodes + target


def _by_relation(transfers: Transfers) -> dict[str, Transfers]:
    """Each relation's transfers between different nodes, under its folded name."""
    transfers = transfers.take(transfers.source != transfers.target)
    if transfers.relation is None:
        return {"": transfers}
    names = transfers.relation_names
    return {fold(name): transfers.take(transfers.relation == code) for code, name in enumerate(names)}


def _is_returned(transfers: Transfers, num_nodes: int) -> np.ndarray:
    """Whether each transfer has one in the opposite direction."""
    pairs = _pairs(transfers.source, transfers.target, num_nodes)
    return is_in(_pairs(transfers.target, transfers.source, num_nodes), pairs)


def _has_repeats(transfers: Transfers, num_nodes: int) -> bool:
    pairs = _pairs(transfers.source, transfers.target, num_nodes)
    return len(sorted_set(pairs)) < NEARLY_ALL * len(pairs)


def _has_direction(transfers: Transfers, ids: np.ndarray) -> bool:
    """Whether a relation's direction is meant.

    Events in time have one. Other edges do not if they are listed both ways, or if they run from the lower id or row
    to the higher or the reverse, as exports of undirected graphs do. Such a direction would give the ids away.
    """
    if transfers.ticks is not None and (transfers.ticks != NEVER).any():
        return True
    if not len(transfers) or _is_returned(transfers, len(ids)).mean() >= NEARLY_ALL:
        return False
    orders = [np.arange(len(ids)), ids]
    with suppress(ValueError):  # ids such as 9 and 10, or u9 and u10, also have an order as numbers
        orders.append(np.strings.lstrip(ids, (ascii_letters + "_-").encode()).astype(np.float64))
    rising = [np.mean(order[transfers.source] < order[transfers.target]) for order in orders]
    return all(1 - NEARLY_ALL < share < NEARLY_ALL for share in rising)


def _mirrored(transfers: Transfers, undirected: Sequence[str], num_nodes: int) -> Transfers:
    """The transfers, and the reverse of each that is of an `undirected` relation and is listed one way only."""
    parts = [transfers]
    for name, rows in _by_relation(transfers).items() if undirected else ():
        if name in undirected:
            one_way = rows.take(~_is_returned(rows, num_nodes))
            parts.append(replace(one_way, source=one_way.target, target=one_way.source))
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name, values in vars(transfers).items()
        if isinstance(values, np.ndarray)
    }
    return replace(transfers, **arrays)
