"""What each value of a label column means, in tables and in graph files."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nrgl_lightning.data.graph import ANOMALY, NORMAL, UNLABELLED
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.infer.suggestions import words_of
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.spelling import BOOLEANS, EMPTY, fold, listing, quote

OPTION_OF = {ANOMALY: "data.anomaly_label", NORMAL: "data.normal_label", UNLABELLED: "data.unknown_label"}
_SHOWN_AS = {ANOMALY: "anomalous", NORMAL: "normal", UNLABELLED: "unlabelled"}
USUAL_WORDS = {
    ANOMALY: {"fraud", "fraudulent", "anomaly", "anomalous", "bad", "illicit", "spam", "true", "yes", "1"},
    NORMAL: {"normal", "good", "ok", "legit", "legitimate", "licit", "genuine", "benign", "false", "no", "0"},
}
# Beside blanks alone, these say that a row is a confirmed fraud.
_CONFIRMED = {*USUAL_WORDS[ANOMALY], "y", "t", "confirmed", "confirmed fraud", "confirmed_fraud", "chargeback"}
# A value with one of these words says that the case is still open.
_UNSURE = {
    *("unknown", "unk", "unlabelled", "unlabeled", "unreviewed", "unchecked", "unclassified", "unverified"),
    *("unconfirmed", "unresolved", "undecided", "undetermined", "unsure", "uncertain", "unclear", "inconclusive"),
    *("pending", "awaiting", "investigating", "tbd", "maybe", "missing"),
}
_UNSURE_PHRASES = {
    *("open", "review", "in review", "under review", "needs review", "in progress", "under investigation"),
    *("not reviewed", "not checked", "not labelled", "not labeled", "not known", "no label"),
}

CellError = Callable[[int, str, Mapping[str, object]], InputError]  # from a row, a problem and a fix


@dataclass(frozen=True)
class LabelRules:
    """How labels are read.

    Args:
        named: The values that the user has named, by their meaning.
        training: Whether a named value must occur.
        needed: Whether the labels are to be learned from or measured against.
        confirmed_only: Whether a blank means not reported, and is read as normal. In training the column settles it.
    """

    named: Mapping[int, str]
    training: bool = True
    needed: bool = False
    confirmed_only: bool = False

    @classmethod
    def of(cls, options: TableOptions, expected: Schema | None = None, needed: bool = False) -> "LabelRules":
        """The rules for training, or those for a table that the model with the schema `expected` scores."""
        given = {ANOMALY: options.anomaly_label, NORMAL: options.normal_label, UNLABELLED: options.unknown_label}
        named = {meaning: fold(str(value)) for meaning, value in given.items() if value is not None}
        return cls(named, expected is None, needed, expected is not None and expected.confirmed_only)


DEFAULT_RULES = LabelRules({})


@dataclass(frozen=True)
class Labels:
    values: np.ndarray  # int8 [N]
    note: str  # what each value became
    rules: LabelRules  # those by which further tables read the same words in the same way
    unreported: np.ndarray  # bool [N]: a blank that was read as normal


def interpret_labels(
    words: Sequence[str], codes: np.ndarray, rules: LabelRules, where: str, cell_error: CellError
) -> Labels:
    """Read the labels `words[codes]`. `where` names the column in messages."""
    folded = [fold(word) for word in words]
    counter: Counter[str] = Counter()
    for word, count in zip(folded, np.bincount(codes, minlength=len(words)), strict=True):
        counter[word] += int(count)
    counts = dict(counter.most_common())

    if rules.training:
        _check_named(counts, rules, where)
    named = _with_other_class(counts, rules.named)
    meanings = _meanings(counts, named)
    blanks = {word for word in counts if word in EMPTY and word not in named.values()}
    confirmed_only = _is_confirmed_only(counts, blanks, named) if rules.training else rules.confirmed_only
    if confirmed_only:
        meanings = {word: ANOMALY for word in counts if word in _CONFIRMED} | meanings | dict.fromkeys(blanks, NORMAL)
    unexplained = np.array([word not in meanings for word in folded])[codes]
    if unexplained.any():
        raise cell_error(int(unexplained.argmax()), _problem(counts, named), _guess(counts, rules.named))
    if rules.needed and rules.training:
        _check_some_normal(counts, meanings, named, where)

    values = np.array([meanings[word] for word in folded], np.int8)[codes]
    shown = [f"{_show(word)} is {_SHOWN_AS[meanings[word]]} ({count:,})" for word, count in counts.items()]
    note = f"Labels: {listing(shown)}."
    if confirmed_only:
        note += " The labels are confirmed frauds or nothing: blank means not reported; no false alarms are assumed."
    unreported = np.array([confirmed_only and word in blanks for word in folded], bool)[codes]
    return Labels(values, note, LabelRules(named, training=False, confirmed_only=confirmed_only), unreported)


def _is_confirmed_only(counts: Mapping[str, int], blanks: set[str], named: Mapping[int, str]) -> bool:
    """Whether a column holds frauds and blanks, and nothing else but the value that was named as unknown."""
    words = counts.keys() - blanks - {named.get(UNLABELLED)}
    frauds = {named[ANOMALY]} if ANOMALY in named else _CONFIRMED
    return bool(blanks and words) and words <= frauds and NORMAL not in named


def _is_unsure(word: str) -> bool:
    parts = words_of(word)
    return not _UNSURE.isdisjoint(parts) or " ".join(parts) in _UNSURE_PHRASES


def _open_words(counts: Mapping[str, int], named: Mapping[int, str]) -> list[str]:
    """The values that could still stand for a class, the commonest first."""
    settled = {*EMPTY, "-1", *named.values()}
    return [word for word in counts if word not in settled and not _is_unsure(word)]


def _with_other_class(counts: Mapping[str, int], named: Mapping[int, str]) -> dict[int, str]:
    """The named values. If they name just one class, the other value of the column is the other class."""
    missing = [meaning for meaning in (ANOMALY, NORMAL) if meaning not in named]
    if len(missing) != 1:
        return dict(named)
    other = missing[0]
    candidates = sorted(_open_words(counts, named), key=lambda word: word not in USUAL_WORDS[other])
    if other == NORMAL and "none" in counts and "none" not in named.values():
        candidates.append("none")  # as in a column of "fraud" and "none"
    return {**named, other: candidates[0]} if candidates else dict(named)


def _meanings(counts: Mapping[str, int], named: Mapping[int, str]) -> dict[str, int]:
    """The meaning of each value that has one."""
    open_words = set(_open_words(counts, named))
    meanings = {word: UNLABELLED for word in counts if word not in open_words}
    if ANOMALY not in named and NORMAL not in named:
        meanings |= {word: BOOLEANS[word] for word in open_words if word in BOOLEANS}
    return meanings | {word: meaning for meaning, word in named.items()}


def _guess(counts: Mapping[str, int], named: Mapping[int, str]) -> dict[str, object]:
    """Options that give every value a meaning, if three names are enough. Anomalies are taken to be the rarer."""
    words = _open_words(counts, named)
    guessed: dict[int, str] = {}
    for meaning in (NORMAL, ANOMALY):
        # Beside 2 alone, 1 may be either class.
        usual = [word for word in words if word in USUAL_WORDS[meaning] and (word != "1" or "0" in counts)]
        if meaning not in named and usual:
            guessed[meaning] = usual[0]
            words.remove(usual[0])
    if len(words) == 1 and not guessed and ANOMALY not in named and NORMAL not in named:
        guessed[ANOMALY] = words.pop()
    for meaning in (NORMAL, ANOMALY, UNLABELLED):
        if meaning not in named and meaning not in guessed and words:
            guessed[meaning] = words.pop(0)
    rest = [word for word in counts if word not in (*named.values(), *guessed.values()) and _may_be_normal(word)]
    if NORMAL not in named and NORMAL not in guessed and rest:
        guessed[NORMAL] = "none" if "none" in rest else rest[0]
    if words:
        return {}
    return {name: guessed[meaning] for meaning, name in OPTION_OF.items() if meaning in guessed}


def _may_be_normal(word: str) -> bool:
    return word == "none" or word not in EMPTY


def _problem(counts: Mapping[str, int], named: Mapping[int, str]) -> str:
    names = ", ".join(option(name) for name in OPTION_OF.values())
    if ANOMALY in named and NORMAL in named:
        return (
            f"is a third label, beside {quote(named[ANOMALY])} and {quote(named[NORMAL])} ({_seen(counts)}). "
            f"Correct it, leave it empty, or say what each value means with {names}."
        )
    return (
        f"is not a label ({_seen(counts)}). Use 0 and 1 or false and true, with empty or -1 for unknown; "
        f"or say what each value means with {names}."
    )


def _check_named(counts: Mapping[str, int], rules: LabelRules, where: str) -> None:
    for meaning in (ANOMALY, NORMAL):
        if meaning in rules.named and rules.named[meaning] not in counts:
            raise InputError(
                f"{where}: no row has the label {quote(rules.named[meaning])} ({_seen(counts)}). "
                f"Correct {option(OPTION_OF[meaning])}."
            )


def _check_some_normal(
    counts: Mapping[str, int], meanings: Mapping[str, int], named: Mapping[int, str], where: str
) -> None:
    """Refuse a column such as one of -1 and 1, where a value that counts as unlabelled may be meant as a class."""
    found = {meanings[word] for word in counts}
    unasked = [word for word in counts if meanings[word] == UNLABELLED and word not in (*EMPTY, *named.values())]
    if NORMAL in found or ANOMALY not in found or not unasked:
        return
    word = unasked[0]
    beside_blanks = f" If blanks are the normal rows, use {option(OPTION_OF[UNLABELLED], word)}."
    raise InputError(
        f"{where}: no row is normal, since {quote(word)} counts as unlabelled ({_seen(counts)}). "
        f"If it means normal, use {option(OPTION_OF[NORMAL], word)}. "
        f"If it marks the anomalies, use {option(OPTION_OF[ANOMALY], word)}."
        + ("" if EMPTY.isdisjoint(counts) else beside_blanks),
        {OPTION_OF[NORMAL]: word},
    )


def _show(word: str) -> str:
    return quote(word) if word else "empty"


def _seen(counts: Mapping[str, int]) -> str:
    return "seen: " + listing([f"{_show(word)} {count:,} times" for word, count in counts.items()], 5)
