"""A Trainer of the user's own."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from lightning import Callback, Trainer
from lightning.pytorch.accelerators import MPSAccelerator

from nrgl_lightning import NRGL, PercentileThreshold
from nrgl_lightning.models.checkpoint import read_checkpoint
from nrgl_lightning.nn.binned import BinnedEncoder
from nrgl_lightning.nn.gated import GatedNetwork
from tests.helpers import quiet_data, small_demo


class Terminate(Callback):
    def on_train_batch_start(self, *arguments):
        signal.raise_signal(signal.SIGTERM)


class NumpyState(Callback):
    def state_dict(self):
        return {"best": np.float32(0.5), "counts": {np.int64(1): np.arange(2)}}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def data():
    return quiet_data(small_demo(200))


def plain_trainer(**options):
    return Trainer(**{"max_epochs": 1, "accelerator": "cpu", "logger": False, "enable_progress_bar": False, **options})


def test_sigterm_is_no_success(data):
    with pytest.raises(SystemExit) as stop:
        plain_trainer(callbacks=[Terminate()]).fit(NRGL(), data)
    assert stop.value.code == 143
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_apples_gpu_is_left_for_the_cpu(data, monkeypatch):
    monkeypatch.setattr(MPSAccelerator, "is_available", staticmethod(lambda: True))
    monkeypatch.setattr(MPSAccelerator, "parse_devices", staticmethod(lambda devices: [0]))
    monkeypatch.setattr(MPSAccelerator, "get_parallel_devices", staticmethod(lambda devices: [torch.device("mps", 0)]))
    trainer = plain_trainer(accelerator="mps")
    assert trainer.strategy.root_device.type == "mps"
    model = NRGL()
    trainer.fit(model, data)
    assert model.score(data.graph).isfinite().all()


def test_only_a_requeued_fit_loads_slurms_checkpoint(data):
    os.environ.update(SLURM_NTASKS="1", SLURM_JOB_NAME="job")
    Path("hpc_ckpt_1.ckpt").write_text("Loading this would fail.")
    model = NRGL()
    trainer = plain_trainer()
    trainer.fit(model, data)
    os.environ["SLURM_RESTART_COUNT"] = "1"
    assert torch.equal(plain_trainer().predict(model, data)[0], model.score(data.graph))
    trainer.save_checkpoint("hpc_ckpt_1.ckpt")
    requeued = plain_trainer(max_epochs=2)
    requeued.fit(NRGL(), data)
    assert Path(requeued.ckpt_path).name == "hpc_ckpt_1.ckpt"


@pytest.mark.parametrize("number", [np.float32, np.float64])
def test_numpy_options_give_a_checkpoint_that_loads_and_resumes(data, number):
    shares = ["learning_rate", "contrastive_rate", "contrastive_share", "temperature", "weight_decay", "averaging"]
    options = dict.fromkeys([*shares, "sampler_strength", "threshold"], number(0.03))
    options |= {"patience": np.int64(5), "structure_augmentation": np.True_, "noise_correction": np.True_}
    options["network"] = GatedNetwork(members=np.int64(2), width=np.int32(8), dropout=number(0.1))
    options["encoder"] = BinnedEncoder(pieces=np.int64(4), levels=np.array([4, 8]))
    model = NRGL(**options)
    trainer = plain_trainer(callbacks=[PercentileThreshold(np.int64(3), number(0.5)), NumpyState()])
    trainer.fit(model, data)
    trainer.save_checkpoint("last.ckpt")
    assert torch.equal(NRGL.load_from_checkpoint("last.ckpt").score(data.graph), model.score(data.graph))
    assert read_checkpoint("last.ckpt")["callbacks"]["NumpyState"] == {"best": 0.5, "counts": {1: [0, 1]}}
    plain_trainer(max_epochs=2).fit(NRGL(**options), data, ckpt_path="last.ckpt")
