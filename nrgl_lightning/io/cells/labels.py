"""What one label says. The answer depends on that cell and the schema's words, and never on another row."""

import re
from collections.abc import Sequence

import numpy as np

from nrgl_lightning.data.graph import ANOMALY, NORMAL, UNLABELLED
from nrgl_lightning.data.schema import LabelWords
from nrgl_lightning.errors import option
from nrgl_lightning.io.tables.spelling import BOOLEANS, EMPTY, fold, listing, quote
from nrgl_lightning.io.tables.table import without_zero_fraction

BLANK = -2  # a cell that says nothing, and so is no label event
NO_MEANING = -3

OPTION_OF = {ANOMALY: "data.anomaly_label", NORMAL: "data.normal_label", UNLABELLED: "data.unknown_label"}
_SHOWN_AS = {ANOMALY: "anomalous", NORMAL: "normal", UNLABELLED: "unlabelled"}
_ANOMALIES = ("fraud", "fraudulent", "anomaly", "anomalous", "bad", "illicit", "spam", "confirmed", "chargeback")
_NORMALS = ("normal", "good", "ok", "legit", "legitimate", "licit", "genuine", "benign", "cleared", "false positive")
_REVERSALS = ("reversed", "reversal", "overturned", "withdrawn")
_USUAL = (
    BOOLEANS
    | dict.fromkeys((*_ANOMALIES, "confirmed fraud"), ANOMALY)
    | dict.fromkeys((*_NORMALS, *_REVERSALS, "not fraud", "no fraud", "non fraud", "false alarm"), NORMAL)
)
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


def label_word(text: str) -> str:
    """A label's standard spelling."""
    return fold(without_zero_fraction(text.strip("'")))


def named_words(words: LabelWords) -> dict[int, tuple[str, ...]]:
    """The words for each label."""
    return {ANOMALY: words.anomaly, NORMAL: words.normal, UNLABELLED: words.unknown}


def meaning_of(word: str, words: LabelWords) -> int:
    """ANOMALY, NORMAL, UNLABELLED, BLANK or NO_MEANING, for a word in standard spelling.

    Example:
        >>> [meaning_of(word, LabelWords(anomaly=("stolen",))) for word in ("stolen", "legit", "pending", "", "1")]
        [1, 0, -1, -2, -3]
    """
    named = named_words(words)
    for label, own in named.items():
        if word in own:
            return label
    if word in EMPTY:
        return BLANK
    phrase = re.sub(r"(?<=\w)[-_ ]+", " ", word)
    if word == "-1" or phrase in _UNSURE_PHRASES or not _UNSURE.isdisjoint(re.findall(r"[^\W_]+", word)):
        return UNLABELLED
    usual = _USUAL.get(phrase, NO_MEANING)
    if usual != NO_MEANING and not named[usual]:
        return usual
    # Beside an anomaly called `stolen`, a 1 is not taken for normal. Beside one called 2 or `no`, it is.
    are_codes = all(own in BOOLEANS or own.lstrip("-").isdigit() for own in named.get(usual, ()))
    return words.other if words.other is not None and (usual == words.other or are_codes) else NO_MEANING


def meanings_of(texts: Sequence[str], words: LabelWords) -> np.ndarray:
    """Int8: the meaning of each text."""
    return np.array([meaning_of(label_word(text), words) for text in texts], np.int8)


def count_words(texts: Sequence[str], codes: np.ndarray) -> dict[str, int]:
    """How often each word is among the labels `texts[codes]`, the commonest first."""
    counts: dict[str, int] = {}
    for text, count in zip(texts, np.bincount(codes, minlength=len(texts)).tolist(), strict=True):
        counts[label_word(text)] = counts.get(label_word(text), 0) + count
    return dict(sorted(counts.items(), key=lambda item: -item[1]))


def describe_words(counts: dict[str, int], words: LabelWords, blank: str) -> str:
    """What each counted word became."""
    shown_as = _SHOWN_AS | {BLANK: "not reported so far" if blank == "unreported" else "unlabelled"}
    return listing([f"{_show(word)} is {shown_as[meaning_of(word, words)]} ({n:,})" for word, n in counts.items()])


def no_label(counts: dict[str, int], words: LabelWords) -> str:
    """The end of the message for a cell that has no meaning."""
    anomaly, normal = (" or ".join(map(quote, own)) for own in (words.anomaly or ("1",), words.normal or ("0",)))
    return (
        f"is not a label ({seen(counts)}). Write {anomaly} for an anomaly, {normal} for a normal row and -1 for "
        f"unknown; or say what each value means with {', '.join(map(option, OPTION_OF.values()))}."
    )


def seen(counts: dict[str, int]) -> str:
    """The commonest words with their counts, for a message."""
    return "seen: " + listing([f"{_show(word)} {count:,} times" for word, count in counts.items()], 5)


def _show(word: str) -> str:
    return quote(word) if word else "empty"
