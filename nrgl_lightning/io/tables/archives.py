"""The tables in a zip file."""

import lzma
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp
from zipfile import BadZipFile, ZipFile

from nrgl_lightning.errors import InputError
from nrgl_lightning.io.tables.formats import SUFFIXES, ZIP_SUFFIX, is_clutter, is_table, natural_order
from nrgl_lightning.io.tables.limits import MAX_ZIP_BYTES, MAX_ZIP_TABLES
from nrgl_lightning.io.tables.spelling import listing

ENCRYPTED = 1  # a bit of a member's flags
UNPACK = "Unpack it, and name the folder."


def unpack(path: Path, origin: str, scratch: Path) -> tuple[list[tuple[Path, str]], list[str]]:
    """Copy the tables into `scratch`. Return each copy with its name in the zip file, and a note on the other files."""
    with opened_zip(path, origin) as archive:
        files = [member for member in archive.infolist() if not member.is_dir()]
        files = [member for member in files if not is_clutter(PurePosixPath(member.filename))]
        files.sort(key=lambda member: natural_order(PurePosixPath(member.filename)))
        tables = [member for member in files if _is_part(member.filename)]
        others = [repr(member.filename) for member in files if not _is_part(member.filename)]
        if not tables:
            seen = f", only {listing(others)}" if others else ""
            raise InputError(f"{origin}: holds no table{seen}. Give CSV, Parquet, JSON Lines or Excel files.")
        if len(tables) > MAX_ZIP_TABLES:
            raise InputError(f"{origin}: holds {len(tables):,} tables, over the limit of {MAX_ZIP_TABLES:,}. {UNPACK}")
        check_size(origin, sum(member.file_size for member in tables), MAX_ZIP_BYTES, UNPACK)
        if any(member.flag_bits & ENCRYPTED for member in tables):
            raise InputError(f"{origin}: is protected by a password. {UNPACK}")
        folder = Path(mkdtemp(dir=scratch))
        copies = []
        for number, member in enumerate(tables):
            # The copies are numbered, so that no name in the zip file decides where one is written.
            copy = folder / f"{number}{next(filter(member.filename.lower().endswith, SUFFIXES))}"
            with archive.open(member) as packed, copy.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
            copies.append((copy, member.filename))
    return copies, [f"{origin}: not read, as they are not tables: {listing(others)}."] if others else []


@contextmanager
def opened_zip(path: Path, origin: str) -> Iterator[ZipFile]:
    """A zip file, with one message for any damage that the block meets."""
    try:
        with ZipFile(path) as archive:
            yield archive
    except (BadZipFile, EOFError, NotImplementedError, UnicodeError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{origin}: is damaged, or packed in an unusual way ({error}). Export it again.") from error


def check_size(origin: str, size: int, limit: int, remedy: str) -> None:
    """Refuse a file that would unpack to more than `limit` bytes."""
    if size > limit:
        raise InputError(
            f"{origin}: unpacks to {size / 1e6:,.0f} MB, over the limit of {limit / 1e6:,.0f} MB. {remedy}"
        )


def _is_part(name: str) -> bool:
    return is_table(name) and not name.lower().endswith(ZIP_SUFFIX)
