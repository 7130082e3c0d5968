"""The named data sets: their files, where those are published, and how they are downloaded."""

import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from nrgl_lightning.data.demo import demo_graph
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.graphs.elliptic import read_elliptic, read_elliptic_labelled
from nrgl_lightning.io.graphs.mat import read_amazon, read_mat
from nrgl_lightning.io.graphs.npz import read_npz
from nrgl_lightning.io.graphs.pyg import read_pt_zip
from nrgl_lightning.utils.files import atomic


@dataclass(frozen=True)
class Download:
    """Where a file is published."""

    url: str
    sha256: str | None = None  # of what the URL serves
    zipped: bool = False  # the URL serves a zip archive that holds the file
    unzipped_sha256: str | None = None


@dataclass(frozen=True)
class DataSet:
    """Published file names, and the reader that takes their paths in this order."""

    files: tuple[str, ...]
    read: Callable[..., Graph]


_ELLIPTIC = {
    "elliptic_txs_features.csv": "fd7f83573443c9e302e371d3f110e3b6224160f5d1ed8a287757936127800ff0",
    "elliptic_txs_edgelist.csv": "a35053ba68a98e4382cae2ba65b9d9e36b23b6439e02dff084971b1b72a5156e",
    "elliptic_txs_classes.csv": "93e2e7b2405c735ba752bf6ba06b947561deddd1f5a8fc91e46f6a4c0e439493",
}
_YANDEX = "https://github.com/yandex-research/heterophilous-graphs/raw/main/data"

DOWNLOADS = {
    "YelpChi.mat": Download(
        "https://data.dgl.ai/dataset/FraudYelp.zip",
        "3a31296b951e6c8158dddb783ff2c62709fa987d106bbe21e59f8e119053cec3",
        zipped=True,
    ),
    "Amazon.mat": Download(
        "https://data.dgl.ai/dataset/FraudAmazon.zip",
        "c1b7a1f8cd8621467d5121b690fef61a7d398e4f582232bb3e8a154424f7a5b9",
        zipped=True,
    ),
    **{
        name: Download(f"https://data.pyg.org/datasets/elliptic/{name}.zip", zipped=True, unzipped_sha256=sha)
        for name, sha in _ELLIPTIC.items()
    },
    "tolokers.npz": Download(
        f"{_YANDEX}/tolokers.npz", "dacf3ac94cec53d03cd2adb5255c08b33dee1656c33ca8164a464bd9450a1667"
    ),
    "questions.npz": Download(
        f"{_YANDEX}/questions.npz", "757ebd772bab1475c4dd951ca9e364400c6db161656cff9d21780ee874cf3074"
    ),
    "reddit.pt.zip": Download(
        "https://github.com/pygod-team/data/raw/main/reddit.pt.zip",
        "276432d36219349b7ad98e974649f73c94e124e11f5282f53b1ec41086c1e18a",
    ),
}

DATASETS = {
    "demo": DataSet((), demo_graph),
    "yelp": DataSet(("YelpChi.mat",), read_mat),
    "amazon": DataSet(("Amazon.mat",), read_amazon),
    "elliptic": DataSet(tuple(_ELLIPTIC), read_elliptic),
    "elliptic_labelled": DataSet(tuple(_ELLIPTIC), read_elliptic_labelled),
    "tolokers": DataSet(("tolokers.npz",), read_npz),
    "questions": DataSet(("questions.npz",), read_npz),
    "reddit": DataSet(("reddit.pt.zip",), read_pt_zip),
}


def local_files(name: str, root: str | Path | None) -> list[Path]:
    """The paths of a named set's files, after downloading those that are absent."""
    paths = [_folder(root) / file for file in DATASETS[name].files]
    for path in paths:
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises if the folder is unreadable)
            _download(DOWNLOADS[path.name], path)
    return paths


def _folder(root: str | Path | None) -> Path:
    chosen = root or os.environ.get("NRGL_DATA")
    if chosen:
        return Path(chosen).expanduser()
    import pooch

    return Path(pooch.os_cache("nrgl"))


def _download(download: Download, path: Path) -> None:
    import pooch
    from requests import RequestException

    with atomic(path, private=False) as draft, TemporaryDirectory(dir=path.parent, prefix=".download") as scratch:
        served = Path(scratch, "archive") if download.zipped else draft
        try:
            pooch.HTTPDownloader(progressbar=sys.stderr.isatty())(download.url, str(served), None)
            _verify(served, download.sha256)
            if download.zipped:
                with ZipFile(served) as archive, archive.open(path.name) as member, draft.open("wb") as file:
                    shutil.copyfileobj(member, file)
                _verify(draft, download.unzipped_sha256)
        except (RequestException, BadZipFile, ZlibError, KeyError, InputError) as error:
            raise InputError(
                f"{download.url}: the download failed ({_cause(error)}). Try again, "
                f"or fetch it by hand{', unzip it' if download.zipped else ''} and put the file at {path}."
            ) from error


def _cause(error: Exception) -> str:
    from requests import RequestException

    if not isinstance(error, RequestException):
        return str(error)
    if error.response is None:
        return f"{type(error).__name__} on the connection"
    return f"HTTP {error.response.status_code}"


def _verify(path: Path, sha256: str | None) -> None:
    import pooch

    if sha256 is None:
        return
    found = pooch.file_hash(str(path))
    if found != sha256:
        raise InputError(f"its SHA-256 is {found}, not {sha256}")
