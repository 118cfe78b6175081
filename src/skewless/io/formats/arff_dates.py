"""The date formats of ARFF, which are those of Java's SimpleDateFormat."""

import re

from skewless.core.errors import InputError

#: For each letter, the strptime code when it stands once, twice and so on; the last for more.
_CODES = {
    "y": ("%Y", "%y", "%Y"),
    "Y": ("%Y", "%y", "%Y"),
    "M": ("%m", "%m", "%b", "%B"),
    "L": ("%m", "%m", "%b", "%B"),
    "E": ("%a", "%a", "%a", "%A"),
    "d": ("%d",),
    "D": ("%j",),
    "u": ("%u",),
    "H": ("%H",),
    "h": ("%I",),
    "m": ("%M",),
    "s": ("%S",),
    "S": ("%f",),
    "a": ("%p",),
    "z": ("%Z",),
    "Z": ("%z",),
    "X": ("%z",),
}
_TOKEN = re.compile(r"'((?:[^']|'')*)'|([A-Za-z])\2*|%")


def strptime_format(java_format: str, name: str) -> str:
    """Translate the date format of the attribute `name`.

    >>> strptime_format("EEE, d MMM yyyy'T'HH:mm:ssXXX", "when")
    '%a, %d %b %YT%H:%M:%S%z'
    """

    def translate(token: re.Match[str]) -> str:
        letter = token[2]
        if letter is None:
            literal = token[0] if token[1] is None else token[1].replace("''", "'") or "'"
            return literal.replace("%", "%%")
        if letter not in _CODES:
            raise InputError(f"The letter {letter!r} in the date format of {name!r} is not read.")
        codes = _CODES[letter]
        return codes[min(len(token[0]), len(codes)) - 1]

    return _TOKEN.sub(translate, java_format) or "ISO8601"
