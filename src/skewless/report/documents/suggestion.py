"""The rows to label next."""

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from skewless.core.words import counted, listed
from skewless.report.document import Answer, Block, Document, Figure, PageOnly, Section, Table, Text
from skewless.report.words import number
from skewless.workflow.suggest import Suggestion

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DRAWN_LABELS = 15
_ON_PAGE = 1000


def document(result: Suggestion) -> Document:
    """Describe how a batch is spread over the labels, and list its rows."""
    labels = result.labels.sort_values("chosen_for", ascending=False, kind="stable")
    served = labels[labels["chosen_for"] > 0]
    points = {
        "Chosen for": f"{listed(served['name'], 5)}.",
        "Next": (
            "The labels of these rows are the model's guesses. Correct every row, and then train "
            "on the earlier rows and these together, with `stack`."
        ),
    }
    drawn = served.head(_DRAWN_LABELS)
    caption = "The labels that most rows were chosen for."
    blocks: list[Block] = [
        Answer(f"Label these {counted(len(result.picks), 'row')} next.", points),
        Text(
            "Each row is counted under the label that it should help most. Labels with few "
            "positives in training come first."
        ),
        Figure("Rows by label", caption, partial(_draw_labels, drawn), max(len(drawn), 4)),
        _labels(served),
        PageOnly(lambda: [Section("The rows", [_picks(result.picks)])], exported=True),
    ]
    picks = result.picks.assign(suggested=result.picks["suggested"].map("|".join))
    return Document(
        "suggestion",
        "Rows to label next",
        f"{len(picks):,} of {counted(result.pool_rows, 'row')}",
        blocks,
        result.notes,
        result.call,
        frames=lambda: {"picks": picks, "labels": result.labels},
    )


def _labels(labels: pd.DataFrame) -> Table:
    counts = labels[["positives", "chosen_for", "suggested"]].astype(float).to_numpy()
    rows = [
        [name, *(number(count, ",.0f") for count in own)]
        for name, own in zip(labels["name"], counts, strict=True)
    ]
    headings = ["label", "positives in training", "rows chosen for it", "suggested on"]
    return Table("Each label that rows were chosen for", headings, rows, searchable=True)


def _picks(picks: pd.DataFrame) -> Table:
    rows = [
        [str(pick.row), pick.label, number(pick.score, ".2f"), ", ".join(pick.suggested)]
        for pick in picks.head(_ON_PAGE).itertuples()
    ]
    headings = ["row of the pool", "chosen for", "its score", "suggested labels"]
    title = f"The first {len(rows):,}, most useful first"
    return Table(title, headings, rows, left=(0, 1, 3), searchable=True)


def _draw_labels(labels: pd.DataFrame, ax: "Axes") -> None:
    from skewless.report.figures import style

    bars = style.prepared(ax).barh(range(len(labels)), labels["chosen_for"], color=style.BLUE)
    ax.bar_label(bars, fmt="{:,.0f}", padding=2, fontsize="small")
    style.name_rows(ax, labels["name"])
    ax.locator_params(axis="x", integer=True)
    ax.margins(x=0.14)
    ax.set_xlabel("rows chosen")
