"""What differs between installations: the operating system, and the optional packages."""

import os
import re
import shlex
from collections.abc import Iterable
from importlib.util import find_spec

from skewless.core.errors import InputError

_PLAIN_ON_WINDOWS = re.compile(r"[\w.:/\\+-]+")


#: What each extra is for, and the modules that it brings.
_EXTRAS = {
    "text": ("Sentence embeddings", ("onnxruntime", "tokenizers", "huggingface_hub")),
    "chemistry": ("Molecules", ("rdkit",)),
    "databases": ("PostgreSQL and DuckDB", ("adbc_driver_postgresql", "duckdb")),
    "onnx": ("ONNX exports", ("onnx", "onnxruntime")),
    "serve": ("Servers", ("fastapi", "fastapi_offline", "prometheus_client", "uvicorn")),
}


def is_windows() -> bool:
    """Whether this is Windows."""
    return os.name == "nt"


def command_line(words: Iterable[str]) -> str:
    """Join words so that this system's shell reads them back."""
    return " ".join(map(_windows_word, words)) if is_windows() else shlex.join(words)


def _windows_word(word: str) -> str:
    """Quote a word for cmd.exe and PowerShell, in which > and | would otherwise redirect.

    A quote is doubled, and so are the backslashes before one.
    """
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    escaped = re.sub(r'(\\+)("|\Z)', r"\1\1\2", word).replace('"', '""')
    return f'"{escaped}"'


def require_extra(extra: str) -> None:
    """Raise an InputError if the packages of an optional extra are not installed."""
    purpose, modules = _EXTRAS[extra]
    if missing := [module for module in modules if find_spec(module) is None]:
        raise InputError(f"{purpose} need {', '.join(missing)}; {install_advice(extra)}")


def install_advice(extra: str) -> str:
    """End a sentence with the command that installs an extra."""
    return f"install Skewless with its extra: pip install '.[{extra}]'."
