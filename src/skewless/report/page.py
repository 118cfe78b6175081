"""A document as one HTML page that needs no network."""

import base64
import hashlib
import html
import platform
import re
from collections.abc import Iterable
from importlib.metadata import version
from importlib.resources import files
from itertools import count, groupby
from typing import Any

import jinja2
from markupsafe import Markup

import skewless
from skewless.io.fingerprint import fingerprint
from skewless.report import glossary
from skewless.report.document import Block, Document, Table
from skewless.report.svg import as_svg
from skewless.report.words import visible

#: A longer table is cut, to keep the page small.
MOST_ROWS = 2000
#: In print, a longer word may be broken.
_UNBROKEN_LETTERS = 14
_TEMPLATES = files("skewless.report") / "templates"
_SCRIPTS = ("saving.js", "tables.js", "picker.js", "glossary.js")
_LIBRARIES = ("scikit-learn", "numpy", "scipy", "pandas", "numba")


def as_html(document: Document, command: str | None) -> str:
    """Return the page. `command` is what was typed to make the result, if anything was."""
    templates = _environment()
    content = templates.get_template("content.html").render(document=document)
    terms = glossary.terms_in(_texts(content))
    script = "\n".join(_TEMPLATES.joinpath(name).read_text("utf-8") for name in _SCRIPTS)
    return templates.get_template("page.html").render(
        document=document,
        content=Markup(content),
        terms=terms,
        term_search={"pattern": glossary.pattern(terms), "names": _names_like_terms(document)},
        command=command or (document.call and document.call.text),
        facts=_facts(document),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("skewless.report"),
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    figure_numbers = count()
    templates.globals.update(
        runs=_runs,
        as_svg=lambda figure: as_svg(figure, next(figure_numbers)),
        least_width=_least_width,
        MOST_ROWS=MOST_ROWS,
    )
    return templates


def _texts(content: str) -> list[str]:
    """Return each distinct piece of text in our own HTML, apart from code."""
    prose = re.sub(r"<(script|style|pre|select)\b.*?</\1>", "<>", content, flags=re.DOTALL)
    return [html.unescape(text) for text in set(re.split("<[^>]*>", prose))]


def _names_like_terms(document: Document) -> list[str]:
    """Return the user's names that the script must not explain, such as a column "density"."""
    names = {name for data in document.data for name in (*data.feature_names, *data.label_names)}
    search = re.compile(glossary.pattern(glossary.terms()), re.IGNORECASE)
    return sorted(visible(name) for name in names if any(search.findall(name)))


def _least_width(table: Table) -> int:
    """Return the letters that a row needs when it wraps, so that print can scale it to fit."""
    width = 0
    for column in zip(table.headings, *table.rows[:MOST_ROWS], strict=True):
        longest = max((len(word) for text in column for word in text.split()), default=0)
        width += min(longest, _UNBROKEN_LETTERS) + 2
    return width


def _shown(value: Any) -> Any:
    return visible(value) if type(value) is str else value


def _runs(blocks: Iterable[Block]) -> list[tuple[str, list[Block]]]:
    """Group neighbouring blocks of one class, so that figures can stand side by side."""
    return [(kind.__name__, list(run)) for kind, run in groupby(blocks, type)]


def _facts(document: Document) -> dict[str, object]:
    """Return what someone needs to get the same result again."""
    facts: dict[str, object] = {}
    if document.call is not None:
        seed = document.call.seed
        facts["Seed"] = "none, so results vary" if seed is None else seed
    versions = [f"Skewless {skewless.__version__}", f"Python {platform.python_version()}"]
    facts["Versions"] = ", ".join(versions + [f"{name} {version(name)}" for name in _LIBRARIES])
    if document.data:
        hashes = [f"{fingerprint(data)} ({data.name})" for data in document.data]
        facts["SHA-256 of the data"] = "; ".join(hashes)
    return facts
