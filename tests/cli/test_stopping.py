"""Signals, kills and SLURM's requeueing."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from lightning import Callback

from nrgl_lightning import NRGL
from nrgl_lightning.cli.launch import follow_launcher
from nrgl_lightning.errors import InputError
from nrgl_lightning.models.checkpoint import read_checkpoint
from tests.helpers import nrgl, refused, same_weights

# The first rank waits in its second epoch for the test to send a signal.
WAITING = """
import time
from lightning import Callback

class Wait(Callback):
    def on_train_batch_start(self, trainer, pl_module, batch, batch_idx):
        if trainer.current_epoch == 1 and trainer.is_global_zero:
            print("waiting", flush=True)
            time.sleep(300)
"""


class Signal(Callback):
    def __init__(self, number: int, epoch: int):
        self.number = number
        self.epoch = epoch

    def on_train_batch_end(self, trainer, *arguments):
        if trainer.current_epoch == self.epoch and "SLURM_RESTART_COUNT" not in os.environ:
            signal.raise_signal(self.number)


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    monkeypatch.setattr("nrgl_lightning.report.pages.write_report", lambda *arguments: None)


@pytest.fixture(autouse=True)
def interruptible():
    """A shell's background jobs ignore Ctrl-C."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


@pytest.fixture
def like_run(source):
    return ["--data.source", source, "--data.noise_rate=0.2", "--seed_everything=7", "--trainer.max_epochs=3"]


def signal_option(number, epoch):
    return f"--trainer.callbacks+={{class_path: {__name__}.Signal, init_args: {{number: {number:d}, epoch: {epoch}}}}}"


def stopped(*arguments):
    with pytest.raises(SystemExit) as stop:
        nrgl(*arguments)
    return stop.value.code


def same_end(*folders):
    return same_weights(*(NRGL.load_from_checkpoint(Path(folder, "last.ckpt")) for folder in folders))


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_a_stopped_fit_says_how_to_resume_and_resumes_exactly(run, like_run, capsys, number, status):
    assert stopped("fit", *like_run, "--out=run", signal_option(number, 1)) == status
    assert read_checkpoint("run/last.ckpt")["epoch"] == 0
    nrgl(*capsys.readouterr().err.partition("To resume: nrgl")[2].split())
    assert same_end("run", run)


def test_a_fit_stopped_in_its_first_epoch_can_start_again(run, like_run, capsys):
    assert stopped("fit", *like_run, "--out=run", signal_option(signal.SIGTERM, 0)) == 143
    assert "nothing to resume" in capsys.readouterr().err
    nrgl("fit", *like_run, "--out=run")
    assert same_end("run", run)


def test_a_stopped_predict_leaves_no_file(run, monkeypatch):
    monkeypatch.setattr("nrgl_lightning.io.output._cells", lambda values: signal.raise_signal(signal.SIGTERM))
    assert stopped("predict", "--ckpt_path", run / "best.ckpt") == 143
    assert not list(Path().iterdir())


def start_and_wait(*options):
    Path("waiting.py").write_text(WAITING)
    command = [sys.executable, "-m", "nrgl_lightning", "fit", "--out=run", "--trainer.callbacks+=waiting.Wait"]
    process = psutil.Popen([*command, *options], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert "waiting\n" in process.stdout, process.stderr.read()
    return process


@pytest.mark.usefixtures("loopback")
@pytest.mark.parametrize("to_all", [False, True], ids=["first", "all"])
@pytest.mark.slow
def test_two_ranks_end_together(like_run, to_all):
    first = start_and_wait(*like_run, "--trainer.devices=2", "--trainer.accelerator=cpu")
    (second,) = first.children()
    if to_all:
        second.terminate()
    first.terminate()
    errors = first.communicate(timeout=120)[1]
    assert first.returncode == 143
    assert not second.is_running() or second.status() == psutil.STATUS_ZOMBIE
    assert errors.count("To resume") == 1
    assert "Traceback" not in errors


def test_a_run_is_locked_until_it_is_killed(run, like_run):
    process = start_and_wait(*like_run)
    try:
        assert "another nrgl fit" in refused("fit", "--ckpt_path=run/last.ckpt")
    finally:
        process.kill()
        process.communicate()
    nrgl("fit", "--ckpt_path=run/last.ckpt")
    assert same_end("run", run)


@pytest.fixture
def slurm():
    os.environ.update(SLURM_NTASKS="1", SLURM_JOB_ID="42", SLURM_JOB_NAME="job", SLURM_PROCID="0", SLURM_LOCALID="0")


@pytest.mark.usefixtures("slurm")
@pytest.mark.parametrize("out", [[], ["--out=runs/mine"]], ids=["default", "named"])
def test_a_requeued_job_resumes_its_own_run(run, like_run, capsys, out):
    Path("hpc_ckpt_1.ckpt").write_text("Loading this would fail.")
    arguments = ["fit", *like_run, *out, signal_option(signal.SIGTERM, 1)]
    assert stopped(*arguments) == 143
    capsys.readouterr()
    os.environ["SLURM_RESTART_COUNT"] = "1"
    nrgl(*arguments)
    (folder,) = Path("runs").iterdir()
    assert "Epoch 0" not in capsys.readouterr().out
    assert same_end(folder, run)
    os.environ["SLURM_JOB_ID"] = "43"
    assert "already holds a run" in refused("fit", *like_run, "--out", folder)


@pytest.mark.usefixtures("slurm")
@pytest.mark.parametrize(("command", "out"), [("test", "a.json"), ("validate", "a.json"), ("predict", "a.csv")])
def test_slurms_checkpoint_never_replaces_the_named_model(run, command, out):
    Path("hpc_ckpt_1.ckpt").write_text("Loading this would fail.")
    nrgl(command, "--ckpt_path", run / "best.ckpt", "--out", out)
    assert Path(out).exists()


def test_the_tasks_of_srun_are_followed_and_a_batch_script_alone_is_one_process():
    os.environ.update(SLURM_NTASKS="8", SLURM_NNODES="2", SLURM_STEP_ID="0", ENVIRONMENT="BATCH")
    assert follow_launcher(1, 1) == (4, 2)
    with pytest.raises(InputError, match="devices=4"):
        follow_launcher(3, 1)
    del os.environ["SLURM_STEP_ID"]
    assert follow_launcher(1, 1) == (1, 1)
