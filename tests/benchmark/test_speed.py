import pytest
import torch

from nrgl_lightning.benchmark import probe, speed
from nrgl_lightning.benchmark.whole_graph import WholeGraphNRGL
from nrgl_lightning.recipes import paper_model
from tests.helpers import ALL, fit, nrgl, quiet_data, random_graph


def test_the_whole_graph_baseline_trains_the_same_model():
    data = quiet_data(random_graph(60, 90), batch_size=16, fan_out=ALL)
    sampled, whole = (fit(data, recipe, 1) for recipe in (paper_model, lambda: paper_model(WholeGraphNRGL)))
    torch.testing.assert_close(sampled.score(data.graph), whole.score(data.graph), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("study", "rows"), [("step", 4), ("growth", 3), ("large", 1), ("history", 3)])
def test_studies_print_a_row_for_each_job(study, rows, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(speed, "_probe", lambda job, **arguments: getattr(probe, job)(**arguments))
    nrgl("speed", study, "--source=demo", "--nodes=1000", "--batches=2", "--out", tmp_path)
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("|")]
    assert "peak_mb" in lines[0]
    assert len(lines) == 2 + rows


def test_whole_commands_are_compared_in_pairs(monkeypatch):
    seconds = {"import lightgbm": 1, "import xgboost": 3, "fit": 12, "import torch": 2, "predict": 3}
    monkeypatch.setattr(speed, "_probe", lambda job, **options: {"seconds": 5})
    monkeypatch.setattr(speed, "_seconds", lambda *arguments, threads: seconds[arguments[:3][-1]] / threads)
    assert [row["seconds ×"] for row in speed.Speed().process().values()] == [1, 2, 2, 1, 1.5, 1, 1.5]
    assert [row["seconds ×"] for row in speed.Speed().ranks().values()] == [1, 0.5, 1]


@pytest.mark.slow
def test_a_job_runs_in_its_own_process_and_its_failure_is_one_line():
    assert speed._probe("train", source="demo", recipe="default")["edges"] == 23_725
    with pytest.raises(ValueError, match=r"status 1: .*absent\.npz"):
        speed._probe("trees", source="absent.npz", library="lightgbm", seed=0)
