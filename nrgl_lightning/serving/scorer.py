"""A trained model that scores one row at a time."""

import json
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from nrgl_lightning.changes.drift import Subject
from nrgl_lightning.errors import InputError, option, warn
from nrgl_lightning.io.locations import NO_SOURCE
from nrgl_lightning.io.read.row import Cells, read_id
from nrgl_lightning.io.tables.spelling import quote
from nrgl_lightning.models.ensemble import Ensemble, Model, ensemble_of
from nrgl_lightning.serving.case import Given
from nrgl_lightning.serving.engine import Engine
from nrgl_lightning.serving.given import take_history, take_related
from nrgl_lightning.serving.horizon import Span, as_span
from nrgl_lightning.serving.ledger import Change, Report
from nrgl_lightning.serving.saved import Saved, save
from nrgl_lightning.serving.state import State
from nrgl_lightning.serving.store.journal import Entry, Event
from nrgl_lightning.serving.store.raw import row_key, row_text
from nrgl_lightning.serving.store.shelf import Shelf

REASONS = 3
STARTED = "started"  # the journal's fact, which tells a state that has no events yet from a new one


class Scorer:
    """Gives a row the score that `predict` would give it in a table of all that has been added. Threads may share it.

    It serves event logs and plain tables. What `predict` would warn of, such as an unknown category or a stale
    history, comes as a Python warning, once. A call that raises `InputError` has changed nothing.

    Example:
        >>> from nrgl_lightning import NRGLClassifier
        >>> model = NRGLClassifier(max_epochs=1).fit([[size / 7] for size in range(400)], [0] * 360 + [1] * 40)
        >>> scorer = Scorer(model.ensemble_)
        >>> scorer.score({"x0": 56}) > scorer.score({"x0": 1})
        True

    Args:
        checkpoint: A run's `best.ckpt`, or a trained model.
        history: For a log, its rows so far: a table, a list of tables, or `none`. A state that has them needs none.
        labels: Label events of those rows, such as chargebacks: a table of ids, or a list of such tables.
        related: The model's related tables so far, as for `predict`. With `none`, they start without rows.
        state: A folder that keeps each change before its call returns. A later `Scorer` goes on from there, with
            any model. Without it, the state is temporary.
        horizon: How much older than the latest events a row, or the event that a label names, may be: such as `90d`,
            or a number where times are numbers. With a `state`, the default is no limit. Otherwise it is 25 times the
            median delay of training's reports, or 4 times its `label_delay`, and at least 30 days.
        max_gap: How much later than the latest event an added row may be. A later one is refused as mistyped.
            Default: the horizon of a temporary state, or the given one if that is longer.

    Attributes:
        warn: What is called with the lines of each warning.
        on_answer: What is called with each answer of `assess` that is no retry's.
    """

    def __init__(
        self,
        checkpoint: Model,
        history: Any = None,
        labels: Any = None,
        related: Any = None,
        *,
        state: str | Path | None = None,
        horizon: Span | None = None,
        max_gap: Span | None = None,
    ) -> None:
        ensemble = ensemble_of(checkpoint)
        self._start(ensemble, State(state), (horizon, max_gap), history, labels, related)

    @classmethod
    def load(
        cls, checkpoint: Model, path: str | Path, *, state: str | Path | None = None, max_gap: Span | None = None
    ) -> Self:
        """The scorer that `save` wrote to `path`, with its limits. With `state`, it goes on in that new folder."""
        ensemble = ensemble_of(checkpoint)
        saved = Saved(Path(path), ensemble)
        limits = saved.limits[0] if state is None else None, saved.limits[1] if max_gap is None else max_gap
        scorer = cls.__new__(cls)
        scorer._start(ensemble, State(state, saved.fill), limits, NO_SOURCE, None, None, str(path))
        return scorer

    def _start(
        self,
        ensemble: Ensemble,
        state: State,
        limits: tuple[Span | None, Span | None],
        history: Any,
        labels: Any,
        related: Any,
        origin: str | None = None,
    ) -> None:
        self.warn: Callable[[Iterable[str]], None] = warn
        self.on_answer: Callable[[dict[str, Any]], None] = lambda answer: None
        self._state = state
        self._limits = limits
        self._last: Given | None = None
        self._was_overruled = False
        self._close = weakref.finalize(self, state.close)
        try:
            warn(_started(state, ensemble, limits, history, labels, related, origin))
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Let another `Scorer` have the state. A `with` block does this too."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    @property
    def ensemble(self) -> Ensemble:
        """The model in use."""
        return self._state.engine.ensemble

    @property
    def threshold(self) -> float:
        """Rows that score this or more are flagged."""
        return self.ensemble.threshold

    @property
    def horizon(self) -> timedelta | float | None:
        """How late a row or a label may be. It is a number where times are numbers, and None if there is no limit."""
        log = self._state.engine.log
        return None if log is None or log.limits.horizon is None else as_span(log.limits.horizon, log.limits.clock)

    @property
    def num_events(self) -> int:
        """How many events of a log the model reads."""
        return self._state.engine.histories.progress.events

    def score(self, row: Mapping[str, Any]) -> float:
        """A row's score. The row is not added, and any label in it is not read.

        The score is the probability of true fraud if `ensemble.corrected_for_noise`, and otherwise of the fraud label
        that the row has or will get.
        """
        given = self._read(row)
        with self._state.reading() as engine:
            case = engine.case(given)
            score = engine.answer(case, 0)["score"]
            lines = engine.watch.scored(case.row)
        self.warn(lines)
        return score

    def add(self, row: Mapping[str, Any]) -> bool:
        """Let later rows see this one. Any label in it counts from its `label_time` or after the delay.

        Returns:
            False if its id was there already. The row then counts once, and its label only if there was none.
        """
        return self._add(self._read(row), None).known is None

    def assess(self, row: Mapping[str, Any], reasons: int = REASONS) -> dict[str, Any]:
        """Score a row and add it. A retry gets the first answer. A row without an id is known by all of its cells.

        Returns:
            Its `id`, its `score`, whether it is `flagged`, and if so up to so many `reasons`.
        """
        change = self._add(self._read(row), reasons)
        answer = json.loads(change.answer)
        if change.entry.answers:
            self.on_answer(answer)
        return answer

    def add_related(self, name: str, rows: Any) -> None:
        """Add a dict, a list of dicts or a table to a related table. If it is looked up, a row replaces its key's."""
        with self._state.reading() as engine:
            lines = engine.related.add(name, rows)
        self.warn(lines)

    def label(self, id: Any, label: Any, time: Any, review: bool = False) -> None:
        """Give an event a label from `time` on. Rows up to that time still see any earlier label.

        Labels may come in any order. One with the same time as another replaces it, which corrects a mistake.

        Args:
            id: The id with which the event was added, or stood in the history.
            label: As in the training table, such as 1 or 0. With -1 or a word such as `pending`, it is unknown again.
            time: From when the label is known. With None, that is the model's `label_delay` after the event, and the
                label never undoes one that has a time.
            review: Whether a reviewer gave the label. Only another review can then undo it.
        """
        self.add_labels([(id, label, time, review)])

    def add_labels(self, labels: Iterable[Sequence[Any]]) -> None:
        """Give all of these labels, or none. Each has the arguments of `label`."""
        reports = [Report(_text(id), label, time, any(review)) for id, label, time, *review in labels]
        if not self._keeps_rows:
            return
        change = self._state.change(lambda engine, shelf: engine.ledger.labelling(shelf, engine.reader, reports))
        if change.overruled and not self._was_overruled:
            self._was_overruled = True
            self.warn([_overruled(change.overruled[0])])

    def withdraw(self, id: Any) -> None:
        """Take an event and its labels back, as if they had never come. Its id is then free again."""
        if self._keeps_rows:
            self._state.change(lambda engine, shelf: engine.ledger.withdrawing(shelf, _text(id)))

    def use(self, checkpoint: Model) -> None:
        """Change to another model. Other threads go on with the old one until it is ready, or if it is refused."""
        self._state.use(ensemble_of(checkpoint), self._limits, Engine.take_over)
        engine = self._state.engine
        self.warn(engine.short_journal(str(self._state.folder)) if engine.is_rebuilt else [])

    def warm_up(self) -> None:
        """Load the compiled code now, so that the first row is as quick as the others."""
        with self._state.reading() as engine:
            engine.warm_up()

    def drift(self) -> dict[Subject, str]:
        """A line on each column, entity and the score, which is empty unless the latest rows differ from training's."""
        return self._state.engine.recent.changes()

    def save(self, path: str | Path) -> None:
        """Write the state to one file, atomically, for `load`. The model is not in it."""
        save(self._state, Path(path))

    @property
    def _keeps_rows(self) -> bool:
        """A plain table's rows do not read each other, so only a state that lasts has a use for them."""
        return bool(self._state.lasts or self._state.engine.log)

    def _read(self, row: Mapping[str, Any]) -> Given:
        self._last = given = Given.of(row, self._state.engine.reader, self._last)
        return given

    def _add(self, given: Given, reasons: int | None) -> Change:
        """Add a row. With a number of `reasons` it gets an answer too, and is known by its cells if it has no id."""
        text = row_text(given.cells)
        row = given.reader.with_label(given.row, given.cells)
        key = row.id.decode() if row.id else None if reasons is None else row_key(text)
        first_reader = given.reader
        lines: list[str] = []

        def plan(engine: Engine, shelf: Shelf) -> Change:
            with self._state.lock:
                case = engine.case(given)
                own = row if engine.reader is first_reader else engine.reader.with_label(given.row, given.cells)
                return engine.ledger.adding(shelf, case, own, text, key)

        def finish(engine: Engine, change: Change) -> None:
            change.answer = (change.known and change.known.answer) or ""
            if reasons is not None and not change.answer:
                case = engine.case(given)
                change.answer = json.dumps({"id": _given_id(given), **engine.answer(case, reasons)})
                change.entry.answers = {(change.known or change.entry.events[0]).number: change.answer}
                lines.extend(engine.watch.scored(case.row) + engine.watch.lacking_id(case.row))

        if self._keeps_rows:
            change = self._state.change(plan, finish)
        with self._state.reading() as engine:
            if not self._keeps_rows:
                finish(engine, change := Change([], Entry([Event(0, key)])))
            lines += engine.watch.added(row, engine.histories.progress)
        self.warn(lines)
        return change


def _given_id(given: Given) -> int | str | None:
    id = Cells(given.cells).get(given.reader.schema.id, None)
    return id if type(id) is int else given.row.id.decode() if given.row.id else None


def _started(
    state: State,
    ensemble: Ensemble,
    limits: tuple[Span | None, Span | None],
    history: Any,
    labels: Any,
    related: Any,
    origin: str | None,
) -> list[str]:
    """Put a model and the given tables into a state. Returns warnings."""
    state.use(ensemble, limits)
    is_taken_over = state.engine.is_rebuilt and state.journal.last_change > 0
    with state.together() as engine:
        if engine.log and history is None and not (state.journal.fact(STARTED) or state.journal.last_change):
            raise InputError(
                f"The model reads each row's earlier rows. Name their table with {option('data.history')}, "
                f"or use {option('data.history', NO_SOURCE)} to start without any."
            )
        state.journal.note(STARTED, True)
        lines = take_related(engine, related)
        lines += take_history(engine, history, labels) if engine.log else []
    engine.follow()
    origin = origin or (str(state.folder) if state.lasts else "the history")
    if is_taken_over:
        lines += engine.short_journal(origin)
    return lines + engine.watch.missing_labels(origin, engine.histories.progress)


def _text(id: Any) -> str:
    return (read_id(id) or b"").decode()


def _overruled(id: str) -> str:
    return (
        f"The label for {quote(id)} has no time, so it does not undo the label that the event has. "
        "Give it the time from which it holds, or the other label's time to replace that."
    )
