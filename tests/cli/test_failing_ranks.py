"""An error on any of two CPU ranks, on loopback."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest

# With `stuck`, ranks behave as under NCCL: the other one notices nothing, and an exit handler waits for ever.
FAILING = """
import atexit, os, sys, time
from lightning import Callback, Trainer
from nrgl_lightning import InputError

class Fail(Callback):
    def __init__(self, hook: str, ranks: list[int], kind: str = "InputError", stuck: bool = False):
        self.fails = int(os.environ.get("LOCAL_RANK", 0)) in ranks
        self.kind = {"InputError": InputError, "KeyError": KeyError, "SystemExit": SystemExit}[kind]
        self.stuck = stuck
        if hook == "start" and self.fails:  # before the ranks have met
            Trainer.fit = self.act
        setattr(self, hook, self.act)

    def act(self, *arguments, **named):
        if self.stuck:
            atexit.register(time.sleep, 600)
        if self.fails:
            raise self.kind("The " + "cause.")
        time.sleep(600 * self.stuck)
"""
OWN_TRAINER = """
import sys, time
from lightning import Trainer
from nrgl_lightning import NRGL, GraphDataModule, InputError
from failing import Fail

def fit(*callbacks):
    trainer = Trainer(devices=2, accelerator="cpu", max_epochs=1, logger=False, callbacks=list(callbacks))
    trainer.fit(NRGL(boosted_trees=False), GraphDataModule(sys.argv[1]))
    return trainer
"""
STEP = "on_train_batch_start"


@pytest.fixture(autouse=True)
def failing(loopback):
    Path("failing.py").write_text(FAILING)


def ended(*arguments):
    """The status and stderr of Python. Every rank holds the pipe, so this returns only when all have ended."""
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=120)
    return done.returncode, done.stderr


def fit_options(source, **failure):
    callback = {"class_path": "failing.Fail", "init_args": failure}
    options = ["--data.source", source, "--trainer.max_epochs=1", "--trainer.accelerator=cpu", "--out=run"]
    return ["-m", "nrgl_lightning", "fit", *options, "--model.boosted_trees=false", f"--trainer.callbacks+={callback}"]


@pytest.mark.parametrize(
    ("hook", "ranks", "stuck"),
    [
        (STEP, [0], True),
        pytest.param(STEP, [1], False, marks=pytest.mark.slow),
        pytest.param(STEP, [0, 1], False, marks=pytest.mark.slow),
        pytest.param("on_test_end", [1], False, marks=pytest.mark.slow),
        pytest.param("start", [1], False, marks=pytest.mark.slow),
    ],
)
def test_bad_input_on_any_rank_ends_the_command_with_its_message_alone(source, hook, ranks, stuck):
    status, errors = ended(*fit_options(source, hook=hook, ranks=ranks, stuck=stuck), "--trainer.devices=2")
    assert status != 0
    assert errors.count("nrgl: error: The cause.") == errors.count("nrgl:") == 1
    assert "Traceback" not in errors


@pytest.mark.parametrize(("hook", "rank"), [("start", 0), (STEP, 1)])
@pytest.mark.slow
def test_so_it_does_under_torchrun(source, hook, rank):
    with socket.create_server(("127.0.0.1", 0)) as server:
        launch = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={server.getsockname()[1]}"]
    status, errors = ended("-m", "torch.distributed.run", *launch, *fit_options(source, hook=hook, ranks=[rank]))
    assert status != 0
    assert errors.count("nrgl: error: The cause.") == errors.count("nrgl:") == 1
    assert "by peer" not in errors
    assert "SIGKILL" not in errors


@pytest.mark.parametrize(("rank", "kind"), [(1, "KeyError"), (0, "SystemExit")])
@pytest.mark.slow
def test_any_exception_ends_the_ranks_of_a_plain_trainer(source, rank, kind):
    Path("own.py").write_text(f"{OWN_TRAINER}\nfit(Fail({STEP!r}, [{rank}], {kind!r}, stuck=True))")
    status, errors = ended("own.py", source)
    assert status == 1
    assert errors.count("The cause.") == 1
    assert errors.count("Traceback") == (kind == "KeyError")


@pytest.mark.slow
def test_ranks_may_catch_an_error_and_outlive_the_first(source):
    script = """
try:
    fit(Fail("on_fit_start", [0, 1]))
except InputError:
    trainer = fit()
time.sleep(8 * trainer.global_rank)
print("rank", trainer.global_rank, "is done", file=sys.stderr)
"""
    Path("own.py").write_text(OWN_TRAINER + script)
    status, errors = ended("own.py", source)
    assert (status, errors.count("is done")) == (0, 2)
    assert "c10d" not in errors
