"""The labels that are probably wrong."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from skewless.core.words import counted, listed
from skewless.report.document import Answer, Block, Document, Figure, PageOnly, Section, Table, Text
from skewless.report.words import shape_of
from skewless.workflow.audit import Audit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The lines of a table that are shown at once, and the most that a page holds.
_SHOWN = 10
_ON_PAGE = 1000
_DRAWN_LABELS = 15
_SUSPECT_COLUMNS = ["row", "label", "given", "suggested", "score", "reason"]


def document(result: Audit) -> Document:
    """Describe the likeliest mistakes, how many each label has, and the conflicting copies."""
    labels = result.labels.assign(wrong=result.labels["missing"] + result.labels["extra"])
    labels = labels.sort_values("wrong", ascending=False, kind="stable")
    blocks: list[Block] = [
        _answer(result, labels),
        *([Text(result.split.sentence)] if result.split.sentence else []),
        Section("Likeliest mistakes", list(_suspects(result.suspects))),
        Section("Each label", list(_labels(labels))),
        Section("Copies whose labels conflict", list(_conflicts(result.conflicts))),
    ]
    frames = {"suspects": result.suspects, "labels": result.labels}
    return Document(
        "audit",
        result.data.name,
        shape_of(result.data),
        blocks,
        result.notes,
        result.call,
        [result.data],
        lambda: frames,
    )


def _answer(result: Audit, labels: pd.DataFrame) -> Answer:
    wrong = round(result.estimated_wrong)
    headline = "There is little sign of wrong labels."
    points = {}
    if wrong:
        headline = f"About {counted(wrong, 'label')} may be wrong."
    if len(labels) > 1 and (worst := labels["name"][labels["wrong"] >= 1].tolist()):
        points["Most affected"] = f"{listed(worst[:3])}."
    scores = result.suspects["score"]
    points["The list"] = (
        f"It has {counted(len(scores), 'line')}. Expect about {scores.sum():,.0f} of them to be "
        "real mistakes, mostly near the top."
    )
    if len(result.conflicts):
        points["Copies"] = f"Labels conflict in {counted(len(result.conflicts), 'set')} of copies."
    points["Next"] = (
        "Nothing has been changed. Keep only the lines that you have checked and agree with, and "
        "give that copy to `corrections`."
    )
    return Answer(headline, points)


def _start_and_all(start: Table, whole: Table) -> list[Block]:
    """Show the start of a long table, and on a page all of it, folded."""
    if len(whole.rows) <= len(start.rows):
        return [replace(start, title="")]
    return [start, PageOnly(lambda: [Section(whole.title, [whole], folded=True)], exported=True)]


def _suspects(suspects: pd.DataFrame) -> Iterator[Block]:
    yield Text(
        "The score estimates the chance that the given value is wrong, from a held-out "
        "probability, the row's natural neighbours and its other labels."
    )
    rows = [
        [str(row), label, str(given), str(suggested), f"{score:.2f}", reason]
        for row, label, given, suggested, score, reason in (
            suspects[_SUSPECT_COLUMNS].head(_ON_PAGE).itertuples(index=False)
        )
    ]
    table = partial(Table, headings=_SUSPECT_COLUMNS, left=(0, 1, 5))
    yield from _start_and_all(
        table(f"The first {len(rows[:_SHOWN])}", rows=rows[:_SHOWN]),
        table(f"The first {len(rows):,}", rows=rows, searchable=True),
    )


def _labels(labels: pd.DataFrame) -> Iterator[Block]:
    yield Text(
        "A label is missing on a row that should have it, and extra on a row that should not. "
        "These estimates are rough, since on a doubtful row a mistake looks like a surprise."
    )
    drawn = labels.head(_DRAWN_LABELS)
    caption = "The labels with the most estimated mistakes."
    yield Figure("Mistakes by label", caption, partial(_draw_labels, drawn), max(len(drawn), 4))
    rows = [
        [label.name, f"{label.positives:,}", f"{label.missing:,.1f}", f"{label.extra:,.1f}"]
        for label in labels.itertuples()
    ]
    table = partial(Table, headings=["label", "positives", "missing", "extra"])
    yield from _start_and_all(
        table("Estimated mistakes, most first", rows=rows[:_SHOWN]),
        table(f"All {len(rows):,} labels", rows=rows, searchable=True),
    )


def _conflicts(conflicts: pd.DataFrame) -> Iterator[Block]:
    if conflicts.empty:
        return
    yield Text("These rows have the same features, so no model can tell them apart.")
    rows = [
        [listed(numbers, 8).replace("'", ""), listed(labels)]
        for numbers, labels in conflicts.head(_ON_PAGE).itertuples(index=False)
    ]
    table = partial(Table, headings=["rows", "labels that differ"], left=(0, 1))
    yield from _start_and_all(
        table(f"The first {len(rows[:_SHOWN])}", rows=rows[:_SHOWN]),
        table(f"The first {len(rows):,}", rows=rows, searchable=True),
    )


def _draw_labels(labels: pd.DataFrame, ax: "Axes") -> None:
    from skewless.report.figures import style

    places = range(len(labels))
    style.prepared(ax).barh(places, labels["missing"], color=style.BLUE, label="missing")
    ax.barh(places, labels["extra"], left=labels["missing"], color=style.ORANGE, label="extra")
    style.name_rows(ax, labels["name"])
    style.legend_above(ax)
    ax.set_xlabel("estimated mistakes")
