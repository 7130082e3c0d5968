import json
from pathlib import Path

import pytest
import torch
import yaml
from lightning import Callback

from nrgl_lightning import NRGL, PercentileThreshold
from nrgl_lightning.io.graphs.catalogue import DATASETS
from nrgl_lightning.models.checkpoint import read_checkpoint
from nrgl_lightning.recipes import paper_model, paper_thresholds
from tests.formats import write_dataset
from tests.helpers import ROOT, nrgl, python, refused, same_weights

CONFIGS = sorted([*ROOT.glob("configs/*.yaml"), *ROOT.glob("configs/paper/*.yaml")])
QUICK = ["--trainer.max_epochs=1", "--trainer.limit_train_batches=1"]
METRICS = {
    *("test/auroc", "test/average_precision", "test/macro_f1", "test/recall_at_k", "threshold", "best_epoch"),
    *("estimated/normal_as_anomaly", "estimated/anomaly_as_normal", "estimated/prevalence"),
}


class Constant(PercentileThreshold):
    def schedule(self, progress):
        return 0.625


class Poison(Callback):
    def on_train_batch_start(self, trainer, pl_module, batch, batch_idx):
        if trainer.current_epoch == 1:
            for weight in pl_module.network.parameters():
                weight.data.fill_(torch.nan)


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("nrgl_lightning.report.pages.write_report", lambda *arguments: None)


def epochs(folder):
    return read_checkpoint(Path(folder, "last.ckpt"))["callbacks"]["RunFolder"]["epochs"]


def test_a_run_folder_is_complete(run):
    assert {path.name for path in run.iterdir()} == {
        *(
            "config.yaml",
            "best.ckpt",
            "last.ckpt",
            "metrics.json",
            "importance.json",
            "report.html",
            "logs",
            "tensorboard",
        )
    }
    assert set(json.loads((run / "metrics.json").read_text())) >= METRICS
    assert "size/clean" in next(run.glob("logs/*/metrics.csv")).read_text()
    assert list(run.glob("tensorboard/*/events*"))


def test_the_best_checkpoint_holds_nothing_per_node(run):
    checkpoint = read_checkpoint(run / "best.ckpt")
    assert not {"callbacks", "optimizer_states"} & set(checkpoint)
    assert list(checkpoint["state_dict"]) == ["_extra_state"]


@pytest.mark.usefixtures("no_report")
def test_with_no_arguments_it_runs_the_noisy_demo_in_a_new_folder():
    nrgl("fit", *QUICK)
    nrgl("fit", "--data.source=demo", *QUICK)
    first, second = (yaml.safe_load(path.read_text())["data"] for path in sorted(Path().glob("runs/*/config.yaml")))
    assert (first["source"], first["noise_rate"], second["noise_rate"]) == ("demo", 0.2, 0)


@pytest.mark.usefixtures("no_report")
def test_a_saved_config_repeats_its_run(run):
    nrgl("fit", "--config", run / "config.yaml", "--out=again")
    assert Path("again/metrics.json").read_text() == (run / "metrics.json").read_text()


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: str(path.relative_to(ROOT)))
def test_every_shipped_config_runs_on_a_file_in_its_real_format(config, tmp_path):
    write_dataset(yaml.safe_load(config.read_text())["data"]["source"], tmp_path)
    nrgl("fit", "--config", config, "--data.root", tmp_path, "--out=run", *QUICK)
    assert set(json.loads(Path("run/metrics.json").read_text())) >= METRICS
    paper = config.parent.name == "paper"
    assert NRGL.load_from_checkpoint("run/best.ckpt").hparams == (paper_model() if paper else NRGL()).hparams
    if paper:
        logged = [epochs("run")[0][f"threshold/{threshold.name}"] for threshold in paper_thresholds()]
        assert logged == pytest.approx([threshold.after_epoch(0) for threshold in paper_thresholds()])


def test_every_data_set_has_both_configs():
    for folder in ("configs", "paper"):
        names = {path.stem for path in CONFIGS if path.parent.name == folder}
        assert names >= set(DATASETS) - {"elliptic_labelled"}


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize("config", ["configs/demo.yaml", "configs/paper/demo.yaml"])
def test_resuming_equals_an_unbroken_run(source, config):
    options = ["--config", ROOT / config, "--data.source", source, "--percentile.horizon=3", "--confidence.horizon=3"]
    nrgl("fit", *options, "--out=whole", "--trainer.max_epochs=4")
    nrgl("fit", *options, "--out=broken", "--trainer.max_epochs=2")
    nrgl("fit", "--ckpt_path=broken/last.ckpt", "--trainer.max_epochs=4")
    assert same_weights(*(NRGL.load_from_checkpoint(f"{folder}/last.ckpt") for folder in ("whole", "broken")))
    assert Path("whole/metrics.json").read_text() == Path("broken/metrics.json").read_text()
    assert str(epochs("whole")) == str(epochs("broken"))


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize("option", ["--percentile", "--trainer.callbacks+", "--config"])
def test_a_subclass_replaces_the_built_in_threshold(source, option):
    Path("mine.yaml").write_text(f"percentile: {__name__}.Constant")
    value = "mine.yaml" if option == "--config" else f"{__name__}.Constant"
    nrgl("fit", "--data.source", source, option, value, "--out=run", *QUICK)
    assert epochs("run")[0]["threshold/percentile"] == 0.625


def test_a_non_finite_loss_stops_the_run_and_keeps_the_last_good_checkpoint(source):
    message = refused("fit", "--data.source", source, "--out=run", f"--trainer.callbacks+={__name__}.Poison")
    assert "not finite in epoch 1" in message
    for name in ("best", "last"):
        assert all(w.isfinite().all() for w in NRGL.load_from_checkpoint(f"run/{name}.ckpt").parameters())


def test_a_failed_report_does_not_lose_the_run(source, monkeypatch, capsys):
    monkeypatch.setattr("nrgl_lightning.report.plots.label_sets", None)
    nrgl("fit", "--data.source", source, "--out=run", *QUICK)
    assert "report could not be made" in capsys.readouterr().err
    assert Path("run/metrics.json").exists()
    assert not Path("run/report.html").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--data.source=absent.mat"], "absent.mat"),
        (["--data.noise_rate=0.5"], "noise_rate is 0.5"),
        (["--data.noise_rate=much"], "data.noise_rate"),
        (["--data.nose_rate=0.1"], "nearest: '--data.noise_rate'"),
        (["--config=absent.yaml"], "absent.yaml"),
        (["--model.threshold=2"], "threshold is 2"),
        (["--model.learning_rate=-1"], "learning_rate is -1"),
        (["--percentile=absent.Schedule"], "absent"),
        (["--trainer.accelerator=gpu", "--trainer.devices=64"], "--trainer.accelerator cpu"),
        (["--trainer.devices=0"], "--trainer"),
        (["--trainer.max_epochs=0"], "max_epochs"),
        (["--trainer.gradient_clip_val=1"], "gradient_clip_val"),
        (["--trainer.precision=bf16-true"], "bf16-mixed"),
        (["--trainer.limit_test_batches=0"], "limit_test_batches"),
        (["--trainer.strategy=ddp_spawn"], "--trainer.strategy ddp."),
        (["--trainer.strategy=ddp_notebook"], "--trainer.strategy ddp."),
        (["--ckpt_path=absent.ckpt"], "absent.ckpt"),
    ],
)
def test_bad_options_get_one_line_and_write_nothing(arguments, cause):
    assert cause in refused("fit", *arguments)
    assert not list(Path().iterdir())


def test_a_users_own_files_are_not_overwritten():
    Path("config.yaml").write_text("seed_everything: 3")
    assert "would be replaced" in refused("fit", "--config=config.yaml", "--out=.")
    assert "not a folder" in refused("fit", "--out=config.yaml/run")
    assert Path("config.yaml").read_text() == "seed_everything: 3"


@pytest.mark.usefixtures("no_report")
def test_resuming_keeps_the_precision_and_takes_a_new_learning_rate(source):
    nrgl("fit", "--data.source", source, "--out=run", "--trainer.precision=bf16-mixed", *QUICK)
    nrgl("fit", "--ckpt_path=run/last.ckpt", "--trainer.max_epochs=2", "--model.learning_rate=1e-5")
    checkpoint = read_checkpoint("run/last.ckpt")
    assert checkpoint["optimizer_states"][0]["param_groups"][0]["lr"] == 1e-5
    assert checkpoint["options"]["trainer"]["precision"] == "bf16-mixed"


def test_a_finished_run_is_not_overwritten_or_resumed_wrongly(run):
    before = {path: path.read_bytes() for path in run.glob("*.*")}
    assert "already holds a run" in refused("fit", "--out", run)
    assert "max_epochs=1" in refused("fit", "--ckpt_path", run / "last.ckpt", "--trainer.max_epochs=1")
    assert "last.ckpt" in refused("fit", "--ckpt_path", run / "best.ckpt")
    assert "not the checkpoint's" in refused("fit", "--ckpt_path", run / "last.ckpt", "--data.noise_rate=0.1")
    assert {path: path.read_bytes() for path in run.glob("*.*")} == before


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_help_and_version_do_not_import_torch(option):
    script = (
        "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules)); import nrgl_lightning.__main__"
    )
    printed = python("-c", script, option)
    assert "nrgl" in printed
    assert printed.endswith("False\n")
