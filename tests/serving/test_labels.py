"""A `Scorer` keeps each row's label events, and a score reads the labels that stood at its time."""

import warnings

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning import InputError, Scorer
from nrgl_lightning.data.clock import to_ticks
from nrgl_lightning.data.dataset import Dataset
from nrgl_lightning.data.label_events import DATED, REVIEW, LabelEvents
from tests.serving.logs import events, scores, trained
from tests.serving.test_scorer import saved

pytestmark = pytest.mark.filterwarnings("ignore:Warning")
ROW = {"id": "a", "time": 0, "card": "1", "shop": 1, "amount": 5, "channel": "Web"}


def unlabelled(kind, count, seed):
    return events(kind, count, seed).drop(columns=["label", "label_time"], errors="ignore")


def some_label(kind, row, rng):
    """The arguments of `Scorer.label`. Times often tie."""
    time = row["time"] + rng.integers(7) * (pd.Timedelta(days=1) if kind == "dates" else 1)
    is_dated = kind == "silent" or rng.random() < 0.7
    return row["id"], rng.choice([1, 1, 0, 0, -1]), time if is_dated else None, bool(rng.random() < 0.15)


def graph_with(model, table, labels):
    """The table's graph with these labels, given as the arguments of `Scorer.label`."""
    graph = model.read(table)
    nodes = {id.decode(): node for node, id in enumerate(graph.ids)}
    log, found = graph.log, []
    for place, (id, label, time, review) in enumerate(labels):
        if time is not None and any((one[0], *one[2:]) == (id, time, review) for one in labels[place + 1 :]):
            continue
        since = log.ticks[nodes[id]] + log.delay if time is None else to_ticks(time, log.clock)
        found.append((nodes[id], label, since, DATED * (time is not None) + REVIEW * review))
    found = LabelEvents(*np.array(found, np.int64).reshape(-1, 4).T).without_undated_copies()
    return Dataset(graph, found, model.schema).graph


def assert_scores_as_a_batch(scorer, table, labels, last):
    graph = graph_with(scorer.ensemble, table, labels)
    expected = pd.Series(scorer.ensemble.scores_of(graph).numpy(), graph.ids.astype(str))
    np.testing.assert_allclose(scores(scorer, table[-last:]), expected[table.id[-last:]], atol=1e-5, rtol=0)


@pytest.mark.parametrize("cut", [0, 80])
@pytest.mark.parametrize("kind", ["delay", "silent", "dates"])
def test_replayed_label_events_score_as_the_log_then_stood(kind, cut, tmp_path):
    model = trained(kind)
    table = unlabelled(kind, 200, cut)
    rows = table.to_dict("records")
    rng = np.random.default_rng(cut)
    horizon = "12d" if kind == "dates" else 12
    given = pd.DataFrame([some_label(kind, row, rng)[:3] for row in 3 * rows], columns=["id", "label", "label_time"])
    given = given[given.id.isin(table.id[:cut])].dropna().drop_duplicates(["id", "label_time"])
    labels = [(*label, False) for label in given.itertuples(index=False)]
    scorer = Scorer(model, table[:cut], given, horizon=horizon) if cut else Scorer(model, "none", horizon=horizon)
    for count, row in enumerate(rows[cut:], cut + 1):
        labels.append((*some_label(kind, row, rng)[:3], False))
        if labels[-1][1] == -1:  # in a row, an unknown label has no time of its own
            labels[-1] = (row["id"], 0, *labels[-1][2:])
        assert scorer.add(row | {"label": labels[-1][1], "label_time": labels[-1][2]})
        for place in rng.integers(max(count - 40, 0), count, 2):
            labels.append(some_label(kind, rows[place], rng))
            scorer.label(*labels[-1])
        if count % 50 == 0:
            scorer.save(tmp_path / "state")
            scorer = Scorer.load(model, tmp_path / "state")
        if count % 40 == 0:
            assert_scores_as_a_batch(scorer, table[:count], labels, last=40)


def seen_at(times, *labels):
    scorer = Scorer(trained("silent"), "none")
    scorer.add(ROW)
    for label in labels:
        scorer.label("a", *label)
    return [scorer.score(ROW | {"time": time}) for time in times]


def test_a_reversal_undoes_a_chargeback_from_then_on():
    times = [2, 3, 5, 6]
    clean, fraud = seen_at(times), seen_at(times, (1, 2))
    assert abs(fraud[-1] - clean[-1]) > 1e-3
    reversed_later = pytest.approx([*fraud[:3], clean[3]], abs=1e-6)
    assert seen_at(times, (1, 2), (0, 5)) == reversed_later
    assert seen_at(times, ("pending", 5), (1, 2)) == reversed_later
    assert seen_at(times, (1, 2), (0, 2)) == clean
    assert seen_at(times, (0, 1, True), (1, 2)) == clean


def test_a_repeated_label_or_row_undoes_nothing(tmp_path):
    scorer = Scorer(trained("silent"), "none")
    row = ROW | {"label": 1, "label_time": 2}
    scorer.add(row)
    scorer.label("a", 0, 2)
    scorer.label("a", 0, 7)
    before = saved(scorer, tmp_path)
    assert not scorer.add(row)
    scorer.label("a", 0, 2)
    assert saved(scorer, tmp_path) == before


@pytest.mark.parametrize("kind", ["delay", "silent"])
def test_a_label_that_is_overruled_for_want_of_a_time_is_warned_of_once(kind):
    scorer = Scorer(trained(kind), "none")
    scorer.add(ROW)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        scorer.label("a", 0, None)
        scorer.label("a", 1, 2)
        assert not caught
        scorer.label("a", 0, None)
        scorer.label("a", 0, None)
    assert ["'a' has no time, so it does not undo" in str(each.message) for each in caught] == [True]


def test_labels_without_a_history_are_refused():
    with pytest.raises(InputError, match="labels but no history"):
        Scorer(trained("delay"), "none", labels="events.csv")
