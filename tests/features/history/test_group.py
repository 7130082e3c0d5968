import json
from dataclasses import replace

import numpy as np
import pytest

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import NEVER, TICKS_PER_DAY, Clock
from nrgl_lightning.data.graph import NO_ENTITY
from nrgl_lightning.data.label_events import LabelEvents
from nrgl_lightning.errors import InputError
from nrgl_lightning.features.history import HistoryFeatures, sweeper
from tests.features.history.logs import HOUR, KINDS, as_it_stood, assert_same_bits, random_log, with_events, with_log
from tests.features.history.slow import slow_features

every_kind = pytest.mark.parametrize("kind", KINDS)


@every_kind
def test_features_equal_a_slow_loop(kind):
    graph = random_log(**KINDS[kind])
    history = HistoryFeatures.of(graph)
    table = history.compute(graph)
    slow = slow_features(graph, history.settings)
    assert table.dtype == np.float32
    for feature, column in zip(history.features, table.T, strict=True):
        expected = [row.get(feature.name, np.nan) for row in slow]
        assert not np.isnan(expected).all(), feature.name
        np.testing.assert_allclose(column, expected, rtol=1e-4, atol=1e-5, err_msg=feature.name)


@every_kind
def test_row_order_codes_and_chunks_change_no_bit(kind, monkeypatch):
    graph = random_log(**{**KINDS[kind], "size": 3000})
    history = HistoryFeatures.of(graph)
    table = history.compute(graph)
    random = np.random.default_rng(1)
    order = random.permutation(graph.num_nodes)
    recoded = np.append(random.choice(2**31 - 1, 13, replace=False), NO_ENTITY).astype(np.int32)
    other = graph.subgraph(order)
    other = replace(other, entities={name: recoded[codes] for name, codes in other.entities.items()})
    monkeypatch.setattr(sweeper, "CHUNK_STEPS", 7)
    assert HistoryFeatures.of(other).state() == history.state()
    assert_same_bits(history.compute(other), table[order])


@every_kind
def test_later_and_simultaneous_rows_change_nothing(kind):
    graph = random_log(**KINDS[kind])
    history = HistoryFeatures.of(graph)
    table = history.compute(graph)
    for row in range(30):
        rows = np.append(np.flatnonzero(graph.log.ticks < graph.log.ticks[row]), row)
        assert_same_bits(history.compute(graph.subgraph(rows)), table[rows])


@pytest.mark.parametrize("silent", [False, True])
def test_labels_not_yet_known_change_nothing(silent):
    graph = random_log(400, silent=silent)
    log = graph.log
    history = HistoryFeatures.of(graph)
    unknown = log.report_ticks >= 0
    flipped = with_log(graph, reports=np.where(unknown, np.float32(1), log.reports))
    early = log.ticks <= 0
    assert_same_bits(history.compute(flipped)[early], history.compute(graph)[early])
    assert not np.array_equal(history.compute(flipped), history.compute(graph), equal_nan=True)
    before = np.flatnonzero(log.ticks < 0)
    assert HistoryFeatures.of(flipped.subgraph(before)).state() == HistoryFeatures.of(graph.subgraph(before)).state()


@pytest.mark.parametrize("kind", ["reversals", "silent reversals"])
def test_rows_have_the_features_of_the_log_as_it_stood(kind):
    graph = random_log(400, **KINDS[kind])
    history = HistoryFeatures.of(graph)
    table = history.compute(graph)
    for tick in np.unique(graph.log.ticks)[::10]:
        early = np.flatnonzero(graph.log.ticks <= tick)
        assert_same_bits(history.compute(as_it_stood(graph, tick).subgraph(early)), table[early])
    assert not np.array_equal(history.compute(with_log(graph, superseded=None)), table, equal_nan=True)


@pytest.mark.parametrize("silent", [False, True])
def test_the_usual_delay_is_that_of_first_reports(silent):
    graph = random_log(silent=silent)
    rows = np.tile(np.arange(graph.num_nodes), 3)
    labels, hours = np.repeat([[1, 0, 1], [2, 5, 9]], graph.num_nodes, axis=1)
    events = LabelEvents(rows, labels, graph.log.ticks[rows] + hours * HOUR, np.ones_like(rows))
    assert HistoryFeatures.of(replace(graph, log=with_events(graph.log, events))).settings.delay == 2 * HOUR


def test_absolute_time_is_no_feature():
    graph = random_log()
    log = graph.log
    weeks = 2000 * 7 * TICKS_PER_DAY
    known = np.where(log.report_ticks == NEVER, NEVER - weeks, log.report_ticks) + weeks
    later = with_log(graph, ticks=log.ticks + weeks, report_ticks=known)
    assert_same_bits(HistoryFeatures.of(later).compute(later), HistoryFeatures.of(graph).compute(graph))


def test_without_labels_reports_are_not_read():
    graph = random_log()
    blind = with_log(graph, reports=None, report_ticks=None)
    history = HistoryFeatures.of(graph, use_labels=False)
    assert history.state() == HistoryFeatures.of(blind).state()
    assert_same_bits(history.compute(graph), history.compute(blind))
    assert not any("fraud" in feature.name for feature in history.features)


def test_a_table_without_amounts_or_reports_reads_as_empty_cells():
    graph = random_log()
    history = HistoryFeatures.of(graph)
    empty = np.full(graph.num_nodes, np.nan)
    absent = with_log(graph, amount=None, reports=None, report_ticks=None)
    assert_same_bits(history.compute(absent), history.compute(with_log(graph, amount=empty, reports=empty)))


@every_kind
def test_state_survives_json(kind):
    graph = random_log(**KINDS[kind])
    history = HistoryFeatures.of(graph)
    loaded = HistoryFeatures.from_state(json.loads(json.dumps(history.state())))
    assert loaded.settings == history.settings
    assert_same_bits(loaded.compute(graph), history.compute(graph))


def test_features_have_distinct_names():
    graph = random_log(parties=True)
    graph = replace(graph, entities={"{to}": graph.entities["a"], "from": graph.entities["b"]})
    features = HistoryFeatures.of(with_log(graph, parties=("from", "{to}"), amount_column=Column("price"))).features
    assert len({feature.name for feature in features}) == len(features) <= 100
    assert {source for feature in features for source in feature.sources} == {"{to}", "from", "price"}
    assert not any("<" in feature.name for feature in features)


@pytest.mark.parametrize("size", [1, 50])
def test_degenerate_logs_give_finite_or_unknown_values(size):
    graph = random_log(size)
    for odd in (
        with_log(graph, ticks=np.full(size, -300 * HOUR)),
        with_log(graph, amount=np.zeros(size)),
        with_log(graph, amount=np.where(np.arange(size) % 5, 1.0, 1e300)),
        replace(graph, entities={name: np.full(size, NO_ENTITY, np.int32) for name in graph.entities}),
    ):
        history = HistoryFeatures.of(odd)
        assert not np.isinf(history.compute(odd)).any()
        assert len({feature.name for feature in history.features}) == len(history.features)


def test_bad_graphs_are_refused():
    graph = random_log()
    history = HistoryFeatures.of(graph)
    timeless = with_log(graph, ticks=np.where(np.arange(graph.num_nodes) == 3, NEVER, graph.log.ticks))
    for bad, message in (
        (replace(graph, log=None), "is not an event log"),
        (timeless, "row '3' has no time"),
        (replace(graph, entities={"a": graph.entities["a"]}), "has no column 'b'"),
        (with_log(graph, clock=Clock(1, False)), "Give its times as dates"),
    ):
        with pytest.raises(InputError, match=message):
            history.compute(bad)
