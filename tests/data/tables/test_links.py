import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components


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


def test_with_times_later_rows_do_not_change_the_links_among_earlier_ones(read, pairs):
    def links(count):
        text = "id,v,time\n" + "".join(f"{i:03},{i % 2},{i // 6}\n" for i in reversed(range(count)))
        return pairs(read(text, link_by=["v"], max_links=4), "v")

    assert links(12) == {pair for pair in links(300) if max(pair) < "012"}
    assert len(links(12)) == 2 * (5 + 4)


def test_a_scored_table_is_linked_by_the_rule_of_training(read, refusal, pairs):
    with_time = "id,v,time\n" + "".join(f"{i},x,{i}\n" for i in range(15))
    without = "id,v\n" + "".join(f"{i},x\n" for i in range(15))
    in_time, in_a_ring = (pairs(read(text, link_by=["v"]), "v") for text in (with_time, without))
    assert in_time != in_a_ring
    for timed, links in ((True, in_time), (False, in_a_ring), (None, in_time)):
        assert pairs(read(with_time, expected=[], timed=timed, link_by=["v"]), "v") == links
    assert "has no time column" in refusal(without, expected=[], timed=True, link_by=["v"])
    assert read(without, expected=[], timed=True).num_nodes == 15
