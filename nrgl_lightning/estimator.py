"""NRGL as a scikit-learn classifier."""

import inspect
import logging
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from threading import RLock
from typing import Any, Self
from warnings import catch_warnings, filterwarnings

import numpy as np
import torch
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.warnings import PossibleUserWarning
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from nrgl_lightning.data.assignment import train_and_val
from nrgl_lightning.data.graph import ANOMALY, NORMAL, UNLABELLED, Graph
from nrgl_lightning.data.text import listing
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError, nearest, option, require, warn
from nrgl_lightning.io.locations import listed_sources
from nrgl_lightning.io.read.repeats import with_distinct_ids
from nrgl_lightning.io.table_options import LABEL_OPTIONS
from nrgl_lightning.io.tables.frames import NamedColumns, is_frame, with_column, without_index
from nrgl_lightning.io.tables.spelling import fold_name
from nrgl_lightning.models.ensemble import Ensemble
from nrgl_lightning.module import NRGL
from nrgl_lightning.trainer import MAX_EPOCHS, make_trainer

DATA_OPTIONS = {field.name: field.default for field in fields(GraphDataModule) if field.name != "source"}
MODEL_OPTIONS = {name: parameter.default for name, parameter in inspect.signature(NRGL).parameters.items()}
FRACTIONS = (0.8, 0.2, 0.0)
OWN_DEFAULTS = {"max_epochs": MAX_EPOCHS, "random_state": None, "fractions": FRACTIONS, "verbose": False}
DEFAULTS = DATA_OPTIONS | MODEL_OPTIONS | OWN_DEFAULTS

MAX_SEED = 2**31 - 1  # the most that NumPy draws on every system
LIGHTNING_LOGGERS = ("lightning.pytorch", "lightning.fabric")  # `make_trainer` raises their levels
ARRAY_CHECKS: dict[str, Any] = {"dtype": None, "ensure_all_finite": "allow-nan"}  # text and gaps are read as in a table

_TRAINING = RLock()  # torch's generators and Lightning's settings belong to the whole process


class NRGLClassifier(ClassifierMixin, BaseEstimator):
    """A binary classifier over data frames and arrays, whose labels may be partly wrong.

    It takes the options of `GraphDataModule`, except `source`, and those of `NRGL`.

    Example:
        >>> from sklearn.datasets import make_classification
        >>> X, y = make_classification(400, weights=[0.9], random_state=0)
        >>> NRGLClassifier(max_epochs=2, random_state=0).fit(X, y).predict_proba(X[:3]).shape
        (3, 2)

    Args:
        max_epochs: The most epochs. Training usually stops by itself before that.
        random_state: Gives the seed, unless `seed` does. A whole number is the seed itself.
        fractions: No rows are kept for testing, so only the ratio of the first two shares counts.
        anomaly_label: The class of `y` that is the anomaly. Default: 1 or True beside 0 or False, else the rarer.
            The classes in a list count as one, which goes by the first of them that `y` holds.
        labels: Label files, whose events count beside `y`. In them, 1 is the anomaly and 0 is normal.

    Attributes:
        classes_: The two classes, sorted. The columns of `predict_proba` follow them.
        anomaly_label_: The one of them that is the anomaly.
        ensemble_: The trained model.
        history_: The tables that scored rows are linked to. It is empty if the model links no rows.
    """

    max_epochs: int
    random_state: Any
    seed: int | None
    edges: Any
    history: Any
    labels: Any
    related: Any = None
    label_column: str | None
    weight_column: str | None
    anomaly_label: Any
    normal_label: Any
    unknown_label: Any
    _last_time = -np.inf  # of the rows that were learned. The ensemble records it only for a split by time
    _labels = None  # the label files of training

    def __init__(self, **options: Any) -> None:
        _require_known(options)
        for name, value in (DEFAULTS | options).items():
            setattr(self, name, value)

    # scikit-learn reads the names and defaults of an estimator's parameters from this signature, as `help` does.
    __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD),
            *(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=DEFAULTS[name]) for name in DEFAULTS),
        ]
    )

    def set_params(self, **options: Any) -> Self:
        """Change options. They apply from the next `fit`."""
        _require_known(options)
        return super().set_params(**options)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on the rows `X`. Their labels `y` are of two classes, with NaN or None for an unlabelled row.

        `sample_weight` says how many rows each stands for. A row with a weight of 0 is unlabelled.
        """
        table = self._table(X, reset=True)
        values = _label_values(y)
        weights = np.ones(len(values)) if sample_weight is None else _weight_values(sample_weight)
        check_consistent_length(X, values, weights)
        labelled = _is_labelled(values, self.unknown_label) & (weights != 0)
        classes, codes = _two_classes(_merged(_merged(values[labelled], self.anomaly_label), self.normal_label))
        anomaly = self._anomaly_index(classes, codes, weights[labelled])
        labels = np.full(len(values), UNLABELLED, np.int8)
        labels[labelled] = np.where(codes == anomaly, ANOMALY, NORMAL)
        table = self._with_column(table, "label", self.label_column or "label", labels, "y")
        if sample_weight is not None:
            table = self._with_column(table, "weight", self.weight_column or "sample_weight", weights, "sample_weight")

        self.ensemble_, self._last_time = self._train(table)
        self.classes_ = classes
        self.anomaly_label_ = classes[anomaly]
        self.history_ = [*listed_sources(self.history), table] if self.ensemble_.schema.relations else []
        self._edges = self.edges
        self._labels = self.labels if self.history_ else None
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`: [n, 2].

        It is that of the true class if `ensemble_.corrected_for_noise`, and otherwise of the label that the row has or
        will get.
        """
        scores = self._scores(X)[:, None]
        return np.where(self.classes_ == self.anomaly_label_, scores, 1 - scores)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class. It is the anomaly from `ensemble_.threshold` up, which need not be a half."""
        flagged = self._scores(X) >= self.ensemble_.threshold
        is_second = flagged == (self.classes_[1] == self.anomaly_label_)
        return self.classes_[is_second.astype(int)]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "ensemble_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        ensemble = self.ensemble_
        names = getattr(self, "feature_names_in_", ())
        table, places = with_distinct_ids(self._table(X, reset=False), names, ensemble.schema.id)
        graph = ensemble.read(table, self._edges, self.history_ or None, labels=self._labels, related=self.related)
        scores = ensemble.predict(graph, has_history=bool(self.history_)).numpy()[places]
        if graph.time is not None:
            warn(_earlier_rows(graph.time[graph.scored][places], self._last_time))
        return scores

    def _table(self, X: Any, reset: bool) -> Any:
        """`X` as a table for the reader. Columns without names are called x0, x1 and so on. An index is not read."""
        if is_frame(X):
            validate_data(self, X, reset=reset, skip_check_array=True)
            if hasattr(self, "feature_names_in_"):
                return without_index(X)
            array = check_array(X, **ARRAY_CHECKS)
        else:
            array = validate_data(self, X, reset=reset, **ARRAY_CHECKS)
        names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(array.shape[1])])
        return NamedColumns("X", dict(zip(names, array.T.copy(), strict=True)))

    def _with_column(self, table: Any, role: str, name: str, values: np.ndarray, argument: str) -> Any:
        """A new table of the same kind, with the `values` of an `argument` of `fit` as the column of a `role`."""
        if fold_name(name) in map(fold_name, getattr(self, "feature_names_in_", ())):
            raise InputError(
                f"X has a column {name!r}, but the {role}s come from {argument}. Drop that column. "
                f"If it is a feature, give the {role}s another name with {option(f'data.{role}_column')}."
            )
        return with_column(table, name, values)

    def _anomaly_index(self, classes: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> int:
        """The place of the anomaly among `classes`. The noise model and the threshold treat the two differently."""
        places = set()
        for name, is_anomaly in (("anomaly_label", True), ("normal_label", False)):
            named = getattr(self, name)
            if named is not None:
                matches = [_is_named(value, named) for value in classes.tolist()]
                require(any(matches), f"data.{name}", named, f"one of the classes of y, {classes.tolist()}")
                places.add(matches.index(is_anomaly))
        require(len(places) < 2, "data.normal_label", self.normal_label, "another class than the anomaly")
        if places:
            return places.pop()
        if classes.tolist() == [0, 1]:
            return 1
        # Undersampling can make the classes equal in rows, and balancing weights make them equal in weight.
        first, second = np.bincount(codes) * np.bincount(codes, weights)
        return int(second <= first)

    def _train(self, table: Any) -> tuple[Ensemble, float]:
        """The trained model, and the last time among the rows that it learned from."""
        options = {name: getattr(self, name) for name in DATA_OPTIONS if name not in LABEL_OPTIONS}
        options["seed"] = self._seed()
        data = GraphDataModule(table, **options)
        fractions = FRACTIONS if data.fractions is None else data.fractions
        require(min(fractions[:2]) > 0, "data.fractions", fractions, "shares for training and validation")
        data.fractions = (*train_and_val(fractions), 0.0)
        with _TRAINING, _process_restored():
            torch.manual_seed(data.seed)
            model = NRGL(**{name: getattr(self, name) for name in MODEL_OPTIONS})
            trainer = make_trainer(
                max_epochs=self.max_epochs,
                logger=False,
                enable_checkpointing=False,
                enable_progress_bar=False,
                plugins=[LightningEnvironment()],  # one process, even inside a cluster's job
            )
            try:
                trainer.fit(model, datamodule=data)
            except SystemExit as stop:  # Lightning answers Ctrl+C by ending the caller's program
                if isinstance(stop.__context__, KeyboardInterrupt):
                    raise stop.__context__ from None
                raise
        return model.ensemble, _last_time(data.graph, data.known.nodes.numpy())

    def _seed(self) -> int:
        state = self.random_state if self.seed is None else self.seed
        return int(state if isinstance(state, int | np.integer) else check_random_state(state).randint(MAX_SEED))


def _require_known(names: Iterable[str]) -> None:
    for name in names:
        if name not in DEFAULTS:
            raise InputError(f"NRGLClassifier has no option {name!r} (nearest: {nearest(name, DEFAULTS)}).")


def _last_time(graph: Graph, nodes: np.ndarray) -> float:
    return -np.inf if graph.time is None else float(np.nanmax(graph.time[nodes], initial=-np.inf))


def _earlier_rows(times: np.ndarray, last_learned: float) -> list[str]:
    """A line if any rows to be scored are earlier than a row that the model learned from."""
    count = np.count_nonzero(times < last_learned)
    if not count:
        return []
    return [
        f"X: {count:,} of {len(times):,} rows are earlier than rows that the model learned from. It has seen their "
        "future, so figures measured on them would flatter it. Sort the rows by time and split them without "
        "shuffling, such as with TimeSeriesSplit."
    ]


def _label_values(y: Any) -> np.ndarray:
    if y is None:
        raise InputError("NRGLClassifier requires y to be passed, but the target y is None.")
    if isinstance(y, list | tuple):
        y = np.array(y, object)  # else a NaN among words would become the word "nan"
    return column_or_1d(y, warn=True)


def _weight_values(sample_weight: Any) -> np.ndarray:
    """The weights as a new array. The reader refuses those that are empty or negative, and names the row."""
    weights = column_or_1d(sample_weight, dtype=np.float64).copy()
    if not weights.any():
        raise InputError("Every sample_weight is zero. Give the rows to learn from a weight above zero.")
    return weights


def _is_labelled(values: np.ndarray, unknown_label: Any) -> np.ndarray:
    """Bool [n]: which values are none of None, NaN, pandas' NA and `unknown_label`."""
    pandas_na = getattr(sys.modules.get("pandas"), "NA", None)

    def is_label(value: Any) -> bool:
        if value is None or value is pandas_na or value != value:
            return False
        return unknown_label is None or not _is_named(value, unknown_label)

    return np.array(list(map(is_label, values.tolist())), bool)


def _is_named(value: Any, named: Any) -> bool:
    """Whether an option names `value`, by itself, as text or in a list."""
    return any(value == one or str(value) == str(one) for one in _names(named))


def _names(named: Any) -> Sequence[Any]:
    return named if isinstance(named, list | tuple) else [named]


def _merged(values: np.ndarray, named: Any) -> np.ndarray:
    """`values`, with the first class that an option names in place of all that it names."""
    if named is None:
        return values
    present = dict.fromkeys(values.tolist())
    kinds = [value for one in _names(named) for value in present if _is_named(value, one)]
    merged = values.copy()
    for kind in kinds[1:]:
        merged[values == kind] = kinds[0]
    return merged


def _two_classes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two sorted classes, and each value's place among them."""
    if values.dtype == object:
        values = np.array(values.tolist())
    check_classification_targets(values)
    classes, codes = np.unique(values, return_inverse=True)
    seen = f"y has {len(classes)} class(es): {listing(list(map(repr, classes.tolist())))}."
    if len(classes) < 2:
        raise InputError(f"{seen} Label some rows as normal and some as anomalies.")
    if len(classes) > 2:
        raise InputError(
            f"Only binary classification is supported. {seen} "
            f"If one of them marks unlabelled rows, name it with {option('data.unknown_label')}. "
            f"If several are anomalies, list them in {option('data.anomaly_label')}."
        )
    return classes, codes


@contextmanager
def _process_restored() -> Iterator[None]:
    """Undo what training changes in the process: torch's generators, log levels, warning filters and the environment.

    Training never draws from NumPy's or Python's generator. To restore those would rewind what other threads drew.
    """
    with torch.random.fork_rng(range(torch.cuda.device_count())), catch_warnings(), ExitStack() as undo:
        filterwarnings("ignore", category=PossibleUserWarning)  # hints on Trainer options, which the caller lacks
        for logger in map(logging.getLogger, LIGHTNING_LOGGERS):
            undo.callback(logger.setLevel, logger.level)
        undo.callback(_restore_environment, dict(os.environ))
        undo.callback(setattr, torch.backends.cudnn, "benchmark", torch.backends.cudnn.benchmark)
        undo.callback(
            torch.use_deterministic_algorithms,
            torch.are_deterministic_algorithms_enabled(),
            warn_only=torch.is_deterministic_algorithms_warn_only_enabled(),
        )
        yield


def _restore_environment(earlier: dict[str, str]) -> None:
    for name in os.environ.keys() - earlier.keys():
        del os.environ[name]
    os.environ.update(earlier)
