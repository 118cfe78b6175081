"""The rows to label next."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from skewless.core.words import counted, listed
from skewless.report.document import (
    Answer,
    Block,
    Command,
    Document,
    Figure,
    PageOnly,
    Queue,
    Section,
    Table,
    Text,
)
from skewless.report.words import number
from skewless.workflow.review import (
    Item,
    Review,
    csv_cells,
    file_name,
    is_reshaped,
    most_items,
    row_views,
)
from skewless.workflow.suggest import Suggestion

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DRAWN_LABELS = 15
_GUIDE = (
    "The ticked labels are the model's guesses, and these are the rows that it is least sure of. "
    "Tick just the labels that the row has, and accept it. A skipped row is not saved."
)


def document(result: Suggestion) -> Document:
    """Describe how a batch is spread over the labels, and list its rows."""
    labels = result.labels.sort_values("chosen_for", ascending=False, kind="stable")
    served = labels[labels["chosen_for"] > 0]
    points = {
        "Chosen for": f"{listed(served['name'], 5)}.",
        "Next": "Label them in the report's queue, or replace each '?' in the saved table.",
    }
    purpose = "Then train, with the labelled file in place of BATCH.csv:"
    command = (
        None if is_reshaped(result._schema) else Command(purpose, result.next_command("BATCH.csv"))
    )
    drawn = served.head(_DRAWN_LABELS)
    caption = "The labels that most rows were chosen for."
    blocks: list[Block] = [
        Answer(f"Label these {counted(len(result.picks), 'row')} next.", points, command),
        PageOnly(lambda: [_review(result)]),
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
        about=result.about,
        holds_rows=True,
    )


def _review(result: Suggestion) -> Section:
    schema = result._schema
    picks = result.picks.head(most_items(len(result._table.names)))
    table = result._table.take(np.arange(len(picks)))
    position = {name: at for at, name in enumerate(schema.codec.names)}
    items = [
        Item(
            row=pick.row,
            question="Which class is it?" if schema.codec.exclusive else "Which labels apply?",
            view=view,
            reasons=[f"chosen for {pick.label!r}, whose score is {pick.score:.2f}"],
            proposed=[position[name] for name in pick.suggested],
            otherwise=None if schema.codec.exclusive else [],
            likely=[position[pick.label]],
            cells=cells,
        )
        for pick, view, cells in zip(
            picks.itertuples(), row_views(schema, table), csv_cells(table.frame()), strict=True
        )
    ]
    name = file_name(Path(result.about["File"]).stem, "labelled")
    review = Review.of_batch(schema, table.names, items, name, result.next_command(name))
    is_cut = len(picks) < len(result.picks)
    subtitle = f"This page holds the first {len(picks):,} rows." if is_cut else ""
    return Section("Review", [Queue(review, _GUIDE, "Accept", "No label")], subtitle)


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
        for pick in picks.itertuples()
    ]
    headings = ["row of the pool", "chosen for", "its score", "suggested labels"]
    return Table("Chosen rows, most useful first", headings, rows, left=(0, 1, 3), searchable=True)


def _draw_labels(labels: pd.DataFrame, ax: "Axes") -> None:
    from skewless.report.figures import style

    bars = style.prepared(ax).barh(range(len(labels)), labels["chosen_for"], color=style.BLUE)
    ax.bar_label(bars, fmt="{:,.0f}", padding=2, fontsize="small")
    style.name_rows(ax, labels["name"])
    ax.locator_params(axis="x", integer=True)
    ax.margins(x=0.14)
    ax.set_xlabel("rows chosen")
