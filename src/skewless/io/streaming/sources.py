"""Which files can be read in pieces, and the pieces of Parquet."""

import codecs
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from bs4.dammit import EncodingDetector
from pyarrow import parquet

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.io.compression import open_unpacked
from skewless.io.formats.file import FileOptions
from skewless.io.formats.parquet import arrow_columns
from skewless.io.formats.table import FORMATS
from skewless.io.sizes import check_cell_sizes
from skewless.io.streaming.text import TextPieces
from skewless.table.raw import RawTable

#: Values in one piece of a Parquet file, counting each 16 bytes of text as one.
PIECE_VALUES = 2_000_000


@dataclass(frozen=True)
class ParquetPieces:
    """The rows of a Parquet file, `size` at a time."""

    path: Path
    size: int

    def __iter__(self) -> Iterator[RawTable]:
        start = 1
        try:
            with parquet.ParquetFile(self.path, buffer_size=2**16, pre_buffer=False) as reader:
                for batch in reader.iter_batches(self.size, use_threads=False):
                    table = arrow_columns(pa.Table.from_batches([batch]), use_threads=False)
                    places = [(f"{self.path.name}, row", np.arange(start, start + len(table)))]
                    sheet = replace(RawTable(table, places), format="parquet")
                    check_cell_sizes(sheet)
                    yield sheet
                    start += len(table)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"It is not a whole Parquet file ({error}).") from None


def open_pieces(path: Path, options: FileOptions) -> Iterable[RawTable] | None:
    """Return a file's pieces, or None if it is small or its format must be read whole."""
    with path.open("rb") as packed:
        if packed.read(4) == b"PAR1":
            return _parquet_pieces(path)
    encoding = text_encoding(path, options) if may_be_lines(path) else None
    if encoding is None:
        return None  # the usual reader says what is wrong
    pieces = TextPieces(path, options, encoding)
    return pieces if pieces.format else None


def may_be_lines(path: Path) -> bool:
    """Whether a file's name and first bytes allow that it is CSV or JSON Lines."""
    with open_unpacked(path) as (name, stream):
        start = stream.read(4)
    others = [FORMATS[other] for other in FORMATS.keys() - {"delimited", "json"}]
    return start != b"PAR1" and not any(name.lower().endswith(one.endings) for one in others)


def text_encoding(path: Path, options: FileOptions, most_bytes: float = math.inf) -> str | None:
    """Return the first of the expected encodings that fits all of a file, or None.

    It raises `FileTooLargeError` once the file has unpacked to over `most_bytes`.
    """
    with open_unpacked(path) as (_, stream):
        marked = EncodingDetector.strip_byte_order_mark(stream.read(4))[1]
    given = options.encoding or marked
    for encoding in [given] if given else ["utf-8", options.usual_encoding or "windows-1252"]:
        with suppress(UnicodeError, LookupError):
            texts = codecs.iterdecode(_blocks(path, most_bytes), encoding)
            if not any("\0" in text for text in texts):
                return encoding
    return None


def _blocks(path: Path, most_bytes: float) -> Iterator[bytes]:
    size = 0
    with open_unpacked(path) as (_, stream):
        while block := stream.read(2**20):
            size += len(block)
            limits.check_unpacked(size, path.stat().st_size, is_held=False)
            if size > most_bytes:
                raise limits.FileTooLargeError(f"It unpacks to over {most_bytes:,} bytes.")
            yield block


def _parquet_pieces(path: Path) -> ParquetPieces | None:
    try:
        metadata = parquet.read_metadata(path)
    except (pa.ArrowException, OSError):
        return None  # the usual reader says what is wrong
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
    values = sum(max(chunk.num_values, chunk.total_uncompressed_size // 16) for chunk in chunks)
    if values <= PIECE_VALUES:
        return None
    return ParquetPieces(path, max(1, metadata.num_rows * PIECE_VALUES // values))
