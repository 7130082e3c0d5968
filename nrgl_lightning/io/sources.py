"""From whatever the user names as a source to a data set."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nrgl_lightning.data.dataset import Dataset
from nrgl_lightning.data.demo_log import LINK_BY, demo_log
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError, Problems, nearest, option
from nrgl_lightning.io.from_tables import from_tables
from nrgl_lightning.io.graphs.catalogue import DATASETS, local_files
from nrgl_lightning.io.graphs.labels import LabelRules
from nrgl_lightning.io.graphs.mat import read_mat
from nrgl_lightning.io.graphs.npz import read_npz
from nrgl_lightning.io.graphs.pyg import from_pyg, read_pt, read_pt_zip
from nrgl_lightning.io.graphs.relations import with_expected_relations
from nrgl_lightning.io.locations import DEMO_LOG, existing, holds_tables, is_demo_log, is_named, listed_sources
from nrgl_lightning.io.table_options import LABEL_OPTIONS, TableOptions
from nrgl_lightning.io.tables.formats import SUFFIXES
from nrgl_lightning.io.tables.frames import NamedColumns
from nrgl_lightning.io.tables.spelling import fold_name, listing, quote

READERS = {".mat": read_mat, ".npz": read_npz, ".pt": read_pt, ".pt.zip": read_pt_zip}


def load_dataset(
    source: Any,
    *,
    root: str | Path | None = None,
    edges: Any = None,
    history: Any = None,
    labels: Any = None,
    related: Any = None,
    options: TableOptions | None = None,
    expected: Schema | None = None,
    need_labels: bool = False,
    split: str | None = None,
    rows: np.ndarray | None = None,
    max_rows: int | None = None,
) -> Dataset:
    """Read rows, their links and their label events.

    Args:
        source: A data set's name, a graph file, a table or its parts, a data frame, a PyG graph or a `Graph`.
        root: Where named data sets are kept. By default `$NRGL_DATA`, else the user's cache folder.
        edges: The edge table, if `source` is a node table.
        history: Earlier rows and edges, as context: a table, a folder or a list of them. `none` is no history.
        labels: A table of label events, or a list of them.
        related: Tables that describe the rows, as for `SourceOptions`.
        options: How tables are read.
        expected: A trained model's schema, by which tables are then read. Options that do not apply to the source
            are ignored, since they may be those of the model's training table.
        need_labels: Whether to refuse a table that has no labels, or labels of which none is normal.
        split: The kind of split that has been asked for, if any.
        rows: The only rows of the node table to read, if not all.
        max_rows: Of a log with more rows, read only a weighted sample, whose past stays on disk.
    """
    options = options or TableOptions()
    if expected is None:
        options = source_options(source, options)
    if isinstance(source, str | Path) and not is_named(source):
        source = existing(source)
    if holds_tables(source):
        sources = table_sources(source, edges, history, labels, related)
        dataset = from_tables(sources, options, expected, need_labels, split, rows, max_rows)
    else:
        companions = {"edges": edges, "history": history, "labels": labels, "related": related}
        dataset = Dataset.of(_from_graph(source, root, companions, LabelRules(options, expected, need_labels)))
    graph = dataset.rows
    if expected is None:
        return replace(dataset, schema=replace(dataset.schema, relations=tuple(graph.relations)))
    if graph.relations.keys() - graph.entities.keys() or edges is not None:
        return dataset.changed(lambda graph: with_expected_relations(graph, expected))
    return dataset


def load_graph(source: Any, **arguments: Any) -> Graph:
    """The graph of `load_dataset`, with all its labels."""
    return load_dataset(source, **arguments).graph


def source_options(source: Any, options: TableOptions) -> TableOptions:
    """The options with the source's own defaults. A model must store these, so that it reads other tables alike."""
    return replace(options, link_by=list(LINK_BY)) if is_demo_log(source) and not options.link_by else options


def table_sources(source: Any, edges: Any, history: Any, labels: Any, related: Any) -> dict[str, Any]:
    """The `sources` that `load_sheets` takes."""
    earlier = [as_table(part) for part in listed_sources(history)]
    return {"source": as_table(source), "edges": edges, "history": earlier, "labels": labels, "related": related}


def as_table(source: Any) -> Any:
    return NamedColumns(DEMO_LOG, demo_log().columns) if is_demo_log(source) else source


def _from_graph(source: Any, root: str | Path | None, companions: dict[str, Any], rules: LabelRules) -> Graph:
    """Read a source that is no table, and refuse what only a table can take."""
    origin = str(source) if isinstance(source, str | Path) else f"the {type(source).__name__} source"
    problems = Problems(rules.options.given())
    for name, given in companions.items():
        if listed_sources(given):
            problems.add(
                InputError(f"{origin}: is not a node table, so it takes no {option(f'data.{name}')}. Leave that out.")
            )
    if rules.trained is None:
        _check_options(source, origin, rules.options, problems)
    problems.stop()
    with problems.collect():
        graph = _read_graph(source, origin, root, rules)
    problems.stop()
    return _without_columns(graph, rules.options.drop_columns, must_exist=rules.trained is None)


def _check_options(source: Any, origin: str, options: TableOptions, problems: Problems) -> None:
    """Refuse the table options that cannot be applied. A named set or a `Graph` has its labels settled."""
    applied = ["drop_columns"]
    if not (is_named(source) or isinstance(source, Graph)):
        applied += [*LABEL_OPTIONS, "blank_labels"]
    refused = [option(name) for name in options.given() if name.removeprefix("data.") not in applied]
    if refused:
        message = f"{origin}: is not a table, so it cannot take {', '.join(refused)}. Leave that out, or give a table."
        problems.add(InputError(message))


def _read_graph(source: Any, origin: str, root: str | Path | None, rules: LabelRules) -> Graph:
    if is_named(source):
        return replace(DATASETS[source].read(*local_files(source, root)), origin=source)
    if isinstance(source, Graph):
        return source
    if not isinstance(source, Path):
        return from_pyg(source, origin, rules)
    for ending, read in READERS.items():
        if source.name.lower().endswith(ending):
            return read(source, rules)
    raise InputError(
        f"{source}: its name does not end in a known format. "
        f"Give a table ({', '.join(SUFFIXES)}), or a graph file ({', '.join(READERS)})."
    )


def _without_columns(graph: Graph, names: Sequence[str], must_exist: bool) -> Graph:
    known = [column.name for column in graph.columns]
    absent = [name for name in names if fold_name(name) not in map(fold_name, known)]
    if absent and must_exist:
        raise InputError(
            f"{graph.origin}: has no column {quote(absent[0])} (nearest: {nearest(absent[0], known)}). "
            f"Correct {option('data.drop_columns')}."
        )
    dropped = [name for name in known if fold_name(name) in map(fold_name, names)]
    if not dropped:
        return graph
    kept = [index for index, name in enumerate(known) if name not in dropped]
    return replace(
        graph,
        x=graph.x.take(kept, axis=1),
        columns=tuple(graph.columns[index] for index in kept),
        notes=(*graph.notes, f"Dropped: {listing(list(map(quote, dropped)))}."),
    )
