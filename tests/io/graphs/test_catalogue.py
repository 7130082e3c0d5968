from dataclasses import replace
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from nrgl_lightning.io.graphs.catalogue import DATASETS, DOWNLOADS, local_files
from tests.formats import refusal, write_dataset, zipped


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path not in self.server.files:
            return self.send_error(404)
        body = self.server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body) + self.server.withheld))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """A loopback server, at which every download is pointed."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.withheld = {}, [], 0
        for name, download in DOWNLOADS.items():
            url = f"http://127.0.0.1:{server.server_port}/{name}"
            monkeypatch.setitem(DOWNLOADS, name, replace(download, url=url))
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def publish(server, name, content):
    """Serve `content` packed as the real file is, and record its hashes where the real one has them."""
    download = DOWNLOADS[name]
    served = server.files[f"/{name}"] = zipped({name: content}) if download.zipped else content
    DOWNLOADS[name] = replace(
        download,
        sha256=download.sha256 and sha256(served).hexdigest(),
        unzipped_sha256=download.unzipped_sha256 and sha256(content).hexdigest(),
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_every_download_has_a_hash():
    assert all(len(download.sha256 or download.unzipped_sha256) == 64 for download in DOWNLOADS.values())


@pytest.mark.parametrize("name", [name for name in DATASETS if name != "demo"])
def test_files_are_downloaded_once(server, tmp_path, name):
    write_dataset(name, tmp_path / "published")
    published = contents(tmp_path / "published")
    for file, content in published.items():
        publish(server, file, content)
    for _ in range(2):
        local_files(name, tmp_path / "new" / "root")
    assert contents(tmp_path / "new" / "root") == published
    assert len(server.requests) == len(published)


def test_a_supplied_file_is_kept_whatever_its_hash(server, tmp_path):
    (tmp_path / "YelpChi.mat").write_text("mine")
    assert [path.read_text() for path in local_files("yelp", tmp_path)] == ["mine"]
    assert server.requests == []


def test_the_root_defaults_to_the_variable_and_then_the_cache(server, tmp_path, monkeypatch):
    publish(server, "tolokers.npz", b"graph")
    monkeypatch.setenv("NRGL_DATA", str(tmp_path / "variable"))
    assert local_files("tolokers", tmp_path) == [tmp_path / "tolokers.npz"]
    assert local_files("tolokers", None) == [tmp_path / "variable" / "tolokers.npz"]
    monkeypatch.delenv("NRGL_DATA")
    monkeypatch.setattr("pooch.os_cache", lambda project: tmp_path / project)
    assert local_files("tolokers", None) == [tmp_path / "nrgl" / "tolokers.npz"]


@pytest.mark.parametrize("name", ["yelp", "elliptic", "tolokers"])
@pytest.mark.parametrize("fault", ["SHA-256", "HTTP 404", "the connection"])
def test_a_failed_download_leaves_nothing_and_says_where_the_file_goes(server, tmp_path, name, fault):
    file = DATASETS[name].files[0]
    if fault != "HTTP 404":
        publish(server, file, b"graph")
    if fault == "SHA-256":
        server.files[f"/{file}"] = zipped({file: b"another graph"})
    server.withheld = 10 * (fault == "the connection")
    message = refusal(local_files, name, tmp_path)
    assert fault in message and DOWNLOADS[file].url in message and str(tmp_path / file) in message
    assert contents(tmp_path) == {}


@pytest.mark.parametrize(
    ("served", "cause"), [(b"<html>", "not a zip file"), (zipped({"a": b""}), "no item named")], ids=range(2)
)
def test_a_wrong_archive(server, tmp_path, served, cause):
    server.files["/elliptic_txs_features.csv"] = served
    assert cause in refusal(local_files, "elliptic", tmp_path)
    assert contents(tmp_path) == {}


def test_a_root_that_is_not_a_folder(tmp_path):
    (tmp_path / "file").touch()
    assert "cannot be written" in refusal(local_files, "yelp", tmp_path / "file")
