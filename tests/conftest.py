import os
import socket
from unittest.mock import patch

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def own_environment(tmp_path_factory):
    """Lightning leaves its seed and rank in the environment. No test may see the user's data folder, either."""
    with patch.dict(os.environ, NRGL_DATA=str(tmp_path_factory.getbasetemp() / "data")):
        os.environ.pop("PL_GLOBAL_SEED", None)
        yield


@pytest.fixture
def own_folder(tmp_path, monkeypatch):
    """For tests that write into the current folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def loopback():
    os.environ.update(MASTER_ADDR="127.0.0.1", GLOO_SOCKET_IFNAME=socket.if_nameindex()[0][1])
