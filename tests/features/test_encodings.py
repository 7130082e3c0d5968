"""Held-out counts and shares, against loops over the training rows."""

import io

import numpy as np
import pandas as pd
import pytest
import torch

from nrgl_lightning import NRGL
from nrgl_lightning.data.bags import NO_KEY, Bag
from nrgl_lightning.features.encodings.group import BAG_KINDS, PARTS, encode, row_hashes, row_parts
from nrgl_lightning.features.encodings.tallies import Tallies
from nrgl_lightning.inspection.alerting import reasons_for
from nrgl_lightning.metrics import auroc, average_precision
from tests.helpers import fit, quiet_data, random_graph
from tests.signals import column_of, log_with, pipeline_of

pytestmark = pytest.mark.filterwarnings("ignore:Warning")
PLAIN = {"drop_columns": ["card", "shop", "time"]}


def test_a_share_is_that_of_the_training_labels_but_for_a_training_row_s_own_part():
    rows = log_with("many codes", 3000)
    data, pipeline = pipeline_of(rows, **PLAIN)
    table = pipeline.transform(data.graph)
    rows = rows.assign(part=row_parts(row_hashes(table)))
    known = rows.iloc[data.known.nodes]
    root = known.label.mean() ** 0.5
    expected = []
    for row in rows[:300].itertuples():
        read = known.label[(known.mcc == row.mcc) & ((known.part != row.part) | (row.Index not in known.index))]
        expected.append((read.sum() + root) / (len(read) + 1 / root))
    np.testing.assert_allclose(column_of(table, "mcc: risk in training")[:300], expected, rtol=1e-5)


def test_a_new_row_s_share_depends_on_no_other_cell_and_its_reason_gives_the_counts():
    rows = log_with("many codes", 3000)
    data = quiet_data(rows, **PLAIN)
    ensemble = fit(data, lambda: NRGL("none")).ensemble
    known = rows.iloc[data.known.nodes]
    value = known.groupby("mcc").label.sum().idxmax()
    new = rows[:40].assign(mcc=value, amount=1000 + np.arange(40) / 100)
    graph = ensemble.read(new)
    assert len(set(column_of(ensemble.pipeline.transform(graph), "mcc: risk in training"))) == 1
    own = known.label[known.mcc == value]
    sentence = f"{len(own)} training rows had this mcc, {own.sum()} with the anomaly label"
    assert sentence in reasons_for(ensemble, graph, np.arange(1), 3)[0]


def test_no_row_reads_its_own_label():
    """Among the rare codes the labels are random, so only a leak could rank them."""
    rows = log_with("many codes", 6000)
    rng = np.random.default_rng(3)
    is_rare = rng.random(len(rows)) < 0.4
    rows.loc[is_rare, "mcc"] = [f"r{code}" for code in rng.integers(700, size=is_rare.sum())]
    rows.loc[is_rare, "label"] = rng.integers(2, size=is_rare.sum())
    data, pipeline = pipeline_of(rows, **PLAIN)
    known = data.known.take(torch.from_numpy(is_rare)[data.known.nodes])
    shares = torch.from_numpy(column_of(pipeline.transform(data.graph), "mcc: risk in training"))
    assert auroc(shares[known.nodes], known.labels) == pytest.approx(0.5, abs=0.05)


def test_rows_with_equal_cells_still_learn_their_value():
    data = quiet_data(log_with("many codes", 8000)[["time", "mcc", "label"]])
    test = data.parts["test"]
    scores = fit(data, lambda: NRGL("none", refit=False)).ensemble.scores_of(test.graph, test.nodes)
    assert average_precision(scores, test.labels) > 0.8


def test_the_checkpoint_holds_no_value_in_clear():
    rows = log_with("many codes", 3000).assign(mcc=lambda log: "secret" + log.mcc)
    _, pipeline = pipeline_of(rows, **PLAIN)
    stored = io.BytesIO()
    torch.save(pipeline.state(), stored)
    assert "mcc: risk in training" in [feature.name for feature in pipeline.features]
    assert b"secret" not in stored.getvalue()


def test_neighbours_never_read_a_share_that_holds_the_row_s_label():
    rows = log_with("many codes", 3000).drop(columns=["time", "shop"])
    data, pipeline = pipeline_of(rows, link_by=["card"])
    table = pipeline.transform(data.graph)
    assert not np.isnan(column_of(table, "mcc: risk in training")).any()
    assert np.isnan(column_of(table.for_neighbours(), "mcc: risk in training")).all()
    of_shares = [one.name for one in table.features if "of mcc: risk" in one.name]
    assert all(np.isnan(column_of(table, name)).all() for name in of_shares)


@pytest.mark.parametrize("seed", range(3))
def test_a_bag_s_features(seed):
    """Several rows share a range, and read more or less of it."""
    rng = np.random.default_rng(seed)
    keys = rng.integers(6, size=80).astype(np.uint64)
    holder = rng.integers(20, size=50)
    bag = Bag(keys, 4 * holder, 4 * holder + rng.integers(5, size=50), holder.astype(np.uint64))
    labels, parts = rng.integers(2, size=50), holder % PARTS
    tallies = Tallies.count(bag, parts, np.stack([np.ones(50), labels], 1))
    graph = random_graph(50)
    graph.bags["items"] = bag
    found = encode(graph, ("items",), tallies, parts, ~np.eye(PARTS, dtype=bool), 0.25)
    held = [[key for key in keys[start:stop] if key != NO_KEY] for start, stop in zip(bag.start, bag.stop, strict=True)]
    seen = pd.DataFrame([(key, parts[row], labels[row]) for row in range(50) for key in held[row]], columns=[*"kpl"])
    for row, own in enumerate(held):
        read = [seen.l[(seen.k == key) & (seen.p != parts[row])] for key in own]
        counts, risks = [(seen.k == key).sum() for key in own], [(one.sum() + 0.5) / (len(one) + 2) for one in read]
        expected = [summary(values) if own else np.nan for values in (counts, risks) for summary in (min, np.mean, max)]
        np.testing.assert_allclose([found[kind][row] for kind in BAG_KINDS], expected)


def test_one_risky_item_in_a_basket_is_found():
    rng = np.random.default_rng(0)
    items = pd.DataFrame({"basket": rng.integers(4000, size=12_000), "code": rng.integers(200, size=12_000)})
    baskets = pd.DataFrame({"id": range(4000), "label": np.isin(range(4000), items.basket[items.code < 5]).astype(int)})
    related = [{"source": items.assign(code="k" + items.code.astype(str)), "key": "basket", "main_key": "id"}]
    data = quiet_data(baskets, related=related)
    test = data.parts["test"]
    assert (
        average_precision(fit(data, lambda: NRGL("none")).ensemble.scores_of(test.graph, test.nodes), test.labels)
        > 0.95
    )
