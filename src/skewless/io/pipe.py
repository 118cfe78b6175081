"""Standard input and output, through temporary files.

Readers go through a file more than once, so standard input is saved first. Standard output gets
nothing until all of it is ready, so the next program never takes a part for the whole.
"""

import atexit
import shutil
import sys
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import BinaryIO

from skewless.core.errors import InputError
from skewless.core.locations import Pipe


def saved_input() -> Path:
    """Return a file with all of standard input. Only this user can read it, until we exit."""
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("Nothing is piped in; pipe a table in, or name a file in place of -.")
    return _saved(sys.stdin.buffer)


@cache
def _saved(stream: BinaryIO) -> Path:
    folder = Path(mkdtemp(prefix="skewless-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = folder / Pipe.name
    with path.open("wb") as file:
        shutil.copyfileobj(stream, file)
    return path


def send_output(path: Path) -> None:
    """Copy a file to standard output."""
    sys.stdout.flush()
    with path.open("rb") as file:
        shutil.copyfileobj(file, sys.stdout.buffer)
    sys.stdout.buffer.flush()
