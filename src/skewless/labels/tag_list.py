"""The user's list of tags: each one's name, and perhaps a description of when it applies."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from skewless.core.arrays.targets import text_key
from skewless.core.errors import InputError
from skewless.core.types import PathLike

#: A file, a list of names, or the description of each name.
TagList: TypeAlias = PathLike | Sequence[str] | Mapping[str, str]
#: The label column of a table that has no labels yet.
TAG_COLUMN = "tags"


def read_tag_list(tags: TagList) -> dict[str, str]:
    """Return each tag's description, which is "" if it has none.

    A file has a tag on each line. A description may follow a tab, or a colon and a space.
    """
    if isinstance(tags, str | os.PathLike):
        pairs = [_name_and_description(line) for line in _lines(Path(tags)) if line.strip()]
    elif isinstance(tags, Mapping):
        pairs = list(tags.items())
    else:
        pairs = [(name, "") for name in tags]

    described = {}
    seen = set()
    for name, description in pairs:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"Each of `tags` needs a name, but one has {name!r}.")
        if text_key(name) in seen:
            raise InputError(f"`tags` lists {name.strip()!r} twice.")
        seen.add(text_key(name))
        described[name.strip()] = str(description or "").strip()
    if not described:
        raise InputError("`tags` lists no tag; write one name on each line.")
    return described


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path.name} must be UTF-8 text, with one tag on each line.") from None


def _name_and_description(line: str) -> tuple[str, str]:
    name, _, description = f"{line} ".partition("\t" if "\t" in line else ": ")
    return name, description
