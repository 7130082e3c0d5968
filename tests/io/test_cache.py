from dataclasses import replace

import numpy as np
import pytest

from nrgl_lightning import Ensemble, InputError
from nrgl_lightning.io.cache import cached
from nrgl_lightning.io.locations import source_files
from nrgl_lightning.io.sources import load_graph
from nrgl_lightning.io.table_options import TableOptions
from tests.formats import neighbours
from tests.helpers import nrgl, random_graph


def test_a_log_with_history_comes_back_whole_and_is_read_again_when_its_history_changes(tmp_path):
    today = tmp_path / "today.csv"
    past = tmp_path / "past.csv"
    today.write_text("id,card,time\nc,x,2024-06-01\nd,,2024-06-01\n")
    past.write_text("id,card,time\na,x,2024-01-01\n")

    def read():
        return replace(load_graph(today, history=past, options=TableOptions(link_by=["card"])), warnings=["Look."])

    def through_cache():
        return cached(tmp_path / "cache", source_files(today, history=[past]), None, read)

    graph = through_cache()
    assert graph.relations["card"].directed
    assert neighbours(graph.relations["card"]) == [[2], [], []]
    assert (graph.context.tolist(), graph.time_column.kind) == ([False, False, True], "date")
    assert list(graph.warnings) == ["Look."]
    assert graph.subgraph(np.array([1, 2])).entities["card"].tolist() == [-1, 0]
    past.write_text("id,card,time\na,x,2024-01-01\nb,x,2024-01-02\n")
    assert through_cache().num_nodes == 4


@pytest.mark.parametrize("name", ["indices0", "indptr0"])
@pytest.mark.parametrize("value", [-1, 2**30])
def test_damaged_edges_are_refused(name, value, tmp_path):
    cached(tmp_path, [], (), random_graph)
    np.load(next(tmp_path.glob(f"*/{name}.npy")), mmap_mode="r+")[5] = value
    with pytest.raises(InputError, match="Delete it"):
        cached(tmp_path, [], (), random_graph)


def test_another_source_is_cached_only_on_request(tmp_path):
    for seed, name in enumerate(("past.npz", "today.npz")):
        graph = random_graph(200, 400, seed=seed)
        edges = np.stack(graph.all_edges().matrix().nonzero(), 1)
        np.savez(tmp_path / name, node_features=graph.x, node_labels=graph.labels, edges=edges)
    cache = tmp_path / "cache"
    run = tmp_path / "run"
    nrgl("fit", "--data.source", tmp_path / "past.npz", "--data.cache", cache, "--trainer.max_epochs=1", "--out", run)
    predict = ["predict", "--ckpt_path", run / "best.ckpt", "--data.source", tmp_path / "today.npz"]
    nrgl(*predict, "--out", tmp_path / "scores.csv")
    Ensemble.load(run / "best.ckpt").score(tmp_path / "today.npz")
    assert len(list(cache.iterdir())) == 1
    nrgl(*predict, "--out", tmp_path / "scores.csv", "--data.cache", cache)
    assert len(list(cache.iterdir())) == 2
