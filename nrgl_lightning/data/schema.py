"""What the columns and the labels of a table mean. Training infers it, and the model keeps it for later tables."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import Clock
from nrgl_lightning.data.graph import ANOMALY, NORMAL, Graph
from nrgl_lightning.data.related import Related, with_nested
from nrgl_lightning.data.transfers import TransferRules

Blank = Literal["unknown", "unreported"]


@dataclass(frozen=True)
class LabelWords:
    """The words for each kind of label, in standard spelling. A class without any has the usual ones, such as 1 or 0.

    Args:
        anomaly: The words for an anomaly.
        normal: The words for a normal row.
        unknown: Further words for an unlabelled row, beside -1 and those such as `pending`.
        other: The label of any other word. With None, such a word is refused.
    """

    anomaly: tuple[str, ...] = ()
    normal: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()
    other: int | None = None


@dataclass(frozen=True)
class LabelFile:
    """The columns of a table of label events. Without a `label`, each of its rows is a fraud."""

    id: str
    label: str | None = None
    time: str | None = None


@dataclass(frozen=True)
class LabelSchema:
    """Where labels come from, what they say, and from when they are known.

    Args:
        column: The node table's column of labels.
        words: What each label says.
        blank: What a row without a label event is. One that is `unreported` is normal so far.
        time: How the labels' own times are written. With None, they are not used.
        are_dated: Whether training relied on the labels' own times, so that later tables need them too.
        skips_instant: Whether a label that is dated at its own row counts as having no time.
        delay: The ticks after its row from which a label without a time of its own is known.
        silent: Whether normal rows stay silent: only frauds are evidence about later rows. The older an unreported
            row is, the surer it then is that it is normal.
        files: The layouts of the label files.
    """

    column: str | None = "label"
    words: LabelWords = LabelWords()
    blank: Blank = "unknown"
    time: Column | None = None
    are_dated: bool = False
    skips_instant: bool = False
    delay: int | None = None
    silent: bool = False
    files: tuple[LabelFile, ...] = ()

    @property
    def are_evidence(self) -> bool:
        """Whether it is known from when labels count, so that later rows may read them."""
        return self.are_dated or self.delay is not None

    @property
    def need_times(self) -> bool:
        """Whether a label counts only if it has a time of its own."""
        return self.are_dated and self.delay is None

    @property
    def presume_normal(self) -> bool:
        """Whether later rows read a row as normal once the delay has passed without a report."""
        return self.blank == "unreported" and self.delay is not None and not self.silent

    def is_read(self, labels: Any) -> Any:
        """Whether a label, or each of an array of them, is of a kind that later rows read if labels `are_evidence`."""
        return labels >= (ANOMALY if self.silent else NORMAL)


@dataclass(frozen=True)
class EdgeSchema:
    """The columns of an edge table. Its rows are also kept as transfers, unless `transfers` is None."""

    source: str = "source"
    target: str = "target"
    relation: str | None = "relation"
    transfers: TransferRules | None = None


@dataclass(frozen=True)
class Schema:
    """The job of each column, with the rules for reading it. It holds no value of any row but the label words.

    A table must have the features, the entities and the amount, and its time if the schema `needs_time`. It may lack
    any other column.

    Args:
        features: The table's own columns that a model learns from.
        relations: The relations of training, from entities and from edges.
        id: The column that names each row. Without it, rows are numbered.
        reuses_ids: Whether an id at another time is another row. If not, two times for one id are refused.
        time: The column of the rows' times.
        clock: How those are counted.
        entities: The columns that link the rows that share a value.
        parties: The sender and the receiver, if two of the entities are of one kind.
        max_links: The most links that a row gets from one entity.
        timed: Whether links lead only to earlier rows. With None, that depends on whether the table has times.
        is_log: Whether the rows are events of entities, so that each needs a time.
        amount: The column of amounts.
        currency: The column of their currencies.
        weight: The column that says how many rows each stands for.
        person: The column whose equal values a random split keeps together.
        split: The column that gives each row's part.
        verified: The column that marks re-checked labels.
        missing_values: Further spellings of an empty cell among entities and features, in lower case.
        labels: The labels.
        edges: The edge table.
        related: The related tables. Their features follow the table's own.
    """

    features: tuple[Column, ...] = ()
    relations: tuple[str, ...] = ()
    id: str | None = "id"
    reuses_ids: bool = True
    time: Column | None = None
    clock: Clock | None = None
    entities: tuple[str, ...] = ()
    parties: tuple[str, ...] = ()
    max_links: int = 20
    timed: bool | None = None
    is_log: bool = False
    amount: Column | None = None
    currency: str | None = None
    weight: str | None = None
    person: str | None = None
    split: str | None = "split"
    verified: str | None = None
    missing_values: tuple[str, ...] = ()
    labels: LabelSchema = LabelSchema()
    edges: EdgeSchema = EdgeSchema()
    related: tuple[Related, ...] = ()

    @classmethod
    def of(cls, graph: Graph) -> "Schema":
        """The schema of a graph that did not come from tables. A table with the usual names fits it."""
        log = graph.log
        labels = LabelSchema(blank="unreported" if graph.confirmed_only else "unknown")
        if log is not None and log.reports is not None:
            time = replace(
                graph.time_column or Column("time", "date" if log.clock.dates else "number"), name="label_time"
            )
            labels = replace(labels, time=time, are_dated=log.delay is None, delay=log.delay, silent=log.silent)
        return cls(
            features=without_categories(graph.columns),
            relations=tuple(graph.relations),
            time=graph.time_column,
            clock=log.clock if log else None,
            entities=tuple(graph.entities),
            parties=log.parties or () if log else (),
            timed=graph.time is not None,
            is_log=graph.is_log,
            amount=log.amount_column if log else None,
            labels=labels,
            edges=EdgeSchema(transfers=None if graph.transfers is None else graph.transfers.rules),
        )

    @property
    def needs_time(self) -> bool:
        """Whether links or features depend on the rows' times."""
        tables = list(with_nested(self.related))
        has_dates = any(column.kind == "date" for table in tables for column in table.columns)
        if any(table.time for table in tables) or (has_dates and self.timed and self.clock and self.clock.day):
            return True
        return bool(self.timed and self.entities) or any(column.since for column in self.features)

    def names(self) -> list[str]:
        """The columns of a node table that have a job."""
        columns = [*self.features, *filter(None, (self.time, self.amount, self.labels.time))]
        names = [self.id, self.labels.column, self.split, self.verified, self.currency, self.weight, self.person]
        names += [name for column in columns for name in (column.name, column.time_of_day)]
        return [*filter(None, names), *self.entities, *(table.main_key for table in self.related)]


def without_categories(columns: tuple[Column, ...]) -> tuple[Column, ...]:
    """The columns with their kinds and reading rules alone."""
    return tuple(replace(column, categories=()) for column in columns)
