"""The model file: a zip of `model.json` and the NumPy arrays that it refers to."""

import json
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.types import PathLike
from skewless.io.output.atomic import atomic, check_output

FORMAT = "skewless-model"
FORMAT_VERSION = 5
_INDEX = "model.json"
_ARRAY = "$array"
_SPARSE = "$sparse"
_TYPES = ("<f8", "<f4", "<i4", "<i8", "|i1")
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError)


def write(path: PathLike, state: object) -> None:
    """Save plain values, arrays and dataclasses of them. Equal models give equal bytes."""
    with (
        atomic(check_model_output(path)) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive,
    ):

        def store(part: Any) -> Any:
            if is_dataclass(part):
                return ({"kind": part.kind} if hasattr(part, "kind") else {}) | saved_fields(part)
            if isinstance(part, np.generic):
                return part.item()
            if sparse.issparse(part):
                return {_SPARSE: [part.data, part.indices, part.indptr, part.shape]}
            number = len(archive.filelist)
            kind = part.dtype.str
            with archive.open(f"arrays/{number}.npy", "w", force_zip64=True) as member:
                np.save(member, np.asarray(part, kind if kind in _TYPES else "<f8"), False)
            return {_ARRAY: number}

        whole = {"format": FORMAT, "format_version": FORMAT_VERSION, "model": state}
        text = json.dumps(whole, default=store, allow_nan=False)
        with archive.open(_INDEX, "w") as member:
            member.write(text.encode())


def check_model_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> Path:
    """Refuse to write a model over an input, or over any file that is not a model."""
    path = check_output(path, inputs)
    if path.is_file() and path.stat().st_size and not _is_model(path):
        raise InputError(
            f"{path} exists and is not a model, so it is not replaced; choose another name."
        )
    return path


def _is_model(path: Path) -> bool:
    with suppress(*_ZIP_FAULTS, KeyError), zipfile.ZipFile(path) as archive:
        return FORMAT.encode() in archive.open(_INDEX).read(200)
    return False


def saved_fields(part: Any) -> dict[str, Any]:
    """Return a dataclass's fields, but for those marked as not `saved`, and its caches."""
    names = [field.name for field in fields(part) if field.metadata.get("saved", True)]
    return {name: getattr(part, name) for name in names}


def read(path: PathLike) -> tuple[dict[str, Any], int]:
    """Return what `write` saved, with dataclasses as dicts, and its format version."""
    path = Path(path)
    foreign = InputError(f"{path.name} is not a Skewless model; make one by training.")
    with path.open("rb") as stream:
        if stream.read(2) != b"PK":
            raise foreign
        try:
            archive = zipfile.ZipFile(stream)
            size = sum(member.file_size for member in archive.infolist())
            limits.check_unpacked(size, path.stat().st_size)
            text = archive.read(_INDEX) if _INDEX in archive.namelist() else b"{}"
            index = json.loads(text)
            ours = isinstance(index, dict) and index.get("format") == FORMAT
            version = index["format_version"] if ours else 0
            if ours and 1 <= version <= FORMAT_VERSION:
                whole = json.loads(text, object_hook=lambda part: _fetch(archive, part))
                return whole["model"], version
            if ours and version < 1:
                raise ValueError(f"format version {version}")
        except (*_ZIP_FAULTS, ValueError, KeyError, TypeError) as error:
            raise damaged(path, error) from None
    if not ours:
        raise foreign
    raise InputError(
        f"{path.name} has format version {version}, but this release reads up to "
        f"{FORMAT_VERSION}; upgrade to a newer Skewless."
    )


def _fetch(archive: zipfile.ZipFile, part: dict[str, Any]) -> object:
    if isinstance(part.get(_SPARSE), list):
        *arrays, size = part[_SPARSE]
        matrix = sparse.csr_matrix(tuple(arrays), shape=tuple(size))
        matrix.check_format(full_check=True)
        if (np.diff(matrix.indptr) < 0).any():
            raise ValueError("a sparse matrix is out of order")
        return matrix
    if not isinstance(part.get(_ARRAY), int):
        return part
    with archive.open(f"arrays/{part[_ARRAY]}.npy") as member:
        np.lib.format.read_magic(member)
        shape, by_column, dtype = np.lib.format.read_array_header_1_0(member)
        # The bytes that are there set the size, never the shape that the header claims.
        values = np.frombuffer(bytearray(member.read()), dtype) if dtype.str in _TYPES else None
    if values is None or not np.isfinite(values).all():
        raise ValueError("an array holds something other than finite numbers")
    return values.reshape(shape, order="F" if by_column else "C")


def damaged(path: PathLike, cause: Exception) -> InputError:
    """Return the error for a model that cannot be used."""
    return InputError(f"The model {Path(path).name} is damaged ({cause}).")
