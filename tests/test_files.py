"""Modes, drafts and syncing."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest

from nrgl_lightning import InputError, Scorer
from nrgl_lightning.data.dataset import Dataset
from nrgl_lightning.io.cache import cached
from nrgl_lightning.io.output import write_table
from nrgl_lightning.utils.files import atomic, write_text
from tests.helpers import nrgl, random_graph
from tests.stand_ins import small_log


@pytest.fixture(autouse=True)
def umask():
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("kept", [0o400, 0o600, 0o640, 0o666])
@pytest.mark.parametrize("private", [False, True])
def test_a_replaced_file_keeps_its_mode(tmp_path, kept, private):
    path = tmp_path / "a"
    path.touch()
    path.chmod(kept)
    with atomic(path, private) as draft:
        assert mode(draft) == 0o600
        draft.write_text("new")
    assert (mode(path), path.read_text()) == (kept, "new")


def test_a_runs_files_are_private_if_they_hold_rows(tmp_path):
    small_log().to_csv(tmp_path / "log.csv", index=False)
    options = ["--data.source", tmp_path / "log.csv", "--data.link_by=[card]", "--data.label_delay=5"]
    nrgl("fit", *options, "--trainer.max_epochs=1", "--out", tmp_path)
    Scorer(tmp_path / "best.ckpt", "none").save(tmp_path / "state.npz")
    expected = dict.fromkeys(["last.ckpt", "report.html", "state.npz"], 0o600)
    expected |= dict.fromkeys(["best.ckpt", "config.yaml", "metrics.json"], 0o644)
    assert {name: mode(tmp_path / name) for name in expected} == expected
    (tmp_path / "best.ckpt").chmod(0o600)
    nrgl("fit", *options, "--trainer.max_epochs=1", "--out", tmp_path, "--overwrite")
    assert mode(tmp_path / "best.ckpt") == 0o600


def test_tables_and_the_cache_are_private(tmp_path):
    for name in ("a.csv", "a.parquet"):
        write_table(tmp_path / name, {"id": np.arange(3)})
    cached(tmp_path, [], (), lambda: Dataset.of(random_graph()))
    assert {mode(path) for path in tmp_path.rglob("*")} == {0o600, 0o700}


def test_two_writers_of_one_path_leave_one_whole_file(tmp_path):
    both_write = Barrier(2, timeout=60)

    def write(text):
        with atomic(tmp_path / "a") as draft, draft.open("w") as file:
            both_write.wait()
            file.write(text)

    texts = ["long" * 9, "short"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(write, texts))
    (path,) = tmp_path.iterdir()
    assert path.read_text() in texts


def test_the_file_is_synced_before_it_is_in_place_and_the_folder_after(tmp_path, monkeypatch):
    path = tmp_path / "a"
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor).st_ino, path.exists())))
    write_text(path, "text")
    assert synced == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


def test_a_link_is_followed(tmp_path):
    link = tmp_path / "link"
    link.symlink_to("elsewhere/target")
    for text in ("made", "replaced"):
        write_text(link, text)
        assert (tmp_path / "elsewhere/target").read_text() == text
    assert link.is_symlink()


def test_a_pipe_is_never_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to("pipe")
    with pytest.raises(InputError, match="not a regular file"):
        write_text(tmp_path / "link", "text")
    assert (tmp_path / "pipe").is_fifo()


def test_the_longest_name_is_written_and_a_longer_one_refused(tmp_path):
    name = "é" * 125 + "a.csv"
    write_text(tmp_path / name, "text")
    with pytest.raises(InputError, match="too long"):
        write_text(tmp_path / f"a{name}", "text")
    assert [path.name for path in tmp_path.iterdir()] == [name]
