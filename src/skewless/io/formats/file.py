"""A file as readers see it: unpacked from any compression, and decoded if it is text."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.words import listed
from skewless.table.options import ReadOptions

#: What these libraries raise on a damaged file. RuntimeError is a password, or a rare method.
DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
#: Bytes that are read and decoded at a time.
BLOCK_BYTES = 2**23

_OPENERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".gzip": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_NOT_DATA = ("readme", "license", "licence")
_NOT_DATA_ENDINGS = (".xml", ".md", ".pdf", ".names", ".html")
_NOT_TEXT = "It is not UTF-8, UTF-16 or Windows-1252 text; name its encoding with `encoding`."


class NoRowsError(InputError):
    """A file has no rows."""


@dataclass(frozen=True)
class Hints:
    """What the caller expects of a file. A reader follows a hint where the file leaves room for it.

    Attributes
    ----------
    names : collection of str
        Names to look for in the header.
    find_labels : bool
        Whether to look up the labels that the file itself names.
    all_text : bool
        Whether to leave every cell of a text file as text. Plain numbers are quicker converted.
    other_than_sheet : str or None
        For a joined workbook: take the sheet with the most `names`, but never this one.
    sheet, encoding, format : str or None
        Those of a model's training table.
    """

    names: Collection[str] = ()
    find_labels: bool = False
    all_text: bool = True
    other_than_sheet: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    format: str | None = None


class File:
    """A file to read.

    Attributes
    ----------
    name : str
        The name of the data inside any compression.
    start : bytes
        The first bytes of that data.
    share_read : float
        How far through the file the latest `text_blocks` is.
    """

    def __init__(
        self, path: Path, options: ReadOptions | None = None, hints: Hints | None = None
    ) -> None:
        self.path = path
        self.options = options or ReadOptions()
        self.hints = hints or Hints()
        self.size = path.stat().st_size
        self.share_read = 0.0
        with path.open("rb") as packed:
            # pandas' "table.parquet.gzip" is compressed inside, and is plain Parquet outside.
            self.is_packed = plain_name(path) != path and packed.read(4) != b"PAR1"
        self.name = plain_name(path).name
        with self._opened() as (_, stream):
            self.start: bytes = stream.read(64)
            if isinstance(stream, zipfile.ZipExtFile):
                self.name = PurePosixPath(stream.name).name

    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], Any]]:
        """Yield the file itself, and a stream of its unpacked data."""
        suffix = self.path.suffix.lower()
        with self.path.open("rb") as packed:
            if not self.is_packed:
                yield packed, packed
                return
            try:
                if suffix == ".zip":
                    archive = zipfile.ZipFile(packed)
                    yield packed, archive.open(_only_table(archive))
                else:
                    yield packed, _OPENERS[suffix](packed)
            except DAMAGE as error:
                raise InputError(f"It is not a whole {suffix} file ({error}).") from None

    def _blocks(self, is_held: bool) -> Iterator[bytes]:
        """Yield the unpacked bytes in blocks that end at a line feed, if there is one near."""
        if is_held:
            limits.check_limit(self.size, limits.FILE_BYTES, "bytes", "only CSV may be larger")
        n_bytes = 0
        with self._opened() as (packed, stream):
            while block := stream.read(BLOCK_BYTES) + stream.readline(limits.CELL_CHARACTERS):
                n_bytes += len(block)
                limits.check_unpacked(n_bytes, self.size, is_held=is_held)
                self.share_read = packed.tell() / self.size
                yield block

    def read_bytes(self) -> bytes:
        """Return all the unpacked data."""
        return b"".join(self._blocks(is_held=True))

    def packed_beside(self, name: str) -> bytes | None:
        """Return another file of the same zip archive, if there is one of that name."""
        if self.path.suffix.lower() != ".zip":
            return None
        with zipfile.ZipFile(self.path) as archive:
            for member in archive.infolist():
                if PurePosixPath(member.filename).name == name:
                    limits.check_unpacked(member.file_size, self.size)
                    return archive.read(member)
        return None

    def text_blocks(self, *, is_held: bool = False) -> Iterator[bytes]:
        """Yield the text in UTF-8, in blocks of whole lines that each end in a line feed.

        A file that `is_held` in memory has a limit on its size.
        """
        rest = b""
        for block in self._as_utf8(self._blocks(is_held)):
            if b"\0" in block:
                raise InputError(_NOT_TEXT)
            text = rest + block
            # A last carriage return waits, since a line feed may follow it.
            end = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1
            end = end or len(text) * (len(text) > 4 * limits.CELL_CHARACTERS)
            rest = text[end:]
            if end:
                yield _with_line_feeds(text[:end])
        if rest:
            yield _with_line_feeds(rest)

    def _as_utf8(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """Decode the blocks. ASCII is the same in every encoding that needs no naming."""
        decoder = None
        try:
            for block in blocks:
                if decoder is None and (self.options.encoding or not block.isascii()):
                    decoder = codecs.getincrementaldecoder(self._encoding(block))()
                    yield decoder.decode(block).removeprefix("\ufeff").encode()
                else:
                    yield decoder.decode(block).encode() if decoder else block
            if decoder:
                decoder.decode(b"", final=True)
        except (UnicodeError, LookupError) as error:
            stated = self.options.encoding
            cause = f"It cannot be read as {stated} ({error})." if stated else _NOT_TEXT
            raise InputError(cause) from None

    def _encoding(self, block: bytes) -> str:
        """Return the encoding that the user named, or else that of the first block past ASCII."""
        if self.options.encoding:
            "".encode(self.options.encoding)  # refuses a codec that is not for text
            return self.options.encoding
        from bs4.dammit import UnicodeDammit  # slow to import, and ASCII files do without it

        expected = ("utf-8", (self.hints.encoding or "windows-1252").lower())
        even = block + b"\0" * (len(block) % 2)  # a block may end inside a character of UTF-16
        found = UnicodeDammit(even, user_encodings=expected)
        if found.original_encoding not in (*expected, found.detector.sniffed_encoding):
            raise InputError(_NOT_TEXT)
        return found.original_encoding or ""

    @cached_property
    def utf8(self) -> bytes:
        """All of `text_blocks`."""
        return b"".join(self.text_blocks(is_held=True))

    def lines(self) -> Iterator[tuple[int, str]]:
        """Return the lines of the text, numbered from 1."""
        return enumerate(map(bytes.decode, io.BytesIO(self.utf8)), start=1)

    @cached_property
    def top_lines(self) -> list[str]:
        """The first few lines that are not blank, to tell the format by."""
        lines = (line.strip(b"\n") for block in self.text_blocks() for line in io.BytesIO(block))
        return [line.decode().rstrip() for line in islice(filter(bytes.strip, lines), 20)]


def plain_name(path: Path) -> Path:
    """Return the path without a compression suffix."""
    return path.with_suffix("") if path.suffix.lower() in (*_OPENERS, ".zip") else path


def _with_line_feeds(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def _only_table(archive: zipfile.ZipFile) -> str:
    """Return the member of a zip archive that is the table."""
    tables = []
    for member in archive.namelist():
        name = PurePosixPath(member).name.lower()
        is_aside = name.startswith((".", *_NOT_DATA)) or name.endswith(_NOT_DATA_ENDINGS)
        if not member.endswith("/") and not is_aside:
            tables.append(member)
    if len(tables) != 1:
        held = listed(tables) or "none"
        raise InputError(
            f"It must hold one table, but holds {held}; unpack it, and name the file to read."
        )
    return tables[0]
