"""Which words of a label column stand for which class."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from nrgl_lightning.data.graph import ANOMALY, NORMAL, UNLABELLED
from nrgl_lightning.data.schema import LabelWords
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.cells.labels import BLANK, NO_MEANING, OPTION_OF, meaning_of, named_words, no_label, seen
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.spelling import quote

Counts = dict[str, int]  # of each word, the commonest first
CellError = Callable[[int, str, Mapping[str, object]], InputError]  # from a row, a problem and a fix


def given_words(options: TableOptions, known: LabelWords | None = None) -> LabelWords:
    """The words that the options name, and for any other kind of label those that are `known` from training."""
    known = known or LabelWords()
    given = options.label_words()
    taken = {word for words in given for word in words}
    kept = [tuple(word for word in words if word not in taken) for words in named_words(known).values()]
    anomaly, normal, unknown = (own or earlier for own, earlier in zip(given, kept, strict=True))
    return LabelWords(anomaly, normal, unknown, None if given[0] and given[1] else known.other)


def complete_words(counts: Counts, words: LabelWords) -> LabelWords:
    """If just one class is named, the commonest word without a meaning is the other class.

    Beside blanks, a word that is rarer than the named anomaly is not taken for normal: it may be a slip.
    """
    other = NORMAL if words.anomaly else ANOMALY
    groups = _grouped(counts, words)
    if bool(words.anomaly) == bool(words.normal) or groups[other]:
        return words
    spare = groups[NO_MEANING] + (["none"] if other == NORMAL and "none" in groups[BLANK] else [])
    has_blanks = bool(set(groups[BLANK]) - {"none"})
    if not spare or (
        other == NORMAL and has_blanks and counts[spare[0]] < sum(map(counts.__getitem__, groups[ANOMALY]))
    ):
        return words
    return replace(words, normal=(spare[0],)) if other == NORMAL else replace(words, anomaly=(spare[0],))


def require_named(counts: Counts, words: LabelWords, where: str) -> None:
    """Refuse a class of which no named word occurs, since that is most likely a mistyped option."""
    for label in (ANOMALY, NORMAL):
        own = named_words(words)[label]
        if own and counts.keys().isdisjoint(own):
            raise InputError(
                f"{where}: no row has the label {' or '.join(map(quote, own))} ({seen(counts)}). "
                f"Correct {option(OPTION_OF[label])}."
            )


def require_meanings(counts: Counts, meanings: np.ndarray, words: LabelWords, cell_error: CellError) -> None:
    """Refuse the first cell that has no meaning, with the options that would give every word one."""
    if (meanings == NO_MEANING).any():
        raise cell_error(int((meanings == NO_MEANING).argmax()), no_label(counts, words), _guess(counts, words))


def require_some_normal(counts: Counts, words: LabelWords, where: str) -> None:
    """Refuse a column such as one of -1 and 1, where a value that counts as unlabelled may be meant as a class."""
    groups = _grouped(counts, words)
    unasked = [word for word in groups[UNLABELLED] if word not in words.unknown]
    if groups[NORMAL] or groups[BLANK] or not groups[ANOMALY] or not unasked:
        return
    word = unasked[0]
    raise InputError(
        f"{where}: no row is normal, since {quote(word)} counts as unlabelled ({seen(counts)}). "
        f"If it means normal, use {option(OPTION_OF[NORMAL], word)}. "
        f"If it marks the anomalies, use {option(OPTION_OF[ANOMALY], word)}.",
        {OPTION_OF[NORMAL]: word},
    )


def _grouped(counts: Counts, words: LabelWords) -> dict[int, list[str]]:
    """The words of each meaning, the commonest first."""
    groups: dict[int, list[str]] = {meaning: [] for meaning in (ANOMALY, NORMAL, UNLABELLED, BLANK, NO_MEANING)}
    for word in counts:
        groups[meaning_of(word, words)].append(word)
    return groups


def _guess(counts: Counts, words: LabelWords) -> dict[str, object]:
    """Options that give every word a meaning. A word that could be either class is left unlabelled."""
    groups = _grouped(counts, words)
    spare = groups[NO_MEANING]
    commonest = next(word for word in counts if word not in groups[UNLABELLED])
    could_be_normal = [*spare, *({"1"} & set(groups[ANOMALY]) - set(words.anomaly))]  # as in a column of 1 and 2
    guessed: dict[int, list[str]] = {}
    if not groups[NORMAL] and commonest in could_be_normal and len(spare) + len(groups[ANOMALY]) > 1:
        guessed[NORMAL] = groups[NORMAL] = [commonest]
    elif not groups[NORMAL] and not groups[BLANK] and groups[UNLABELLED] and not groups[ANOMALY]:
        guessed[NORMAL] = groups[NORMAL] = groups[UNLABELLED][:1]
    anomalies, spare = ([word for word in own if word not in groups[NORMAL]] for own in (groups[ANOMALY], spare))
    normals = sum(counts[word] for word in groups[NORMAL] or groups[BLANK])
    are_kinds = not words.anomaly and all(word.isdigit() and counts[word] < normals for word in spare)
    if spare and not are_kinds and not anomalies and len(spare) > 1:
        return {}  # as with `won` and `lost`: nothing shows which is the anomaly
    if spare and (are_kinds or not anomalies):
        guessed[ANOMALY] = sorted([*anomalies, *spare])
    elif spare:
        guessed[UNLABELLED] = [*words.unknown, *spare]
    return {name: _one_or_more(guessed[label]) for label, name in OPTION_OF.items() if label in guessed}


def _one_or_more(words: Sequence[str]) -> object:
    return words[0] if len(words) == 1 else list(words)
