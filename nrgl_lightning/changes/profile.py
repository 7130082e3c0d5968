"""What a model remembers of how its training table was written, and the checks of later rows against that."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nrgl_lightning.changes.holes import hole_lines, longest_pause
from nrgl_lightning.changes.keys import ListedKeys, check_shapes, shape
from nrgl_lightning.changes.long_numbers import LONG, are_numbers, refuse_round, refuse_rounded, round_share
from nrgl_lightning.changes.part import Part
from nrgl_lightning.changes.placeholders import Activity, placeholder_line, suspects
from nrgl_lightning.changes.reports import stale_lines, usual_lag
from nrgl_lightning.changes.times import TimeProfile
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.text import fold_name
from nrgl_lightning.data.unknown import MAX_NAMED
from nrgl_lightning.errors import Problems, option


@dataclass(frozen=True)
class KeyProfile:
    """The keys of one `link_by` column in training.

    Args:
        shapes: Each `shape` that a key had.
        are_numbers: Whether most were whole numbers.
        round_share: The share of the long numbers that looked rounded.
        activity: How busy they got.
    """

    shapes: list[str]
    are_numbers: bool
    round_share: float
    activity: Activity


@dataclass(frozen=True)
class TableProfile:
    """Shapes and shares of a table whose rows are linked by keys. It holds no key. The default knows nothing.

    Args:
        keys: For each `link_by` column, under its folded name.
        times: How the times were written, if the table was a log.
        pause: Its `longest_pause`.
        lag: Its `usual_lag`.
    """

    keys: dict[str, KeyProfile] = field(default_factory=dict)
    times: TimeProfile | None = None
    pause: int | None = None
    lag: int | None = None

    @classmethod
    def of(cls, graph: Graph, rows: np.ndarray | None = None) -> "TableProfile":
        """The profile of all rows of a graph as it was read, or of some."""
        if not graph.entity_keys:
            return cls()
        rows = np.arange(graph.num_nodes) if rows is None else rows
        part = Part.of(graph.origin, graph, rows)
        rows = rows[np.argsort(graph.log.ticks[rows])] if graph.log else np.random.default_rng(0).permutation(rows)
        keys = {
            fold_name(name): KeyProfile(
                sorted(set(map(shape, counts))),
                are_numbers(counts),
                round_share(counts),
                Activity.of(graph.entities[name][rows], counts),
            )
            for name, counts in part.keys.items()
        }
        if part.clock is None or not len(part.ticks):
            return cls(keys)
        times = TimeProfile.of(part.ticks, part.clock)
        return cls(keys, times, longest_pause(part.ticks), usual_lag(part, to_the_end=True))

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> "TableProfile":
        """The inverse of `dataclasses.asdict`. An empty dict gives the default."""
        keys = {
            name: KeyProfile(**{**each, "activity": Activity(**each["activity"])})
            for name, each in plain.get("keys", {}).items()
        }
        return cls(**{**plain, "keys": keys, "times": plain.get("times") and TimeProfile(**plain["times"])})

    def or_of(self, graph: Graph, history: np.ndarray) -> "TableProfile":
        """This profile or, for a model that was saved without one, what the rows of its `history` show."""
        if self.keys or not len(history):
            return self
        own = TableProfile.of(graph, history)
        return TableProfile(own.keys, own.times)  # a history's own holes and lag must not count as usual

    def shapes(self, name: str) -> set[str]:
        """The shapes of a column's keys, or none if they are unknown."""
        profile = self.keys.get(fold_name(name))
        return set(profile.shapes if profile else ())

    def has_numbers(self, name: str) -> bool:
        """Whether a column's keys are numbers, or may be."""
        profile = self.keys.get(fold_name(name))
        return profile is None or profile.are_numbers

    def check(self, graph: Graph, history: np.ndarray, missing_values: Sequence[str] = ()) -> list[str]:
        """Lines on the keys and times of a graph as it was read, and on holes and labels that stop in its history.

        Args:
            graph: The rows to score and their history, or a history alone.
            history: The rows of the history.
            missing_values: Those that are in use, which a remedy must keep.

        Raises:
            InputError: Keys or times are written in a way that would change the scores.
        """
        if not graph.entity_keys and not len(history):
            return []
        scored = np.delete(np.arange(graph.num_nodes), history)
        past = Part.of(history_origin(graph, history), graph, history)
        table = Part.of(graph.origin, graph, scored)
        usual = self.or_of(graph, history)
        problems = Problems()
        lines = []
        with problems.collect():
            lines += usual._check_log_times(graph, past, 0)
            lines += usual._check_log_times(graph, table, int(past.ticks.max(initial=0)))
        for name, all_keys in graph.entity_keys.items():
            with problems.collect():
                lines += usual._check_column(name, table, past, all_keys, missing_values)
        problems.stop()
        if past.clock and len(past.ticks):
            lines += hole_lines(past.origin, past.ticks, table.ticks, past.clock, self._pause_in(graph))
            lines += stale_lines(past, self.lag)
        return lines

    def _pause_in(self, graph: Graph) -> int | None:
        """The longest usual pause, which in a sample of a longer log is longer too."""
        if graph.excerpt is None or graph.weights is None:
            return self.pause
        return self.pause and round(self.pause * graph.weights.max())

    def check_times(self, part: Part, name: str, reached: int) -> list[str]:
        """Check the unit of the rows' times, and that no part of them is lost. `reached` is as in `check_unit`."""
        if self.times is None or part.clock is None or not len(part.ticks):
            return []
        self.times.check_unit(part.origin, name, part.ticks, part.clock, reached)
        return self.times.check_steps(part.origin, name, part.ticks)

    def check_keys(self, part: Part, name: str, missing_values: Sequence[str]) -> dict[bytes, str]:
        """Refuse a column's keys if they were rounded. Returns a line for each key that is suddenly very busy."""
        counts = part.keys[name]
        if self.has_numbers(name):
            refuse_rounded(part.origin, name, counts)
        profile = self.keys.get(fold_name(name))
        if profile is None:
            return {}
        refuse_round(part.origin, name, counts, profile.round_share)
        return _placeholder_lines(part, name, profile.activity.sudden(counts), missing_values)

    def _check_log_times(self, graph: Graph, part: Part, reached: int) -> list[str]:
        """`check_times`, and the unit of the labels' own times."""
        lines = self.check_times(part, graph.time_column.name if graph.time_column else "time", reached)
        log = graph.log
        if self.times and log and part.frauds.size:
            reports = np.sort(part.frauds[1])
            self.times.check_unit(part.origin, "label_time", reports, log.clock, int(part.ticks[-1]))
        return lines

    def _check_column(
        self, name: str, table: Part, past: Part, all_keys: np.ndarray, missing_values: Sequence[str]
    ) -> list[str]:
        """Check the keys of the table and of its history against training, and against each other."""
        lines: list[str] = []
        for part, other in ((table, past), (past, table)):
            lines += self.check_keys(part, name, missing_values).values()
            refuse_round(part.origin, name, part.keys[name], round_share(other.keys[name]))
            if shapes := self.shapes(name):
                lines += check_shapes(part.origin, name, part.keys[name], all_keys, shapes)
        if past.keys[name] and table.keys[name]:
            lines += ListedKeys(name, past.keys[name], ()).check_table(table.origin, table.keys[name])
        return lines


def history_origin(graph: Graph, history: np.ndarray) -> str:
    """What to call the rows of `history`, which may be the whole graph."""
    return f"the history {'in' if len(history) == graph.num_nodes else 'of'} {graph.origin}"


def check_training_keys(graph: Graph, missing_values: Sequence[str] = ()) -> list[str]:
    """Lines on the placeholders among the keys of a training graph.

    Raises:
        InputError: Long keys have lost their last digits.
    """
    part = Part.of(graph.origin, graph)
    lines: list[str] = []
    for name, counts in part.keys.items():
        refuse_rounded(part.origin, name, counts)
        # At most half of sound keys of this length look rounded. Longer ones may all do so by design.
        refuse_round(part.origin, name, (key for key in counts if len(key) == LONG), 0.5)
        lines += _placeholder_lines(part, name, suspects(counts), missing_values).values()
    return lines


def _placeholder_lines(part: Part, name: str, keys: Sequence[bytes], given: Sequence[str]) -> dict[bytes, str]:
    counts = part.keys[name]
    busiest = sorted(keys, key=lambda key: (-counts[key], key))[:MAX_NAMED]
    remedies = {key: option("data.missing_values", [*given, key.decode()]) for key in busiest}
    return {key: placeholder_line(part.origin, name, key, counts, remedy) for key, remedy in remedies.items()}
