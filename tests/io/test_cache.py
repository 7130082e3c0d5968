import numpy as np

from nrgl_lightning.io.cache import cached
from nrgl_lightning.io.sources import load_graph, source_files
from nrgl_lightning.io.tables import TableOptions
from tests.formats import neighbours


def test_a_log_with_history_comes_back_whole_and_is_read_again_when_its_history_changes(tmp_path):
    today = tmp_path / "today.csv"
    past = tmp_path / "past.csv"
    today.write_text("id,card,time\nc,x,2024-06-01\nd,,2024-06-01\n")
    past.write_text("id,card,time\na,x,2024-01-01\n")

    def read():
        return load_graph(today, history=past, options=TableOptions(link_by=["card"]))

    def through_cache():
        return cached(tmp_path / "cache", source_files(today, history=[past]), None, read)

    graph = through_cache()
    assert graph.relations["card"].directed
    assert neighbours(graph.relations["card"]) == [[2], [], []]
    assert (graph.context.tolist(), graph.time_column.kind) == ([False, False, True], "date")
    assert list(graph.warnings) == list(read().warnings) != []
    assert graph.subgraph(np.array([1, 2])).entities["card"].tolist() == [-1, 0]
    past.write_text("id,card,time\na,x,2024-01-01\nb,x,2024-01-02\n")
    assert through_cache().num_nodes == 4
