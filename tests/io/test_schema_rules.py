"""What is inferred of columns other than the labels, and how the schema is then applied."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.read.row import RowReader
from nrgl_lightning.io.sources import load_dataset, load_graph
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.utils.values import revived
from tests.payments import DAY, LINKS, data_of, payments, taught, tick

LOG = payments(400)
OPTIONS = TableOptions(link_by=LINKS)


def column(graph, name):
    return graph.x[:, [one.name for one in graph.columns].index(name)]


def test_a_second_date_is_its_distance_from_the_rows_time():
    log = LOG.assign(opened=LOG.time - DAY * (LOG.index % 7))
    dataset = load_dataset(log, options=OPTIONS)
    np.testing.assert_allclose(column(dataset.graph, "opened"), -(LOG.index % 7), atol=1e-9)
    next_year = log.assign(time=log.time + 365 * DAY, opened=log.opened + 365 * DAY).drop(
        columns=["label", "label_time"]
    )
    np.testing.assert_allclose(load_graph(next_year, expected=dataset.schema).x, dataset.graph.x, atol=1e-9)
    with pytest.raises(InputError, match="has no time column"):
        load_graph(log.drop(columns="time"), expected=load_dataset(log).schema)


def test_a_date_and_a_time_of_day_make_one_time(tmp_path):
    log = LOG.drop(columns="time").assign(Date=LOG.time.dt.strftime("%d.%m.%Y"), Time=LOG.time.dt.time)
    log.to_csv(tmp_path / "log.csv", index=False)
    for options in ({}, {"time_column": ["date", "time"]}):
        np.testing.assert_equal(taught(data_of(tmp_path / "log.csv", **options)), taught(data_of(LOG)))


def test_dates_stored_as_integers_are_read_alike_in_a_file_a_frame_and_a_dict(tmp_path):
    log = LOG.drop(columns="label_time").assign(time=LOG.time.dt.strftime("%Y%m%d").astype(int))
    log.to_csv(tmp_path / "log.csv", index=False)
    options = TableOptions(link_by=LINKS, date_format="%Y%m%d")
    wanted = LOG.time.dt.floor("D").map(tick).tolist()
    for source in (log, tmp_path / "log.csv"):
        dataset = load_dataset(source, options=options)
        assert dataset.graph.log.ticks.tolist() == wanted
        assert (
            RowReader(dataset.schema, Inputs.of(dataset.graph), options).row(log.iloc[9].to_dict()).ticks == wanted[9]
        )


def test_the_schema_alone_reads_a_later_table_and_holds_no_row():
    names = {"id": "payment_id", "time": "timestamp", "label": "is_fraud", "label_time": "reported_at"}
    log = LOG.assign(channel=np.where(LOG.index % 2, "web", "till")).rename(columns=names)
    dataset = load_dataset(log, options=OPTIONS)
    stored = json.dumps(asdict(dataset.schema))
    assert "till" not in stored
    again = load_graph(log[::-1], expected=revived(Schema, json.loads(stored)))
    for name in ("ids", "x", "labels", "time"):
        np.testing.assert_equal(getattr(again, name)[::-1], getattr(dataset.graph, name))
    assert dataset.graph.has_ids and dataset.graph.log.silent and list(again.entities) == LINKS


def test_two_times_for_one_id_are_refused_unless_ids_are_switched_off():
    schema = load_dataset(LOG, options=OPTIONS).schema
    shifted = LOG.assign(time=LOG.time - pd.Timedelta("400ms"))
    with pytest.raises(
        InputError,
        match=r"history data frame, row 301, column 'id': 'p300' has another time in the nodes data frame, row 1",
    ):
        load_graph(LOG[300:], history=shifted, expected=schema)
    assert load_graph(LOG[300:], history=LOG, expected=schema).num_nodes == 400
    restarted = LOG[300:].assign(id=LOG.id[:100].to_numpy())
    graph = load_graph(restarted, history=LOG[:300], expected=schema, options=TableOptions(id_column="none"))
    assert (graph.num_nodes, graph.has_ids) == (400, False)


def test_missing_values_empty_entities_and_features_but_no_label_and_no_measured_zero():
    log = LOG.assign(
        card=["Unknown", "0", "it's", *LOG.card[3:]],
        fee=["unknown", "-999", "0", *["1.5"] * 397],
        label=LOG.label.fillna(0),
    )
    graph = data_of(log, missing_values=["unknown", "0", "-999", "it's"]).source_graph
    assert np.flatnonzero(graph.entities["card"] == -1).tolist() == [0, 1, 2]
    np.testing.assert_equal(column(graph, "fee")[:4], [np.nan, np.nan, 0, 1.5])
    assert graph.labels.tolist() == log.label.tolist()


def test_weights_are_no_feature_and_a_weight_of_zero_keeps_its_row_out_of_the_parts():
    weights = np.where(LOG.label == 1, 1.0, 5.0)
    weights[0] = 0
    for name, options in (("sample_weight", {}), ("n", {"weight_column": "n"})):
        data = data_of(LOG.assign(**{name: weights}), **options)
        graph = data.source_graph
        assert [one.name for one in graph.columns] == ["amount"]
        assert (graph.weights.tolist(), data.given_labels[0], data.given_labels[1] >= 0) == (weights.tolist(), -1, True)
    with pytest.raises(InputError, match="row 1, column 'sample_weight': '-1' is not a weight"):
        _ = data_of(LOG.assign(sample_weight=-1)).dataset


def test_persons_and_currencies_are_found():
    table = LOG.drop(columns=["time", "label_time", "shop"]).rename(columns={"card": "customer_id"})
    persons = data_of(table, link_by=[]).source_graph.persons
    assert (pd.factorize(persons)[0] == pd.factorize(LOG.card)[0]).all()
    currencies = data_of(LOG.assign(currency=np.where(LOG.index % 4, "EUR", "JPY"))).source_graph.currencies
    assert (currencies == currencies[0]).tolist() == (LOG.index % 4 == 0).tolist()
