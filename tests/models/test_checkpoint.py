import multiprocessing
import os
import signal

import pytest
import torch

from nrgl_lightning import InputError
from nrgl_lightning.models.checkpoint import FORMAT_VERSION, read_checkpoint
from nrgl_lightning.nn.encoder import Encoder
from nrgl_lightning.trainer import AtomicCheckpointIO


def save_until_killed(path):
    def half(content, file):
        file.write(b"PK half a file")
        file.flush()
        os.kill(os.getpid(), signal.SIGKILL)

    torch.save = half
    AtomicCheckpointIO().save_checkpoint({"nrgl_format": FORMAT_VERSION, "epoch": 2}, path)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_during_a_save_leaves_the_previous_checkpoint(tmp_path):
    path = tmp_path / "last.ckpt"
    AtomicCheckpointIO().save_checkpoint({"nrgl_format": FORMAT_VERSION, "epoch": 1}, path)
    process = multiprocessing.get_context("fork").Process(target=save_until_killed, args=(path,))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert read_checkpoint(path)["epoch"] == 1


def test_a_save_that_cannot_be_made_is_not_swallowed(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be written"):
        AtomicCheckpointIO().save_checkpoint({}, tmp_path / "file" / "last.ckpt")


@pytest.mark.parametrize(("path", "cause"), [("builtins.print", "is no Encoder"), ("absent.Mine", "needs the class")])
def test_a_checkpoint_can_only_name_parts_of_a_model(path, cause):
    with pytest.raises(InputError, match=cause):
        Encoder.rebuild({"class_path": path, "init_args": {}})
