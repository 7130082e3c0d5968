import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data, HeteroData

from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.sources import load_graph
from nrgl_lightning.io.table_options import TableOptions

NODES = pd.DataFrame({"id": [0, 1, 2], "size": [1.0, 2.0, 3.0], "time": [1, 2, 3]})
EDGES = pd.DataFrame({"source": [0, 0, 2, 1], "target": [1, 1, 1, 0], "time": [1, 1, 5, 9], "amount": [4, 4, -1, 2.5]})


def load(nodes=NODES, edges=EDGES, expected=None, history=None, **options):
    return load_graph(nodes, edges=edges, options=TableOptions(**options), expected=expected, history=history)


def rows(graph):
    transfers = graph.transfers
    return np.column_stack([transfers.source, transfers.target, transfers.ticks, transfers.amount]).tolist()


def test_transfers_keep_direction_repeats_times_and_amounts():
    graph = load()
    assert rows(graph) == EDGES.to_numpy().tolist()
    assert rows(graph.subgraph(np.array([2, 1]))) == [[0, 1, 5, -1]]


def test_a_named_column_may_be_in_either_table():
    options = {"time_column": "sent", "amount_column": "eur"}
    edges = EDGES.rename(columns={"time": "sent", "amount": "eur"})
    graph = load(edges=edges, **options)
    assert rows(graph) == rows(load(edges=edges, expected=Schema.of(graph), **options)) == rows(load())
    assert graph.time.tolist() == [1, 2, 3]
    assert rows(load(NODES.rename(columns={"time": "opened"}), time_column="opened")) == rows(load())
    with pytest.raises(InputError, match="has no column 'sent'"):
        load(**options)


def test_columns_that_merely_have_the_names():
    assert load(edges=EDGES.assign(amount=list("abab"))).transfers.amount is None
    edges = EDGES.assign(time=["early", "late"] * 2)
    with pytest.raises(InputError, match=r"drop_columns=\['time'\]"):
        load(edges=edges)
    assert load(NODES.drop(columns="time"), edges, drop_columns=["time"]).transfers.ticks is None
    assert load(edges=edges, expected=Schema(load().columns, ("edges",))).transfers is None


def test_a_scored_table_has_the_columns_of_training():
    bare = EDGES.drop(columns="amount")
    assert load(expected=Schema.of(load(edges=bare))).transfers.amount is None
    with pytest.raises(InputError, match="has no column 'amount'"):
        load(edges=bare, expected=Schema.of(load()))


def test_a_transfer_that_stands_in_two_tables_counts_once():
    assert sorted(rows(load(edges=EDGES[1:], history=EDGES[:3]))) == sorted(rows(load()))


def test_dropped_edges_are_no_transfers():
    assert rows(load(NODES[:2], drop_unknown_edges=True)) == EDGES.drop(2).to_numpy().tolist()


def test_until_hides_later_transfers_and_the_edges_that_only_they_make():
    graph = load(edges=EDGES.assign(relation=["pays", "pays", "pays", "Lends"]))
    early = graph.until(1)
    assert rows(early) == rows(graph)[:2]
    assert {name: edges.num_edges for name, edges in early.relations.items()} == {"Lends": 0, "pays": 1}
    assert graph.merged().until(1).relations["edges"].degree.tolist() == [1, 1, 0]
    other_clock = load(edges=EDGES.assign(time="2024-01-01"))
    assert other_clock.until(1) is other_clock


@pytest.mark.parametrize("name", ["time", "edge_time"])
def test_pyg_weights_and_times_count_alike(name):
    values = torch.tensor(EDGES.to_numpy().T)
    data = Data(x=torch.ones(3, 1), edge_index=values[:2].long(), edge_weight=values[3], **{name: values[2].long()})
    graph = load_graph(data)
    assert (rows(graph), graph.notes) == (rows(load()), ())


def test_a_pyg_relation_without_times_is_never_hidden():
    data = HeteroData()
    data["user"].x = torch.ones(3, 1)
    data["user"].time = torch.arange(3)
    data["user", "pays", "user"].edge_index = torch.tensor([[0], [1]])
    data["user", "pays", "user"].time = torch.tensor([7])
    data["user", "knows", "user"].edge_index = torch.tensor([[1], [2]])
    early = load_graph(data).until(2)
    assert early.transfers.ticks.tolist() == [NEVER]
    assert [edges.num_edges for edges in early.relations.values()] == [0, 1]
