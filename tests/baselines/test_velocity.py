from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from nrgl_lightning.baselines.velocity import fit_velocity_trees, velocity_table
from nrgl_lightning.errors import InputError
from tests.features.history.logs import HOUR, KINDS, random_log, reports_of


def ratio(top, bottom):
    return top / bottom if bottom else np.nan


def slow_row(graph, reports, row, windows):
    log = graph.log
    now = log.ticks[row]
    found = []
    if log.clock.dates:
        date = datetime(1970, 1, 1) + timedelta(microseconds=int(now))
        found += [date.hour, date.weekday()]
    keys = [[codes] for codes in graph.entities.values()]
    if len(keys) > 1:
        keys.append(keys[0] + keys[1])
    for key in keys:
        same = [other for other in range(graph.num_nodes) if all(codes[other] == codes[row] for codes in key)]
        past = [other for other in same if log.ticks[other] < now]
        values = [(now - max(log.ticks[past])) / log.clock.ticks_per_unit if past else np.nan]
        for window in (*windows, np.inf):
            events = [other for other in past if now - log.ticks[other] <= window]
            values.append(len(events))
            if log.amount is not None:
                amounts = [amount for amount in log.amount[events] if not np.isnan(amount)]
                mean = ratio(sum(amounts), len(amounts))
                values += [mean, ratio(log.amount[row], mean)]
            if log.reports is not None:
                spans = [report for other in past for report in reports[other]]
                labels = [label for label, since, until in spans if now - window <= since < now <= until]
                values += [sum(labels), ratio(sum(labels), len(events if log.silent else labels))]
        found += [np.nan] * len(values) if any(codes[row] == -1 for codes in key) else values
    return found


@pytest.mark.parametrize("kind", KINDS)
def test_columns_equal_a_slow_loop(kind):
    graph = random_log(**KINDS[kind])
    windows = [hours * (HOUR if graph.log.clock.dates else 1) for hours in (3, 24, 120)]
    reports = [reports_of(graph.log, row) for row in range(graph.num_nodes)]
    expected = [slow_row(graph, reports, row, windows) for row in range(graph.num_nodes)]
    np.testing.assert_allclose(velocity_table(graph, windows), expected, rtol=1e-5)


def test_a_graph_without_times_is_refused():
    with pytest.raises(InputError, match="is not an event log"):
        velocity_table(replace(random_log(), log=None), [HOUR])


def test_trees_learn_and_average_their_seeds():
    pytest.importorskip("xgboost")
    random = np.random.default_rng(0)
    table = random.normal(size=(900, 4)).astype(np.float32)
    labels = (table[:, 0] + 0.3 * random.normal(size=900) > 1).astype(np.int8)
    nodes = np.arange(600)
    one, both = (fit_velocity_trees(table, nodes, labels[nodes], nodes, seeds, 1) for seeds in ([0], [0, 1]))
    assert one.shape == (900,)
    assert not np.array_equal(one, both)
    assert roc_auc_score(labels[600:], both[600:]) > 0.95
