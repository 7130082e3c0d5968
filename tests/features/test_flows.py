import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning.errors import InputError
from nrgl_lightning.features.flows import FlowFeatures
from nrgl_lightning.io.sources import load_graph

NODES = pd.DataFrame({"id": range(30), "size": 1.0})


def transfers(count=150):
    rng = np.random.default_rng(0)
    edges = pd.DataFrame({name: rng.integers(28, size=count) for name in ("source", "target", "time")})
    return edges.assign(amount=np.where(rng.random(count) < 0.1, np.nan, rng.normal(50, 40, count)))


def table(edges, nodes=NODES):
    graph = load_graph(nodes, edges=edges)
    flows = FlowFeatures.of(graph)
    flows = FlowFeatures.from_state(json.loads(json.dumps(flows.state())))
    names = [feature.name for feature in flows.features]
    return pd.DataFrame(flows.compute(graph), graph.ids, names).sort_index()


def slow(edges, node):
    received = edges[edges.target == node]
    sent = edges[edges.source == node]
    values = {}
    for side, rows, partners in (("received", received, received.source), ("sent", sent, sent.target)):
        gaps = rows.time.sort_values().diff().dropna()
        amount = rows.amount.dropna()
        values |= {
            f"{side}: count": len(rows),
            f"{side}: partners": partners.nunique(),
            f"{side}: count per partner": partners.value_counts().mean(),
            f"{side}: total amount": amount.sum(),
            f"{side}: mean amount": amount.mean(),
            f"{side}: median amount": amount.median(),
            f"{side}: smallest amount": amount.min(),
            f"{side}: largest amount": amount.max(),
            f"{side}: spread of amount": amount.std(ddof=0) / abs(amount.mean()),
            f"{side}: active span": rows.time.max() - rows.time.min(),
            f"{side}: median gap": gaps.median(),
            f"{side}: longest gap": gaps.max(),
        }
    lags = pd.Series([time - received.time[received.time <= time].max() for time in sent.time], dtype=float).dropna()
    both = pd.concat([sent, received])
    return values | {
        "sent: share of count": len(sent) / (len(both) or np.nan),
        "sent: share of amount": sent.amount.abs().sum() / (both.amount.abs().sum() or np.nan),
        "two-way partners": len(set(sent.target) & set(received.source)),
        "lag: first received to first sent": sent.time.min() - received.time.min(),
        "lag: last received to last sent": sent.time.max() - received.time.max(),
        "lag: median": lags.median(),
        "lag: shortest": lags.min(),
    }


def test_features_equal_a_slow_loop():
    found = table(transfers())
    wanted = pd.DataFrame([slow(transfers(), int(node)) for node in found.index], found.index)
    pd.testing.assert_frame_equal(found, wanted, check_like=True, check_dtype=False, rtol=1e-5)


def test_neither_row_order_nor_absolute_time_matters():
    edges = transfers()
    moved = edges.assign(time=edges.time + 1_700_000_000_000_000_000).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(table(moved, NODES[::-1]), table(edges), check_exact=True)


def test_a_direction_that_follows_ids_or_rows_gives_nothing():
    pairs = np.unique(np.sort(transfers()[["source", "target"]].to_numpy()), axis=0)
    rising = pd.DataFrame(pairs, columns=["source", "target"])
    falling = pd.DataFrame(pairs, columns=["target", "source"])
    shuffled = NODES.sample(frac=1, random_state=0)
    names = np.array([f"user_{number}" for number in range(30)])
    cases = [
        (shuffled, rising),
        (shuffled, falling),
        (NODES, pd.concat([rising, falling])),
        (shuffled.assign(id=names[shuffled.id]), rising.map(names.__getitem__)),
        (shuffled, rising.map(shuffled.id.to_numpy().__getitem__)),
        (NODES, pd.concat([rising.assign(relation="a"), falling.assign(relation="b")])),
        (NODES, None),
    ]
    assert [FlowFeatures.of(load_graph(nodes, edges=edges)) for nodes, edges in cases] == [None] * len(cases)
    assert "sent: count" in table(transfers()[["source", "target"]].drop_duplicates())


def test_weighted_edges_without_a_direction_count_both_ways():
    edges = transfers().query("source < target").drop(columns="time")
    found = table(edges)
    assert not any(name.startswith("sent: co") for name in found)
    pd.testing.assert_frame_equal(found, table(edges.rename(columns={"source": "target", "target": "source"})))


def test_a_graph_that_lacks_the_transfers_is_refused():
    graph = load_graph(NODES, edges=transfers())
    with pytest.raises(InputError, match="Supply them as in training"):
        FlowFeatures.of(graph).compute(replace(graph, transfers=None))
