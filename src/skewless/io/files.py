"""Bytes in and out: compression, text encodings and atomic writes."""

import bz2
import gzip
import os
import secrets
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import charset_normalizer

from skewless.core import limits

PathLike: TypeAlias = str | os.PathLike[str]

_COMPRESSIONS = (".gz", ".bz2")


def plain_name(path: Path) -> Path:
    """Return the path without a compression suffix."""
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path


def read_bytes(path: Path) -> bytes:
    """Return a file's bytes, unpacked if its name ends in .gz or .bz2."""
    size, suffix = path.stat().st_size, path.suffix.lower()
    limits.check_limit(size, limits.FILE_BYTES, "bytes")
    if suffix not in _COMPRESSIONS:
        return path.read_bytes()
    parts, unpacked = [], 0
    with (gzip.GzipFile if suffix == ".gz" else bz2.BZ2File)(path) as stream:
        try:
            while part := stream.read(2**24):
                parts.append(part)
                limits.check_unpacked(unpacked := unpacked + len(part), size)
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError(f"It is not a whole {suffix} file ({error}).") from None
    return b"".join(parts)


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return a file's text, with every line ending as a line feed."""
    match = charset_normalizer.from_bytes(
        read_bytes(path),
        cp_isolation=[encoding] if encoding else ["ascii", "utf_8", "utf_16", "cp1252"],
        threshold=100,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in (text := str(match)):
        expected = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise ValueError(f"It is not {expected} text; name its encoding with --encoding.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> Path:
    """Refuse an output that cannot be written, or that would replace one of `inputs`."""
    path = Path(path)
    if path.is_dir():
        raise ValueError(f"{path} is a folder; give the name of a file to write.")
    if not path.parent.is_dir():
        raise ValueError(f"The folder {path.parent} does not exist.")
    if path.exists() and any(Path(other).exists() and path.samefile(other) for other in inputs):
        raise ValueError(f"Writing {path} would replace an input; choose another name.")
    return path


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
