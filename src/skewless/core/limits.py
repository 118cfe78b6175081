"""The largest inputs that are accepted. Anything larger is refused before memory is spent on it."""

from contextlib import suppress
from pathlib import Path

from skewless.core.errors import InputError

#: A file in any format but CSV.
FILE_BYTES = 2 * 10**9
#: A CSV file may be larger. It needs this much memory for each byte, and for each cell.
MEMORY_PER_BYTE = 4
MEMORY_PER_CELL = 40
#: A compressed file may unpack to this many times its size, or to `ALWAYS_UNPACKED` if more.
COMPRESSION = 500
ALWAYS_UNPACKED = 200 * 10**6
ROWS = 10_000_000
COLUMNS = 1_000_000
LABELS = 10_000
#: Rows × columns of a dense table, and rows × labels.
CELLS = 200_000_000
#: Rows × history features.
HISTORY_CELLS = 400_000_000
#: Characters in one cell, and in one row of a CSV or JSON file.
CELL_CHARACTERS = 2**22
#: Lists and objects inside one another, in one cell.
NESTING = 30
#: The size of a number. Sums and differences of larger ones overflow.
MAGNITUDE = 1e300
#: Rows of an exact neighbour search in a workflow, whose time grows with their square.
SEARCHED_ROWS = 500_000
#: Labels of CLR, which fits a model per pair, and rows of LIIML.
PAIRED_LABELS = 500
LATTICE_ROWS = 50_000


class TooLargeError(InputError):
    """A count is past its limit."""


def memory_bytes() -> int:
    """Return the memory of the machine, or of the container if that has less."""
    import psutil

    memory = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # no such file, or "max"
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return int(memory)


def check_limit(count: int, limit: int, what: str, advice: str = "") -> None:
    """Refuse a count above its limit."""
    if count > limit:
        ending = f"; {advice}." if advice else "."
        raise TooLargeError(f"{count:,} {what} are more than the limit of {limit:,}{ending}")


def check_shape(rows: int, columns: int, *, dense: bool = True) -> None:
    """Refuse a table with too many rows, columns or cells."""
    check_limit(rows, ROWS, "rows")
    check_limit(columns, COLUMNS, "columns")
    if dense:
        check_limit(rows * columns, CELLS, "cells")


def check_labels(rows: int, labels: int) -> None:
    """Refuse a label matrix that is too large."""
    check_limit(labels, LABELS, "labels")
    check_limit(rows * labels, CELLS, "label cells (rows × labels)")


def check_weights(features: int, labels: int) -> None:
    """Refuse a model with too many weights."""
    check_limit(features * labels, CELLS, "weights (features × labels)")


def check_unpacked(size: int, packed: int, *, is_held: bool = True) -> None:
    """Refuse a compressed file that unpacks to too much. A streamed one may be larger."""
    limit = max(ALWAYS_UNPACKED, COMPRESSION * packed)
    limit = min(FILE_BYTES, limit) if is_held else limit
    if size > limit:
        raise InputError(f"It unpacks to more than the limit of {limit:,} bytes.")
