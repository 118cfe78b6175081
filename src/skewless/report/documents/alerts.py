"""The rows that a model flags, to confirm or dismiss."""

from skewless.core.words import counted, listed
from skewless.report.document import Answer, Block, Document, Queue, Section, Table, Warnings
from skewless.workflow.alerts import Alerts

_GUIDE = (
    "Confirm saves the row with just the labels that are ticked, so change them first if some are "
    "wrong or missing. Dismiss saves it with no label, or in the commonest class. A skipped row is "
    "not saved."
)


def document(result: Alerts) -> Document:
    """Count the alerts, and put their rows in a queue."""
    labels = result.labels.sort_values("alerts", ascending=False, kind="stable")
    queued = len(result.review.items)
    points = {}
    if queued:
        points["Most often"] = f"{listed(labels['name'][labels['alerts'] > 0][:3])}."
    if queued < result.flagged_rows:
        points["On this page"] = f"The {queued:,} with the highest scores for their labels."
    headline = f"The model flags {result.flagged_rows:,} of {counted(result.rows, 'row')}."
    blocks: list[Block] = [Answer(headline, points), Warnings(result.warnings)]
    if queued:
        blocks.append(Section("Review", [Queue(result.review, _GUIDE, "Confirm", "Dismiss")]))
    rows = [
        [name, f"{count:,}", f"{count / result.rows:.2%}"]
        for name, count in labels.itertuples(index=False)
    ]
    table = Table("", ["label", "alerts", "alert rate"], rows, searchable=True)
    return Document(
        "alerts",
        "Alerts to review",
        counted(int(labels["alerts"].sum()), "alert"),
        [*blocks, Section("Each label", [table])],
        result.notes,
        result.call,
        frames=lambda: {"labels": result.labels},
        about=result.about,
        holds_rows=queued > 0,
    )
