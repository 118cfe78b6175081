"""The labels that are probably wrong."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from skewless.core.words import counted, listed
from skewless.report.document import (
    Answer,
    Block,
    Document,
    Figure,
    PageOnly,
    Queue,
    Section,
    Table,
    Text,
)
from skewless.report.words import shape_of
from skewless.table.cells import cell_text
from skewless.workflow.audit import Audit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The lines of a table that a terminal prints.
_SHOWN = 10
_DRAWN_LABELS = 15
_GUIDE = (
    "The likeliest mistakes come first, so stop when the rows are mostly right. Only the rows that "
    "you decide are saved, and your table is never rewritten."
)


def document(result: Audit) -> Document:
    """Describe the likeliest mistakes, how many each label has, and the conflicting copies."""
    labels = result.labels.assign(wrong=result.labels["missing"] + result.labels["extra"])
    labels = labels.sort_values("wrong", ascending=False, kind="stable")
    blocks: list[Block] = [
        _answer(result, labels),
        PageOnly(partial(_review, result)),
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
        holds_rows=len(result.suspects) > 0,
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
        "Nothing has been changed. Review the rows on the audit's page, or in a copy of the list, "
        "and give the result to `corrections`."
    )
    return Answer(headline, points)


def _review(result: Audit) -> Iterator[Block]:
    if len(result.suspects):
        yield Section("Review", [Queue(result.review, _GUIDE, "Yes, change it", "No, keep it")])


def _suspects(suspects: pd.DataFrame) -> Iterator[Block]:
    yield Text(
        "The score estimates the chance that the given value is wrong, from a held-out "
        "probability, the row's natural neighbours and its other labels."
    )
    lines = suspects.loc[:, :"reason"].assign(score=suspects["score"].map("{:.2f}".format))
    headings = lines.columns.tolist()
    rows = [[cell_text(cell) for cell in line] for line in lines.astype(object).to_numpy()]
    words = [at for at, name in enumerate(headings) if name not in ("row", "score")]
    yield Table("", headings, rows, left=words, searchable=True, brief=_SHOWN)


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
    headings = ["label", "positives", "missing", "extra"]
    yield Table("Estimated mistakes, most first", headings, rows, brief=_SHOWN)


def _conflicts(conflicts: pd.DataFrame) -> Iterator[Block]:
    if conflicts.empty:
        return
    yield Text("These rows have the same features, so no model can tell them apart.")
    rows = [
        [listed(numbers, 8).replace("'", ""), listed(labels)]
        for numbers, labels in conflicts.itertuples(index=False)
    ]
    yield Table("", ["rows", "labels that differ"], rows, left=(0, 1), brief=_SHOWN)


def _draw_labels(labels: pd.DataFrame, ax: "Axes") -> None:
    from skewless.report.figures import style

    places = range(len(labels))
    style.prepared(ax).barh(places, labels["missing"], color=style.BLUE, label="missing")
    ax.barh(places, labels["extra"], left=labels["missing"], color=style.ORANGE, label="extra")
    style.name_rows(ax, labels["name"])
    style.legend_above(ax)
    ax.set_xlabel("estimated mistakes")
