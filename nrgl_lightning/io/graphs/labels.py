"""The labels of a graph file, which are numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from nrgl_lightning.data.graph import ANOMALY, NORMAL, UNLABELLED
from nrgl_lightning.data.schema import LabelWords, Schema
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.cells.labels import BLANK, NO_MEANING, count_words, describe_words, meanings_of
from nrgl_lightning.io.infer.blanks import Tally, infer_blank
from nrgl_lightning.io.infer.label_words import (
    complete_words,
    given_words,
    require_meanings,
    require_named,
    require_some_normal,
)
from nrgl_lightning.io.table_options import TableOptions


@dataclass(frozen=True)
class LabelRules:
    """The user's options, the schema of any trained model, and whether the labels are to be learned or measured."""

    options: TableOptions = field(default_factory=TableOptions)
    trained: Schema | None = None
    needed: bool = False


DEFAULT_RULES: LabelRules = LabelRules()


@dataclass(frozen=True)
class Labels:
    values: np.ndarray  # int8 [N]
    confirmed_only: bool
    notes: tuple[str, ...]


def read_labels(origin: str, numbers: np.ndarray, rules: LabelRules) -> Labels:
    """Read `numbers` [N] as a table's label column would be read. NaN is a blank."""
    distinct, codes = np.unique(numbers.astype(np.float64), return_inverse=True)
    texts = ["" if np.isnan(value) else f"{value + 0:.15g}" for value in distinct]
    counts = count_words(texts, codes)

    def error(node: int, problem: str, fix: Mapping[str, object]) -> InputError:
        return InputError(
            f"{origin}: node {node} has the value {texts[codes[node]]} in the labels, which {problem}", fix
        )

    given = given_words(rules.options)
    words = complete_words(counts, given)
    if rules.trained is None:
        require_named(counts, given, origin)
    elif NO_MEANING in meanings_of(texts, words) or not all(
        word.lstrip("-").isdigit() for word in given.anomaly + given.normal
    ):
        words = LabelWords()  # the options are those of a table that the model was trained on
    labels = meanings_of(texts, words)[codes]
    require_meanings(counts, labels, words, error)
    if rules.needed and rules.trained is None:
        require_some_normal(counts, words, origin)

    tally = Tally(*(int((labels == label).sum()) for label in (ANOMALY, NORMAL, BLANK)))
    blank = rules.options.blank() or (
        rules.trained.labels.blank if rules.trained else infer_blank(tally, False, origin)
    )
    labels[labels == BLANK] = NORMAL if blank == "unreported" else UNLABELLED
    is_usual = words == LabelWords() and blank == "unknown"
    return Labels(
        labels, blank == "unreported", () if is_usual else (f"Labels: {describe_words(counts, words, blank)}.",)
    )
