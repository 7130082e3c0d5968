"""The examples of docs/serving.md, and its benchmark."""

import json
import subprocess
import sys
from http.client import HTTPConnection

import pytest

from nrgl_lightning import Scorer
from nrgl_lightning.benchmark import latency, speed
from tests.helpers import nrgl
from tests.test_docs import follow


def post(port, body):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request("POST", "/", body)
    with connection.getresponse() as response:
        return response.status, json.load(response)


def test_the_endpoint_scores_and_adds_rows_and_refuses_bad_ones(tmp_path):
    follow("serving.md", tmp_path)
    scorer = Scorer.load(tmp_path / "run/best.ckpt", tmp_path / "state.npz")
    row = {"card": 7, "merchant": 3, "amount": 80, "category": "fuel", "channel": "online"}
    with subprocess.Popen([sys.executable, "server.py", "0"], cwd=tmp_path, stdout=subprocess.PIPE) as server:
        try:
            port = int(server.stdout.readline())
            for minute in range(3):
                row |= {"id": f"web{minute}", "time": f"2024-05-03T10:0{minute}:00"}
                assert post(port, json.dumps(row)) == (200, {"score": pytest.approx(scorer.score(row))})
                scorer.add(row)
                for bad in ("{", "[]", json.dumps(row | {"amount": "much"})):
                    assert post(port, bad)[0] == 400
        finally:
            server.kill()


def test_the_latency_study_prints_the_peer_and_two_sizes_of_history(monkeypatch, capsys):
    pytest.importorskip("xgboost")
    monkeypatch.setattr(latency, "PEER_TREES", 3)
    monkeypatch.setattr(speed, "_python", lambda *words, threads: json.dumps(latency.latency(int(words[-1]))))
    nrgl("speed", "latency", "--nodes=20000")
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("|")]
    assert "p99_ms ×" in lines[0]
    assert len(lines) == 2 + 3
