"""From the body of a request to its answer. It knows nothing of HTTP."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from skewless.columns.parsing import parse_columns
from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.parallel.kernels import can_compile
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.data.schema import AS_TRAINING, NewRows, stated_options
from skewless.deploy.server.earlier import HistoryReader, PastAlertReader
from skewless.deploy.server.records import Record, RecordCleaner
from skewless.inspection.drift import BatchStats
from skewless.model.model import Model
from skewless.table.raw import RawTable
from skewless.table.table import RecordTable

#: The rows of one request, times the model's labels.
MOST_SCORES = 1_000_000
#: The read options that say how a cell is written, and so apply to JSON too.
_CELL_OPTIONS = ("decimal", "dates", "date_format")


class Answer(NamedTuple):
    """The JSON values to send back, and the counts of the rows, if there were any."""

    content: Record | list[Record]
    stats: BatchStats | None


class Scorer:
    """Answers requests for one model. It keeps nothing between them, so threads can share it.

    Attributes
    ----------
    columns : list of str
        Those that each row must have.
    history : HistoryReader or None
        None unless the model learns from earlier rows.
    past_alerts : PastAlertReader or None
        None unless it has a cooldown or a "top" policy.
    parts : list of str
        The keys that a body may have beside "rows". If there are none, it is just the rows.
    """

    def __init__(self, model: Model, reading: Mapping[str, Any]) -> None:
        self.model = model
        # Each object is one row, however training's file was laid out.
        flat = replace(model.schema.options, one_row_per=None, transpose=False, join=None)
        self._schema = schema = replace(model.schema, options=flat)
        stated = {name: reading[name] for name in _CELL_OPTIONS if reading.get(name)}
        self._options = stated_options(stated)

        self.history = self.past_alerts = None
        self.parts: list[str] = []
        self.columns = schema.needed
        if schema.history is not None:
            self.history = HistoryReader(schema, model.prepare_history(**reading))
            self.parts += ["history", "related"] if self.history.related else ["history"]
        elif unused := [name for name, given in reading.items() if given and name not in stated]:
            raise InputError(
                f"`{unused[0]}` has no effect, since this model learns from no history."
            )
        rule = model.rule.alerts
        if rule and rule.spans_rows:
            self.past_alerts = PastAlertReader(schema, rule)
            self.parts.append("past_alerts")
            self.columns = [*self.columns, *self.past_alerts.columns]
        if rule and rule.cost_column:
            self.columns = [*self.columns, rule.cost_column]
        self._ranks_rows = bool(
            rule and any(one.goal == "top" for one in rule.ranked_labels.values())
        )
        # A list may hold a backlog, whose earlier rows and their labels are history for the later.
        optional = [*schema.ids, *(self.history.columns if self.history else ())]
        keys = [schema.entity_column, *(schema.history.sources.needed if schema.history else ())]
        self._rows = RecordCleaner([*self.columns, *schema.layout.nesting.columns], optional, keys)

    def warm_up(self) -> None:
        """Score blank rows, so that no request waits for kernels to be loaded or compiled."""
        can_compile()
        columns = self._schema.columns
        for n_rows in (1, 2):
            blank = RawTable.numbered(RecordTable.of_records([dict.fromkeys(columns)] * n_rows))
            with suppress(InputError):  # a user's own pipeline may take no missing values
                list(self.model.score_batches(parse_columns(blank, columns, AS_TRAINING)[0]))

    def answer(self, body: object, why: int | None = None) -> Answer:
        """Answer for one row, or for a list of them."""
        parts = self._parts_of(body)
        is_one = isinstance(parts["rows"], dict)
        if is_one and self._ranks_rows:
            raise InputError(
                "This model flags the highest scores of each period, so a row cannot be decided "
                'alone. Send the period\'s rows as one list, in {"rows": [...], "past_alerts": []}.'
            )
        records = self._rows.clean([parts["rows"]] if is_one else parts["rows"])
        if not records:
            return Answer([], None)
        n_scores = len(records) * len(self.model.thresholds)
        limits.check_limit(n_scores, MOST_SCORES, "scores", "send fewer rows in each request")
        past_alerts = self.past_alerts.read(parts) if self.past_alerts else None
        options = self.history.read(parts, self._options) if self.history else self._options
        rows = self._schema.read(records, options)

        model = self.model
        if model.rule.alerts is None:
            scores = np.vstack(list(model.score_batches(rows.features)))
            flags = model.decide(scores)
        else:
            scores, flags, _ = model.alerter.decide(rows, past_alerts)
        answers = self._answers(rows, scores, flags, why)
        return Answer(answers[0] if is_one else answers, model.monitor.count(rows.features, scores))

    def _parts_of(self, body: object) -> Record:
        """Return the body's "rows", and what it has beside them."""
        if not (
            self.parts and isinstance(body, dict) and isinstance(body.get("rows"), dict | list)
        ):
            if isinstance(body, dict) and (stray := body.keys() & {*self.parts} - {*self.columns}):
                raise InputError(f'To send {listed(stray)}, put the rows beside it, in "rows".')
            return {"rows": body}
        if unknown := body.keys() - {"rows", *self.parts}:
            raise InputError(
                f"Beside 'rows', this model takes {listed(self.parts)}, and not {listed(unknown)}."
            )
        return body

    def _answers(self, rows: NewRows, scores: Array, flags: Array, why: int | None) -> list[Record]:
        model = self.model
        names = model.schema.codec.values
        answers: list[Record] = [
            {
                "labels": [name for name, flag in zip(names, own_flags, strict=True) if flag],
                "scores": dict(zip(names, own_scores, strict=True)),
            }
            for own_flags, own_scores in zip(flags.tolist(), scores.tolist(), strict=True)
        ]
        if why:
            accounts = model.explainer.accounts(rows.features, flags, why)
            for answer, own in zip(answers, accounts, strict=True):
                answer["why"] = {
                    names[label]: {"text": one.text, **one.fields} for label, one in own.items()
                }
        return [answer | {"notes": rows.notes} for answer in answers] if rows.notes else answers
