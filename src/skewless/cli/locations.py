"""Arguments that say where a table is.

Passwords are taken out of the command line before it is parsed, and only these arguments get theirs
back. So no error, page or traceback can show one, even for a URL that was typed in the wrong place.
"""

import re
from contextvars import ContextVar

from typer import BadParameter

from skewless.core.errors import InputError
from skewless.core.locations import Location, location_of, may_hold_password

#: The locations that were typed with passwords, by their text without.
_typed: ContextVar[dict[str, Location]] = ContextVar("typed_locations")
_FLAG = re.compile(r"--[\w-]+=|-o=?|")


def without_passwords(arguments: list[str]) -> list[str]:
    """Return the words of a command line, and keep their passwords for `location`."""
    typed = {}
    words = []
    for word in arguments:
        value = _FLAG.sub("", word, count=1)
        if may_hold_password(value):
            found = location_of(value)
            typed[str(found)] = found
            word = word.removesuffix(value) + str(found)
        words.append(word)
    _typed.set(typed)
    return words


def location(word: str) -> Location:
    """Parse an argument."""
    try:
        return _typed.get({}).get(word) or location_of(word)
    except InputError as error:
        raise BadParameter(str(error)) from None
