"""From whatever the user names as a source to a graph."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nrgl_lightning.data.demo_log import LINK_BY, demo_log
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError, Problems, nearest, option
from nrgl_lightning.io.graphs.catalogue import DATASETS, local_files
from nrgl_lightning.io.graphs.mat import read_mat
from nrgl_lightning.io.graphs.npz import read_npz
from nrgl_lightning.io.graphs.pyg import from_pyg, read_pt, read_pt_zip
from nrgl_lightning.io.graphs.relations import with_expected_relations
from nrgl_lightning.io.locations import DEMO_LOG, existing, holds_tables, is_demo_log, is_named
from nrgl_lightning.io.read.history import history_sources
from nrgl_lightning.io.read.labels import LabelRules
from nrgl_lightning.io.read.reader import read_tables
from nrgl_lightning.io.table_options import LABEL_OPTIONS, TableOptions
from nrgl_lightning.io.tables.frames import NamedColumns
from nrgl_lightning.io.tables.spelling import fold_name, listing, quote

READERS = {".mat": read_mat, ".npz": read_npz, ".pt": read_pt, ".pt.zip": read_pt_zip}


def load_graph(
    source: Any,
    *,
    root: str | Path | None = None,
    edges: Any = None,
    options: TableOptions | None = None,
    expected: Schema | None = None,
    history: Any = None,
    need_labels: bool = False,
) -> Graph:
    """Read a graph.

    Args:
        source: A data set's name, a file, a folder of tables, a data frame, a PyG graph or a `Graph`.
        root: Where named data sets are kept. By default `$NRGL_DATA`, else the user's cache folder.
        edges: The edge table, if `source` is a node table.
        options: How tables are read.
        expected: What a trained model needs. Options that do not apply to the source are then ignored, since
            they may be those of the model's training table.
        history: Earlier rows and edges, as context: a table, a folder or a list of them. `none` is no history.
        need_labels: Whether to refuse a table that has no label column, or labels of which none is normal.
    """
    options = options or TableOptions()
    if expected is None or set(LINK_BY) <= set(expected.relations):
        options = source_options(source, options)
    if is_demo_log(source):
        source = _demo_table()
    if isinstance(source, str | Path) and not is_named(source):
        source = existing(source)
    if holds_tables(source):
        earlier = [_demo_table() if is_demo_log(part) else part for part in history_sources(history)]
        return read_tables(source, edges, options, expected, earlier, need_labels)

    origin = str(source) if isinstance(source, str | Path) else f"the {type(source).__name__} source"
    problems = Problems(options.given())
    if edges is not None:
        message = f"{origin}: is not a node table, so it takes no edge table. Leave {option('data.edges')} out."
        problems.add(InputError(message))
    if history_sources(history):
        message = f"{origin}: is not a table, so it takes no {option('data.history')}. Put the earlier nodes in it."
        problems.add(InputError(message))
    if expected is None:
        _check_options(source, origin, options, problems)
    problems.stop()

    with problems.collect():
        graph = _read_graph(source, origin, root, LabelRules.of(options, expected, need_labels))
    problems.stop()
    graph = _without_columns(graph, options.drop_columns, must_exist=expected is None)
    if expected is not None and graph.relations:
        return with_expected_relations(graph, expected, options.link_by)
    return graph


def source_options(source: Any, options: TableOptions) -> TableOptions:
    """The options with the source's own defaults. A model must store these, so that it reads other tables alike."""
    return replace(options, link_by=list(LINK_BY)) if is_demo_log(source) and not options.link_by else options


def _demo_table() -> NamedColumns:
    return NamedColumns(DEMO_LOG, demo_log().columns)


def _check_options(source: Any, origin: str, options: TableOptions, problems: Problems) -> None:
    """Refuse the table options that cannot be applied. A named set or a `Graph` has its labels settled."""
    applied = ["drop_columns"]
    if not (is_named(source) or isinstance(source, Graph)):
        applied += LABEL_OPTIONS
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
        f"Give a CSV or Parquet table, or a file that ends in {', '.join(READERS)}."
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
