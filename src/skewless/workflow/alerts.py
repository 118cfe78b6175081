"""`alerts`: the rows that a model flags, with its reasons, for a person to confirm or dismiss."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skewless.core.arrays.checks import check_count
from skewless.core.progress import Progress, no_progress
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.data.dataset import Dataset
from skewless.data.schema import stated_options
from skewless.inspection.explainer import Account
from skewless.io.loading import paths_of
from skewless.metrics.estimates import case_labels
from skewless.model.model import Model
from skewless.model.outputs import Outputs
from skewless.table.options import Source
from skewless.table.table import Table
from skewless.workflow.results import Call, Reportable
from skewless.workflow.review import (
    Item,
    Review,
    as_training_rows,
    csv_cells,
    file_name,
    most_items,
    row_views,
    without_nesting,
)
from skewless.workflow.rounds import next_command

_LIKELY_LABELS = 5


@dataclass(frozen=True, eq=False)
class Alerts(Reportable):
    """The rows that a model flags. On their page, a person confirms or dismisses each.

    Attributes
    ----------
    rows, flagged_rows : int
        How many rows were predicted, and how many of them have an alert.
    labels : DataFrame
        A row per label: its `name` and its number of `alerts`.
    review : Review
        What the page shows: at most 1,000 rows, with each label's highest scores first.
    warnings : list of str
        How the rows differ from training's.
    notes : list of str
    about : dict
        The names of the model and of the file.
    """

    rows: int
    flagged_rows: int
    labels: pd.DataFrame = field(repr=False)
    review: Review = field(repr=False)
    warnings: list[str]
    notes: list[str]
    about: dict[str, str]
    call: Call = field(repr=False)


class _Flagged(NamedTuple):
    """Some rows with alerts: their positions in the source, their cells, and their predictions."""

    positions: Array
    raw: Table
    features: Table
    scores: Array
    flags: Array

    def take(self, rows: Array) -> "_Flagged":
        """Return some of the rows."""
        tables = self.raw.take(rows), self.features.take(rows)
        return _Flagged(self.positions[rows], *tables, self.scores[rows], self.flags[rows])


def alerts(
    model: Model,
    source: Source | Dataset,
    *,
    why: int = 3,
    top_k: int | None = None,
    at_least_one: bool = False,
    past_alerts: Source = None,
    progress: Progress = no_progress,
    **reading: Any,
) -> Alerts:
    """Gather the rows that a model flags, for a page on which reviewing them makes new labels.

    Of a column of classes, any class but training's commonest is an alert.

    Parameters
    ----------
    model : Model
    source : path, frame or Dataset
    why : int, default=3
        The most reasons to give for each alert.
    top_k, at_least_one, past_alerts
        As in `Model.predict`.
    progress : callable, optional
        Called with the rows done, about how many there are, and a description.
    **reading
        The arguments of `read` in which a new file may differ, such as `sheet` and `decimal`.

    Returns
    -------
    Alerts
        Give it to `Report`, or show it in a notebook.

    Examples
    --------
    >>> import skewless as sk
    >>> model = sk.train(sk.read(sk.make_sample(200), labels="faults"), "plain")
    >>> today = sk.make_sample(50, random_state=1)
    >>> sk.alerts(model, today).flagged_rows == int(model.predict(today).any(axis=1).sum())
    True
    """
    call = Call.of(alerts, locals())
    check_count("`why`", why)
    schema, options = model.schema, stated_options(reading)
    is_alert = _alert_labels(model)
    most = most_items(len(schema.layout.file_columns or schema.columns))
    chunks: list[_Flagged] = []
    counts = np.zeros(len(is_alert), int)
    n_rows = n_flagged = 0
    stats = None
    notes = []
    outputs = Outputs(top_k, at_least_one, past_alerts=past_alerts)
    for rows, decision in model.alerter.decide_chunks(source, options, outputs):
        progress(n_rows, round((n_rows + len(rows)) / rows.raw.share_read), "Gathering the alerts")
        if decision is None:
            scores = np.vstack(list(model.score_batches(rows.features)))
            flags = model.decide(scores, top_k, at_least_one) * is_alert
        else:
            scores, flags = decision.scores, decision.flags * is_alert
        positions = n_rows + np.arange(len(rows))
        chunk = _Flagged(positions, rows.raw.table, rows.features, scores, flags)
        chunks.append(chunk.take(_most_urgent(scores, flags, most)))
        counts += flags.sum(axis=0)
        n_rows += len(rows)
        n_flagged += int(flags.any(axis=1).sum())
        stats = model.monitor.count(rows.features, scores) + stats
        notes += rows.notes
    assert stats is not None

    all_scores = np.vstack([chunk.scores for chunk in chunks])
    order = _most_urgent(all_scores, np.vstack([chunk.flags for chunk in chunks]), most)
    chosen = np.concatenate([chunk.positions for chunk in chunks])[order]
    # The saved file must have lists and records as the training file has them, unopened.
    unopened = None
    if schema.layout.nesting.columns:
        unopened = without_nesting(schema).load(source, options).table
    items: dict[int, Item] = {}
    for chunk in chunks:
        kept = chunk.take(np.flatnonzero(np.isin(chunk.positions, chosen)))
        cells = kept.raw if unopened is None else unopened.take(kept.positions)
        table, layout_notes = as_training_rows(schema, cells)
        items |= {item.row - 1: item for item in _items(model, kept, table, why)}

    name = file_name(Path(rows.name).stem, "reviewed")
    command = next_command(model, name, [Path(path).parent for path in paths_of(source)])
    ordered = [items[position] for position in chosen]
    return Alerts(
        rows=n_rows,
        flagged_rows=n_flagged,
        labels=pd.DataFrame({"name": model.label_names, "alerts": counts})[is_alert],
        review=Review.of_batch(schema, table.names, ordered, name, command),
        warnings=[finding.message for finding in model.monitor.findings(stats)],
        notes=list(dict.fromkeys(notes + layout_notes)),
        about={"Model": model.title, "File": rows.name},
        call=call,
    )


def _alert_labels(model: Model) -> Array:
    """Mark the labels that raise an alert: all, but for the commonest of exclusive classes."""
    labels = model.to_frame()
    if "positives" not in labels:
        return np.ones(len(labels), bool)
    return case_labels(labels["positives"], exclusive=model.rule.exclusive)


def _most_urgent(scores: Array, flags: Array, most: int) -> Array:
    """Return the flagged rows in order: each label's highest score, then each one's second, ...

    Ordering by the score alone would leave out a rare label, whose scores are low.
    """
    rows = np.flatnonzero(flags.any(axis=1))
    alert_scores = pd.DataFrame(np.where(flags[rows], scores[rows], np.nan))
    ranks = alert_scores.rank(method="first", ascending=False).min(axis=1)
    return rows[np.lexsort((-alert_scores.max(axis=1), ranks))[:most]]


def _items(model: Model, flagged: _Flagged, table: Table, why: int) -> list[Item]:
    """Describe flagged rows. `table` has them in the columns of the saved file."""
    if len(table) == 0:
        return []
    names = model.schema.codec.values
    # A pipeline that encodes the columns itself cannot be explained.
    accounts: list[dict[int, Account]] = [{}] * len(table)
    if model.encoding.encoders:
        accounts = model.explainer.accounts(flagged.features, flagged.flags, why)
    ordinary = np.flatnonzero(~_alert_labels(model)).tolist()
    can_dismiss = bool(ordinary) or not model.rule.exclusive
    views = row_views(model.schema, flagged.raw)
    items = []
    for row, cells in enumerate(csv_cells(table.frame())):
        scores = flagged.scores[row]
        labels = np.flatnonzero(flagged.flags[row]).tolist()
        reasons = [
            f"{names[label]} has the score {scores[label]:.2f}"
            + (f": {accounts[row][label].text}" if label in accounts[row] else "")
            for label in labels
        ]
        item = Item(
            row=int(flagged.positions[row]) + 1,
            question=f"Flagged for {listed([names[label] for label in labels])}. Is that right?",
            view=views[row],
            reasons=reasons,
            proposed=labels,
            otherwise=ordinary if can_dismiss else None,
            likely=np.argsort(-scores)[:_LIKELY_LABELS].tolist(),
            cells=cells,
        )
        items.append(item)
    return items
