"""One self-contained HTML page for a result."""

import base64
import hashlib
import platform
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import jinja2
from markupsafe import Markup

import skewless
from skewless.core.words import counted
from skewless.io.dataset import Dataset
from skewless.io.fingerprint import fingerprint
from skewless.report import answers, sections
from skewless.report.answers import Answer
from skewless.report.sections import Section
from skewless.report.words import visible
from skewless.workflow.compare.result import Comparison
from skewless.workflow.compare.verdict import advise
from skewless.workflow.profile.run import Profile
from skewless.workflow.select.run import Selection

_LIBRARIES = ("scikit-learn", "numpy", "scipy", "pandas", "numba")


@dataclass(frozen=True)
class Part:
    """An answer and its evidence: for one data set, or for all of them."""

    name: str
    about: str
    answer: Answer
    sections: list[Section]


def render(result: Profile | Comparison | Selection, command: str | None) -> str:
    """Return the page. `command` is what was typed to make the result, if anything was."""
    if isinstance(result, Comparison):
        kind = "Comparison"
        parts = _compared(result)
        data = result.origins.data
    elif isinstance(result, Profile):
        kind = "Profile"
        data = [result.data]
        evidence = [sections.of_table(result), sections.of_labels(result)]
        parts = [_part(result.data, answers.of_profile(result), evidence)]
    else:
        kind = "Selection"
        data = [result.source]
        parts = [_part(result.source, answers.of_selection(result), [sections.of_features(result)])]

    versions = [f"Skewless {skewless.__version__}", f"Python {platform.python_version()}"]
    facts = {
        "Seed": "none, so results vary" if result.call.seed is None else result.call.seed,
        "Versions": ", ".join(versions + [f"{name} {version(name)}" for name in _LIBRARIES]),
    } | {"SHA-256 of the data": "; ".join(f"{fingerprint(one)} ({one.name})" for one in data)}
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("skewless.report"),
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script = templates.get_template("page.js").render()
    return templates.get_template("page.html").render(
        kind=kind,
        parts=parts,
        notes=getattr(result, "notes", []),
        command=command or result.call.text,
        facts=facts,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _shown(value: Any) -> Any:
    return visible(value) if type(value) is str else value


def _part(data: Dataset, answer: Answer, evidence: list[Section]) -> Part:
    shape = [
        (len(data), "row"),
        (len(data.learnt_columns), "feature"),
        (len(data.label_names), "label"),
    ]
    return Part(data.name, ", ".join(counted(*size) for size in shape), answer, evidence)


def _compared(result: Comparison) -> list[Part]:
    parts = []
    standings = result.standings()
    for data, profile in zip(result.origins.data, result.profiles, strict=True):
        rows = standings[standings["dataset"] == data.name]
        if rows.empty:
            parts.append(
                _part(data, Answer("Every method failed.", {}), [sections.of_table(profile)])
            )
            continue
        advice = advise(result, rows)
        evidence = [
            sections.of_methods(result, rows),
            sections.of_label_scores(result, advice, profile),
            sections.of_table(profile),
        ]
        parts.append(_part(data, answers.of_comparison(result, advice, data, profile), evidence))
    if len(parts) == 1:
        return parts
    ranking = result.across()
    about = counted(standings["method"].nunique(), "method")
    overall = answers.of_ranking(result, ranking), [sections.of_datasets(result, ranking)]
    return [Part(f"{len(parts)} data sets", about, *overall), *parts]
