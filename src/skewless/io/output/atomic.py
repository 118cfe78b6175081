"""Checking an output's name, and writing it atomically."""

import codecs
import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from skewless.core.errors import InputError
from skewless.core.system import is_windows
from skewless.core.types import PathLike

_BLOCK = 2**20
#: A full disk, a quota, a limit on file size, and a disk that has turned read-only.
_WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


def mark_for_excel(path: Path) -> None:
    """Put a byte-order mark at the start of a finished CSV file, if it should have one.

    Without a byte-order mark, Excel shows a UTF-8 é as Ã©. But some programs take the mark for part
    of the first column's name. So only a file with more than ASCII gets it, on Windows or when
    SKEWLESS_CSV_BOM is 1.
    """
    is_wanted = os.environ.get("SKEWLESS_CSV_BOM", "1" if is_windows() else "0") == "1"
    if not is_wanted:
        return
    with path.open("rb+") as stream:
        if all(block.isascii() for block in iter(lambda: stream.read(_BLOCK), b"")):
            return
        # The blocks move up from the last to the first, so that none is overwritten.
        for start in reversed(range(0, path.stat().st_size, _BLOCK)):
            stream.seek(start)
            block = stream.read(_BLOCK)
            stream.seek(start + len(codecs.BOM_UTF8))
            stream.write(block)
        stream.seek(0)
        stream.write(codecs.BOM_UTF8)


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> Path:
    """Refuse an output that cannot be written, or that would replace one of `inputs`."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file to write.")
    check_folder(path.resolve().parent if path.is_symlink() else path.parent)
    if path.exists() and any(Path(other).exists() and path.samefile(other) for other in inputs):
        raise InputError(f"Writing {path} would replace an input; choose another name.")
    if is_windows() and path.is_file():
        try:
            path.open("rb+").close()
        except PermissionError:
            raise _locked(path) from None
    return path


def _locked(path: Path) -> InputError:
    return InputError(
        f"{path} cannot be replaced, since it is protected or open in another program; close it, "
        "or choose another name."
    )


def draft_in(folder: Path) -> Path:
    """Return a hidden name that nothing in the folder has."""
    return folder / f".{secrets.token_hex(8)}.part"


def check_folder(folder: Path) -> None:
    """Refuse a folder in which no file can be made."""
    if not folder.is_dir():
        raise InputError(f"The folder {folder} does not exist.")
    trial = draft_in(folder)
    try:
        trial.touch()
        trial.unlink()
    except OSError:
        raise InputError(
            f"The folder {folder.absolute()} cannot be written to; choose another for the output."
        ) from None


def _is_about(error: OSError, draft: Path) -> bool:
    """Whether an error came from writing a draft, and not from reading an input meanwhile."""
    return error.errno in _WRITE_ERRORS or error.filename == str(draft)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only once it is whole."""
    path = check_output(path).resolve()
    draft = draft_in(path.parent)
    try:
        if path.exists():
            draft.touch(0o600)  # the old file may be private, and its mode is copied last
        yield draft
        if path.suffix.lower() == ".csv":
            mark_for_excel(draft)
        with draft.open("rb+") as stream:
            os.fsync(stream.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        try:
            draft.replace(path)
        except PermissionError:
            raise _locked(path) from None
    except OSError as error:
        if not _is_about(error, draft):
            raise
        raise InputError(f"{path.name} cannot be written ({error.strerror or error}).") from None
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: PathLike, source: PathLike) -> Iterator[Path]:
    """Yield a folder to fill, which becomes `path` only once it is whole. Nothing is replaced."""
    path = Path(path).resolve()
    if path.is_relative_to(Path(source).resolve()):
        raise InputError(f"{path.name} would become part of the input; write it somewhere else.")
    if path.is_file() or (path.is_dir() and any(path.iterdir())):
        raise InputError(f"{path.name} already exists; remove it, or choose another name.")
    check_folder(path.parent)
    draft = draft_in(path.parent)
    draft.mkdir()
    try:
        yield draft
        if path.is_dir():
            path.rmdir()  # Windows renames nothing onto a folder, even an empty one
        draft.replace(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
