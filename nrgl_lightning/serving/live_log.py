"""A log that grows by one event or label at a time."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.bags import NO_KEY
from nrgl_lightning.data.clock import show_span
from nrgl_lightning.data.events import NEVER, EventLog
from nrgl_lightning.data.graph import NO_ENTITY, NORMAL, UNLABELLED, Graph, row_ids
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError
from nrgl_lightning.features.history import HistoryFeatures, HistoryState, Report
from nrgl_lightning.features.history.kernel import NO_TICK
from nrgl_lightning.features.history.settings import log_of
from nrgl_lightning.features.keys import key_codes, key_values
from nrgl_lightning.features.pipeline import FeaturePipeline
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.io.read.row import ORIGIN, Row
from nrgl_lightning.io.read.ties import RowTies, graph_ties
from nrgl_lightning.io.tables.spelling import fold_name, quote
from nrgl_lightning.serving.event_graphs import graph_of_events, log_of_events, packed
from nrgl_lightning.serving.labels import Label, as_table, is_evidence, spans_by_row, table_of, with_label
from nrgl_lightning.serving.recent import ALL, TIE_TYPE, Event, RecentEvents
from nrgl_lightning.serving.row_table import reads_past, row_graph
from nrgl_lightning.serving.witnesses import Witnesses


class LiveLog:
    """The entities' codes, their histories and their recent events, kept in step. A refusal changes none of them.

    Args:
        schema: The model's schema.
        pipeline: Its features.
        history: Its history features.
        horizon: How many ticks older an event may be than the time that the log has reached, by its `Witnesses`.
        max_gap: How many ticks later than the latest event an added one may be.
    """

    def __init__(
        self, schema: Schema, pipeline: FeaturePipeline, history: HistoryFeatures, horizon: int, max_gap: int
    ) -> None:
        self.schema = schema
        self.pipeline = pipeline
        self.columns = pipeline.inputs.columns
        self.clock = history.settings.clock
        self.max_gap = max_gap
        self.state = HistoryState(history, horizon)
        self._witnesses = Witnesses()
        self._latest = NO_TICK
        self._entities = names = list(history.settings.scales)
        self._keeps_rows = any(map(reads_past, pipeline.groups))
        self.recent = RecentEvents(len(names), ALL if self._keeps_rows else schema.max_links)
        self._ties = RowTies(self.columns, names)
        self._relations = {name: list(map(fold_name, names)).index(fold_name(name)) for name in schema.relations}
        party_codes: dict[bytes, int] = {}  # senders and receivers are of one kind
        self._codes = [party_codes if name in schema.parties else {} for name in self.state.names]

    @property
    def keys(self) -> dict[str, dict[bytes, int]]:
        """For each `link_by` column, the code of each key so far. The dicts grow as events are added."""
        return dict(zip(self._entities, self._codes, strict=False))

    def start_from(self, graph: Graph, has_ids: bool) -> None:
        """Take in a whole log as it was read, before any other event."""
        log = log_of(graph)
        last_two = np.unique(log.ticks)[-2:]
        self._check_gap(f"{graph.origin}: the last row of the history", int(last_two[-1] - last_two[0]))
        conformed = self.pipeline.inputs.conform(graph)
        coded = [key_codes(conformed, name) for name in self.state.names]
        codes = np.column_stack([own for own, _ in coded])
        self._witnesses = Witnesses.of_table(log.ticks, codes[:, : len(self._entities)])
        self.state = HistoryState.from_graph(self.state.history, conformed, self.state.horizon, self._witnesses.reached)
        events = {
            "ticks": log.ticks,
            "ties": graph_ties(graph, has_ids),
            "codes": codes,
            "amounts": np.full(graph.num_nodes, np.nan) if log.amount is None else log.amount,
            "ids": graph.ids if has_ids else np.zeros(graph.num_nodes, "S1"),
            "label_events": table_of(log, self.schema.labels.delay),
        }
        if self._keeps_rows:
            events["cells"] = packed(conformed)
        self._fill(events | {f"keys_{place}": keys.astype(bytes) for place, (_, keys) in enumerate(coded)})

    def around(self, row: Row) -> FeatureTable:
        """A table of `row` and then of the events that it is linked to. Only its node 0 can be scored."""
        alone = row_graph(self.schema, self.columns, row)
        event = self._event(row, alone, self._known_codes(row, alone))
        derived = [np.zeros(0, np.float32)]
        for group in self.pipeline.groups:
            if group is self.state.history:
                derived.append(self.state.features(row.ticks, event.codes, row.amount, self._numbers(alone)))
            else:
                derived.append(group.compute(self._past(event, alone) if reads_past(group) else alone)[-1])
        events = [event]
        read = {}
        for name, entity in self._relations.items():
            start = len(events)
            events += self.recent.before(row.ticks, entity, event.codes[entity])[-self.schema.max_links :]
            read[name] = np.arange(start, len(events), dtype=np.int32)
        count = len(events)
        is_after_row = np.arange(count + 1) > 0
        return FeatureTable(
            origin=ORIGIN,
            ids=row_ids(count),
            x=row.x[None].repeat(count, 0),  # the features of the earlier events are never read
            columns=self.columns,
            relations={name: Adjacency(is_after_row * len(nodes), nodes, True) for name, nodes in read.items()},
            labels=np.full(count, UNLABELLED, np.int8),
            log=log_of_events(events, self.schema),
            derived=np.concatenate(derived, dtype=np.float32)[None].repeat(count, 0),
            features=self.pipeline.features,
        )

    def add(self, row: Row) -> bool:
        """Add a row with any label. False if it was there already; its label then counts only if there was none."""
        self.state.check_time("event", row.ticks)
        alone = row_graph(self.schema, self.columns, row)
        if row.id in self.recent.by_id:
            self._repeat(self.event(row.id), row, self._known_codes(row, alone))
            return False
        if len(self._witnesses) > 1:  # beside a single event, there is no telling which of the two times is wrong
            self._check_gap("The event", row.ticks - self._latest)
        keys = self._keys(row, alone)
        pairs = zip(self._codes, keys, strict=True)
        codes = [NO_ENTITY if key is None else known.setdefault(key, len(known)) for known, key in pairs]
        event = self._event(row, alone, codes)
        event.tie = self._ties.of(row.x, row.words, keys[: len(self._entities)], row.id).astype(TIE_TYPE).tobytes()
        self.state.add(row.ticks, codes, row.amount, self._numbers(alone))
        self.recent.add(event)
        if row.normal_from != NEVER:
            self.label(event, Label.of(NORMAL, row.normal_from, is_dated=False))
        if row.has_label:
            self.label(event, Label.of(row.label, row.report_tick, row.is_dated))
        self._latest = max(self._latest, row.ticks)
        self._witnesses.add(row.ticks, codes[: len(self._entities)])
        self.state.advance(self._witnesses.reached)
        self.recent.forget(self.state.earliest)
        return True

    def event(self, id: bytes | None) -> Event:
        """The event inside the horizon that has this id."""
        if id not in self.recent.by_id:
            raise InputError(
                f"No event has the id {quote((id or b'').decode())} within {show_span(self.state.horizon, self.clock)} "
                "of the latest one. Add the event first or, if it is older, use a longer horizon."
            )
        return self.recent.by_id[id]

    def label(self, event: Event, label: Label) -> None:
        """Add a label to those of an event inside the horizon."""
        labels = with_label(event.labels, label)
        spans = spans_by_row(as_table([labels]))[0] if labels else ()
        self.state.report(event.tick, event.codes, event.amount, self._reports(spans), self._reports(event.spans))
        event.labels, event.spans = labels, spans

    def arrays(self) -> dict[str, np.ndarray]:
        """The whole state, as arrays of numbers and of bytes."""
        keys = {f"keys_{place}": np.array(list(known), bytes) for place, known in enumerate(self._codes)}
        return self.state.arrays() | self.recent.arrays() | keys | {"witnesses": self._witnesses.array()}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """The inverse of `arrays`, before any event. The horizon is the saved one."""
        self.state = HistoryState.from_arrays(self.state.history, arrays)
        if "label_events" not in arrays:  # a state of format 1 has one label for each event
            log = EventLog(self.clock, arrays["ticks"], reports=arrays["labels"], report_ticks=arrays["report_ticks"])
            arrays = {**arrays, "label_events": table_of(log, self.schema.labels.delay)}
        self._fill(arrays)
        if "witnesses" in arrays:
            self._witnesses = Witnesses(arrays["witnesses"].tolist())
        elif len(arrays["ticks"]):  # a state of nrgl 0.3.0
            self._witnesses = Witnesses.of_table(arrays["ticks"], arrays["codes"])

    def _fill(self, arrays: Mapping[str, np.ndarray]) -> None:
        for place, known in enumerate(self._codes):
            known.update((key, code) for code, key in enumerate(arrays[f"keys_{place}"].tolist()))
        if len(arrays["ticks"]):
            self._latest = int(arrays["ticks"].max())
            self.recent.extend(arrays, self.state.earliest)

    def _event(self, row: Row, alone: Graph, codes: list[int]) -> Event:
        cells = packed(alone)[0] if self._keeps_rows else None
        return Event(row.ticks, b"", codes, row.amount, row.id or b"", cells=cells)

    def _past(self, event: Event, alone: Graph) -> Graph:
        """The earlier rows of the event's entities in the order of time, and then the event."""
        shared = (self.recent.before(event.tick, place, event.codes[place]) for place in range(len(self._entities)))
        events = [*sorted(dict.fromkeys(chain.from_iterable(shared))), event]
        return graph_of_events(events, self.schema, self._entities, alone)

    def _keys(self, row: Row, alone: Graph) -> list[bytes | None]:
        """The row's key for each entity, and for each other column that has a history."""
        others = (key_values(alone, name)[0] for name in self.state.names[len(self._entities) :])
        return [*map(row.entities.get, self._entities), *(None if key == NO_KEY else b"%d" % key for key in others)]

    def _numbers(self, alone: Graph) -> list[float]:
        return [float(alone.cells(name)[0]) for name in self.state.history.layout.numbers]

    def _known_codes(self, row: Row, alone: Graph) -> list[int]:
        """An entity that is new gets a code that has no history, and is not noted."""
        pairs = zip(self._codes, self._keys(row, alone), strict=True)
        return [NO_ENTITY if key is None else known.get(key, len(known)) for known, key in pairs]

    def _repeat(self, event: Event, row: Row, codes: list[int]) -> None:
        count = len(self._entities)
        same_amount = np.isclose(event.amount, row.amount, equal_nan=True)
        if not same_amount or event.tick != row.ticks or event.codes[:count] != codes[:count]:
            raise InputError(
                f"{ORIGIN}: its id {quote(event.id.decode())} belongs to an event with another time, amount or "
                "entity. Give each event an id of its own."
            )
        label = Label.of(row.label, row.report_tick, row.is_dated)
        is_corrected = row.is_dated and any(map(label.ties_with, event.labels))
        if row.has_label and not is_corrected and not self._reports(event.spans):
            self.label(event, label)

    def _reports(self, spans: Sequence[Report]) -> list[Report]:
        return [span for span in spans if is_evidence(span.label, self.schema.labels.silent)]

    def _check_gap(self, what: str, gap: int) -> None:
        if gap > self.max_gap:
            raise InputError(
                f"{what} is {show_span(gap, self.clock)} later than any other. Correct its time, add the events in "
                f"between, or raise max_gap, which is {show_span(self.max_gap, self.clock)}."
            )
