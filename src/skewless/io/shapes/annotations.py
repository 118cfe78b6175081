"""The exports of Label Studio and Prodigy, in which labels stand among the tool's own records."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skewless.core.types import Array
from skewless.core.words import counted, listed
from skewless.labels.tag_text import tags_in
from skewless.table.cells import as_text, cell_text, plain_value
from skewless.table.literals import parse_literal
from skewless.table.raw import RawTable
from skewless.table.table import Table, with_columns

_STUDIO_RECORDS = {"annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
_PRODIGY_RECORDS = {"answer", "accept", "options", "config", "tokens", "spans", "meta", "score"}


def without_tool_records(raw: RawTable) -> RawTable:
    """If a sheet is such an export, mark its labels, its skipped rows and what is no feature."""
    names = set(raw.table.names)
    if raw.table.is_sparse:
        return raw
    if {"data", "annotations"} <= names and _holds_tasks(raw.table):
        return _studio_tasks(raw)
    if {"annotator", "annotation_id", "lead_time"} <= names:
        unlabelled = (as_text(raw.table.column("annotation_id")) == "").to_numpy()
        return _marked(raw, "Label Studio", names & _STUDIO_RECORDS, unlabelled)
    if "answer" in names and names & {"accept", "_task_hash"}:
        answers = as_text(raw.table.column("answer"))
        if answers.isin(["accept", "reject", "ignore", ""]).all():
            return _prodigy(raw, answers)
    return raw


def _marked(raw: RawTable, tool: str, records: set[str], unlabelled: Array) -> RawTable:
    if records:
        note = f"{tool}'s own records are not learnt from: {listed(sorted(records))}."
        raw = replace(raw, left_out=raw.left_out | records).noting(note)
    if not unlabelled.any():
        return raw
    note = f"The labels of {counted(int(unlabelled.sum()), 'skipped row')} are unknown."
    return replace(raw, unlabelled=unlabelled).noting(note)


def _annotations(cell: object) -> list[dict[str, Any]]:
    value = parse_literal(cell) if isinstance(cell, str) and cell else plain_value(cell)
    items = value if isinstance(value, list) else []
    return [i for i in items if isinstance(i, dict) and isinstance(i.get("result"), list)]


def _holds_tasks(table: Table) -> bool:
    return any(_annotations(cell) for cell in table.column("annotations"))


def _studio_tasks(raw: RawTable) -> RawTable:
    """Replace each task's annotations by the choices in them."""
    tasks = [
        [a for a in _annotations(cell) if a.get("was_cancelled") != "True"]
        for cell in raw.table.column("annotations")
    ]
    choices = [[pair for annotation in task for pair in _choices(annotation)] for task in tasks]
    has_several_questions = len({question for pairs in choices for question, _ in pairs}) > 1
    cells = [
        [f"{question}: {tag}" if has_several_questions else tag for question, tag in pairs]
        for pairs in choices
    ]
    frame = raw.table.values
    frame = with_columns(frame, {"annotations": pd.Series(cells, frame.index, dtype=object)})
    raw = replace(raw, table=Table.of(frame), labels=["annotations"])
    if shared := sum(len(task) > 1 for task in tasks):
        raw = raw.noting(
            f"Where a task has several annotations ({counted(shared, 'row')}), it gets every "
            "label that any of them gives."
        )
    records = set(frame.columns) - {"id", "data", "annotations"}
    return _marked(raw, "Label Studio", records, np.array([not task for task in tasks]))


def _choices(annotation: dict[str, Any]) -> list[tuple[str, str]]:
    """Return the question and the tag of each choice. Free text and ratings are not labels."""
    pairs = []
    for result in annotation["result"]:
        value = result.get("value") if isinstance(result, dict) else None
        for key, chosen in value.items() if isinstance(value, dict) else ():
            if key in ("choices", "taxonomy") or key.endswith("labels"):
                pairs += [(str(result.get("from_name")), tag) for tag in tags_in({key: chosen})]
    return pairs


def _prodigy(raw: RawTable, answers: pd.Series) -> RawTable:
    names = raw.table.names
    records = {name for name in names if name in _PRODIGY_RECORDS or name.startswith("_")}
    if "accept" in names:
        raw = replace(raw, labels=["accept"])
        return _marked(raw, "Prodigy", records - {"accept"}, (answers != "accept").to_numpy())
    skipped = ~answers.isin(["accept", "reject"]).to_numpy()
    if "label" not in names or "spans" in names:
        return _marked(raw, "Prodigy", records, skipped | (answers == "reject").to_numpy())

    # Each row answers yes or no for one label, and says nothing of the others.
    asked = raw.table.column("label").map(cell_text)
    labels = sorted(set(asked) - {""})
    columns = {label: (answers == "accept").astype(float).where(asked == label) for label in labels}
    table = raw.table.select([name for name in names if name != "label"])
    raw = replace(
        raw,
        table=table.hstack(pd.DataFrame(columns)),
        labels=labels,
        sheet_columns=raw.sheet_columns | {"label": labels},
        blanks_are_unknown=True,
    )
    return _marked(raw, "Prodigy", records, skipped)
