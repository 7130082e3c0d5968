"""Sentences on a row's own cells, its transfers and its neighbours, checked against the tables."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.features.feature import Feature, FeatureGroup
from nrgl_lightning.features.flows import FlowFeatures
from nrgl_lightning.features.history import HistoryFeatures
from nrgl_lightning.features.neighbours import FAR_KIND, NEAR_KINDS, NeighbourFeatures, all_summaries
from nrgl_lightning.features.numeric import numeric_columns, unit_of
from nrgl_lightning.features.pipeline import FeaturePipeline
from nrgl_lightning.features.wording import show_number
from tests.features.sentences import NUMBER, UNIT, graph_of, sentences, shows
from tests.features.test_flows import NODES, slow, transfers

VALUE = f"{NUMBER}(?:%| {UNIT})?"


def accounts(size=61):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": range(size),
            "{size}": rng.lognormal(8, 3, size).round(2),
            "country": [*rng.choice(["de", "fr", "it"], size - 2), "nz", "is"],
            "vip": pd.array(rng.random(size) < 0.3, "boolean"),
            "joined": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(90, size=size), "D"),
            "device": [f"d{code}" for code in rng.zipf(1.5, size) % 9],
        }
    )
    for start, name in enumerate(table.columns[1:]):
        table.loc[start : size - 3 : 7, name] = None
    return table


def with_summaries(graph, groups=()):
    """The sentences of every feature, with every kind of summary of each."""
    units = tuple(map(unit_of, numeric_columns(FeaturePipeline(Inputs.of(graph), groups).with_groups(graph))))
    summaries = all_summaries(list(graph.relations), len(units), (*NEAR_KINDS, FAR_KIND))
    return sentences(graph, groups, neighbours=NeighbourFeatures(units, tuple(summaries)))


@pytest.mark.parametrize(
    ("value", "text"),
    [(1234567.891, "1,234,567.89"), (100.0, "100"), (-0.0, "0"), (0.9999, "1"), (3e-9, "3e-09"), (1e30, "1e+30")],
)
def test_a_number_keeps_its_cents_and_is_never_rounded_to_zero(value, text):
    assert show_number(value) == text


def test_own_cells_are_given_as_the_table_has_them():
    table = accounts().drop(columns="device").assign(rate=[f"{number / 2}%" for number in range(61)])
    table["seen"] = pd.Timestamp("2024-03-01 18:30+02:00") + pd.to_timedelta(table.id, "D")
    found = sentences(graph_of(table, keep_columns=["seen"]))
    assert (found["rate"][3], found["seen"][0]) == ("rate is 1.5% (usually 15%)", "seen is 2024-03-01 16:30:00 UTC")
    for name, show in {"{size}": None, "country": str, "vip": json.dumps, "joined": lambda day: day.date()}.items():
        for cell, line in zip(table[name].tolist(), found[name], strict=True):
            if pd.isna(cell):
                assert line == f"{name} is empty"
            elif show:
                assert line == f"{name} is {show(cell)}"
            else:
                value, usual = re.fullmatch(r"\{size\} is (.+) \(usually (.+)\)", line).groups()
                assert float(value.replace(",", "")) == cell
                assert shows(usual, table[name].quantile(0.5, "higher"))


def test_a_second_date_is_given_by_its_distance_from_the_time():
    time = pd.date_range("2024-03-01", periods=3)
    found = sentences(graph_of(pd.DataFrame({"time": time, "opened": time + pd.to_timedelta([-3, -1, 48], "h")})))
    assert [line.partition(" (")[0] for line in found["opened"]] == [
        f"opened is {span} time" for span in ("3 hours before", "1 hour before", "2 days after")
    ]


def test_a_users_group_is_worded_by_its_phrase_or_its_name():
    class Mine(FeatureGroup):
        features = (
            Feature("empty cells", phrase="{} cells are empty"),
            Feature("{odd}"),
            Feature("part", unit="share"),
            Feature("mood", unit="level"),
        )

        def compute(self, graph):
            rows = graph.ids.astype(int)
            return np.float32([np.isnan(graph.x).sum(1), np.where(rows, 1234567, np.nan), rows / 1e4, rows]).T

    found = sentences(graph_of(accounts().drop(columns="device")), [Mine()])
    assert found["empty cells"][5] == "0 cells are empty (usually 1)"
    assert found["{odd}"][:2] == ["{odd} is unknown", "{odd} is 1,234,567 (usually 1,234,567)"]
    assert found["part"][1] == "part is 0.01% (usually 0.3%)"
    assert found["mood"][::30] == ["mood is lower than usual", "mood raises the score", "mood is higher than usual"]


def flow_claims(edges, node):
    """Each sentence without a value that a flow feature may give, and whether it is true of this node."""
    sides = {"sent": edges[edges.source == node], "received": edges[edges.target == node]}
    sent, received = (rows.time.dropna() for rows in sides.values())
    claims = {
        "did not both send and receive at a known time": sent.empty or received.empty,
        "is not known to have sent after it received": not sent.max() >= received.min(),
        "amount is 0 or empty in all its transfers": not pd.concat(sides.values()).amount.abs().sum(),
    }
    for side, rows in sides.items():
        claims |= {
            f"{side} no transfers": rows.empty,
            f"amount is empty in all that it {side}": rows.amount.isna().all(),
            f"total amount {side}: 0": not rows.amount.sum(),
            f"{side} no transfer that has a time": not rows.time.count(),
            f"{side} at most one transfer that has a time": rows.time.count() < 2,
        }
    return claims


def test_sentences_on_transfers_are_true_of_the_edge_table():
    edges = transfers(70)
    edges = edges.assign(time=edges.time.where(edges.index % 6 > 0), amount=(edges.amount * 1e6).round(2))
    graph = graph_of(NODES, edges=edges)
    flows = FlowFeatures.of(graph)
    found = sentences(graph, [flows])
    truth = pd.DataFrame([slow(edges, node) for node in NODES.id])
    assert {feature.name for feature in flows.features} == set(truth)
    for node in NODES.id:
        claims = flow_claims(edges, node)
        for name in truth:
            line = found[name][node]
            if line in claims:
                assert claims[line], (name, line)
                continue
            value, usual = re.fullmatch(rf"\D*?({VALUE})\D*?(?: \(usually (.+)\))?", line).groups()
            assert shows(value, truth[name][node] * (-1 if " before " in line else 1)), (name, line)
            assert not re.search(r"(?<![\d.,])1 (transfer|account)s", line)
            if usual:
                assert shows(usual, float(f"{truth[name].quantile(0.5, 'higher'):.6g}"))
    assert any(" before " in line for line in found["lag: first received to first sent"])


def test_stored_phrases_are_kept_but_not_used():
    graph = graph_of(NODES, edges=transfers().rename(columns={"amount": "{eur}"}), amount_column="{eur}")
    flows = FlowFeatures.of(graph)
    state = flows.state()
    state["kept"] = tuple({**feature, "phrase": "{eur} {}"} for feature in state["kept"])
    stored = FlowFeatures.from_state(state)
    found = sentences(graph, [stored])
    assert stored.state() == state
    assert found == sentences(graph, [flows])
    assert found["sent: total {eur}"][0].startswith("total {eur} sent: ")


def test_edges_without_a_direction_are_said_to_count_both_ways():
    edges = transfers().query("source < target").drop_duplicates(["source", "target"]).drop(columns="time")
    graph = graph_of(NODES, edges=edges)
    line = sentences(graph, [FlowFeatures.of(graph)])["received: count"][9]
    count = ((edges.source == 9) | (edges.target == 9)).sum()
    assert line.startswith(f"received {count} transfers, with undirected edges counted both ways")


def is_true_of(line, table, row, others, noun):
    """Whether a sentence on the `others` of a row is true. Without a number it may only compare with the usual."""
    if "; " in line:
        own, line = line.split("; ")
        name, _, cell = own.partition(" is ")
        value = table[name][row]
        if not (cell == "empty" if pd.isna(value) else str(value).lower().startswith(cell.replace(",", ""))):
            return False
    line = re.sub(rf" \(usually {VALUE}\)$", "", line)
    counted = {0: f"no {noun}s", 1: f"1 {noun}"}.get(len(others), f"{len(others)} {noun}s")
    if match := re.fullmatch(f"on average over {counted}, (.+) is (.+)", line):
        mean = others[match[1]].mean()
        if match[1] == "joined":
            return abs(pd.Timestamp(match[2].removesuffix(" UTC")) - mean) <= pd.Timedelta(seconds=1)
        return shows(match[2], mean)
    if match := re.fullmatch(rf"(.+) is (.+) for (\d+) of {counted}", line):
        return int(match[3]) == sum(str(cell).lower() == match[2] for cell in others[match[1]])
    if match := re.fullmatch(f"(.+) has no value for its {counted}", line):
        return others[match[1]].isna().all()
    return line == counted or re.fullmatch(r"\D+ (is (higher|lower) than usual|raises the score|is unknown)", line)


@pytest.mark.parametrize("links", ["edges", "shared values", "earlier rows"])
def test_sentences_on_neighbours_are_true_of_the_tables(links):
    table = accounts()
    edges = pd.DataFrame(np.random.default_rng(1).integers(58, size=(90, 2)), columns=["source", "target"])
    if links == "edges":
        graph = graph_of(table.drop(columns="device"), edges=edges)
    else:
        table = table.assign(time=table.id % 20) if links == "earlier rows" else table
        graph = graph_of(table, link_by=["device"], max_links=2)
    (relation,) = graph.relations
    found = {name: lines for name, lines in with_summaries(graph).items() if name.startswith(f"{relation}: ")}
    assert len(found) == 4 * 7 + 3
    for row in table.id:
        if links == "edges":
            noun, is_other = "neighbour", table.id.isin(edges[(edges == row).any(axis=1)].to_numpy().ravel())
        elif links == "shared values":
            noun, is_other = "other row", table.device == table.device[row]
        else:
            noun, is_other = "earlier row", (table.device == table.device[row]) & (table.time < table.time[row])
        others = table[is_other & (table.id != row)]
        for name, lines in found.items():
            if links != "edges" and pd.isna(table.device[row]):
                assert lines[row] == "device is empty"
                continue
            assert is_true_of(lines[row].removeprefix(f"{relation}: "), table, row, others, noun), (name, lines[row])
            assert links == "edges" or "usually" not in lines[row]
    assert any(" on average " in line for line in found[f"{relation}: mean of {{size}}"])
    assert any(" for 1 of " in line for line in found[f"{relation}: mean of country (share of value 1)"])


def test_the_usual_value_beside_neighbours_is_the_median_of_the_same_quantity():
    edges = transfers(60).query("source != target")
    graph = graph_of(NODES.assign(size=NODES.id * 3.0), edges=edges)
    found = with_summaries(graph, [FlowFeatures.of(graph)])
    linked = [{*edges.target[edges.source == node], *edges.source[edges.target == node]} for node in NODES.id]
    quantities = {
        "log degree": [len(others) for others in linked],
        "mean of size": [3 * pd.Series(list(others), dtype=float).mean() for others in linked],
        "mean of sent: count": [edges.source.isin(others).sum() / (len(others) or np.nan) for others in linked],
    }
    for name, values in quantities.items():
        *_, value, usual = re.findall(NUMBER, found[f"edges: {name}"][0])
        assert shows(value, values[0])
        assert shows(usual, pd.Series(values).quantile(0.5, "higher"))


def test_a_mean_of_smoothed_features_gets_no_number():
    graph = graph_of(accounts()[["id", "device"]].assign(time=range(61)), link_by=["device"])
    lines = with_summaries(graph, [HistoryFeatures.of(graph)])["device: mean of device: usual count"]
    assert "device: one step away, device: usual count is higher than usual" in lines
    assert not re.search(r"\d", "".join(lines))
