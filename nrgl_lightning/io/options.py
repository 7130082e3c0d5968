"""The options that say where a graph comes from."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from nrgl_lightning.data.dataset import Dataset
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError, require
from nrgl_lightning.io.cache import cached
from nrgl_lightning.io.from_tables import Tables, opened_tables
from nrgl_lightning.io.locations import NO_SOURCE, absolute, holds_tables, listed_sources, source_files
from nrgl_lightning.io.read.reviews import with_reviews
from nrgl_lightning.io.related.entries import as_settings, entries_of, sources_of
from nrgl_lightning.io.sources import load_dataset, source_options, table_sources
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.utils.values import plain

LEAST_ROWS = 200
SOURCE_COMPANIONS = ("edges", "history", "labels", "reviews", "related")  # options that belong to one source
# Another source does not inherit these options. A cache would copy that source unasked.
NOT_INHERITED = (*SOURCE_COMPANIONS, "cache", "test_from")


@dataclass(eq=False, repr=False)
class SourceOptions(TableOptions):
    """Where a graph comes from, and how its tables are read.

    Args:
        source: A data set's name, a .mat, .npz or .pt file, a node table, its parts as a folder, a glob or a
            list, or a folder with nodes.* and edges.*. From Python, also a data frame, a PyG Data or a
            HeteroData with one node type.
        edges: The edge table, if the source is a node table.
        history: Earlier rows, which are context and are not scored: a table, a list of tables, or `none`.
        labels: Label events, such as chargebacks: a table of ids, with any labels and their times, or a list of them.
        reviews: A queue with `verified_label` filled in, or a list of them with the oldest round first.
        related: Tables that describe the rows, such as `[{source: items.csv, key: order_id}]`. An entry may also have
            `main_key`, `time_column`, `name`, and `related` tables of its own.
        root: Where named data sets are kept. Default: $NRGL_DATA, else the user's cache folder.
        relations: The relations to use. Default: all.
        cache: A folder in which to keep the processed graph, memory-mapped. For large graphs.
        max_rows: Stream a log with more rows through the disk, and train on a weighted sample with every anomaly.
    """

    source: Any = "demo"
    edges: Any = None
    _: KW_ONLY
    history: Any = None
    labels: Any = None
    reviews: Any = None
    related: Any = None
    root: str | None = None
    relations: Sequence[str] | None = None
    cache: str | None = None
    max_rows: int | None = 2_000_000

    def __post_init__(self) -> None:
        super().__post_init__()
        is_enough = self.max_rows is None or self.max_rows >= LEAST_ROWS
        require(is_enough, "data.max_rows", self.max_rows, f"{LEAST_ROWS} or more, or null to hold all rows in memory")

    @classmethod
    def among(cls, settings: dict[str, Any]) -> Self:
        """The options of this class, from `settings` that may hold others too."""
        names = {field.name for field in fields(cls)}
        return cls(**{name: value for name, value in settings.items() if name in names})

    def settings(self) -> dict[str, Any]:
        """The options as plain values, valid from any folder. Data in memory becomes None."""
        settings = {field.name: getattr(self, field.name) for field in fields(self)}
        settings |= vars(source_options(self.source, self.table_options()))
        settings["source"] = absolute(self.source)
        for name in ("root", "cache", "edges", "history", "labels", "reviews"):
            settings[name] = _absolute_paths(settings[name])
        settings["related"] = self._related_settings()
        for name in ("history", "labels", "reviews", "related"):
            if getattr(self, name) is not None and not listed_sources(getattr(self, name)):
                settings[name] = NO_SOURCE
        return plain(settings)

    def table_options(self) -> TableOptions:
        """Just the options on how tables are read."""
        return TableOptions(**{field.name: getattr(self, field.name) for field in fields(TableOptions)})

    def files(self) -> list[Path]:
        """The files that `read` opens, after any download."""
        others = [*listed_sources(self.labels), *sources_of(entries_of(self.related))]
        return source_files(self.source, self.root, self.edges, self.history, others)

    def _related_settings(self) -> list[dict[str, Any]] | None:
        entries = entries_of(self.related)
        return as_settings(entries) if entries and absolute(list(sources_of(entries))) is not None else None

    @contextmanager
    def opened(self, expected: Schema, other_ids: Callable[[Collection[str]], list[bytes]]) -> Iterator[Tables]:
        """Load a trained model's tables, to be read in windows. `other_ids` is as in `Sheets`."""
        if not holds_tables(self.source):
            raise InputError(f"{self.source}: is not a table, so it holds no events. Give a table.")
        sources = table_sources(self.source, self.edges, self.history, self.labels, self.related)
        options = self.table_options()
        with opened_tables(sources, options, expected, max_rows=self.max_rows, other_ids=other_ids) as tables:
            yield tables

    def read(
        self,
        expected: Schema | None = None,
        need_labels: bool = False,
        split: str | None = None,
        rows: np.ndarray | None = None,
        may_sample: bool = False,
    ) -> Dataset:
        """Read the source with its labels and reviews. The arguments are those of `load_dataset`.

        With `may_sample`, `max_rows` applies, unless reviews or a cache need all rows.
        """
        may_sample = may_sample and not (listed_sources(self.reviews) or self.cache or self.relations is not None)
        options = self.table_options()

        def load() -> Dataset:
            dataset = load_dataset(
                self.source,
                root=self.root,
                edges=self.edges,
                history=self.history,
                labels=self.labels,
                related=self.related,
                options=options,
                expected=expected,
                need_labels=need_labels,
                split=split,
                rows=rows,
                max_rows=self.max_rows if may_sample else None,
            )
            if (names := self.relations) is None:
                return dataset
            dataset = dataset.changed(lambda graph: graph.with_relations(names))
            return dataset if expected else replace(dataset, schema=replace(dataset.schema, relations=tuple(names)))

        if self.cache and rows is None and (files := self.files()):
            key = (absolute(self.source), options, self.relations, expected, split, self._related_settings())
            dataset = cached(Path(self.cache).expanduser(), files, key, load)
        else:
            dataset = load()
        return with_reviews(dataset, self.reviews, options)


def _absolute_paths(value: Any) -> str | list[str] | None:
    if isinstance(value, list | tuple):
        paths = [_absolute_paths(item) for item in value]
        return None if None in paths else [str(path) for path in paths]
    return absolute(Path(value)) if isinstance(value, str | Path) else None
