"""The terms that a page explains. To add one, give it a line in templates/glossary.toml."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import skewless

#: A quoted name, an argument or a flag is not a use of a term.
_NOT_PROSE = r"""(?<!\w)'[^']*'|"[^"]*"|`[^`]*`|--[\w-]+(?: auto)?"""


class Term(NamedTuple):
    """A term, its meaning in plain words, and the ways to write it, in lower case."""

    name: str
    meaning: str
    spellings: list[str]


@cache
def terms() -> list[Term]:
    """Return every term, in alphabetical order."""
    text = files("skewless.report").joinpath("templates/glossary.toml").read_text("utf-8")
    meanings = tomllib.loads(text)
    explained = {name for names in meanings for name in names.lower().split(" | ")}
    for method in skewless.list_methods().itertuples():
        if method.method not in explained:
            meanings[method.method] = f"A method for rare labels: {method.about}."
    entries = []
    for names, meaning in meanings.items():
        spellings = [name + ending for name in names.lower().split(" | ") for ending in ("", "s")]
        entries.append(Term(names.split(" | ")[0], meaning, spellings))
    return sorted(entries, key=lambda term: term.name.lower())


def pattern(wanted: list[Term]) -> str:
    """Return a regular expression, for Python or JavaScript, whose first group is a term."""
    spellings = [spelling for term in wanted for spelling in term.spellings]
    longest_first = sorted(spellings, key=len, reverse=True)
    return rf"{_NOT_PROSE}|(?<![\w-])({'|'.join(map(re.escape, longest_first))})(?![\w-])"


def terms_in(texts: list[str]) -> list[Term]:
    """Return the terms that any of the texts uses."""
    search = re.compile(pattern(terms()), re.IGNORECASE)
    used = {spelling.lower() for text in texts for spelling in search.findall(text)}
    return [term for term in terms() if used.intersection(term.spellings)]
