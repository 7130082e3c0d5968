"""The history features of one row at a time."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import NO_ENTITY, Graph
from nrgl_lightning.errors import InputError
from nrgl_lightning.features.history.group import HistoryFeatures
from nrgl_lightning.features.history.kernel import NO_TICK, RECORDS, Kind
from nrgl_lightning.features.history.records import Records
from nrgl_lightning.features.history.scales import spell
from nrgl_lightning.features.history.timeline import Step, Timeline, as_arrays, as_steps

MAX_CODE = np.iinfo(np.int32).max


class _Event(NamedTuple):
    tick: int
    codes: list[int]
    amount: float
    numbers: Sequence[float]


class Report(NamedTuple):
    """A label, which the events with a tick greater than `since` and at most `until` read."""

    label: float  # from 0 for normal to 1 for fraud
    since: int
    until: int = NEVER


class _Action(NamedTuple):
    """What a step does with its event, and when. `label` and `since` are those of any report that it adds or ends."""

    tick: int
    kind: Kind
    label: float
    since: int


class HistoryState:
    """The histories of a log's entities, kept up to date as events and labels arrive in any order.

    `features` gives the row that `HistoryFeatures.compute` would give an event in a table of all that has arrived.
    Whatever is more than `horizon` older than `now` is refused. A refusal changes nothing. Only `advance` moves `now`,
    so an event with a wrong time costs the state nothing that it still needs.

    Events are given as a tick, an amount or NaN, a code for each of `names`, and any `numbers`. A code is
    any int32 from 0 up, or NO_ENTITY; one that the state has not seen is a new entity. A call takes a constant time,
    plus the time to redo the steps that it is late by. The state is not safe for threads, not even `features`.

    Args:
        history: The fitted features.
        horizon: How late, in ticks, an event, a report or a query may be.

    Attributes:
        names: The entities and then the other columns that are keys, in the order of an event's codes.
        now: The tick that the log is known to have reached, or NO_TICK. Events may be later.
    """

    def __init__(self, history: HistoryFeatures, horizon: int) -> None:
        if horizon < 0:
            raise InputError(f"The horizon is {horizon} ticks. Give 0 or more.")
        self.history = history
        self.horizon = int(horizon)
        self.names = history.layout.names
        self.now = NO_TICK
        self._timeline = Timeline(history.program, Records(history.layout, self.names), [])

    @classmethod
    def from_graph(cls, history: HistoryFeatures, graph: Graph, horizon: int, now: int) -> Self:
        """The state of a log that has reached `now`. Its reports count from their ticks, which may be still to come."""
        state = cls(history, horizon)
        batch = history.batch(graph)
        state.now = now
        timeline = Timeline(history.program, Records.from_batch(history.layout, state.names, batch), [])
        for steps, values in batch.chunks(before=state.earliest):
            timeline.run(steps, values)
        timeline.waiting = sorted(as_steps(*batch.steps(int(np.searchsorted(batch.ticks, state.earliest)), None)))
        timeline.seek(now)
        state._timeline = timeline
        return state

    @property
    def earliest(self) -> int:
        """The earliest tick that is not refused."""
        return max(self.now - self.horizon, NO_TICK + 1)

    def features(
        self, tick: int, codes: Sequence[int], amount: float = math.nan, numbers: Sequence[float] = ()
    ) -> np.ndarray:
        """Float32 [F]: the features of an event, which is not added."""
        self.check_time("event", tick)
        step = self._step(
            self._event(tick, codes, amount, numbers), _Action(tick, Kind.QUERY, math.nan, tick), create=False
        )
        self._timeline.seek(tick)
        return self._timeline.run(*as_arrays([step]))[0]

    def add(self, tick: int, codes: Sequence[int], amount: float = math.nan, numbers: Sequence[float] = ()) -> None:
        """Add an event, which all events with a greater tick see."""
        self.check_time("event", tick)
        self._timeline.insert(
            self._step(self._event(tick, codes, amount, numbers), _Action(tick, Kind.EVENT, math.nan, tick))
        )
        if tick > self.now:
            self._timeline.seek(tick)

    def advance(self, tick: int) -> None:
        """Move `now` on to `tick`, if that is later. What then lies beyond the horizon can never be changed again."""
        self.now = max(self.now, int(tick))
        self._timeline.settle(self.earliest)

    def report(
        self, tick: int, codes: Sequence[int], amount: float, reports: Iterable[Report], replaces: Iterable[Report] = ()
    ) -> None:
        """Add the reports of an event, which may be of any age. A model that reads no labels ignores them.

        Args:
            tick: The event's tick, as it was added. The state keeps no old events, so the caller names them in full.
            codes: The event's codes.
            amount: The event's amount.
            reports: The event's reports, which do not overlap. They may be in the future.
            replaces: The reports that it had so far. They may differ from the new ones only inside the horizon.
        """
        event = self._event(tick, codes, amount)
        new, old = _actions(reports), _actions(replaces)
        for action in new ^ old:
            self.check_time("label", action.tick)
            if not 0 <= action.label <= 1:
                raise InputError(f"The label is {action.label}. Give 1 for fraud, 0 for normal, or a probability.")
            if action.tick < tick:
                raise InputError(
                    f"The label is known {self._spell(tick - action.tick)} before its event. Check the label's time."
                )
        if not self.history.settings.labels:
            return
        if not self._timeline.remove([self._step(event, action, create=False) for action in old - new]):
            raise InputError("The event has no such label to replace. Give it and its labels as they were added.")
        for action in new - old:
            self._timeline.insert(self._step(event, action))

    def arrays(self) -> dict[str, np.ndarray]:
        """A copy of the whole state as arrays of numbers, which `np.savez` stores without pickling."""
        timeline = self._timeline
        timeline.seek(self.earliest)
        # NaN has no order, and the same state is to give the same arrays.
        steps, values = as_arrays(sorted(timeline.waiting, key=lambda step: (step.integers, repr(step.values))))
        arrays = {
            "times": np.array([self.now, self.horizon]),
            "steps": steps.reshape(-1, RECORDS + len(self.history.layout.views)),
            "values": values.reshape(-1, len(self.history.program.units)),
            **timeline.records.arrays(),
        }
        timeline.seek(self.now)
        return arrays

    @classmethod
    def from_arrays(cls, history: HistoryFeatures, arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `arrays`, for the same fitted features."""
        layout = history.layout
        try:
            now, horizon = arrays["times"].tolist()
            state = cls(history, horizon)
            records = Records.from_arrays(layout, state.names, arrays)
            steps = as_steps(
                arrays["steps"], arrays["values"].reshape(len(arrays["steps"]), len(history.program.units))
            )
            # The kernel checks no bounds, so a damaged file must not reach it.
            records.check(arrays["steps"][:, RECORDS:])
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(
                "The saved history is damaged, or belongs to another model. Build it again from the events."
            ) from error
        state.now = now
        state._timeline = Timeline(history.program, records, steps)
        state._timeline.seek(now)
        return state

    def _step(self, event: _Event, action: _Action, create: bool = True) -> Step:
        places = self._timeline.records.find(event.codes, create)
        label = float(np.float32(action.label))  # as a log holds it
        integers = (int(action.tick), action.kind.value, event.tick, int(action.since), 0, *places)
        return Step(integers, (event.amount, label, *event.numbers))

    def check_time(self, what: str, tick: int) -> None:
        """Refuse an event or a label that has no time, or is beyond the horizon."""
        if tick >= NEVER:
            raise InputError(f"The {what} has no time. Give it one.")
        if tick < self.earliest:
            raise InputError(
                f"The {what} is at least {self._spell(self.now - int(tick))} older than the latest event, and the "
                f"horizon is {self._spell(self.horizon)}. Use a longer horizon, or build the history again with it."
            )

    def _event(self, tick: int, codes: Sequence[int], amount: float, numbers: Sequence[float] = ()) -> _Event:
        checked = [int(code) for code in codes]
        if len(checked) != len(self.names) or min(checked) < NO_ENTITY or max(checked) > MAX_CODE:
            raise InputError(
                f"The event's codes are {checked}. Give one for each of {self.names}, from 0 up or {NO_ENTITY}."
            )
        return _Event(int(tick), checked, float(amount), numbers or [math.nan] * len(self.history.layout.numbers))

    def _spell(self, ticks: int) -> str:
        return spell(ticks, self.history.settings.clock)


def _actions(reports: Iterable[Report]) -> set[_Action]:
    """The start of each report, and any end."""
    return {
        _Action(tick, kind, label, since)
        for label, since, until in reports
        for tick, kind in ((since, Kind.REPORT), (until, Kind.WITHDRAWAL))
        if kind == Kind.REPORT or until != NEVER
    }
