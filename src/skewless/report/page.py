"""A document as one HTML page that needs no network."""

import base64
import hashlib
import html
import io
import json
import platform
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from importlib.metadata import version
from importlib.resources import files
from itertools import count, groupby
from typing import Any

import jinja2
import matplotlib.figure
from markupsafe import Markup
from matplotlib import style

import skewless
from skewless.data.dataset import fingerprint
from skewless.report import glossary
from skewless.report.document import Block, Document, Figure, Queue, Table
from skewless.report.figures.style import INK
from skewless.report.words import visible

#: A figure's width in inches: legible on a phone, and narrow enough for two abreast on a desktop.
WIDTH = 4.7
_SETTINGS = {
    "svg.fonttype": "none",
    "font.size": 9.5,
    "axes.linewidth": 0.6,
    "text.color": INK,
    "axes.labelcolor": INK,
    "xtick.color": INK,
    "ytick.color": INK,
}
_OPENING = Markup(
    '<svg viewBox="{}" role="img" aria-label="{}" xmlns="http://www.w3.org/2000/svg" '
    'xmlns:xlink="http://www.w3.org/1999/xlink">'
)

#: A page shows this many rows of a table. It holds any others as data, to be saved.
MOST_ROWS = 2000
#: The least width of a column of words. A longer word may be broken.
_UNBROKEN_LETTERS = 14
#: A longer cell, such as a sentence or an interval, makes a phone show its table as cards.
_SHORT_LETTERS = 18
_TEMPLATES = files("skewless.report") / "templates"
_SCRIPTS = ("saving.js", "tables.js", "picker.js", "queue.js", "sections.js", "glossary.js")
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
        about=_about(document),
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
        needs_cards=_needs_cards,
        queue_data=_queue_data,
        MOST_ROWS=MOST_ROWS,
    )
    return templates


def as_svg(figure: Figure, number: int) -> Markup:
    """Draw a figure as SVG, which works both inside a page and as a file of its own.

    Its text stays text, so the reader's fonts can show any script. `number` keeps its element IDs
    distinct from those of the page's other figures.
    """
    settings = _SETTINGS | {"svg.hashsalt": str(number)}
    stream = io.StringIO()
    with style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        height = 1 + 0.22 * max(figure.height, 3)
        canvas = matplotlib.figure.Figure((WIDTH, height), layout="constrained")
        figure.draw(canvas.add_subplot())
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        canvas.savefig(stream, format="svg", metadata=no_metadata)
    svg = re.sub(r'<g id="\w[\w.]*"', "<g", stream.getvalue())  # numbered alike in every figure
    opening = re.search(r'<svg [^>]*viewBox="([^"]*)"[^>]*>', svg)
    assert opening is not None
    return _OPENING.format(opening[1], visible(figure.title)) + Markup(svg[opening.end() :])


def _texts(content: str) -> list[str]:
    """Return each distinct piece of text in our own HTML, apart from code."""
    prose = re.sub(r"<(script|style|pre|select)\b.*?</\1>", "<>", content, flags=re.DOTALL)
    return [html.unescape(text) for text in set(re.split("<[^>]*>", prose))]


def _names_like_terms(document: Document) -> list[str]:
    """Return the user's names that look like glossary terms, such as a column "density"."""
    names = {name for data in document.data for name in (*data.feature_names, *data.label_names)}
    search = re.compile(glossary.pattern(glossary.terms()), re.IGNORECASE)
    return sorted(visible(name) for name in names if any(search.findall(name)))


def _least_width(table: Table) -> int:
    """Return the width of a wrapped table in characters, so that it can be scaled to fit."""
    width = 0
    for column, heading in enumerate(table.headings):
        letters = _UNBROKEN_LETTERS
        if column not in table.left:  # a number keeps to one line, but its heading wraps
            words = [min(len(word), _UNBROKEN_LETTERS) for word in heading.split()]
            letters = max([0, *words, *(len(row[column]) for row in table.rows[:MOST_ROWS])])
        width += letters + 2
    return width


def _needs_cards(table: Table) -> bool:
    is_long = any(len(cell) > _SHORT_LETTERS for row in table.rows for cell in row[1:])
    return is_long and len(table.headings) > 2


def _queue_data(queue: Queue) -> dict[str, Any]:
    """Return what queue.js needs. A browser keeps the reader's progress under `key`."""
    data = asdict(queue.review)
    digest = hashlib.sha256(json.dumps(data).encode()).hexdigest()
    return data | {"key": f"skewless-review-{digest[:16]}"}


def _shown(value: Any) -> Any:
    return visible(value) if type(value) is str else value


def _runs(blocks: Iterable[Block]) -> list[tuple[str, list[Block]]]:
    """Group neighbouring blocks of one class, so that figures can stand side by side."""
    return [(kind.__name__, list(run)) for kind, run in groupby(blocks, type)]


def _about(document: Document) -> Mapping[str, str]:
    """Name the model and the files that a page is about."""
    names = dict.fromkeys(path.name for data in document.data for path in data.origin.inputs)
    heading = "File" if len(names) == 1 else "Files"
    return document.about or ({heading: ", ".join(names)} if names else {})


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
