"""What a user can say about their tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, cast, get_args

from nrgl_lightning.data.schema import Blank
from nrgl_lightning.errors import require
from nrgl_lightning.io.tables.limits import MAX_LINKS
from nrgl_lightning.io.tables.spelling import fold, fold_name
from nrgl_lightning.io.tables.table import without_zero_fraction

LIST_OPTIONS = ("drop_columns", "category_columns", "keep_columns", "link_by", "parties", "missing_values")
LABEL_OPTIONS = ("anomaly_label", "normal_label", "unknown_label")


@dataclass(kw_only=True, eq=False)
class TableOptions:
    """How to read node and edge tables. Names match in any letter case, and a given one must exist.

    Args:
        id_column: The node table's column of ids. Default: `id` or the one that plainly holds ids. With `none`, or
            without one, the ids are row numbers.
        label_column: The column of labels: 0 or 1, true or false, -1 if unknown. Default: `label`, or the one that
            plainly holds labels.
        split_column: The column that holds train, val or test. Default: `split`, if there is one.
        time_column: The column of dates or numbers in the node or the edge table, or a list of a date and a time of
            day. Default: `time`, or the one column that plainly holds the rows' times.
        verified_column: The column that marks re-checked labels. Default: `verified`, if it is only true or empty.
        source_column: The edge table's column of ids at one end. Default: `source`.
        target_column: The edge table's column of ids at the other end. Default: `target`.
        relation_column: The edge table's column of edge types. Default: `relation`, if there is one.
        drop_columns: Columns of the node table that are not to be features.
        category_columns: Columns to read as categories whatever they look like, such as postcodes.
        anomaly_label: The label that marks an anomaly, such as `fraud`, or a list. The other label is normal.
        link_by: Columns that each give a relation, between rows that share a value. They are not features.
        max_links: The most links that a row gets from one `link_by` column.
        drop_unknown_edges: Drop and count the edges that name an unknown id, instead of stopping.
        decimal: The decimal mark, `point` or `comma`, for columns whose values leave it open, such as 1,234.
        date_format: A strptime format such as `%d/%m/%Y`, for dates that are ambiguous or unusual.
        normal_label: The label that marks a normal row, such as `good` or -1.
        unknown_label: The label that marks an unlabelled row, such as 2.
        keep_columns: Columns to keep as features, though they look like identifiers or have a role's usual name.
        encoding: The encoding of text files, such as `cp1252`. Default: UTF-8.
        amount_column: The column of amounts in the node or the edge table. Default: `amount`, if it holds numbers.
        label_time_column: The column that says when each label became known. Default: `label_time`, if there is one.
        label_delay: How long after its row a label becomes known: such as `7d`, or a number where times are numbers.
        parties: Two columns that name the sender and the receiver, who are of one kind. They are added to `link_by`.
        blank_labels: What a row without a label is: `unreported`, which is normal so far, or `unknown`.
        weight_column: The column that says how many rows each row stands for. Default: `sample_weight`.
        missing_values: Further spellings of an empty cell in `link_by` columns and features, such as `unknown`.
    """

    id_column: str | None = None
    label_column: str | None = None
    split_column: str | None = None
    time_column: str | Sequence[str] | None = None
    verified_column: str | None = None
    source_column: str | None = None
    target_column: str | None = None
    relation_column: str | None = None
    drop_columns: Sequence[str] = ()
    category_columns: Sequence[str] = ()
    anomaly_label: str | Sequence[str] | None = None
    link_by: Sequence[str] = ()
    max_links: int = 20
    drop_unknown_edges: bool = False
    decimal: str | None = None
    date_format: str | None = None
    normal_label: str | Sequence[str] | None = None
    unknown_label: str | Sequence[str] | None = None
    keep_columns: Sequence[str] = ()
    encoding: str | None = None
    amount_column: str | None = None
    label_time_column: str | None = None
    label_delay: str | None = None
    parties: Sequence[str] = ()
    blank_labels: str | None = None
    weight_column: str | None = None
    missing_values: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in LIST_OPTIONS:
            value = getattr(self, name)
            require(not isinstance(value, str), f"data.{name}", value, f"a list, such as [{value!r}]")
            require(isinstance(value, Iterable), f"data.{name}", value, "a list, which may be empty")
        require(1 <= self.max_links <= MAX_LINKS, "data.max_links", self.max_links, f"a count from 1 to {MAX_LINKS}")
        require(self.decimal in (None, "point", "comma"), "data.decimal", self.decimal, "point or comma")
        require(_is_encoding(self.encoding), "data.encoding", self.encoding, "a text encoding, such as cp1252")
        require(
            self.blank_labels in (None, *get_args(Blank)),
            "data.blank_labels",
            self.blank_labels,
            "unreported or unknown",
        )
        times = self.time_column
        is_time = not isinstance(times, list | tuple) or len(times) in (1, 2)
        require(is_time, "data.time_column", times, "one column, or a date and a time of day, such as [Date, Time]")
        seen: set[str] = set()
        for name, words in zip(LABEL_OPTIONS, self.label_words(), strict=True):
            require(
                seen.isdisjoint(words), f"data.{name}", getattr(self, name), "each kind of label a value of its own"
            )
            seen.update(words)
        if self.parties:
            self._link_parties()

    def _link_parties(self) -> None:
        """Make the parties `link_by` columns, spelled as they are there."""
        are_two = len(self.parties) == len(set(map(fold_name, self.parties))) == 2
        require(are_two, "data.parties", self.parties, "two different columns, such as [payer, payee]")
        spellings = {fold_name(name): name for name in self.link_by}
        self.parties = [spellings.get(fold_name(name), name) for name in self.parties]
        self.link_by = [*self.link_by, *(name for name in self.parties if name not in self.link_by)]

    @property
    def ends(self) -> tuple[str, str]:
        """The names of an edge table's source and target columns."""
        return self.source_column or "source", self.target_column or "target"

    def column_of(self, role: str) -> Any:
        """The column that has been named for a role such as `label`. The time may have a list of two."""
        return getattr(self, f"{role}_column")

    def label_words(self) -> list[tuple[str, ...]]:
        """The words of each of LABEL_OPTIONS, in standard spelling."""
        return [
            tuple(fold(without_zero_fraction(str(word))) for word in _listed(getattr(self, name)))
            for name in LABEL_OPTIONS
        ]

    def blank(self) -> Blank | None:
        """`blank_labels`, which has been checked."""
        return cast(Blank | None, self.blank_labels)

    def empty_words(self) -> tuple[str, ...]:
        """`missing_values`, as cells are compared with them."""
        return tuple(without_zero_fraction(str(word).strip().lower()) for word in self.missing_values)

    def node_keys(self, trained_id: str | None = None) -> list[str]:
        """The names by which a node table's header can be told from the lines around it. The first is the id's."""
        keys = [
            self.id_column or trained_id or "id",
            self.label_column or "label",
            *_listed(self.time_column or "time"),
        ]
        keys += filter(None, map(self.column_of, ("split", "verified", "amount", "label_time", "weight")))
        return [*keys, *self.drop_columns, *self.category_columns, *self.keep_columns, *self.link_by]

    def given(self) -> dict[str, object]:
        """The options that differ from their defaults, under names such as `data.link_by`."""
        given = {}
        for field in fields(TableOptions):
            value = getattr(self, field.name)
            if field.name in LIST_OPTIONS:
                value = tuple(value)
            if value != field.default:
                given[f"data.{field.name}"] = value
        return given


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _is_encoding(name: str | None) -> bool:
    try:
        "a".encode(name or "utf-8")
    except (LookupError, TypeError, UnicodeError):
        return False
    return True
