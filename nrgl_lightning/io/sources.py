"""From whatever the user names as a source to a graph."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nrgl_lightning.data.demo_log import LINK_BY, demo_log
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError, Problems, nearest, option
from nrgl_lightning.io.catalogue import DATASETS, local_files
from nrgl_lightning.io.mat import read_mat
from nrgl_lightning.io.npz import read_npz
from nrgl_lightning.io.pyg import from_pyg, read_pt, read_pt_zip
from nrgl_lightning.io.relations import with_expected_relations
from nrgl_lightning.io.tables import TableOptions, is_table, read_tables
from nrgl_lightning.io.tables.folders import locate
from nrgl_lightning.io.tables.frames import NamedColumns
from nrgl_lightning.io.tables.history import history_sources
from nrgl_lightning.io.tables.labels import LabelRules
from nrgl_lightning.io.tables.options import LABEL_OPTIONS
from nrgl_lightning.io.tables.spelling import fold_name, listing, quote

READERS = {".mat": read_mat, ".npz": read_npz, ".pt": read_pt, ".pt.zip": read_pt_zip}
DEMO_LOG = "demo_log"  # the one name that stands for a table, and not for a graph


def source_files(source: Any, root: str | Path | None = None, edges: Any = None, history: Any = None) -> list[Path]:
    """The files that `load_graph` may read, after any download. None at all if any part is held in memory."""
    if _is_demo_log(source):
        return []
    if _is_named(source):
        return local_files(source, root)
    earlier = [part for part in history_sources(history) if not _is_demo_log(part)]
    if not all(isinstance(part, str | Path | None) for part in (edges, *earlier)) or not isinstance(source, str | Path):
        return []
    paths: list[Path] = []
    for located in (locate(_existing(source), edges), *map(locate, earlier)):
        paths += filter(None, (located.nodes, located.edges))
    return paths if all(path.exists() for path in paths) else []  # else the reader will name the cause


def absolute(source: Any) -> str | None:
    """A source as text that means the same from any folder, or None for data in memory."""
    if _is_named(source):
        return source
    return str(Path(source).expanduser().absolute()) if isinstance(source, str | Path) else None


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
    if _is_demo_log(source):
        source = _demo_table()
    if isinstance(source, str | Path) and not _is_named(source):
        source = _existing(source)
    if holds_tables(source):
        earlier = [_demo_table() if _is_demo_log(part) else part for part in history_sources(history)]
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
    return replace(options, link_by=list(LINK_BY)) if _is_demo_log(source) and not options.link_by else options


def holds_tables(source: Any) -> bool:
    """Whether `source` is a table, a data frame or a folder."""
    is_path = isinstance(source, str | Path) and not _is_named(source)
    return _is_demo_log(source) or is_table(source) or (is_path and _existing(source).is_dir())


def _is_named(source: Any) -> bool:
    return isinstance(source, str) and source in (*DATASETS, DEMO_LOG)


def _is_demo_log(source: Any) -> bool:
    return isinstance(source, str) and source == DEMO_LOG


def _demo_table() -> NamedColumns:
    return NamedColumns(DEMO_LOG, demo_log().columns)


def _existing(source: str | Path) -> Path:
    name = os.path.expanduser(source)  # noqa: PTH111 (a Path would read "" as the current folder)
    try:
        os.stat(name)  # noqa: PTH116
    except OSError as error:
        raise InputError(
            f"{source}: is not a data set's name, and cannot be opened as a file ({error.strerror}). "
            f"Check the path, or choose from {', '.join([*DATASETS, DEMO_LOG])}."
        ) from error
    return Path(name)


def _check_options(source: Any, origin: str, options: TableOptions, problems: Problems) -> None:
    """Refuse the table options that cannot be applied. A named set or a `Graph` has its labels settled."""
    applied = ["drop_columns"]
    if not (_is_named(source) or isinstance(source, Graph)):
        applied += LABEL_OPTIONS
    refused = [option(name) for name in options.given() if name.removeprefix("data.") not in applied]
    if refused:
        message = f"{origin}: is not a table, so it cannot take {', '.join(refused)}. Leave that out, or give a table."
        problems.add(InputError(message))


def _read_graph(source: Any, origin: str, root: str | Path | None, rules: LabelRules) -> Graph:
    if _is_named(source):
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
