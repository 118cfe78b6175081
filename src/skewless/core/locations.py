"""Where a table is: in a file or a folder, in a database, or on standard input or output.

`location_of` is the one place that reads what a user typed. It takes any password out of a URL and
keeps it apart, so a location is always safe to print or to save.
"""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, Self
from urllib.parse import quote, unquote

from skewless.core.errors import InputError

#: How each kind of database file starts, and the endings that choose it for a new file.
_STARTS = {"sqlite": rb"SQLite format 3\0", "duckdb": rb".{8}DUCK"}
_ENDINGS = dict.fromkeys((".db", ".sqlite", ".sqlite3"), "sqlite") | {".duckdb": "duckdb"}

# SQLAlchemy's URLs name a driver after a plus. `Path` turns :// into :/.
_SCHEME = re.compile(r"\s*(?:jdbc:)?([a-z][a-z0-9]+)(?:\+[\w+]+)?:(//?)", re.I)
_HOST = r"(?:\[[\w:.%]*\]|[\w.%-]*)(?::\d*)?"
# A password ends at the last @ before the path, a parameter or a query.
_SERVER = re.compile(
    rf"""(?:(?P<user>[^:/?\#]*)(?::(?P<password>(?:(?!\?\w+=|\#\w+\s)[^/])*))?@)?
    (?P<hosts>{_HOST}(?:,{_HOST})*)
    (?P<path>/[^?\#@]*)?
    (?:\?(?P<parameters>[\w%]+=[^&\#]*(?:&[\w%]+=[^&\#]*)*))?
    (?:\#(?P<selection>.*))?""",
    re.VERBOSE | re.DOTALL,
)
_SECRET_KEY = re.compile(r"password|passwd|pwd|secret|token|scram_\w+_key", re.I)
_KEYWORDS = re.compile(r"\s*(?:\w+\s*=[^=]*[\s;])*(?:password|pwd)\s*=", re.I)
_QUERY = re.compile(r"\s*(?:\(|(?:select|with)\s)", re.I)
_QUOTED_OR_SPACE = re.compile(r"""('[^']*'|"[^"]*"|\$\$.*?\$\$)|(?:\s|--[^\n]*|/\*.*?\*/)+""", re.S)

_FORM = "postgresql://user@host:5432/database"


class Location(Protocol):
    """A `Path`, a `Database` or a `Pipe`. Its `str` is as typed, less any password."""

    @property
    def name(self) -> str:
        """What messages call it."""

    def is_dir(self) -> bool:
        """Whether it is a folder."""

    def __fspath__(self) -> str:
        """Return the file that holds it, if one does, so that no output replaces that file."""


@dataclass(frozen=True)
class Pipe:
    """Standard input where a table is read, and standard output where one is written."""

    name = "standard input"

    def is_dir(self) -> bool:
        return False

    def __str__(self) -> str:
        return "-"

    __fspath__ = __str__


@dataclass(frozen=True)
class Database:
    """A table or a query in a database.

    Attributes
    ----------
    engine : {"postgresql", "sqlite", "duckdb"}
    address : str
        A file's path, or a server's URL without its passwords.
    table, query : str or None
        With neither, it means the database's only table.
    secrets : str
        The passwords, as parameters of a URL. Only `url` shows them, and no copy has them.
    """

    engine: str
    address: str
    table: str | None = None
    query: str | None = None
    secrets: str = field(default="", repr=False, compare=False)

    @property
    def is_server(self) -> bool:
        """Whether it is reached through a URL, and not a file."""
        return self.engine == "postgresql"

    @property
    def name(self) -> str:
        """The name of the table, or else of the database."""
        if self.is_server:
            return self.table or unquote(self.address.split("?")[0].rpartition("/")[2])
        return self.table or Path(self.address).name

    def is_dir(self) -> bool:
        return False

    def url(self) -> str:
        """Return the URL to connect to, with its passwords."""
        separator = "&" if "?" in self.address else "?"
        return self.address + separator + self.secrets if self.secrets else self.address

    def selecting(self, table: str | None, query: str | None) -> Self:
        """Return the table or the query of this database, if one is given."""
        if table and query:
            raise InputError("Give `table` or `query`, but not both.")
        if not (table or query) or (table, query) == (self.table, self.query):
            return self
        if self.table or self.query:
            given = "table" if table else "query"
            raise InputError(f"The text after # already says what to read; leave out `{given}`.")
        return replace(self, table=table, query=query)

    def __str__(self) -> str:
        if not self.query:
            return f"{self.address}#{self.table}" if self.table else self.address
        # On one line, a suggested command can be copied.
        query = _QUOTED_OR_SPACE.sub(lambda match: match[1] or " ", self.query).strip(" ;")
        return f"{self.address}#{query if _QUERY.match(query) else f'({query})'}"

    def __fspath__(self) -> str:
        return self.address

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"secrets": ""}


def location_of(given: str | os.PathLike[str]) -> Location:
    """Read a path, a URL or "-". After a database, #NAME is a table and #SELECT... is a query.

    >>> print(location_of("postgres://ann:secret@localhost/shop#orders"))
    postgresql://ann@localhost/shop#orders
    """
    if isinstance(given, Database | Pipe):
        return given
    if given == "-":
        return Pipe()
    text = os.fspath(given)
    if scheme := _SCHEME.match(text):
        return _from_url(scheme[1].lower(), scheme[2], text[scheme.end() :])
    if _KEYWORDS.match(text):
        raise InputError(f"Name a database by its URL, such as {_FORM}, and not by keywords.")
    if "#" in text and not os.path.exists(text):  # noqa: PTH110 (Path refuses a long query)
        for mark in re.finditer("#", text):
            path = text[: mark.start()]
            if engine := engine_of(path) or _ENDINGS.get(Path(path).suffix.lower()):
                return _with_selection(Database(engine, path), text[mark.end() :])
    return Path(text)


def selected(location: Location, table: str | None, query: str | None) -> Location:
    """Return the `table` or `query` of a database or a database's file; anything else as it is."""
    if (table or query) and (database := database_at(location)):
        return database.selecting(table, query)
    return location


def database_at(location: Location) -> Database | None:
    """Return the database that a location is, whether its address or its first bytes show that."""
    if isinstance(location, Path) and (engine := engine_of(location)):
        return Database(engine, str(location))
    return location if isinstance(location, Database) else None


def engine_of(path: str | os.PathLike[str]) -> str | None:
    """Return the kind of database that a file's first bytes show, if any."""
    if not os.path.isfile(path):  # noqa: PTH113 (as above)
        return None
    with Path(path).open("rb") as file:
        start = file.read(16)
    return next((engine for engine, one in _STARTS.items() if re.match(one, start, re.S)), None)


def may_hold_password(text: str) -> bool:
    """Whether some text is an address that must go through `location_of` before it is shown."""
    is_url = _SCHEME.match(text) and ("@" in text or "?" in text)
    return bool(is_url or _KEYWORDS.match(text))


def _from_url(scheme: str, slashes: str, rest: str) -> Database:
    """Read a URL. No refusal quotes it, since any part of a faulty URL may be its password."""
    if slashes != "//":
        raise InputError(f"A URL must start with {scheme}://; in Python, give a str and no Path.")
    if scheme in ("postgresql", "postgres"):
        return _server(rest)
    if scheme not in _STARTS:
        raise InputError(
            f"A {scheme}:// address cannot be opened. Give a file or a postgresql:// URL, or pipe "
            "the rows in as CSV."
        )
    path, _, selection = rest.partition("#")
    if not path.startswith("/") or "?" in path:
        raise InputError(f"Write {scheme}:///FILE, with no parameters, or just the file's path.")
    return _with_selection(Database(scheme, path[1:]), selection)


def _server(rest: str) -> Database:
    faulty = InputError(
        f"The database URL is not like {_FORM}. In a password, write / as %2F, # as %23, "
        "? as %3F, & as %26 and @ as %40, or set PGPASSWORD instead."
    )
    parts = _SERVER.fullmatch(rest)
    if not parts or "%00" in rest.partition("#")[0] + (parts["password"] or ""):
        raise faulty
    pairs = [one.split("=", 1) for one in (parts["parameters"] or "").split("&") if one]
    is_secret = [bool(_SECRET_KEY.search(unquote(key))) for key, _ in pairs]
    selection = parts["selection"]
    if selection is not None:
        # Either way, the # may be part of a password.
        has_stray_at = "@" in selection and not _QUERY.match(selection)
        if has_stray_at or any(is_secret[-1:]):
            raise faulty

    secrets = [("password", parts["password"])] if parts["password"] else []
    secrets += [(key, value) for (key, value), hide in zip(pairs, is_secret, strict=True) if hide]
    public = "&".join("=".join(one) for one, hide in zip(pairs, is_secret, strict=True) if not hide)
    user = f"{_escaped(parts['user'])}@" if parts["user"] else ""
    address = f"postgresql://{user}{parts['hosts']}{parts['path'] or ''}"
    database = Database(
        "postgresql",
        f"{address}?{public}" if public else address,
        secrets="&".join(f"{key}={_escaped(value)}" for key, value in secrets),
    )
    return _with_selection(database, selection or "")


def _escaped(text: str) -> str:
    """Percent-encode whatever is not encoded yet, so that the driver has no fault to quote."""
    return quote(unquote(text, errors="surrogateescape"), safe="", errors="surrogateescape")


def _with_selection(database: Database, selection: str) -> Database:
    if _QUERY.match(selection):
        return replace(database, query=selection)
    return replace(database, table=selection or None)
