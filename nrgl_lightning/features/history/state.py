"""The history features of one row at a time."""

import math
from collections.abc import Mapping, Sequence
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


class _Report(NamedTuple):
    label: float
    tick: int


class HistoryState:
    """The histories of a log's entities, kept up to date as events and labels arrive in any order.

    `features` gives the row that `HistoryFeatures.compute` would give an event in a table of all that has arrived.
    Whatever is more than `horizon` older than `now` is refused. A refusal changes nothing. Only `advance` moves `now`,
    so an event with a wrong time costs the state nothing that it still needs.

    Events are given as a tick, an amount (NaN if there is none) and one code for each entity in `entities`. A code is
    any int32 from 0 up, or NO_ENTITY; one that the state has not seen is a new entity. A call takes a constant time,
    plus the time to redo the steps that it is late by. The state is not safe for threads, not even `features`.

    Args:
        history: The fitted features.
        horizon: How late, in ticks, an event, a report or a query may be.

    Attributes:
        entities: The names of the entities, in the order of an event's codes.
        now: The tick that the log is known to have reached, or NO_TICK. Events may be later.
    """

    def __init__(self, history: HistoryFeatures, horizon: int) -> None:
        if horizon < 0:
            raise InputError(f"The horizon is {horizon} ticks. Give 0 or more.")
        self.history = history
        self.horizon = int(horizon)
        self.entities = list(history.settings.scales)
        self.now = NO_TICK
        self._timeline = Timeline(history.program, Records(history.layout, self.entities), [])

    @classmethod
    def from_graph(cls, history: HistoryFeatures, graph: Graph, horizon: int, now: int) -> Self:
        """The state of a log that has reached `now`. Its reports count from their ticks, which may be still to come."""
        state = cls(history, horizon)
        batch = history.batch(graph)
        state.now = now
        timeline = Timeline(history.program, Records.from_batch(history.layout, state.entities, batch), [])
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

    def features(self, tick: int, codes: Sequence[int], amount: float = math.nan) -> np.ndarray:
        """Float32 [F]: the features of an event, which is not added."""
        self.check_time("event", tick)
        step = self._step(Kind.QUERY, self._event(tick, codes, amount), tick, create=False)
        self._timeline.seek(tick)
        return self._timeline.run(*as_arrays([step]))[0]

    def add(self, tick: int, codes: Sequence[int], amount: float = math.nan) -> None:
        """Add an event, which all events with a greater tick see."""
        self.check_time("event", tick)
        self._timeline.insert(self._step(Kind.EVENT, self._event(tick, codes, amount), tick))
        if tick > self.now:
            self._timeline.seek(tick)

    def advance(self, tick: int) -> None:
        """Move `now` on to `tick`, if that is later. What then lies beyond the horizon can never be changed again."""
        self.now = max(self.now, int(tick))
        self._timeline.settle(self.earliest)

    def report(
        self,
        tick: int,
        codes: Sequence[int],
        amount: float,
        label: float,
        report_tick: int,
        replaces: tuple[float, int] | None = None,
    ) -> None:
        """Add the label of an event, which may be of any age. A model that reads no labels ignores it.

        Args:
            tick: The event's tick, as it was added. The state keeps no old events, so the caller names them in full.
            codes: The event's codes.
            amount: The event's amount.
            label: From 0 for normal to 1 for fraud.
            report_tick: From when the label is known. It may be in the future.
            replaces: The label and report tick of the event's earlier report, if this one corrects it. A report that
                is inside the horizon or still to come is taken out as if it had never been made. An older one is
                withdrawn from `report_tick` on: sums are then as if it had never been made, and a time since that
                event becomes unknown, as the state does not keep the one before.
        """
        self.check_time("label", report_tick)
        event = self._event(tick, codes, amount)
        if not 0 <= label <= 1:
            raise InputError(f"The label is {label}. Give 1 for fraud, 0 for normal, or a probability.")
        if report_tick < tick:
            raise InputError(
                f"The label is known {self._spell(tick - report_tick)} before its event. Check the label's time."
            )
        if not self.history.settings.labels:
            return
        if replaces is not None:
            self._withdraw(event, _Report(*replaces), report_tick)
        self._timeline.insert(self._step(Kind.REPORT, event, report_tick, _Report(label, report_tick)))

    def retract(self, tick: int, codes: Sequence[int], amount: float, label: float, report_tick: int) -> None:
        """Take out a report that is inside the horizon or still to come. The arguments are those that added it."""
        self.check_time("label", report_tick)
        if self.history.settings.labels:
            self._withdraw(self._event(tick, codes, amount), _Report(label, report_tick), report_tick)

    def arrays(self) -> dict[str, np.ndarray]:
        """A copy of the whole state as arrays of numbers, which `np.savez` stores without pickling."""
        timeline = self._timeline
        timeline.seek(self.earliest)
        # NaN has no order, and the same state is to give the same arrays.
        steps, values = as_arrays(sorted(timeline.waiting, key=lambda step: (step.integers, repr(step.values))))
        arrays = {
            "times": np.array([self.now, self.horizon]),
            "steps": steps.reshape(-1, RECORDS + len(self.history.layout.views)),
            "values": values.reshape(-1, 2),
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
            records = Records.from_arrays(layout, state.entities, arrays)
            steps = as_steps(arrays["steps"], arrays["values"].reshape(len(arrays["steps"]), 2))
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

    def _withdraw(self, event: _Event, report: _Report, tick: int) -> None:
        if report.tick < self.earliest:
            self._timeline.insert(self._step(Kind.WITHDRAWAL, event, tick, report))
        elif not self._timeline.remove(self._step(Kind.REPORT, event, report.tick, report, create=False)):
            raise InputError(
                f"The event has no label {report.label} to correct. "
                "Give the event and its earlier label as they were added."
            )

    def _step(self, kind: Kind, event: _Event, tick: int, report: _Report | None = None, create: bool = True) -> Step:
        report = report or _Report(math.nan, tick)
        places = self._timeline.records.find(event.codes, create)
        label = float(np.float32(report.label))  # as a log holds it
        return Step((int(tick), kind.value, event.tick, int(report.tick), 0, *places), (event.amount, label))

    def check_time(self, what: str, tick: int) -> None:
        """Refuse an event or a label that has no time, or is beyond the horizon."""
        if tick >= NEVER:
            raise InputError(f"The {what} has no time. Give it one.")
        if tick < self.earliest:
            raise InputError(
                f"The {what} is at least {self._spell(self.now - int(tick))} older than the latest event, and the "
                f"horizon is {self._spell(self.horizon)}. Use a longer horizon, or build the history again with it."
            )

    def _event(self, tick: int, codes: Sequence[int], amount: float) -> _Event:
        checked = [int(code) for code in codes]
        if len(checked) != len(self.entities) or min(checked) < NO_ENTITY or max(checked) > MAX_CODE:
            raise InputError(
                f"The event's codes are {checked}. Give one for each of {self.entities}, from 0 up or {NO_ENTITY}."
            )
        return _Event(int(tick), checked, float(amount))

    def _spell(self, ticks: int) -> str:
        return spell(ticks, self.history.settings.clock)
