"""Checking an output's name, and writing it atomically."""

import codecs
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from skewless.core.errors import InputError
from skewless.core.system import is_windows

# The byte-order mark, without which Excel shows a UTF-8 CSV's é as Ã©.
#
# Some programs take the mark for part of the first column's name. So it is written only where it is
# needed: in a file with more than ASCII, on Windows or when SKEWLESS_CSV_BOM is 1.


_BLOCK = 2**20


def mark_for_excel(path: Path) -> None:
    """Put the mark at the start of a finished CSV file, if it should have one."""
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


PathLike: TypeAlias = str | os.PathLike[str]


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


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only once it is whole."""
    path = check_output(path).resolve()
    draft = draft_in(path.parent)
    try:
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
    finally:
        draft.unlink(missing_ok=True)
