import logging
import os
import pickle
import random
import signal
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from nrgl_lightning import NRGL, Ensemble, InputError, NRGLClassifier
from nrgl_lightning.nn.gated import GatedNetwork
from tests.helpers import python


def tiny(**options):
    return NRGLClassifier(**{"max_epochs": 1, "network": GatedNetwork(2, width=8), "random_state": 0, **options})


def accounts(count=400, gap=1.5):
    rng = np.random.default_rng(1)
    y = (rng.random(count) < 0.2).astype(int)
    X = pd.DataFrame(rng.normal(size=(count, 3)) + gap * y[:, None], columns=["a", "b", "c"])
    return X, y


def rings(count=800):
    """Only the shared devices tell frauds from others."""
    X, y = accounts(count, gap=0.3)
    rng = np.random.default_rng(2)
    return X.assign(device=np.where(y, rng.integers(8, size=count), rng.integers(100, 2000, count))), y


@pytest.fixture(scope="module")
def scores():
    X, y = accounts()
    return tiny().fit(X, y).predict_proba(X)[:, 1]


def expected_failures(_):
    reason = "Repeating rows changes the random split and the batches, and makes the labels more certain."
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@pytest.mark.filterwarnings("ignore:Warning")  # of leaks and drift, which the checks' data is full of
@parametrize_with_checks(
    [tiny(threshold=0.5)],  # one check wants `predict` to give the likelier class
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_columns_must_be_those_of_training():
    check_dataframe_column_names_consistency("NRGLClassifier", tiny())


def test_it_takes_the_options_of_data_and_model():
    estimator = NRGLClassifier(link_by=["device"], learning_rate=0.01)
    assert repr(estimator) == "NRGLClassifier(learning_rate=0.01, link_by=['device'])"
    assert clone(estimator).get_params() == estimator.get_params()
    assert set(NRGL().hparams) | {"batch_size", "time_column", "max_epochs"} <= set(estimator.get_params())


@pytest.mark.parametrize("call", [NRGLClassifier, NRGLClassifier().set_params])
def test_an_unknown_option_is_refused_with_the_nearest(call):
    with pytest.raises(InputError, match=r"no option 'linkby' \(nearest: 'link_by'"):
        call(linkby=["device"])


def test_the_seed_fixes_the_model(scores):
    X, y = accounts()
    assert roc_auc_score(y, scores) > 0.9
    os.environ["PL_GLOBAL_SEED"] = "5"
    assert np.array_equal(tiny().fit(X, y).predict_proba(X)[:, 1], scores)
    assert not np.array_equal(tiny(random_state=1).fit(X, y).predict_proba(X)[:, 1], scores)


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame.to_numpy,
        pl.from_pandas,
        pa.table,
        lambda X: pd.DataFrame(X.to_numpy()),
        lambda X: X.values.tolist(),
    ],
    ids=["array", "polars", "arrow", "unnamed", "lists"],
)
def test_each_kind_of_table_gives_the_same_scores(convert, scores):
    X, y = accounts()
    assert np.allclose(tiny().fit(convert(X), y).predict_proba(convert(X))[:, 1], scores)


@pytest.mark.parametrize("names", [["customer"], ["time"], ["id"], ["label"], ["region", "split"]], ids="+".join)
def test_an_index_is_never_read(names, scores):
    X, y = accounts()
    indexed = X.set_index([pd.Index(y, name=name) for name in names])
    estimator = tiny().fit(indexed, y)
    assert np.array_equal(estimator.predict_proba(indexed)[:, 1], scores)
    assert np.array_equal(estimator.predict_proba(X)[:, 1], scores)
    assert indexed.index.names == names


@pytest.mark.filterwarnings("ignore:Warning", "ignore:X does not have valid feature names")
@pytest.mark.parametrize("kind", ["plain", "log", "edges"])
def test_repeated_ids_are_scored(kind):
    X, y = rings()
    X = X.assign(Payment=range(len(X)), time=range(len(X)))
    edges = pd.DataFrame(np.random.default_rng(0).integers(len(X), size=(2400, 2)), columns=["source", "target"])
    options = {"plain": {}, "log": {"link_by": ["device"]}, "edges": {"edges": edges, "drop_unknown_edges": True}}
    estimator = tiny(id_column="payment", **options[kind]).fit(X[:700], y[:700])
    new = X[700:]
    expected = estimator.predict_proba(new)
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.append(np.arange(100), rng.integers(100, size=150)))
    other = new[-1:].assign(a=9.0, time=900)
    renamed = estimator.predict_proba(pd.concat([new, other.assign(Payment=900)]))
    for convert in (pd.DataFrame.copy, pl.from_pandas, pa.table, pd.DataFrame.to_numpy):
        sample = new.iloc[rows].reset_index(drop=True)
        assert np.allclose(estimator.predict_proba(convert(sample)), expected[rows], atol=1e-6)
        namesakes = pd.concat([new, other, other], ignore_index=True)
        assert np.allclose(estimator.predict_proba(convert(namesakes)), renamed[[*range(101), 100]], atol=1e-6)


@pytest.mark.parametrize("options", [{"link_by": ["device"]}, {"link_by": ["device"], "split": "random"}, {}])
def test_rows_that_are_earlier_than_those_learned_get_a_warning(options):
    X, y = rings()
    X["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(X)) // 8, "D")
    learned = (X.index < 700) & (X.index % 10 > 0)
    estimator = tiny(**options).fit(X[learned], y[learned])
    with pytest.warns(UserWarning, match="70 of 170 rows are earlier than .* TimeSeriesSplit"):
        estimator.predict(X[~learned])
    with warnings.catch_warnings(record=True, action="always") as caught:
        estimator.predict(X[700:])
    assert not [each for each in caught if "earlier than" in str(each.message)]


def test_fits_in_threads_give_the_models_of_their_seeds(scores):
    X, y = accounts()

    def scores_of(seed):
        return tiny(random_state=seed).fit(X, y).predict_proba(X)[:, 1]

    expected = [scores, scores_of(1)] * 2
    torch.manual_seed(99)
    before = torch.get_rng_state()
    found = Parallel(4, backend="threading")(delayed(scores_of)(seed) for seed in (0, 1, 0, 1))
    assert np.array_equal(found, expected)
    assert torch.equal(torch.get_rng_state(), before)


def test_what_others_draw_during_a_fit_is_not_drawn_again(monkeypatch):
    drawn = []
    monkeypatch.setattr(NRGL, "on_train_end", lambda _: drawn.extend([np.random.random(), random.random()]))
    tiny().fit(*accounts())
    assert len({*drawn, np.random.random(), random.random()}) == 4


def test_an_array_may_hold_text_and_gaps():
    X, y = accounts(gap=0)
    X["kind"] = np.where(y ^ (np.arange(len(y)) % 10 == 0), "gift card", "food")
    X.loc[::7, "a"] = np.nan
    X.loc[::50, "kind"] = None
    assert roc_auc_score(y, tiny().fit(X.to_numpy(), y).predict_proba(X.to_numpy())[:, 1]) > 0.8


@pytest.mark.parametrize(("normal", "anomaly"), [("ok", "fraud"), (False, True), (1, -1), ("none", "yes")])
def test_the_rarer_of_any_two_labels_is_the_anomaly(normal, anomaly, scores):
    X, y = accounts()
    estimator = tiny().fit(X, np.where(y, anomaly, normal))
    assert estimator.classes_.tolist() == sorted([normal, anomaly])
    assert np.array_equal(estimator.predict_proba(X)[:, estimator.classes_.tolist().index(anomaly)], scores)
    assert np.array_equal(estimator.predict(X) == anomaly, scores >= estimator.ensemble_.threshold)


def test_the_anomaly_can_be_named():
    X, y = accounts()
    assert tiny(anomaly_label=0).fit(X, y).anomaly_label_ == 0
    assert tiny(normal_label="b").fit(X, np.where(y, "b", "a")).anomaly_label_ == "a"


def test_listed_classes_count_as_one(scores):
    X, y = accounts()
    kinds = np.where(y, np.where(X.index % 2, "stolen", "scam"), np.where(X.index % 9, "ok", "open"))
    estimator = tiny(anomaly_label=["refund", "stolen", "scam"], normal_label=["ok", "open"]).fit(X, kinds)
    assert estimator.classes_.tolist() == ["ok", "stolen"]
    assert np.array_equal(estimator.predict_proba(X)[:, 1], scores)


def test_weights_calibrate_for_the_rows_that_they_stand_for():
    X, y = accounts(3000)
    kept = (y == 1) | (X.index % 5 == 0)
    words = np.where(y, "bad", "good")
    weights = np.where(y, 1, 5)[kept]
    estimator = tiny().fit(X[kept], words[kept], sample_weight=weights)
    assert y[kept].mean() > 0.5
    assert estimator.anomaly_label_ == "bad"
    assert estimator.predict_proba(X)[:, 0].mean() == pytest.approx(y.mean(), abs=0.02)
    named = tiny(weight_column="w").fit(X[kept], words[kept], weights)
    assert np.array_equal(named.predict_proba(X), estimator.predict_proba(X))


def test_unusable_weights_are_refused():
    X, y = accounts()
    with pytest.raises(InputError, match="weights come from sample_weight"):
        tiny().fit(X.assign(sample_weight=1), y, np.ones(len(y)))
    with pytest.raises(InputError, match="1 class"):
        tiny().fit(X, y, y)


def test_each_kind_of_blank_is_unlabelled():
    X, y = accounts()
    blank = np.arange(len(y)) % 3 == 0
    numbers = pd.Series(y).mask(blank)
    words = numbers.map({0: "a", 1: "b"})
    expected = tiny(unknown_label=-1).fit(X, np.where(blank, -1, y)).predict_proba(X)
    for labels in (numbers, np.where(blank, None, y), numbers.astype("boolean"), list(words), words.astype("string")):
        assert np.array_equal(tiny().fit(X, labels).predict_proba(X), expected)


@pytest.mark.parametrize(("options", "train"), [({}, 320), ({"fractions": [0.3, 0.3, 0.4]}, 200)])
def test_every_row_trains_or_validates(options, train, capsys):
    tiny(verbose=True, **options).fit(*accounts())
    counts = dict(line.split()[:2] for line in capsys.readouterr().out.splitlines() if line.startswith("  "))
    assert int(counts["train"]) == pytest.approx(train, abs=1)
    assert int(counts["train"]) + int(counts["val"]) == 400


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({}, lambda X, y: (X.assign(Label=y), y), "labels come from y"),
        ({}, lambda X, y: (X, y - (X.a > 1)), "name it with unknown_label"),
        ({}, lambda X, y: (X, np.where(y, 1, np.nan)), "1 class"),
        ({}, lambda X, y: (X, y * np.nan), "0 class"),
        ({"anomaly_label": "bad"}, None, r"one of the classes of y, \[0, 1\]"),
        ({"anomaly_label": 1, "normal_label": 1}, None, "another class"),
        ({"fractions": [0, 0, 1]}, None, "training and validation"),
        ({"link_by": ["card"]}, None, "no column 'card'"),
    ],
)
def test_bad_input_is_refused(options, change, message):
    with pytest.raises(InputError, match=message):
        tiny(**options).fit(*(change(*accounts()) if change else accounts()))


@pytest.mark.parametrize("ids", [False, True])
@pytest.mark.parametrize("times", [False, True])
def test_new_rows_meet_the_training_rows_and_those_count_once(ids, times):
    X, y = rings()
    X = X.assign(**{name: range(len(X)) for name, wanted in (("id", ids), ("time", times)) if wanted})
    estimator = tiny(link_by=["device"], max_epochs=3).fit(X[:700], y[:700])
    whole = estimator.ensemble_.score(X, history="none").numpy()
    assert roc_auc_score(y[700:], whole[700:]) > 0.9
    assert np.allclose(estimator.predict_proba(X[700:])[:, 1], whole[700:], atol=1e-5)
    assert np.allclose(estimator.predict_proba(X[600:])[:, 1], whole[600:], atol=1e-5)


def test_training_labels_are_evidence_for_later_rows():
    X, y = rings()
    X["time"] = range(len(X))
    estimator = tiny(link_by=["device"], label_delay=5, max_epochs=2).fit(X[:700], y[:700])
    known = X.assign(label=np.where(X.time < 700, y, -1))
    assert np.allclose(estimator.predict_proba(X[700:])[:, 1], estimator.ensemble_.score(known)[700:], atol=1e-5)


def test_one_edge_table_serves_training_and_scoring():
    X, y = accounts()
    X["id"] = range(len(X))
    edges = pd.DataFrame(np.random.default_rng(0).integers(len(X), size=(1200, 2)), columns=["source", "target"])
    estimator = tiny(edges=edges, drop_unknown_edges=True).fit(X[:300], y[:300])
    assert np.allclose(estimator.predict_proba(X[300:])[:, 1], estimator.ensemble_.score(X, edges)[300:], atol=1e-5)


def test_a_pickle_holds_the_ensemble_and_its_history_alone():
    X, y = rings()
    estimator = tiny(link_by=["device"]).fit(X[:700], y[:700])
    expected = estimator.predict_proba(X[700:])
    X.loc[:699, "device"] = 0  # the history is the estimator's own
    stored = pickle.dumps(estimator)
    assert b"lightning.pytorch" not in stored
    assert isinstance(estimator.ensemble_, Ensemble)
    assert np.array_equal(pickle.loads(stored).predict_proba(X[700:]), expected)
    assert tiny().fit(*accounts()).history_ == []


def test_it_works_in_pipelines_and_searches():
    X, y = accounts()
    pipeline = make_pipeline(StandardScaler(), tiny())
    search = GridSearchCV(pipeline, {"nrglclassifier__boosted_trees": [True, False]}, scoring="roc_auc", cv=2)
    assert search.fit(X, y).best_score_ > 0.9
    assert cross_val_score(tiny(link_by=["device"], max_epochs=3), *rings(), cv=2, scoring="roc_auc").min() > 0.9


def test_the_process_is_left_as_it_was(tmp_path, monkeypatch):
    def state():
        generators = (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist())
        levels = [logging.getLogger(name).level for name in ("lightning.pytorch", "lightning.fabric")]
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        return generators, levels, handlers, dict(os.environ), list(warnings.filters), torch.is_grad_enabled()

    X, y = accounts()
    tiny().fit(X, y)  # libraries set filters and variables when they are first imported
    monkeypatch.chdir(tmp_path)
    os.environ.update(PL_GLOBAL_SEED="3", WORLD_SIZE="1")
    logging.getLogger("lightning.pytorch").setLevel(logging.INFO)
    before = state()
    tiny().fit(X, y).predict(X)
    assert state() == before
    assert list(tmp_path.iterdir()) == []
    assert list(X) == ["a", "b", "c"]


def test_an_interrupt_reaches_the_caller(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(NRGL, "on_train_epoch_end", interrupt)
    with pytest.raises(KeyboardInterrupt):
        tiny().fit(*accounts())


def test_it_prints_nothing_and_needs_no_pandas():
    code = """
import os, sys
from importlib.machinery import PathFinder
os.dup2(1, 2)

class WithoutPandas(PathFinder):  # scikit-learn would take a None in sys.modules for pandas itself
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name == "pandas" else super().find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(PathFinder)] = WithoutPandas
import numpy as np
from nrgl_lightning import NRGLClassifier
X = np.random.default_rng(0).normal(size=(400, 4))
NRGLClassifier(max_epochs=1, random_state=0).fit(X, X.sum(1) > 2).predict(X)
assert "pandas" not in sys.modules
"""
    assert python("-c", code) == ""
