"""From tables, through a model, to scores."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning import NRGL
from tests.formats import edge_list, write_npz
from tests.helpers import both_recipes, fit, nrgl, quiet_data, refused, same_weights, small_demo


def tables(count=600, seed=0):
    graph, rng = small_demo(count, seed), np.random.default_rng(seed)
    ids = np.array([f"{node:05}" for node in range(count)])
    nodes = pd.DataFrame(graph.x[:, :5].astype(float).round(2) * [1, 1e7, 1e-6, 1, 1], columns=list("abcde"))
    nodes = nodes.assign(id=ids, label=graph.labels, vip=rng.random(count) < 0.3, device=rng.integers(20, size=count))
    nodes["land"] = rng.choice(["DE", "FR", f"only {seed}"], count)
    nodes["opened"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=count), "D")
    nodes.loc[rng.random(count) < np.where(graph.labels, 0.7, 0.1), "d"] = np.nan
    edges = pd.DataFrame(ids[edge_list(graph)], columns=["source", "target"])
    return nodes, edges.assign(relation=rng.choice(["pays", "calls"], len(edges)))


@both_recipes
def test_scores_ignore_row_order_column_order_and_edge_direction(recipe):
    model = fit(quiet_data(tables()[0], edges=tables()[1], link_by=["device"]), recipe)
    nodes, edges = tables(900, seed=1)
    nodes = nodes.drop(columns="label")
    first = pd.Series(model.score(nodes, edges), nodes.id)
    nodes = nodes.sample(frac=1, random_state=0).iloc[:, ::-1].assign(extra=1)
    edges = pd.concat([edges, edges[:50]]).sample(frac=1, random_state=0)
    second = pd.Series(model.score(nodes, edges.rename(columns={"source": "target", "target": "source"})), nodes.id)
    assert (first - second).abs().max() < 1e-5 < first.std()


def test_a_folder_of_csv_files_trains_exactly_as_the_same_npz(tmp_path):
    graph = small_demo()
    write_npz(tmp_path / "g.npz", graph)
    pd.DataFrame(graph.x.astype(float)).add_prefix("x").assign(label=graph.labels).to_csv(
        tmp_path / "nodes.csv", index_label="id"
    )
    pd.DataFrame(edge_list(graph), columns=["source", "target"]).to_csv(tmp_path / "edges.csv", index=False)
    assert same_weights(fit(quiet_data(tmp_path / "g.npz")), fit(quiet_data(tmp_path)))


def test_an_empty_cell_is_evidence():
    nodes = tables()[0][["id", "label", "d"]]
    model = fit(quiet_data(nodes), epochs=8)
    empty, filled = model.score(pd.read_csv(StringIO("id,d\np,\nq,0.1")))
    assert empty > 3 * filled


def test_predict_uses_the_new_tables_alone_and_keeps_ids_as_text(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    nodes, edges = tables()
    nodes.to_csv("old.csv", index=False), edges.to_parquet("old_edges.parquet")
    nrgl("fit", "--data.source=old.csv", "--data.edges=old_edges.parquet", "--out=run", "--trainer.max_epochs=1")
    nodes, edges = (table.replace("00007", "=1+1") for table in tables(700, seed=1))
    (
        nodes.drop(columns="label").assign(note=2).to_csv("new.csv", index=False),
        edges.to_csv("new_edges.tsv", sep="\t", index=False),
    )
    with (tmp_path / "new_edges.tsv").open("a") as file:
        file.write("00001\t00002\tphones\n")
    new = ["predict", "--ckpt_path=run/best.ckpt", "--data.source=new.csv"]
    assert "has no relation 'calls'" in refused(*new)
    assert "is the input" in refused(*new, "--data.edges=new_edges.tsv", "--out=new.csv")
    capsys.readouterr()
    for out in ("scores.csv", "scores.parquet"):
        with pytest.warns(UserWarning, match="unknown to the model: 'phones'"):
            nrgl(*new, "--data.edges=new_edges.tsv", "--out", out)
    printed = capsys.readouterr().out
    assert "note" in printed
    exact = pd.read_parquet("scores.parquet").set_index("id").score
    assert set(pd.read_csv("scores.csv", dtype=str).id) == set(nodes.id) - {"=1+1"} | {"'=1+1"}
    expected = NRGL.load_from_checkpoint("run/best.ckpt").score(nodes, edges)
    assert exact[nodes.id].tolist() == pytest.approx(expected.tolist())
    nodes.drop(columns="land").to_csv("new.csv", index=False)
    assert "land" in refused(*new, "--data.edges=new_edges.tsv")
