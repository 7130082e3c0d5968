"""Reading review queues back, as analysts have filled them in."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nrgl_lightning.data.graph import ANOMALY, NORMAL, UNLABELLED
from nrgl_lightning.data.reviews import Reviews, Round, combine_rounds
from nrgl_lightning.errors import InputError, Problems
from nrgl_lightning.io.output import SEPARATORS
from nrgl_lightning.io.read.labels import USUAL_WORDS, LabelRules
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.spelling import BOOLEANS, EMPTY, fold, quote
from nrgl_lightning.io.tables.table import Table, TableColumn, without_zero_fraction
from nrgl_lightning.io.tables.workspace import Workspace, workspace

ID = "id"
ANSWER = "verified_label"
CHANCE = "chance"
MAX_NAMED = 5  # cells with one kind of problem in one file. A wrong file would otherwise name every line
SAME_CHANCE = 1e-3  # relative; a spreadsheet may save fewer digits

_WORDS = BOOLEANS | {word: label for label, words in USUAL_WORDS.items() for word in words}
_UNKNOWN = -1  # in place of a node
_AMBIGUOUS = -2
_SCIENTIFIC = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class _Sheet:
    """One file's rows. Those that could not be read have no answer."""

    answer_cells: TableColumn
    nodes: np.ndarray
    answers: np.ndarray  # UNLABELLED where there is none
    chances: np.ndarray


def read_reviews(sources: Any, ids: np.ndarray, options: TableOptions) -> Reviews:
    """Read the answers of one queue or several, and combine their chances.

    Args:
        sources: A path or a data frame, or a list of them with the oldest round first. Each has the columns `id`
            and `verified_label`, and `chance` unless its rows were picked by hand. Copies of one queue, which
            several people may have filled in, count as one round.
        ids: The graph's ids, as UTF-8 bytes.
        options: For the encoding, and the user's own words for the labels.

    Raises:
        InputError: With the file and the line of each unknown id, unreadable answer, bad chance and conflict.
    """
    listed = list(sources) if isinstance(sources, list | tuple) else [sources]
    problems = Problems()
    sheets = []
    with workspace(options.encoding) as space:
        for number, source in enumerate(listed, 1):
            with problems.collect():
                table = _load(space, source, "reviews" if len(listed) == 1 else f"reviews no. {number}")
                sheets.append(_read_sheet(table, ids, options, problems))
        answers = _agreed_answers(sheets, problems)
    problems.stop()
    nodes, chances = combine_rounds(_rounds(sheets))
    order = np.argsort(nodes)
    return Reviews(nodes[order], np.array([answers[node] for node in nodes[order]], np.int8), chances[order])


def has_answers(path: Path) -> bool:
    """Whether a file has anything under `verified_label`. A text file that names it but cannot be read counts too."""
    if not path.is_file():
        return False
    # Latin-1 decodes any bytes, which is enough to see whether a cell is empty.
    for encoding in ("utf-8", "utf-16", "latin-1"):
        with workspace(encoding) as space:
            try:
                cells = _load(space, path, "reviews").find(ANSWER)
            except InputError:
                continue
            return cells is not None and bool(cells.fetch(f"{cells.sql} IS NOT NULL").any())
    return path.suffix.lower() in SEPARATORS and ANSWER.encode() in path.read_bytes().replace(b"\0", b"").lower()


def _load(space: Workspace, source: Any, name: str) -> Table:
    if isinstance(source, str | os.PathLike):
        source = Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    return space.load(source, name, (ID, ANSWER, CHANCE))


def _read_sheet(table: Table, ids: np.ndarray, options: TableOptions, problems: Problems) -> _Sheet:
    id_cells = table.find(ID) or table.require(options.id_column or ID, "Keep the queue's column of ids.")
    answer_cells = table.require(ANSWER, "Put the answers in a column of that name.")
    nodes = _read_nodes(id_cells, ids, problems)
    answers = _read_answers(answer_cells, options, problems)
    chance_cells = table.find(CHANCE)
    chances = _read_chances(chance_cells, problems) if chance_cells else np.full(len(nodes), np.nan)
    return _Sheet(answer_cells, nodes, np.where(nodes < 0, UNLABELLED, answers), chances)


def _read_nodes(cells: TableColumn, ids: np.ndarray, problems: Problems) -> np.ndarray:
    words, codes = cells.encode()
    nodes = _match(words, ids)[codes]
    rounded = np.array([bool(_SCIENTIFIC.fullmatch(word)) for word in words], bool)[codes] & (nodes == _UNKNOWN)
    as_text = "Open the queue with this column as text."
    in_full = "Write the id in full after an apostrophe, as in '007."
    _note(cells, rounded, f"is an id that a spreadsheet has rounded. {as_text}", problems)
    _note(cells, nodes == _AMBIGUOUS, f"fits several ids that differ only in leading zeros. {in_full}", problems)
    _note(cells, (nodes == _UNKNOWN) & ~rounded, "is not an id of the data. Correct it, or remove the row.", problems)
    return nodes


def _match(words: Sequence[str], ids: np.ndarray) -> np.ndarray:
    """The node of each word. It may have the apostrophe that guards a formula, or have lost its leading zeros."""
    nodes = _positions(words, ids)
    spellings = [without_zero_fraction(word.removeprefix("'")) for word in words]
    nodes = np.where(nodes == _UNKNOWN, _positions(spellings, ids), nodes)
    numbers = np.array([without_zero_fraction(word).isdecimal() for word in words], bool)
    padded = np.strings.startswith(ids, b"0") & (ids != b"0")
    if not numbers.any() or not padded.any():
        return nodes
    # A column that still shows a leading zero was kept as text, so there 7 is not 007.
    if any(word.startswith("0") and word != "0" for word in np.array(spellings)[numbers]):
        return nodes
    bare = _positions([word.lstrip("0") for word in spellings], np.strings.lstrip(ids, b"0"))
    return np.where(numbers, bare, nodes)


def _positions(words: Sequence[str], ids: np.ndarray) -> np.ndarray:
    """Where each word is among `ids`, or _UNKNOWN, or _AMBIGUOUS."""
    wanted = np.array([word.encode() for word in words], "S")
    found: dict[bytes, int] = {}
    for node in np.flatnonzero(np.isin(ids, wanted)).tolist():
        found[ids[node]] = _AMBIGUOUS if ids[node] in found else node
    return np.array([found.get(word, _UNKNOWN) for word in wanted], np.int64)


def _read_answers(cells: TableColumn, options: TableOptions, problems: Problems) -> np.ndarray:
    """The user's own words come first, so that answers mean what the labels do."""
    own = {word: meaning for meaning, word in LabelRules.of(options).named.items()}
    usual = _WORDS
    if any(word in ("0", "1") and meaning == 1 - int(word) for word, meaning in own.items()):
        usual = {word: meaning for word, meaning in _WORDS.items() if not word.isdigit()}
    meanings = dict.fromkeys((*EMPTY, "-1"), UNLABELLED) | usual | own
    words, codes = cells.encode()
    readable = np.array([fold(word) in meanings for word in words], bool)[codes]
    named = {meaning: word for word, meaning in own.items()}
    advice = f"Write {quote(named.get(ANOMALY, 'fraud'))} or {quote(named.get(NORMAL, 'normal'))}, or leave it empty."
    _note(cells, ~readable, f"is not an answer. {advice}", problems)
    return np.array([meanings.get(fold(word), UNLABELLED) for word in words], np.int8)[codes]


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


def _agreed_answers(sheets: Sequence[_Sheet], problems: Problems) -> dict[int, int]:
    """Each answered node's answer. A conflict is noted with both places."""
    first: dict[int, tuple[_Sheet, int]] = {}
    conflicts = []
    for sheet in sheets:
        for row in np.flatnonzero(sheet.answers != UNLABELLED).tolist():
            earlier, earlier_row = first.setdefault(int(sheet.nodes[row]), (sheet, row))
            if earlier.answers[earlier_row] != sheet.answers[row]:
                conflicts.append((sheet.answer_cells, row, earlier.answer_cells.table, earlier_row))
    for cells, row, table, earlier_row in conflicts[:MAX_NAMED]:
        place = f"{table.origin}, {table.place(earlier_row)}"
        problems.add(cells.error(row, f"contradicts the answer for the same id in {place}. Keep one of them."))
    if len(conflicts) > MAX_NAMED:
        problems.add(InputError(f"{len(conflicts):,} answers in all contradict an earlier one."))
    return {node: int(sheet.answers[row]) for node, (sheet, row) in first.items()}


def _rounds(sheets: Sequence[_Sheet]) -> list[Round]:
    """One round for each queue, however many copies of it there are."""
    rounds: list[Round] = []
    for sheet in sheets:
        queue = _distinct(sheet.nodes, sheet.chances, sheet.answers != UNLABELLED)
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
