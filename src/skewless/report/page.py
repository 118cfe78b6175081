"""A document as one HTML page that needs no network."""

import base64
import hashlib
import platform
from collections.abc import Iterable
from importlib.metadata import version
from itertools import groupby
from typing import Any

import jinja2
from markupsafe import Markup

import skewless
from skewless.io.fingerprint import fingerprint
from skewless.report.document import Block, Document
from skewless.report.svg import as_svg
from skewless.report.words import visible

#: A longer table is cut, to keep the page small.
MOST_ROWS = 2000
_LIBRARIES = ("scikit-learn", "numpy", "scipy", "pandas", "numba")


def as_html(document: Document, command: str | None) -> str:
    """Return the page. `command` is what was typed to make the result, if anything was."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("skewless.report"),
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.globals.update(runs=_runs, as_svg=as_svg, MOST_ROWS=MOST_ROWS)
    script = templates.get_template("page.js").render()
    return templates.get_template("page.html").render(
        document=document,
        command=command or (document.call and document.call.text),
        facts=_facts(document),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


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
