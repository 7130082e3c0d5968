from hashlib import md5

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components

from nrgl_lightning.io.table_options import TableOptions
from tests.formats import read_tables


def test_shared_values_link_and_empty_ones_do_not(read, pairs):
    text = "id,Device,card\na,x,01\nb,x,1\nc,X,01\nd,,\ne,,\nf,NULL,\ng,NULL,\n"
    graph = read(text, link_by=["device", "card"])
    assert graph.columns == ()
    assert list(graph.relations) == ["card", "device"]
    assert pairs(graph, "device") == {("a", "b")}
    assert pairs(graph, "card") == {("a", "c")}


def test_an_empty_column_gives_an_empty_relation(read, table):
    assert read(table(["", ""]), link_by=["v"]).relations["v"].num_edges == 0


@pytest.mark.parametrize(("max_links", "degrees"), [(4, [0, 1, 2, 3, 4, 4, 4, 4]), (5, [0, 1, 2, 3, 4, 5, 4, 4])])
def test_small_groups_are_cliques_and_large_ones_are_capped(read, table, max_links, degrees):
    sizes = np.arange(1, 9)
    links = read(table(np.repeat(sizes, sizes)), link_by=["v"], max_links=max_links).relations["v"]
    assert links.degree.tolist() == np.repeat(degrees, sizes).tolist()
    assert connected_components(links.matrix())[0] == len(sizes)


def test_capped_links_follow_neither_row_order_nor_id_order(read, pairs):
    def links(ids, value):
        text = "id,v\n" + "".join(f"{i:03},{value}\n" for i in ids)
        return pairs(read(text, link_by=["v"], max_links=2), "v")

    ring = links(range(200), "x")
    assert ring == links(np.random.default_rng(0).permutation(200), "x")
    assert sum(int(b) - int(a) == 1 for a, b in ring) < 10
    assert len(ring & links(range(200), "y")) < 10


def test_a_name_cannot_be_two_relations(refusal):
    message = refusal("id,card\na,1\n", "source,target,relation\na,a,card\n", link_by=["card"])
    assert "is also a relation of the edge table" in message


def log(count=240):
    """Rows with heavy ties in time, one card in most of them, and some empty cells."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": range(count),
            "time": rng.integers(12, size=count),
            "card": rng.choice(["a", "b", "c", None], count, p=[0.7, 0.1, 0.1, 0.1]),
            "amount": rng.permutation(count) / 7,
            "shop": rng.choice(["m", "n", "o"], count),
        }
    )


def amounts_read(source, **options):
    """For each row's amount, which is its own, the amounts of the rows that it reads."""
    graph = read_tables(source, None, TableOptions(link_by=["card"], **options))
    amount = graph.x[:, [column.name for column in graph.columns].index("amount")].tolist()
    return {amount[i]: {amount[j] for j in graph.relations["card"].of(i)} for i in range(graph.num_nodes)}


@pytest.mark.parametrize("max_links", [1, 5, 1000])
def test_a_row_reads_the_latest_strictly_earlier_rows(max_links):
    rows = log()
    graph = read_tables(rows, None, TableOptions(link_by=["card"], max_links=max_links))
    links = graph.relations["card"]
    for row in rows.itertuples():
        earlier = rows[(rows.card == row.card) & (rows.time < row.time)]
        assert set(links.of(row.Index)) <= set(earlier.index)
        assert sorted(rows.time[links.of(row.Index)]) == sorted(earlier.time)[-max_links:]
    assert links.directed and links.num_edges == links.degree.sum()
    assert ((graph.entities["card"] == -1) == rows.card.isna()).all()


def test_ties_follow_neither_order_nor_ids_nor_later_rows_nor_the_format(tmp_path):
    rows = log()
    early = rows[rows.time < 8]
    wanted = amounts_read(early, max_links=3)
    changed = rows.assign(shop=rows.shop.where(rows.time < 8, "a")).sample(frac=1, random_state=0)
    changed = changed.assign(id=range(len(rows))).iloc[:, ::-1]
    changed.to_csv(tmp_path / "log.csv", index=False)
    for source in (changed, changed.drop(columns="id"), tmp_path / "log.csv"):
        assert wanted.items() <= amounts_read(source, max_links=3).items()


def test_rings_without_ids_do_not_follow_row_order():
    rows = log().drop(columns=["id", "time"])
    assert amounts_read(rows, max_links=4) == amounts_read(rows.sample(frac=1, random_state=0), max_links=4)


def test_seats_in_a_ring_follow_the_md5_of_value_and_id(read, table):
    seats = sorted(range(30), key=lambda row: md5(f"x:n{row}".encode()).hexdigest())
    links = read(table("x" * 30), link_by=["v"], max_links=2).relations["v"]
    assert all(seats[seat - 1] in links.of(seats[seat]) for seat in range(30))


def test_a_ring_needs_two_links(refusal, table):
    assert refusal(table("xx"), link_by=["v"], max_links=1).endswith("use: max_links=2")


def test_a_scored_table_is_linked_by_the_rule_of_training(read, refusal):
    with_time = "id,v,time\n" + "".join(f"{i},x,{i}\n" for i in range(15))
    without = "id,v\n" + "".join(f"{i},x\n" for i in range(15))
    for timed, directed in ((True, True), (False, False), (None, True)):
        assert read(with_time, expected=[], timed=timed, link_by=["v"]).relations["v"].directed == directed
    assert "has no time column" in refusal(without, expected=[], timed=True, link_by=["v"])
    assert read(without, expected=[], timed=True).num_nodes == 15
