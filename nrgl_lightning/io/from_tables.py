"""The way in for tables: load them, infer the schema or take that of training, and read them by it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nrgl_lightning.data.dataset import Dataset
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import Problems
from nrgl_lightning.io.infer.jobs import Jobs
from nrgl_lightning.io.infer.roles import with_plain_roles
from nrgl_lightning.io.infer.schema import infer_schema, revise_schema
from nrgl_lightning.io.infer.suggestions import LABEL_NAMES
from nrgl_lightning.io.read.dataset import read_rows
from nrgl_lightning.io.read.sheets import Sheets, load_sheets
from nrgl_lightning.io.related.infer import infer_related, take_names
from nrgl_lightning.io.related.sheets import RelatedSheet, load_related
from nrgl_lightning.io.streaming.sample import WINDOWS_IN_MEMORY, sampled
from nrgl_lightning.io.streaming.windows import Windows
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.workspace import workspace
from nrgl_lightning.utils.memory import release_freed_memory


@dataclass
class Tables:
    """Loaded tables whose schema is settled.

    Args:
        sheets: The tables.
        related: Their related tables.
        schema: What they mean.
        jobs: What settled that, with its problems, notes and warnings.
        is_large: Whether they are a log that is too long to read at once.
    """

    sheets: Sheets
    related: Sequence[RelatedSheet]
    schema: Schema
    jobs: Jobs
    is_large: bool

    def windows(self) -> Windows:
        """What reads them a part at a time."""
        self.jobs.problems.stop()
        return Windows(self.sheets, self.related, self.schema, dict(self.jobs.problems.given))


def from_tables(
    sources: dict[str, Any],
    options: TableOptions,
    trained: Schema | None,
    need_labels: bool,
    split: str | None,
    rows: np.ndarray | None,
    max_rows: int | None,
) -> Dataset:
    """Read tables. The arguments are those of `load_dataset`, with the tables in `sources` by name.

    As much as possible is read past each problem, so that one message can report them all.
    """
    with opened_tables(sources, options, trained, need_labels, split, rows, max_rows) as tables:
        sheets, jobs = tables.sheets, tables.jobs
        if tables.is_large and max_rows:
            dataset = sampled(tables.windows(), max_rows)
        else:
            dataset = read_rows(sheets, tables.related, tables.schema, jobs.problems)[0]

    graph = dataset.rows
    if graph.excerpt:
        release_freed_memory()
    lacks_edges = trained is None and not sheets.has_edges
    notes = (*jobs.notes, *graph.notes, *sheets.notes, *(() if lacks_edges else sheets.unread))
    warnings = (*jobs.warnings, *graph.warnings, *(sheets.unread if lacks_edges else ()))
    return replace(dataset, rows=replace(graph, notes=notes, warnings=warnings))


@contextmanager
def opened_tables(
    sources: dict[str, Any],
    options: TableOptions,
    trained: Schema | None,
    need_labels: bool = False,
    split: str | None = None,
    rows: np.ndarray | None = None,
    max_rows: int | None = None,
    other_ids: Callable[[Collection[str]], list[bytes]] | None = None,
) -> Iterator[Tables]:
    """Load tables for the length of the block. `other_ids` is as in `Sheets`, and the rest as for `from_tables`.

    The schema of a log with over `max_rows` is settled on stretches of its rows.
    """
    problems = Problems(options.given())
    trained_id = trained.id if trained else None
    needed = [] if trained is None else [*(column.name for column in trained.features), *trained.entities]
    keys = [*options.node_keys(trained_id), *(LABEL_NAMES if trained is None else trained.names())]
    may_be_large = bool(max_rows and (trained.is_log if trained else options.link_by))
    with workspace(options.encoding, is_frugal=may_be_large) as space:
        related = load_related(space, sources["related"], options, trained.related if trained else None)
        keys += [one.table.main_key for one in related]
        sheets = load_sheets(space, sources, options, keys, needed, problems)
        sheets.other_ids = other_ids

        def settled(shown: Sheets, problems: Problems) -> Tables:
            jobs = Jobs(shown, options, problems, trained)
            if trained is None:
                named = take_names(jobs, related)
                edges = shown.edge_sheets[0].table if shown.edges else None
                labels = [sheet.table for sheet in shown.labels]
                plain = with_plain_roles(shown.main.without_repeats, jobs.options, problems, labels, edges, split=split)
                jobs.options, jobs.notes, jobs.warnings = plain
            shown.keep(jobs.options.id_column or trained_id or "id", rows if shown is sheets else None)
            if trained is not None:
                schema = replace(trained, related=tuple(one.table for one in related))
                return Tables(sheets, related, revise_schema(jobs, schema, need_labels), jobs, shown is not sheets)
            schema = infer_schema(jobs, need_labels, is_split_at_random=split == "random")
            joined = infer_related(jobs, related, schema, named)
            schema = replace(schema, related=tuple(one.table for one in joined))
            return Tables(sheets, joined, schema, jobs, shown is not sheets)

        count = sum(sheet.table.num_rows for sheet in sheets.nodes) if rows is None else len(rows)
        if max_rows and may_be_large and count > max_rows and not sheets.edges:
            problems.stop()
            tables = settled(sheets.stretches(max_rows // WINDOWS_IN_MEMORY), Problems(options.given()))
            if tables.schema.is_log:
                sheets.keep(tables.jobs.options.id_column or trained_id or "id", rows)
                yield tables
                return
        yield settled(sheets, problems)
