"""The examples of docs/serving.md, and its benchmarks."""

import json
import re
import shlex

import pytest

from nrgl_lightning.benchmark import lasting, latency, peer_service
from tests.helpers import ROOT
from tests.serving.service import Server
from tests.test_docs import follow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    follow("serving.md", folder := tmp_path_factory.mktemp("page"))
    return folder


@pytest.mark.slow
def test_the_pages_command_answers_its_requests(folder):
    page = (ROOT / "docs/serving.md").read_text(encoding="utf-8")
    with Server(folder, *shlex.split(re.search(r"^nrgl serve (.*)", page, re.M)[1])) as server:
        requests = re.findall(r"^curl localhost:8000(\S+) -d '(.*?)'", page, re.M | re.S)
        answers = [server.ask("POST", path, json.loads(body)) for path, body in requests]
    assert [status for status, _ in answers] == [200, 200]
    assert answers[0][1].keys() == {"id", "score", "flagged", "reasons"}


@pytest.mark.slow
def test_the_studies_of_serving_give_their_rows(folder, tmp_path, monkeypatch):
    pytest.importorskip("xgboost")
    checkpoint = folder / "run/best.ckpt"
    monkeypatch.setattr(peer_service, "PEER_TREES", 3)
    monkeypatch.setattr(latency, "trained_checkpoint", lambda *_: checkpoint)
    monkeypatch.setattr(lasting, "DAYS", 1)
    for study in (latency.in_process, latency.through_http):
        (tmp_path / study.__name__).mkdir()
        found = study(3000, tmp_path / study.__name__)
        assert len(found) == 4 and all(0 < row["median_ms"] <= row["p99_ms"] for row in found.values())
    assert lasting.daily(checkpoint, 1000, tmp_path / "daily")["disk_mb"] > 0
    assert len(lasting.soak(checkpoint, 200, tmp_path)) == lasting.SOAK_PARTS
