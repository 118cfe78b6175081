"""Loading the tables that the argument `related` names."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from skewless.core.errors import InputError
from skewless.core.locations import Database, Location, location_of
from skewless.core.words import listed
from skewless.io.formats.file import Hints
from skewless.io.loading import load_table, name_of, paths_of
from skewless.table.options import ReadOptions, Source
from skewless.table.raw import RawTable

_SETTING = re.compile(r":(key|time|drop|name)=")


@dataclass(frozen=True)
class RelatedSource:
    """A related table, and what the user says of it. The fields are as in `read`."""

    table: Source
    name: str
    key: str | None = None
    time: str | None = None
    drop: str | None = None

    def load(self, options: ReadOptions) -> RawTable:
        """Read the table. It shares only the main table's encoding."""
        names = [*(self.key or "").split("="), self.time or ""]
        hints = Hints(names=list(filter(None, names)))
        return load_table(self.table, ReadOptions(encoding=options.encoding), hints)

    def as_text(self) -> str | None:
        """Write it as a flag's value; None if the table is in memory."""
        if not isinstance(self.table, str | os.PathLike):
            return None
        name = None if self.name == _name_of(self.table) else self.name
        settings = {"key": self.key, "time": self.time, "drop": self.drop, "name": name}
        stated = [f":{setting}={value}" for setting, value in settings.items() if value]
        return str(location_of(self.table)) + "".join(stated)


def related_sources(related: Any) -> list[RelatedSource]:
    """Read the argument `related`: one table or a list, each a path, a frame or a dict."""
    items = related if isinstance(related, list | tuple) else [] if related is None else [related]
    sources = [_source(item, number) for number, item in enumerate(items, start=1)]
    names = [source.name for source in sources]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"Two related tables are named {repeated[0]!r}; give one another name, as in "
            "FILE:name=other."
        )
    return sources


def related_files(related: Any) -> list[Location]:
    """Return the files that the argument `related` names."""
    return paths_of([source.table for source in related_sources(related)])


def _source(item: Any, number: int) -> RelatedSource:
    if isinstance(item, RelatedSource):
        return item
    if isinstance(item, str | os.PathLike):
        whole = location_of(item)
        text, *settings = _SETTING.split(str(whole))
        table = location_of(text) if settings else whole
        if isinstance(whole, Database) and isinstance(table, Database):
            table = replace(table, secrets=whole.secrets)
        item = {"table": table} | dict(zip(settings[::2], settings[1::2], strict=True))
    elif not isinstance(item, Mapping):
        item = {"table": item}
    allowed = [field.name for field in fields(RelatedSource)]
    if "table" not in item or set(item) - set(allowed):
        raise InputError(
            f"A dict in `related` needs 'table', and may have {listed(allowed[1:])}; this one has "
            f"{listed(map(str, item))}."
        )
    table = item["table"]
    table = location_of(table) if isinstance(table, str | os.PathLike) else table
    return RelatedSource(**{"name": _name_of(table) or f"table {number}", **item, "table": table})


def _name_of(table: Source) -> str | None:
    return next(map(name_of, paths_of(table)), None)
