import io

import numpy as np
import pytest

from nrgl_lightning.data.events import NEVER
from nrgl_lightning.errors import InputError
from nrgl_lightning.features.history import HistoryFeatures, HistoryState, Report, timeline
from tests.features.history.logs import HOUR, KINDS, assert_same_bits, random_log, reports_of, with_log

HORIZON = 30 * HOUR


def event(graph, row):
    amount = np.nan if graph.log.amount is None else graph.log.amount[row]
    return graph.log.ticks[row], [codes[row] for codes in graph.entities.values()], amount


def has_report(graph, row):
    log = graph.log
    return log.reports is not None and not np.isnan(log.reports[row]) and log.report_ticks[row] != NEVER


def add(state, tick, *fields):
    state.add(tick, *fields)
    state.advance(tick)


def state_after(history, graph, horizon=HORIZON):
    return HistoryState.from_graph(history, graph, horizon, int(graph.log.ticks.max()))


def add_with_report(state, graph, row):
    add(state, *event(graph, row))
    state.report(*event(graph, row), reports_of(graph.log, row))


def reloaded(state):
    file = io.BytesIO()
    np.savez(file, **state.arrays())
    file.seek(0)
    return HistoryState.from_arrays(state.history, np.load(file, allow_pickle=False))


def assert_same_state(first, second):
    assert first.keys() == second.keys()
    for name in first:
        assert_same_bits(first[name], second[name])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("horizon", [0, HORIZON])
def test_a_replayed_log_equals_the_batch(kind, horizon):
    graph = random_log(**{**KINDS[kind], "size": 400})
    history = HistoryFeatures.of(graph)
    table = history.compute(graph)
    state = HistoryState(history, horizon)
    for count, row in enumerate(np.argsort(graph.log.ticks)):
        assert_same_bits(state.features(*event(graph, row)), table[row])
        add_with_report(state, graph, row)
        if count % 97 == 0:
            state = reloaded(state)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "reversals" not in kind])
@pytest.mark.parametrize("stride", [3, 64])
def test_late_events_labels_and_queries_equal_the_batch_of_all_that_has_arrived(kind, stride, monkeypatch):
    monkeypatch.setattr(timeline, "STRIDE_STEPS", stride)
    graph = random_log(**{**KINDS[kind], "size": 250}, seed=stride)
    log = graph.log
    history = HistoryFeatures.of(graph)
    horizon = HORIZON if log.clock.dates else 30
    random = np.random.default_rng(0)
    rows = range(graph.num_nodes)
    arrivals = [(log.ticks[row] + random.integers(horizon + 1), False, row) for row in rows]
    arrived = {row: time for time, _, row in arrivals}
    for row in filter(lambda row: has_report(graph, row), rows):
        arrivals.append((max(log.report_ticks[row] + random.integers(-horizon, horizon + 1), arrived[row]), True, row))
    arrivals.sort()
    added = []
    known = np.full(graph.num_nodes, NEVER)
    state = None
    for count, (_, is_report, row) in enumerate(arrivals):
        so_far = graph if log.reports is None else with_log(graph, report_ticks=known)
        if count == 60:
            state = state_after(history, so_far.subgraph(np.array(added)), horizon)
        if state and count % 70 == 0:
            state = reloaded(state)
        if is_report:
            known[row] = log.report_ticks[row]
            if state:
                state.report(*event(graph, row), [Report(log.reports[row], known[row])])
            continue
        added.append(row)
        if state:
            expected = history.compute(so_far.subgraph(np.array(added)))[-1]
            assert_same_bits(state.features(*event(graph, row)), expected)
            add(state, *event(graph, row))


def test_queries_and_refusals_change_nothing():
    graph = random_log()
    state = state_after(HistoryFeatures.of(graph), graph)
    before = state.arrays()
    now = state.now
    for tick in (now + 1000 * HOUR, state.earliest, now):
        state.features(tick, [500, 1], 3.0)
    old = state.earliest - HOUR
    for call, message in (
        (lambda: state.features(old, [1, 1]), "1.292 days older than the latest event, and the horizon is 1.25 days"),
        (lambda: state.add(old, [99, 1]), "The event is .* older"),
        (lambda: state.add(NEVER, [99, 1]), "has no time"),
        (lambda: state.add(now, [99]), "one for each of"),
        (lambda: state.add(now, [99, -2]), "from 0 up"),
        (lambda: state.report(old, [99, 1], 3.0, [Report(1, old)]), "The label is .* older"),
        (lambda: state.report(now, [99, 1], 3.0, [Report(1, now - HOUR)]), "1 hour before its event"),
        (lambda: state.report(now, [99, 1], 3.0, [Report(np.nan, now)]), "Give 1 for fraud"),
        (lambda: state.report(now, [99, 1], 3.0, [Report(1, now)], [Report(0, now)]), "no such label"),
    ):
        with pytest.raises(InputError, match=message):
            call()
    assert_same_state(state.arrays(), before)


@pytest.mark.parametrize("silent", [False, True])
def test_replaced_reports_give_the_features_of_the_corrected_table(silent):
    graph = random_log(reversals=True, silent=silent)
    other = with_log(
        graph, reports=random_log(silent=silent).log.reports, report_ticks=graph.log.ticks, superseded=None
    )
    history = HistoryFeatures.of(graph)
    for before, after in ((graph, other), (other, graph)):
        state = state_after(history, before, 1000 * HOUR)
        for row in range(graph.num_nodes):
            state.report(*event(graph, row), reports_of(after.log, row), replaces=reports_of(before.log, row))
        rows = np.argsort(graph.log.ticks)
        assert_same_bits(np.array([state.features(*event(graph, row)) for row in rows]), history.compute(after)[rows])


def test_a_withdrawn_fraud_leaves_no_trace():
    history = HistoryFeatures.of(random_log())
    state = HistoryState(history, 0)
    state.add(0, [1, 1], 5.0)
    state.report(0, [1, 1], 5.0, [Report(1, HOUR)])
    add(state, 50 * HOUR, [2, 2], 5.0)
    state.report(0, [1, 1], 5.0, [Report(1, HOUR, 60 * HOUR), Report(0, 60 * HOUR)], replaces=[Report(1, HOUR)])
    of_fraud = [feature.name.startswith("a: ") and "fraud" in feature.name for feature in history.features]
    assert np.nanmax(state.features(60 * HOUR, [1, 1])[of_fraud]) > 1
    assert np.nanmax(np.abs(state.features(61 * HOUR, [1, 1])[of_fraud])) < 1e-7


def test_memory_does_not_grow_with_old_events():
    state = HistoryState(HistoryFeatures.of(random_log()), HORIZON)
    sizes = []
    for hour in range(1, 601):
        add(state, hour * HOUR, [hour % 5, hour % 3], 1.0)
        state.report(hour * HOUR, [hour % 5, hour % 3], 1.0, [Report(0, (hour + 10) * HOUR)])
        if hour % 200 == 0:
            sizes.append((len(state._timeline.taken), sum(array.size for array in state.arrays().values())))
    assert sizes[0] == sizes[1] == sizes[2]


def test_damaged_or_foreign_arrays_are_refused():
    graph = random_log()
    history = HistoryFeatures.of(graph)
    arrays = state_after(history, graph).arrays()
    for bad in (
        {},
        {**arrays, "memory": arrays["memory"][:-5]},
        {**arrays, "memory": arrays["memory"][:, None]},
        {**arrays, "places_0": arrays["places_0"] * 10**6},
        {**arrays, "steps": arrays["steps"][:, :-1]},
        {**arrays, "values": arrays["values"][:, :1]},
        state_after(HistoryFeatures.of(graph, use_labels=False), graph).arrays(),
    ):
        with pytest.raises(InputError, match="damaged"):
            HistoryState.from_arrays(history, bad)
