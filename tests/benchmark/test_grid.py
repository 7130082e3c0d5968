import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml

from nrgl_lightning.baselines.method import Method, Outcome
from nrgl_lightning.baselines.trees import TunedTrees
from nrgl_lightning.benchmark.cell import Cell, data_hash, run_cell
from nrgl_lightning.benchmark.grid import Grid
from nrgl_lightning.benchmark.results import markdown
from nrgl_lightning.data.demo_log import demo_log
from nrgl_lightning.errors import InputError
from nrgl_lightning.labels.estimates import KnownErrors
from nrgl_lightning.metrics import auroc
from tests.formats import write_dataset, write_npz
from tests.helpers import ROOT, nrgl, quiet_data, refused, small_demo, without

CONFIGS = sorted(ROOT.glob("configs/benchmark/*.yaml"))
METHODS = {
    json.dumps(settings, sort_keys=True): (f"{path.stem}-{name}", settings)
    for path in CONFIGS
    for name, settings in yaml.safe_load(path.read_text())["methods"].items()
}


class OneColumn(Method):
    def __init__(self, column: int = 0):
        self.column = column

    def fit(self, data):
        scores = torch.from_numpy(data.graph.x[:, self.column]).double().sigmoid()
        return Outcome(scores[data.parts["val"].nodes], scores, figures={"given": float(data.given_labels.sum())})


class Killed(OneColumn):
    def fit(self, data):
        os._exit(9)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    write_npz(path := tmp_path_factory.mktemp("grid") / "g.npz", small_demo(300))
    return str(path)


def test_a_users_method_joins_and_the_grid_resumes_until_the_data_changes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_npz(Path("g.npz"), small_demo())
    mine = f"{__name__}.OneColumn"
    methods = {"age": mine, "chargebacks": {"class_path": mine, "init_args": {"column": 2}}}
    grid = {"methods": methods, "datasets": {"mine": {"source": "g.npz"}}, "noise": {"missed": [0.3]}, "seeds": [0]}
    Path("grid.yaml").write_text(yaml.dump(grid))
    nrgl("benchmark", "--config=grid.yaml", "--out=out")
    nrgl("benchmark", "--config=grid.yaml", "--out=out", "--seeds=[0, 1]")
    assert "2 of 4 cells are done" in capsys.readouterr().out
    results = pd.read_csv("out/results.csv")
    assert {"data_hash", "version", "method_settings", "seconds", "peak_mb"} <= set(results)
    assert results.groupby("seed").given.nunique().tolist() == [1, 1]
    by_method = results.groupby("method")["test/auroc"]
    assert by_method.mean()["age"] < 0.5 < by_method.mean()["chargebacks"]
    assert f"{by_method.mean()['age']:.3f} ± {by_method.std()['age']:.3f}" in Path("out/results.md").read_text()
    assert Path("out/results.png").read_bytes().startswith(b"\x89PNG")
    write_npz(Path("g.npz"), small_demo(seed=1))
    nrgl("benchmark", "--config=grid.yaml", "--out=out", "--only=[age]")
    assert "0 of 1 cells are done" in capsys.readouterr().out


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.stem)
def test_every_shipped_grid_is_valid(config, tmp_path):
    cells = list(Grid(**yaml.safe_load(config.read_text())).cells())
    for cell in {cell.dataset: cell for cell in cells if "truth_column" not in cell.data_settings}.values():
        cell.make_data(str(tmp_path))
    seeds = {cell.seed for cell in cells}
    assert min(seeds) >= 100 if "tuning" in config.stem else seeds in ({0, 1, 2}, {3, 4, 5})


@pytest.mark.parametrize(("name", "settings"), METHODS.values(), ids=[name for name, _ in METHODS.values()])
@pytest.mark.slow
def test_every_shipped_method_runs(name, settings, source, tmp_path):
    data = {"source": source}
    if "velocity" in str(settings) or "Deployed" in str(settings):
        data = {"source": pd.DataFrame(demo_log(3000).columns), "link_by": ["card"]}
    cell = Cell(name, "small", "uniform", 0.1, 0, settings, data)
    if hasattr(cell.make_method(), "max_epochs"):
        settings = {"class_path": settings} if isinstance(settings, str) else settings
        quick = {**settings, "init_args": {**settings.get("init_args", {}), "max_epochs": 1}}
        cell = Cell(name, "small", "uniform", 0.1, 0, quick, {**data, "batch_size": 32})
    record = run_cell(cell, str(tmp_path), threads=1)
    assert 0 < record["figures"]["test/auroc"] < 1
    assert f"| small | 10% uniform | {record['figures']['test/auroc']:.3f} |" in markdown([record], "test/auroc")


@pytest.mark.parametrize("arguments", [{}, {"network": "none"}], ids=["network", "none"])
def test_edges_are_studied_only_where_a_network_weighs_them(arguments, source, tmp_path):
    options = {"model": {"init_args": arguments}, "max_epochs": 1}
    settings = {"class_path": "nrgl_lightning.baselines.nrgl.Recipe", "init_args": options}
    record = run_cell(Cell("NRGL", "small", "uniform", 0.1, 0, settings, {"source": source}), str(tmp_path), threads=1)
    assert ("edges/like_weight" in record["figures"]) == (not arguments)


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--methods={a: absent.Method}", "Method 'a'"), ("--only=[tolokrs]", "'tolokers'"), ("--seeds=[]", "--seeds")],
)
def test_mistakes_are_refused_before_any_cell_runs(option, cause, tmp_path):
    assert cause in refused("benchmark", "--config", ROOT / "configs/benchmark/trees.yaml", option, "--out", tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("field", ["split", "time", "verified"])
def test_cells_are_not_reused_for_another_split_time_or_verification(field):
    graphs = (replace(small_demo(), **{field: (np.arange(600) % step == 0).astype(np.int8)}) for step in (2, 3))
    assert len({data_hash(quiet_data(graph)) for graph in graphs}) == 2


@pytest.mark.parametrize(("kind", "rates"), [("uniform", [0.2, 0.2]), ("missed", [0, 0.2]), ("uneven", [0.2, 0.1])])
def test_noise_in_the_table_is_there_and_is_not_told(kind, rates, tmp_path):
    settings = {"generated": {"prevalence": 0.5, "signal": 1}, "in_table": True}
    data = Cell("any", "generated", kind, 0.2, 0, None, settings).make_data(str(tmp_path))
    true = data.oracle_labels[data.known.nodes]
    wrong = (data.known.labels != true).double()
    assert [float(wrong[true == label].mean()) for label in (0, 1)] == pytest.approx(rates, abs=0.03)
    assert data.known_errors(None, None) == KnownErrors()


def test_the_trees_need_no_features():
    graph = without(small_demo(), "features")
    data = quiet_data(replace(graph, labels=(graph.degree > 7).astype(np.int8)))
    assert auroc(TunedTrees().fit(data).val_scores, data.parts["val"].labels) > 0.9


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.stem)
def test_the_command_reads_every_shipped_grid(config, source, tmp_path, monkeypatch):
    def started(missing, cache, workers):
        assert len(missing) >= 2
        raise InputError("started")

    monkeypatch.setattr("nrgl_lightning.benchmark.grid._run", started)
    data = f"--datasets={{d: {{source: '{source}'}}}}"
    assert refused("benchmark", "--config", config, data, "--out", tmp_path).endswith("started")


def test_a_killed_cell_ends_in_one_line(source, tmp_path):
    grid = [f"--methods={{a: {__name__}.Killed}}", f"--datasets={{d: {{source: '{source}'}}}}", "--seeds=[0]"]
    assert "fewer --workers" in refused("benchmark", *grid, "--out", tmp_path)


@pytest.mark.parametrize("config", ["paper", "paper_studies"])
def test_the_papers_grids_run_on_files_in_the_real_formats(config, tmp_path):
    grid = yaml.safe_load((ROOT / f"configs/benchmark/{config}.yaml").read_text())
    for settings in grid["datasets"].values():
        write_dataset(settings["source"], tmp_path)
        settings["root"] = str(tmp_path)
    quick = {"class_path": grid["methods"]["NRGL, paper"], "init_args": {"max_epochs": 1}}
    (path := tmp_path / "grid.yaml").write_text(json.dumps({**grid, "methods": {"NRGL": quick}, "seeds": [0]}))
    nrgl("benchmark", "--config", path, "--noise={uniform: [0.2]}", "--out", tmp_path)
    results = pd.read_csv(tmp_path / "results.csv")
    assert results.dataset.tolist() == list(grid["datasets"])
    assert results[grid["metrics"][:2]].notna().all(axis=None)
    assert all((tmp_path / name).exists() == grid.get("studies", False) for name in ("neighbours.png", "epochs.png"))


def test_real_noise_trains_on_one_column_and_is_measured_on_the_other(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"size": rng.normal(size=900), "file": [f"f{row // 3}" for row in range(900)]})
    table["truth"] = (table["size"] > 0.5).astype(int)
    table["label"] = table.truth * (rng.random(900) < 0.5)
    table.to_csv(tmp_path / "rows.csv", index=False)
    settings = {"source": str(tmp_path / "rows.csv"), "truth_column": "truth", "group_column": "file"}
    data = Cell("", "", "uniform", 0, 0, None, settings).make_data(str(tmp_path))
    assert [column.name for column in data.graph.columns] == ["size"]
    assert data.known.labels.tolist() == table.label[data.known.nodes.numpy()].tolist()
    assert data.parts["test"].labels.tolist() == table.truth[data.nodes["test"].numpy()].tolist()
    assert not set(table.file[data.known.nodes.numpy()]) & set(table.file[data.nodes["test"].numpy()])
