"""Only the command, which owns its process, changes how that process allocates memory."""

import sys
from unittest.mock import Mock

import pytest
from sklearn.datasets import make_classification

from nrgl_lightning import NRGLClassifier
from nrgl_lightning.cli import main
from nrgl_lightning.utils import memory


@pytest.fixture
def mallopt(monkeypatch):
    monkeypatch.setattr(memory, "platform", Mock(libc_ver=lambda: ("glibc", "2.36")))
    monkeypatch.setattr(memory, "ctypes", Mock())
    return memory.ctypes.CDLL.return_value.mallopt


def test_a_fit_from_python_leaves_malloc_alone(mallopt):
    NRGLClassifier(max_epochs=1, random_state=0).fit(*make_classification(300, random_state=0))
    mallopt.assert_not_called()


@pytest.mark.parametrize("owns_process", [False, True])
def test_the_command_sets_malloc_only_in_its_own_process(owns_process, mallopt, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["nrgl", "--version"])
    monkeypatch.setattr("nrgl_lightning.cli.console.leave_ascii_locale", Mock())
    with pytest.raises(SystemExit):
        main(None if owns_process else ["--version"])
    assert mallopt.called == owns_process
