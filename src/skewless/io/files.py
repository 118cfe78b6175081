"""Bytes in and out: compression, text encodings and atomic writes."""

import bz2
import gzip
import io
import os
import secrets
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from bs4.dammit import UnicodeDammit

from skewless.core import limits
from skewless.core.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

_COMPRESSIONS = (".gz", ".bz2")
_USUAL_ENCODINGS = ("utf-8", "windows-1252")
_NOT_TEXT = "It is not UTF-8, UTF-16 or Windows-1252 text; name its encoding with `encoding`."


def plain_name(path: Path) -> Path:
    """Return the path without a compression suffix."""
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path


def read_bytes(path: Path) -> bytes:
    """Return a file's bytes, unpacked if its name ends in .gz or .bz2."""
    size = path.stat().st_size
    suffix = path.suffix.lower()
    limits.check_limit(size, limits.FILE_BYTES, "bytes")
    if suffix not in _COMPRESSIONS:
        return path.read_bytes()
    parts = []
    unpacked = 0
    with (gzip.GzipFile if suffix == ".gz" else bz2.BZ2File)(path) as stream:
        try:
            while part := stream.read(2**24):
                parts.append(part)
                limits.check_unpacked(unpacked := unpacked + len(part), size)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"It is not a whole {suffix} file ({error}).") from None
    return b"".join(parts)


def read_utf8(path: Path, encoding: str | None) -> bytes:
    """Return a text file in UTF-8, with every line ending as a line feed."""
    content = read_bytes(path)
    if encoding or not content.isascii():
        content = _decode(content, encoding).encode()
    if b"\0" in content:
        raise InputError(_NOT_TEXT)
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def read_lines(path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    """Return a text file's lines, numbered from 1."""
    return enumerate(map(bytes.decode, io.BytesIO(read_utf8(path, encoding))), start=1)


def _decode(content: bytes, encoding: str | None) -> str:
    if encoding:
        try:
            return content.decode(encoding).removeprefix("\ufeff")
        except (UnicodeError, LookupError) as error:
            raise InputError(f"It cannot be read as {encoding} ({error}).") from None
    found = UnicodeDammit(content, user_encodings=_USUAL_ENCODINGS)
    usual = found.original_encoding in (*_USUAL_ENCODINGS, found.detector.sniffed_encoding)
    if found.contains_replacement_characters or not usual:
        raise InputError(_NOT_TEXT)
    return found.unicode_markup or ""


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> Path:
    """Refuse an output that cannot be written, or that would replace one of `inputs`."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file to write.")
    check_folder(path.resolve().parent if path.is_symlink() else path.parent)
    if path.exists() and any(Path(other).exists() and path.samefile(other) for other in inputs):
        raise InputError(f"Writing {path} would replace an input; choose another name.")
    return path


def check_folder(folder: Path) -> None:
    """Refuse a folder in which no file can be made."""
    if not folder.is_dir():
        raise InputError(f"The folder {folder} does not exist.")
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        raise InputError(
            f"The folder {folder.absolute()} cannot be written to; choose another for the output."
        ) from None


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only once it is whole."""
    path = check_output(path).resolve()
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        yield draft
        with draft.open("rb+") as stream:
            os.fsync(stream.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
