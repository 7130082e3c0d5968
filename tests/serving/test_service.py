"""The service loses nothing that it acknowledged, and refuses with a cause."""

import json
import resource
import signal
import sqlite3
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPException

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning import Scorer
from tests.helpers import python, refused
from tests.serving.logs import events, trained, write_checkpoint
from tests.serving.service import Server

pytestmark = pytest.mark.filterwarnings("ignore:Warning")
OPTIONS = ("--ckpt_path=model.ckpt", "--state=state", "--data.history=history.csv")
TABLE = events("silent", 260, seed=2)
PAST = TABLE[:170]
ROW = {"id": "new", "time": 30, "card": "1", "shop": 1, "amount": 5, "channel": "Web"}
MAX_TRIES = 1200


def prepare(folder):
    write_checkpoint(trained("silent"), folder / "model.ckpt")
    PAST.to_csv(folder / "history.csv", index=False)
    return folder


def as_rows(table):
    return json.loads(table.drop(columns=["label", "label_time"]).to_json(orient="records"))


def journal_of(folder):
    """Each change after the history, as its kind, the event's id, and the row and answer or the label."""
    with closing(sqlite3.connect(folder / "state/journal.db")) as database:
        found = {number: rest for number, *rest in database.execute("SELECT number, id, row, answer FROM events")}
        labels = defaultdict(list)
        for number, *label in database.execute("SELECT event, label, tick FROM labels ORDER BY rowid"):
            labels[number].append(label)
        changes = [number for (number,) in database.execute("SELECT event FROM changes ORDER BY number")]
    seen = set()
    for number in (number for number in changes if found[number][1]):
        id, row, answer = found[number]
        if number not in seen:
            seen.add(number)
            yield "row", id, (json.loads(row), json.loads(answer))
        else:
            yield ("label", id, labels[number].pop(0)) if labels[number] else ("withdrawal", id, None)


def test_a_log_is_replayed_through_kills_and_a_change_of_model(tmp_path):
    rng = np.random.default_rng(0)
    rows = as_rows(TABLE[170:])
    rows = [rows[place] for place in np.argsort(np.arange(len(rows)) + rng.exponential(12, len(rows)))]
    answers, labels, withdrawn = {}, [], set()
    new_model = {}  # for each id: whether the reload was over when it was sent, and whether it had begun when answered
    reload = {"begun": False, "over": False}
    progress = threading.Semaphore(0)

    def ask(*request):
        for _ in range(MAX_TRIES):
            with suppress(OSError, HTTPException, json.JSONDecodeError):
                return server.ask(*request)
            time.sleep(0.05)
        raise TimeoutError

    def client(row, luck):
        id, was_over = row["id"], reload["over"]
        if luck[0] < 0.2:
            assert ask("POST", "/score", row | {"amount": [1]})[0] == 400
        status, answers[id] = ask("POST", "/score", row)
        assert status == 200
        new_model[id] = was_over, reload["begun"]
        progress.release()
        if luck[1] < 0.3:
            assert ask("POST", "/score", row) == (200, answers[id])
        for label, wait in ((1, 1), (0, 3))[: int(luck[2] < 0.5) + int(luck[2] < 0.15)]:
            labels.append((id, label, row["time"] + wait))
            assert ask("POST", "/labels", [{"id": id, "label": label, "label_time": row["time"] + wait}])[0] == 200
        if luck[3] < 0.1:
            assert ask("DELETE", f"/events/{id}")[0] in (200, 404)  # a kill may have cut off the first answer
            withdrawn.add(id)

    with Server(prepare(tmp_path), *OPTIONS) as server, ThreadPoolExecutor(3) as pool:
        sent = [pool.submit(client, row, luck) for row, luck in zip(rows, rng.random((len(rows), 4)), strict=True)]
        for step in ("kill", "reload", "kill"):
            assert all(progress.acquire(timeout=90) for _ in range(rng.integers(12, 25)))
            time.sleep(rng.random() / 100)
            if step == "kill":
                server.kill()
                server.start()
            else:
                reload["begun"] = True
                write_checkpoint(trained("silent", 1), tmp_path / "model.ckpt")
                assert server.ask("POST", "/reload")[0] == 200
                reload["over"] = True
        for future in sent:
            future.result()
        after = [server.ask("POST", "/score", ROW | {"id": f"last{shop}", "shop": shop})[1] for shop in range(3)]
    answers |= {answer["id"]: answer for answer in after}
    new_model |= dict.fromkeys((answer["id"] for answer in after), (True, True))

    standing, said, checked = {}, [], set()
    for kind, id, content in journal_of(tmp_path):
        if kind == "row":
            assert id not in checked and content[1] == answers[id]
            checked.add(id)
            standing[id] = content[0]
            table = pd.concat([PAST, pd.DataFrame(standing.values())])
            given = pd.DataFrame([one for one in said if one[0] in standing], columns=["id", "label", "label_time"])
            models = [trained("silent", 1 if is_new else 9) for is_new in set(new_model[id])]
            expected = [
                model.score(table, history="none", labels=given if len(given) else None)[-1] for model in models
            ]
            assert min(abs(answers[id]["score"] - float(score)) for score in expected) < 1e-5
        elif kind == "label":
            said.append((id, *content))
        else:
            del standing[id]
    assert checked == answers.keys()
    assert sorted(said) == sorted(labels)
    assert standing.keys() == answers.keys() - withdrawn


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(prepare(tmp_path_factory.mktemp("service")), *OPTIONS, "--model.threshold=0") as server:
        yield server


def test_a_refusal_has_its_status_and_its_cause_and_changes_nothing(server):
    assert server.ask("POST", "/score", ROW)[1]["flagged"]
    others = [server.ask("POST", "/score", ROW | {"id": f"shop{shop}", "shop": shop})[1] for shop in range(9)]
    assert any(answer["reasons"] for answer in others)  # a row that no feature raises has none
    before = list(journal_of(server.folder))
    label = {"id": "new", "label": 1, "label_time": 31}
    for status, cause, *request in [
        (400, "not valid JSON", "/score", b"{"),
        (400, "not valid JSON", "/score", b"\xff"),
        (400, "not valid JSON", "/score", b"[" * 99_999),
        (400, "same key twice", "/score", b'{"a": 1, "a": 2}'),
        (400, "Give a dict", "/score", [ROW]),
        (400, "'amount'", "/score", ROW | {"id": 1, "amount": "secret-amount"}),
        (400, "later than any other", "/score", ROW | {"id": 1, "time": 10**6}),
        (409, "another time", "/score", ROW | {"time": 29}),
        (413, "over 1,000,000 bytes", "/score", b" " * 1_000_001),
        (404, "No event has the id 'secret-id'", "/labels", [label, label | {"id": "secret-id"}]),
        (400, "label 2: lacks", "/labels", [label, {"id": "new"}]),
        (400, "no label_time", "/labels", {"id": "new", "label": 1, "time": 31}),
        (400, "the label for 'new'.*before its time", "/labels", label | {"label_time": 1}),
        (400, "Give the time of the report", "/labels", label | {"label_time": None}),
        (400, "not a list of rows", "/related/items", "history.csv"),
        (400, "no related table", "/related/items", [{}]),
    ]:
        found, answer = server.ask("POST", *request)
        assert found == status and pd.Series(answer["error"]).str.contains(cause)[0]
    assert server.ask("POST", "/score", ROW | {"id": 1}, Origin="http://example.test")[0] == 403
    assert server.ask("POST", "/score", ROW | {"id": 1}, Host="example.test")[0] == 403
    assert server.ask("DELETE", "/events/secret-id")[0] == 404
    assert list(journal_of(server.folder)) == before
    assert "secret" not in server.log + server.ask("GET", "/metrics")[1]


def test_warnings_and_drift_are_served_and_not_logged(server):
    for number in range(60):
        server.ask("POST", "/score", ROW | {"id": f"big{number}", "amount": 987_654, "channel": "secret-channel"})
    assert "secret-channel" in str(server.ask("GET", "/warnings")[1])
    metrics = server.ask("GET", "/metrics")[1]
    assert 'nrgl_drift{column="amount",of="values"} 1.0' in metrics
    assert 'nrgl_drift{column="shop",of="new entities"} 0.0' in metrics
    assert "/warnings" in server.log
    assert not any(word in server.log + metrics for word in ("secret", "987654", "987,654"))


def test_a_damaged_checkpoint_leaves_the_old_model(server):
    (server.folder / "model.ckpt").write_bytes(b"damage")
    status, answer = server.ask("POST", "/reload")
    assert status == 400 and "is damaged" in answer["error"]
    assert server.ask("POST", "/score", ROW)[0] == 200
    prepare(server.folder)


def test_a_full_disk_gives_503(server):
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        status, answer = server.ask("POST", "/score", ROW | {"id": "full"})
    finally:
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
    assert status == 503 and "cannot be written" in answer["error"]
    assert server.ask("DELETE", "/events/full")[0] == 404
    assert server.ask("POST", "/score", ROW | {"id": "full"})[0] == 200


def test_schemathesis_finds_no_server_error(server):
    described = server.ask("GET", "/openapi.json")[1]["paths"]["/score"]["post"]["requestBody"]
    assert set(described["content"]["application/json"]["schema"]["required"]) == ROW.keys() - {"id"}
    assert "swagger" in server.ask("GET", "/docs")[1]
    options = ["--checks=not_a_server_error,response_schema_conformance", "--max-examples=25", "--seed=0"]
    python("-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", *options, cwd=server.folder)


def test_a_token_guards_all_but_the_health_check_and_signals_reload_and_stop(tmp_path):
    with Server(prepare(tmp_path), *OPTIONS, NRGL_TOKEN="sesame") as server:
        assert server.ask("GET", "/health") == (200, {"status": "ok"})
        for headers in ({}, {"Authorization": "Bearer sésame"}, {"Authorization": "Basic sesame"}):
            assert server.ask("POST", "/score", ROW, **headers)[0] == server.ask("GET", "/metrics", **headers)[0] == 401
        assert server.ask("POST", "/score", ROW, Authorization="Bearer sesame", Host="example.test")[0] == 200
        server.process.send_signal(signal.SIGHUP)
        assert any("new model is in use" in server.log or time.sleep(0.05) for _ in range(MAX_TRIES))
        server.process.terminate()
        assert server.process.wait(60) == 0
    assert Scorer(trained("silent"), state=tmp_path / "state").num_events == len(PAST) + 1


def test_another_address_needs_a_token(tmp_path, monkeypatch):
    monkeypatch.delenv("NRGL_TOKEN", raising=False)
    monkeypatch.chdir(tmp_path)
    assert "NRGL_TOKEN" in refused("serve", *OPTIONS, "--host=0.0.0.0")
    assert not list(tmp_path.iterdir())
