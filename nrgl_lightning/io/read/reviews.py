"""Review queues, as analysts have filled them in, as label events."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nrgl_lightning.data.dataset import Dataset
from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import ANOMALY, UNLABELLED, Graph
from nrgl_lightning.data.label_events import DATED, REVIEW, LabelEvents
from nrgl_lightning.data.reviews import Round, combine_rounds
from nrgl_lightning.data.schema import LabelWords
from nrgl_lightning.errors import InputError, Problems, option
from nrgl_lightning.io.cells.labels import BLANK, NO_MEANING, meanings_of
from nrgl_lightning.io.infer.label_words import given_words
from nrgl_lightning.io.locations import listed_sources
from nrgl_lightning.io.output import SEPARATORS
from nrgl_lightning.io.read.ids import NO_NODE, find_nodes, unknown_ids
from nrgl_lightning.io.read.labels import own_times, read_label_times
from nrgl_lightning.io.read.row_keys import ROW_KEY, nodes_by_key
from nrgl_lightning.io.read.sheet import Sheet
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.folders import locate
from nrgl_lightning.io.tables.spelling import quote
from nrgl_lightning.io.tables.table import TableColumn
from nrgl_lightning.io.tables.workspace import Workspace, workspace

ID = "id"
GIVEN = "given_label"
ANSWER = "verified_label"
CHANCE = "chance"
TIMES = ("reviewed_at", "review_time", "verified_at", "verified_time", "label_time")
MAX_NAMED = 5  # cells with one kind of problem in one file. A wrong file would otherwise name every line
SAME_CHANCE = 1e-3  # relative; a spreadsheet may save fewer digits
# If a smaller share of a queue's anomalies still are anomalies, its row numbers are taken to have shifted.
STILL_ANOMALIES = 0.25


@dataclass(frozen=True, eq=False)
class _Answers:
    """One file's rows that name a node."""

    cells: TableColumn
    rows: np.ndarray  # their places in the file
    nodes: np.ndarray
    answers: np.ndarray  # UNLABELLED where there is none
    chances: np.ndarray
    ticks: np.ndarray  # the answers' own times, or NEVER


def with_reviews(dataset: Dataset, sources: Any, options: TableOptions) -> Dataset:
    """The data set with the answers of one queue or several, and with their combined chances.

    An answer without a time is evidence from the end of the table that holds its row.

    Args:
        dataset: The rows that were reviewed.
        sources: A table, or a list of them with the oldest round first. Each has the columns `id` and
            `verified_label`, and `chance` unless its rows were picked by hand. Copies of one queue, which several
            people may have filled in, count as one round.
        options: For the spelling, and the user's own words for the labels.
    """
    listed = listed_sources(sources)
    if not listed:
        return dataset
    problems = Problems()
    warnings: list[str] = []
    files = []
    with workspace(options.encoding) as space:
        for number, source in enumerate(listed, 1):
            with problems.collect():
                sheet = _load(space, source, "reviews" if len(listed) == 1 else f"reviews no. {number}", options)
                files.append(_read_file(sheet, dataset, problems, warnings))
        first = _agreed_answers(files, problems)
    problems.stop()

    nodes, drawn = combine_rounds(_rounds(files))
    chances = np.full(dataset.rows.num_nodes, np.nan)
    chances[nodes] = drawn
    nodes = np.sort(nodes)
    answers, ticks = np.array([first[node] for node in nodes.tolist()], np.int64).reshape(-1, 2).T
    since = np.where(ticks == NEVER, _table_ends(dataset.rows)[nodes], ticks)
    events = LabelEvents(nodes, answers.astype(np.int8), since, (REVIEW + DATED * (ticks != NEVER)).astype(np.int8))
    reviewed = replace(dataset, events=dataset.events + events, chances=chances, whole=None)
    return reviewed.changed(lambda graph: replace(graph, warnings=(*graph.warnings, *warnings)))


def has_answers(path: Path) -> bool:
    """Whether a file has anything under `verified_label`. A text file that names it but cannot be read counts too."""
    if not path.is_file():
        return False
    # Latin-1 decodes any bytes, which is enough to see whether a cell is empty.
    for encoding in ("utf-8", "utf-16", "latin-1"):
        with workspace(encoding) as space:
            try:
                cells = _load(space, path, "reviews", TableOptions()).find(ANSWER)
            except InputError:
                continue
            return cells is not None and bool(cells.fetch(f"{cells.sql} IS NOT NULL").any())
    return path.suffix.lower() in SEPARATORS and ANSWER.encode() in path.read_bytes().replace(b"\0", b"").lower()


def _load(space: Workspace, source: Any, name: str, options: TableOptions) -> Sheet:
    return Sheet(space.load(locate(source).nodes, name, (ID, ANSWER, CHANCE)), options)


def _table_ends(graph: Graph) -> np.ndarray:
    """Int64 [N]: the last tick of the history for each of its rows, and the last of all for the others."""
    if graph.log is None:
        return np.full(graph.num_nodes, NEVER)
    ticks = np.where(graph.log.ticks == NEVER, -NEVER, graph.log.ticks)
    if graph.context is None:
        return np.full(graph.num_nodes, ticks.max())
    return np.where(graph.context, ticks[graph.context].max(initial=-NEVER), ticks.max())


def _read_file(sheet: Sheet, dataset: Dataset, problems: Problems, warnings: list[str]) -> _Answers:
    table = sheet.table
    schema = dataset.schema
    id_cells = sheet.find(ID) or table.require(schema.id or ID, "Keep the queue's column of ids.")
    answer_cells = sheet.find(ANSWER) or table.require(ANSWER, "Put the answers in a column of that name.")
    answers = _read_answers(sheet, answer_cells, given_words(sheet.spelling, schema.labels.words), problems)
    chance_cells = sheet.find(CHANCE)
    chances = _read_chances(chance_cells, problems) if chance_cells else np.full(table.num_rows, np.nan)
    nodes = _read_nodes(sheet, id_cells, dataset)
    warnings += unknown_ids(sheet, id_cells, nodes == NO_NODE, np.ones(table.num_rows, bool))

    ticks = np.full(table.num_rows, NEVER)
    time_cells = next(filter(None, map(sheet.find, TIMES)), None)
    if time_cells and schema.labels.time and dataset.rows.log:
        ticks = np.where(answers == UNLABELLED, NEVER, read_label_times(sheet, time_cells, schema))
        ticks = own_times(time_cells, ticks, np.where(nodes == NO_NODE, NEVER, dataset.rows.log.ticks[nodes]), schema)
    rows = np.flatnonzero(nodes != NO_NODE)
    return _Answers(answer_cells, rows, nodes[rows], answers[rows], chances[rows], ticks[rows])


def _read_nodes(sheet: Sheet, cells: TableColumn, dataset: Dataset) -> np.ndarray:
    """The node of each row. Where ids are only row numbers, the queue's keys or its given labels must bear them out."""
    graph = dataset.rows
    nodes = find_nodes(sheet, cells, graph.ids)
    if key_cells := sheet.find(ROW_KEY):
        keys = np.strings.lower(sheet.ids(key_cells).astype(str))
        nodes[keys != ""] = nodes_by_key(keys[keys != ""], nodes[keys != ""], graph)
    elif not graph.has_ids and dataset.whole is None and (given_cells := sheet.find(GIVEN)):
        texts, codes = sheet.words(given_cells)
        anomalies = nodes[(meanings_of(texts, LabelWords())[codes] == ANOMALY) & (nodes != NO_NODE)]
        if len(anomalies) and (dataset.labels[anomalies] == ANOMALY).mean() < STILL_ANOMALIES:
            raise InputError(
                f"{sheet.table.origin}: its ids are row numbers, and most rows that it shows as anomalies are none in "
                f"{graph.origin}. The rows have moved since the queue was drawn. Use the table of that time, or give "
                f"both an {option('data.id_column')}."
            )
    return nodes


def _read_answers(sheet: Sheet, cells: TableColumn, words: LabelWords, problems: Problems) -> np.ndarray:
    """The labels' own words come first. The usual ones count too, but for digits where those have other meanings."""
    texts, codes = sheet.words(cells)
    meanings = meanings_of(texts, replace(words, other=None))
    swaps_digits = "0" in words.anomaly or "1" in words.normal
    is_open = (meanings == NO_MEANING) & np.array([not (swaps_digits and text.isdigit()) for text in texts], bool)
    answers = np.where(is_open, meanings_of(texts, LabelWords()), meanings)[codes]
    anomaly, normal = (quote((*own, usual)[0]) for own, usual in ((words.anomaly, "fraud"), (words.normal, "normal")))
    _note(cells, answers == NO_MEANING, f"is not an answer. Write {anomaly} or {normal}, or leave it empty.", problems)
    return np.where(np.isin(answers, (BLANK, NO_MEANING)), np.int8(UNLABELLED), answers)


def _read_chances(cells: TableColumn, problems: Problems) -> np.ndarray:
    """A chance is at most 1, so a comma in it can only be a decimal mark."""
    text = f"replace({cells.text}, ',', '.')"
    number = f"try_cast(trim(rtrim({text}, '%')) AS DOUBLE)"
    chances = cells.floats(f"{number} / CASE WHEN ends_with({text}, '%') THEN 100 ELSE 1 END")
    bad = cells.fetch(cells.filled).astype(bool) & ~((chances > 0) & (chances <= 1))
    advice = "Restore the queue's value, or leave it empty if the row was picked by hand."
    _note(cells, bad, f"is not a chance above 0 and up to 1. {advice}", problems)
    return chances


def _note(cells: TableColumn, wrong: np.ndarray, problem: str, problems: Problems) -> None:
    """Name the first few cells that are `wrong`, and count the rest."""
    rows = np.flatnonzero(wrong)
    for row in rows[:MAX_NAMED]:
        problems.add(cells.error(int(row), problem))
    if len(rows) > MAX_NAMED:
        where = f"{cells.table.origin}, column {quote(cells.name)}"
        problems.add(InputError(f"{where}: that problem is in {len(rows):,} rows in all."))


def _agreed_answers(files: Sequence[_Answers], problems: Problems) -> dict[int, tuple[int, int]]:
    """Each answered node's first answer, with its time. A conflict is noted with both places."""
    first: dict[int, tuple[_Answers, int]] = {}
    conflicts = []
    for file in files:
        for place in np.flatnonzero(file.answers != UNLABELLED).tolist():
            earlier, earlier_place = first.setdefault(int(file.nodes[place]), (file, place))
            if earlier.answers[earlier_place] != file.answers[place]:
                conflicts.append(
                    (file.cells, int(file.rows[place]), earlier.cells.table, int(earlier.rows[earlier_place]))
                )
    for cells, row, table, earlier_row in conflicts[:MAX_NAMED]:
        other = f"{table.origin}, {table.place(earlier_row)}"
        problems.add(cells.error(row, f"contradicts the answer for the same id in {other}. Keep one of them."))
    if len(conflicts) > MAX_NAMED:
        problems.add(InputError(f"{len(conflicts):,} answers in all contradict an earlier one."))
    return {node: (int(file.answers[place]), int(file.ticks[place])) for node, (file, place) in first.items()}


def _rounds(files: Sequence[_Answers]) -> list[Round]:
    """One round for each queue, however many copies of it there are."""
    rounds: list[Round] = []
    for file in files:
        queue = _distinct(file.nodes, file.chances, file.answers != UNLABELLED)
        for index, earlier in enumerate(rounds):
            if _is_copy(queue, earlier):
                fields = ("nodes", "chances", "answered")
                rounds[index] = _distinct(*(np.append(getattr(earlier, key), getattr(queue, key)) for key in fields))
                break
        else:
            rounds.append(queue)
    return rounds


def _distinct(nodes: np.ndarray, chances: np.ndarray, answered: np.ndarray) -> Round:
    """A round with each node once. It is answered if any of its rows is."""
    distinct, positions = np.unique(nodes, return_inverse=True)
    merged = np.full(len(distinct), np.nan)
    np.fmax.at(merged, positions, chances)
    return Round(distinct, merged, np.isin(distinct, nodes[answered]))


def _is_copy(queue: Round, other: Round) -> bool:
    """Whether most drawn rows of the shorter one are in the other too, with the same chances."""
    _, here, there = np.intersect1d(queue.nodes, other.nodes, return_indices=True)
    same = np.isclose(queue.chances[here], other.chances[there], rtol=SAME_CHANCE, atol=0)
    return bool(2 * same.sum() > min(np.isfinite(queue.chances).sum(), np.isfinite(other.chances).sum()))
