"""The way in for tables: load them, infer the schema or take that of training, and read them by it."""

from dataclasses import replace
from typing import Any

import numpy as np

from nrgl_lightning.data.dataset import Dataset
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import Problems
from nrgl_lightning.io.infer.jobs import Jobs
from nrgl_lightning.io.infer.roles import with_plain_roles
from nrgl_lightning.io.infer.schema import infer_schema, revise_schema
from nrgl_lightning.io.infer.suggestions import LABEL_NAMES
from nrgl_lightning.io.read.dataset import read_dataset
from nrgl_lightning.io.read.sheets import load_sheets
from nrgl_lightning.io.related.infer import infer_related, take_names
from nrgl_lightning.io.related.sheets import load_related
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.workspace import workspace


def from_tables(
    sources: dict[str, Any],
    options: TableOptions,
    trained: Schema | None,
    need_labels: bool,
    split: str | None,
    rows: np.ndarray | None,
) -> Dataset:
    """Read tables. The arguments are those of `load_dataset`, with the tables in `sources` by name.

    As much as possible is read past each problem, so that one message can report them all.
    """
    problems = Problems(options.given())
    trained_id = trained.id if trained else None
    needed = [] if trained is None else [*(column.name for column in trained.features), *trained.entities]
    keys = [*options.node_keys(trained_id), *(LABEL_NAMES if trained is None else trained.names())]
    with workspace(options.encoding) as space:
        related = load_related(space, sources["related"], options, trained.related if trained else None)
        keys += [one.table.main_key for one in related]
        sheets = load_sheets(space, sources, options, keys, needed, problems)
        jobs = Jobs(sheets, options, problems, trained)
        if trained is None:
            named = take_names(jobs, related)
            edges = sheets.edge_sheets[0].table if sheets.edges else None
            labels = [sheet.table for sheet in sheets.labels]
            plain = with_plain_roles(sheets.main.without_repeats, jobs.options, problems, labels, edges, split=split)
            jobs.options, jobs.notes, jobs.warnings = plain
        sheets.keep(jobs.options.id_column or trained_id or "id", rows)
        if trained is None:
            schema = infer_schema(jobs, need_labels, is_split_at_random=split == "random")
            related = infer_related(jobs, related, schema, named)
            schema = replace(schema, related=tuple(one.table for one in related))
        else:
            schema = revise_schema(jobs, replace(trained, related=tuple(one.table for one in related)), need_labels)
        dataset = read_dataset(sheets, related, schema, problems)

    graph = dataset.rows
    lacks_edges = trained is None and not sheets.has_edges
    notes = (*jobs.notes, *graph.notes, *sheets.notes, *(() if lacks_edges else sheets.unread))
    warnings = (*jobs.warnings, *graph.warnings, *(sheets.unread if lacks_edges else ()))
    return replace(dataset, rows=replace(graph, notes=notes, warnings=warnings))
