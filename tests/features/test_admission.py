"""A feature needs evidence from many entities, on later labels, beyond the features that are there."""

import numpy as np
import pytest

from nrgl_lightning.features.admission import Admission
from nrgl_lightning.features.makers import Times
from tests.signals import AS_LOG, log_with, pipeline_of, with_noise_columns


def admitted(rows, **candidates):
    data, pipeline = pipeline_of(rows, [Times()], **AS_LOG)
    folds = data.folds(5, learn_from_validation=True)
    admission = Admission(pipeline.transform(folds.fit_split.graph), folds)
    for name, values in candidates.items():
        admission.offer(name, np.asarray(values, float)[admission.nodes])
    return admission.admit()


def telling(rows, seed=0):
    return 2 * rows.label + np.random.default_rng(seed).normal(size=len(rows))


def test_of_two_copies_one_is_admitted_and_none_beside_the_table_s_own():
    rows = log_with("none")
    found = admitted(rows, first=telling(rows), copy=3 * telling(rows), other=telling(rows, 1))
    assert sorted(found) in (["first", "other"], ["copy", "other"])
    assert admitted(rows.assign(own=telling(rows)), copy=telling(rows)) == []


def test_a_feature_that_changes_its_meaning_in_each_period_is_not_admitted():
    rows = log_with("none")
    period = rows.label.cumsum() * 5 // rows.label[: int(0.75 * len(rows))].sum()
    code = np.random.default_rng(0).integers(5, size=len(rows))
    assert admitted(rows, shifting=np.where(rows.label, period % 5, code)) == []


def test_telling_the_time_is_no_evidence():
    rows = log_with("none")
    rows["label"] = (np.random.default_rng(0).random(len(rows)) < np.linspace(0.01, 0.1, len(rows))).astype(int)
    assert admitted(rows, age=rows.index) == []


def test_a_burst_on_one_card_counts_once():
    """The same labels and values admit the feature if they are of many cards."""
    rows = log_with("none")
    burst = rows.index.isin(np.flatnonzero(rows.label)[20:60])  # in the first two periods
    assert admitted(rows, marks=burst) == ["marks"]
    assert admitted(rows.assign(card=rows.card.mask(burst, "one")), marks=burst) == []


@pytest.mark.parametrize("options", [AS_LOG, {"drop_columns": ["card", "shop", "time"]}], ids=["log", "plain"])
def test_useless_columns_bring_next_to_no_features_and_stay_themselves(options):
    rows = log_with("many codes")
    plain, noisy = (pipeline_of(some, **options)[1].features for some in (rows, with_noise_columns(rows, 8)))
    assert len(plain) + 16 <= len(noisy) <= len(plain) + 16 + 2
