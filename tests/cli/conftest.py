import os
from unittest.mock import patch

import pytest

from tests.formats import write_npz
from tests.helpers import nrgl, small_demo


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("source") / "graph.npz"
    write_npz(path, small_demo())
    return path


@pytest.fixture(scope="session")
def run(source, tmp_path_factory):
    """A finished run. Tests must leave it as it is."""
    folder = tmp_path_factory.mktemp("run")
    options = ["--data.noise_rate=0.2", "--seed_everything=7", "--trainer.max_epochs=3"]
    with patch.dict(os.environ):
        nrgl("fit", "--data.source", source, "--out", folder, *options)
    return folder


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
