"""Whether rows to be scored still look like those of training.

Next month never equals last month, so a test of significance alone would always warn on a large batch. A warning
needs a change that is large, and that is still large at the near end of what chance allows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from nrgl_lightning.changes.clocks import follows_time
from nrgl_lightning.changes.related import by_table
from nrgl_lightning.data.columns import Column, Kind
from nrgl_lightning.data.graph import NO_ENTITY, Graph
from nrgl_lightning.data.rounding import without_last_digits
from nrgl_lightning.data.text import quote

Subject = tuple[str, str]  # what may drift: a column's `values`, its `new entities`, or the `score`

CODED = ("category", "boolean")
MIN_ROWS = 30  # Fewer rows often come from one customer or one minute, so they are not judged.
FALSE_ALARMS = 0.01  # per batch, shared among all comparisons
LEVELS = np.array([0, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1])

# A share has changed if it moved by this much. For a normal distribution that is a shift of 0.64 standard deviations.
LARGE_SHIFT = 0.25
# Or if it grew or shrank by this factor, and also moved by the least shift.
LARGE_FACTOR = 5.0
LEAST_SHIFT = 0.1
# The least shift that counts in a column of numbers. A sparse one shows a new scale only in its tail.
LEAST_TAIL_SHIFT = 0.02
LEAST_ALERT = 0.001  # A score below this never becomes an alert, so its drift is ignored.
# The share of the highest scores must change by this factor, which doubles or halves the analysts' work.
ALERT_FACTOR = 2.0
ALERT_SHIFT = 0.01
ALERT_LEVELS = (0.95, 0.99)

# A number has crossed a cut only if it is well past it, so that a price may go from 9.99 to 10.49.
SLACK_OF_RANGE = 0.15  # A cut may move by this share of the range that holds the middle 90% of the values.
# Without negative numbers, a column is often skewed. A cut then moves by at most this share of itself.
SLACK_OF_SIZE = 0.2
FAR = 10.0  # A date or a counter may move on, but not by this many times its range in training.


@dataclass(frozen=True)
class Distribution:
    """How many values fall at or between a few cuts.

    Args:
        cuts: Rising values. For a category or a boolean, its codes.
        below: How many values are below each cut.
        up_to: How many are at most each cut.
        filled: How many values there are.
    """

    cuts: list[float]
    below: list[int]
    up_to: list[int]
    filled: int

    @classmethod
    def at(cls, cuts: list[float], values: np.ndarray, slack: np.ndarray | float = 0.0) -> "Distribution":
        """Count `values` at `cuts`. A value within the `slack` of a cut counts as equal to it."""
        known = np.sort(_comparable(values[~np.isnan(values)]))
        below = np.searchsorted(known, np.subtract(cuts, slack))
        up_to = np.searchsorted(known, np.add(cuts, slack), side="right")
        return cls(cuts, below.tolist(), up_to.tolist(), len(known))

    @classmethod
    def of(cls, values: np.ndarray, coded: bool = False) -> "Distribution":
        """Count `values` at their quantiles, or at each of them if they are `coded`."""
        known = values[~np.isnan(values)]
        cuts = known if coded or not len(known) else np.quantile(known, LEVELS, method="inverted_cdf")
        return cls.at(np.unique(_comparable(cuts)).tolist(), values)

    @property
    def at_cuts(self) -> np.ndarray:
        """How many values equal each cut."""
        return np.subtract(self.up_to, self.below)

    @property
    def above(self) -> np.ndarray:
        """How many values exceed each cut."""
        return self.filled - np.array(self.up_to)

    def cut_at(self, level: float) -> int:
        """The index of the first cut that has at least this share of the values up to it."""
        return min(int(np.searchsorted(self.up_to, level * self.filled)), len(self.cuts) - 1)

    def quantile(self, level: float) -> float:
        """The value at one of LEVELS."""
        return self.cuts[self.cut_at(level)]

    @property
    def slack(self) -> np.ndarray:
        """How far past each cut a later value must be to have crossed it."""
        of_range = SLACK_OF_RANGE * (self.quantile(0.95) - self.quantile(0.05))
        of_size = SLACK_OF_SIZE * np.abs(self.cuts)
        if not of_range:
            return of_size
        return np.minimum(of_size, of_range) if self.cuts[0] >= 0 else np.full(len(self.cuts), of_range)


@dataclass(frozen=True)
class Profile:
    """A column in training. It `moves_on` if time sets its values, as for a date, a counter or a weekday."""

    name: str
    kind: Kind
    moves_on: bool
    values: Distribution


@dataclass(frozen=True)
class Reference:
    """A summary of training, against which later rows are compared. It holds no row and no exact identifier."""

    num_rows: int
    columns: list[Profile]
    scores: Distribution
    new_entity_shares: dict[str, float]

    @classmethod
    def of(
        cls,
        columns: Sequence[Column],
        x: np.ndarray,
        scores: np.ndarray,
        new_entity_shares: Mapping[str, float],
        time: np.ndarray | None = None,
    ) -> "Reference":
        """Summarise training.

        Args:
            columns: The model's columns.
            x: [n, F] The training rows, with the model's category codes.
            scores: Held-out scores of such rows.
            new_entity_shares: For each `link_by` column, the share of held-out rows whose entity is new.
            time: [n] The rows' times, if they have any. They show which columns simply move on.
        """
        profiles = []
        for column, values, moves_on in zip(columns, x.T, follows_time(columns, x, time), strict=True):
            distribution = Distribution.of(values, coded=column.kind in CODED)
            profiles.append(Profile(column.name, column.kind, moves_on, distribution))
        shares = {name: float(share) for name, share in new_entity_shares.items()}
        return cls(len(x), profiles, Distribution.of(scores), shares)

    def changes(self, graph: Graph, scores: np.ndarray, shares: Mapping[str, float] | None = None) -> list[str]:
        """`compare` for the scored rows of a graph that conforms to the model's inputs, with any given `shares`."""
        nodes = graph.scored
        if len(nodes) < MIN_ROWS:
            return []
        others = self._other_changes(len(nodes), scores, new_entity_shares(graph, nodes) if shares is None else shares)
        return [*self.column_changes(graph, nodes), *filter(None, others.values())]

    def column_changes(self, graph: Graph, nodes: np.ndarray) -> list[str]:
        """The lines on the columns of `nodes`. A related table that is empty or stale does not get one for each."""
        return by_table(self._changed_columns(self.values_of(graph, nodes)), graph, nodes)

    def values_of(self, graph: Graph, nodes: np.ndarray) -> np.ndarray:
        """The `x` that `compare` takes, for `nodes` of a graph that conforms to the model's inputs."""
        columns, x = watched_columns(graph, nodes)
        found = dict(zip((column.name for column in columns), x.T, strict=True))
        empty = np.full(len(x), np.nan)
        return np.column_stack([x[:, :0], *(found.get(profile.name, empty) for profile in self.columns)])

    def compare(self, x: np.ndarray, scores: np.ndarray, new_entity_shares: Mapping[str, float]) -> list[str]:
        """One line for each column, entity or score that has clearly changed. The arguments are as in `of`."""
        return list(filter(None, self.by_subject(x, scores, new_entity_shares).values()))

    def by_subject(self, x: np.ndarray, scores: np.ndarray, shares: Mapping[str, float]) -> dict[Subject, str]:
        """`compare`, with an empty line for each thing that has not changed."""
        if len(x) < MIN_ROWS:
            return {}
        lines = self._changed_columns(x)
        columns = {("values", profile.name): lines.get(profile.name, "") for profile in self.columns}
        return columns | self._other_changes(len(x), scores, shares)

    @property
    def _judge(self) -> "_Judge":
        return _Judge(FALSE_ALARMS / (len(self.columns) + len(self.new_entity_shares) + 1))

    def _changed_columns(self, x: np.ndarray) -> dict[str, str]:
        """A line under the name of each column that has changed."""
        if len(x) < MIN_ROWS:
            return {}
        judge = self._judge
        lines = {}
        for profile, values in zip(self.columns, x.T, strict=True):
            change = self._empty_cells(profile, values, judge) or _changed_values(profile, values, judge)
            if change:
                lines[profile.name] = f"Column {quote(profile.name)} {change}"
        return lines

    def _other_changes(self, count: int, scores: np.ndarray, shares: Mapping[str, float]) -> dict[Subject, str]:
        """The lines on the entities and the scores of `count` rows."""
        judge = self._judge
        lines = {}
        for name, share in shares.items():
            usual = self.new_entity_shares.get(name, 1.0)
            counts = usual * self.num_rows, self.num_rows, share * count, count
            has_risen = bool(share > usual and judge.clearest(*counts) is not None)
            lines["new entities", name] = (
                f"Column {quote(name)} has a new entity in {_shares(share, usual)}" * has_risen
            )
        return lines | {("score", ""): "".join(_changed_scores(self.scores, scores, judge))}

    def state(self) -> dict[str, Any]:
        """The summary as plain values."""
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Reference":
        """The inverse of `state`."""
        columns = [Profile(**{**plain, "values": Distribution(**plain["values"])}) for plain in state["columns"]]
        return cls(**{**state, "columns": columns, "scores": Distribution(**state["scores"])})

    def _empty_cells(self, profile: Profile, values: np.ndarray, judge: "_Judge") -> str | None:
        was = self.num_rows - profile.values.filled
        now = int(np.isnan(values).sum())
        # A column that is wholly empty has changed, however sparse it was, unless chance explains that.
        judge = replace(judge, shift=0) if now == len(values) else judge
        if judge.clearest(was, self.num_rows, now, len(values)) is None:
            return None
        return f"is empty in {_shares(now / len(values), was / self.num_rows)}"


@dataclass(frozen=True)
class _Judge:
    """Decides whether shares differ by a large amount, beyond chance at the significance `level`."""

    level: float
    shift: float = LARGE_SHIFT
    factor: float = LARGE_FACTOR
    least_shift: float = LEAST_SHIFT

    def clearest(self, was: ArrayLike, num_was: int, now: ArrayLike, num_now: int) -> int | None:
        """Of the counts `was` out of `num_was` and `now` out of `num_now`, the index of the clearest large change.

        A change must be large as observed, and significantly more than half of large. The chance of a share q
        among n rows, if p is the truth, is at most exp(−n KL(q, p)) (Chernoff).
        """
        before = np.atleast_1d(was) / num_was
        after = np.atleast_1d(now) / num_now
        rises = after > before
        room = np.where(rises, self._room(before), -self._room(1 - before))
        halfway = (before + room / 2).clip(1 / (num_was + 2), 1 - 1 / (num_was + 2))
        size = num_was * num_now / (num_was + num_now)  # training is a sample too
        evidence = size * (rel_entr(after, halfway) + rel_entr(1 - after, 1 - halfway))
        clear = (np.abs(after - before) >= np.abs(room)) & (evidence > np.log(2 * len(before) / self.level))
        return int(np.argmax(np.abs(after - before) * clear)) if clear.any() else None

    def _room(self, share: np.ndarray) -> np.ndarray:
        """The least rise that is large: by the shift, or by the factor in the share or in its complement."""
        by_factor = np.minimum(share * (self.factor - 1), (1 - share) * (1 - 1 / self.factor))
        return np.minimum(self.shift, np.maximum(by_factor, self.least_shift))


def _changed_values(profile: Profile, values: np.ndarray, judge: _Judge) -> str | None:
    was = profile.values
    if not was.filled or np.isnan(values).all():
        return None
    if profile.kind in CODED:
        return None if profile.moves_on else _changed_codes(was, Distribution.at(was.cuts, values), judge)
    return _jumped(profile, values, judge) if profile.moves_on else _changed_numbers(was, values, judge)


def _changed_numbers(was: Distribution, values: np.ndarray, judge: _Judge) -> str | None:
    """Look for more values than before on either side of each cut."""
    now = Distribution.at(was.cuts, values, was.slack)
    before = np.append(was.above, was.below)
    after = np.maximum(np.append(now.above, now.below), before * now.filled / was.filled)
    index = replace(judge, least_shift=LEAST_TAIL_SHIFT).clearest(before, was.filled, after, now.filled)
    if index is None:
        return None
    side = "above" if index < len(was.cuts) else "below"
    index %= len(was.cuts)
    exact = Distribution.at(was.cuts, values)
    shares = _shares(getattr(exact, side)[index] / now.filled, getattr(was, side)[index] / was.filled)
    medians = f"Its median is {np.nanmedian(values):,.6g}, and was {was.quantile(0.5):,.6g}."
    return f"is {side} {was.cuts[index]:,.6g} in {shares} {medians}"


def _changed_codes(was: Distribution, now: Distribution, judge: _Judge) -> str | None:
    """Look at each value, at the unseen values, and at all the values that became commoner together."""
    before = np.append(was.at_cuts, 0)
    after = np.append(now.at_cuts, now.filled - now.at_cuts.sum())
    index = judge.clearest(before, was.filled, after, now.filled)
    if index is not None:
        subject = "values that training did not have" if index == len(was.cuts) else "one of its values"
        return f"has {subject} in {_shares(after[index] / now.filled, before[index] / was.filled)}"
    risen = after / now.filled > before / was.filled
    of_any_set = replace(judge, level=judge.level / 2.0 ** len(before))  # the set was chosen by looking
    if of_any_set.clearest(before[risen].sum(), was.filled, after[risen].sum(), now.filled) is None:
        return None
    shares = _shares(after[risen].sum() / now.filled, before[risen].sum() / was.filled)
    return f"has {risen.sum()} of its values in {shares}"


def _jumped(profile: Profile, values: np.ndarray, judge: _Judge) -> str | None:
    """A date or a counter may move on, but not far from where it was."""
    first = profile.values.cuts[0]
    last = profile.values.cuts[-1]
    # A short log says little about how far a month takes it, so it may also move by half its size.
    reach = max(FAR * (last - first), abs(last) / 2)
    known = values[~np.isnan(values)]
    far = int(((known > last + reach) | (known < first - reach)).sum())
    if judge.clearest(0, profile.values.filled, far, len(known)) is None:
        return None
    shown = [np.median(known), first, last]
    if profile.kind == "date":
        median, start, end = (str(np.datetime64(int(days), "D")) for days in shown)
    else:
        median, start, end = (f"{value:,.6g}" for value in shown)
    return f"is far from training's range, {start} to {end}, in {far / len(known):.0%} of rows. Its median is {median}."


def _changed_scores(was: Distribution, scores: np.ndarray, judge: _Judge) -> list[str]:
    """Look at the highest scores, which become alerts. The others move with every epoch, and matter to nobody."""
    now = Distribution.at(was.cuts, scores)
    cuts = [cut for cut in {was.cut_at(level) for level in ALERT_LEVELS} if was.filled and was.cuts[cut] >= LEAST_ALERT]
    if not cuts or not now.filled:
        return []
    alerts = replace(judge, factor=ALERT_FACTOR, least_shift=ALERT_SHIFT)
    index = alerts.clearest(was.above[cuts], was.filled, now.above[cuts], now.filled)
    if index is None:
        return []
    shares = _shares(now.above[cuts[index]] / now.filled, was.above[cuts[index]] / was.filled)
    return [f"The score is above {was.cuts[cuts[index]]:.3g} in {shares}"]


def _comparable(values: np.ndarray) -> np.ndarray:
    """Values at the precision of the cuts, so that a common value equals its cut in float32 and float64 alike."""
    largest = np.finfo(np.float32).max
    return without_last_digits(values).clip(-largest, largest).astype(np.float32).astype(np.float64)


def _shares(now: float, was: float) -> str:
    return f"{now:.1%} of rows, against {was:.1%} in training."


def watched_columns(graph: Graph, nodes: np.ndarray) -> tuple[list[Column], np.ndarray]:
    """What is compared of `nodes`: the features, whether each entity is filled in, and the amounts that they sent."""
    columns = list(graph.columns)
    values = [graph.x[nodes]]
    for name in sorted(graph.entities):
        columns.append(Column(name, "boolean"))
        values.append(np.where(graph.entities[name][nodes] == NO_ENTITY, np.nan, 1))
    transfers = graph.transfers
    if transfers is not None and transfers.amount is not None:
        largest = np.full(graph.num_nodes, np.nan)
        np.fmax.at(largest, transfers.source, transfers.amount)
        columns.append(Column("largest amount of a node's edges"))
        values.append(largest[nodes])
    return columns, np.column_stack(values)


def new_entity_shares(graph: Graph, nodes: np.ndarray) -> dict[str, float]:
    """For each `link_by` column, the share of `nodes` whose value is on no row that they could be linked to."""
    shares = {}
    for name, codes in graph.entities.items():
        if name in graph.relations:
            is_new = (codes[nodes] != NO_ENTITY) & (graph.degrees()[name][nodes] == 0)
            shares[name] = float(is_new.mean())
    return shares
