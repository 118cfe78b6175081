"""What came before the rows of a request: history, related tables, and the alerts that went out.

The server remembers none of these between requests. It has what it was given at the start, and
a request brings the rest.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import pandas as pd

from skewless.core.errors import InputError
from skewless.core.words import listed
from skewless.data.schema import TableSchema
from skewless.deploy.server.records import Record, RecordCleaner
from skewless.history.recipe import Past
from skewless.table.options import ReadOptions
from skewless.thresholds.alerts import AlertRule


class HistoryReader:
    """Adds the `history` and `related` of a request to the past that was read at the start."""

    def __init__(self, schema: TableSchema, past: Past) -> None:
        assert schema.history is not None
        self._schema = schema
        self._past = past
        sources = schema.history.sources
        #: The columns that each row of `history` must have.
        self.columns = [*sources.needed, *sources.outcomes]
        self.columns += sources.codec.columns if sources.labels else []
        self._rows = RecordCleaner(self.columns, schema.layout.nesting.columns, sources.needed)
        #: The columns of each related table, by its name.
        self.related = {one.name: one.needed for one in schema.history.related if one.features}

    def read(self, body: Record, options: ReadOptions) -> ReadOptions:
        """Return the options with which to read the request's own rows."""
        past = self._past
        if "history" in body:
            with _naming("history"):
                rows = self._rows.clean(body["history"])
                past = past.then(self._schema.read_past(replace(options, history=rows)))
        if "related" in body:
            with _naming("related"):
                tables = self._related_tables(body["related"])
                past = past.then(self._schema.read_past(replace(options, related=tables)))
        return replace(options, history=past)

    def _related_tables(self, given: object) -> list[Record]:
        if not isinstance(given, dict) or not given.keys() <= self.related.keys():
            raise InputError(f"Give an object with rows for any of {listed(self.related)}.")
        return [
            {"name": name, "table": _frame(rows, self.related[name])}
            for name, rows in given.items()
        ]


def _frame(given: object, columns: list[str]) -> pd.DataFrame:
    rows = RecordCleaner(columns, keys=columns).clean(given)
    return pd.DataFrame(rows, columns=None if rows else columns, dtype=object)


class PastAlertReader:
    """Reads `past_alerts`: earlier rows, each with the `labels` that the server answered."""

    def __init__(self, schema: TableSchema, rule: AlertRule) -> None:
        self._codec = schema.codec
        #: The columns that each of them must have, besides `labels`.
        self.columns = list(
            filter(None, [schema.time_column, rule.cooldown and rule.entity_column])
        )
        optional = ["labels", rule.entity_column, *schema.ids]
        self._rows = RecordCleaner(self.columns, optional, [rule.entity_column])

    def read(self, body: Record) -> pd.DataFrame:
        """Return them as `predict` would have written them, with a 0/1 column for each label."""
        if "past_alerts" not in body:
            raise InputError(
                "This model's alerts depend on earlier ones, and the server remembers none. Send "
                '{"rows": [...], "past_alerts": [...]}, with an empty list if none has gone out.'
            )
        names = self._codec.values
        with _naming("past_alerts"):
            rows = self._rows.clean(body["past_alerts"])
            for number, row in enumerate(rows, start=1):
                labels = row.get("labels")
                if not isinstance(labels, list) or any(label not in names for label in labels):
                    cause = f"'labels' must be a list of some of {listed(names)}."
                    raise InputError(cause, line=number, column="labels")
        frame = pd.DataFrame(rows, columns=None if rows else self.columns, dtype=object)
        flags = {
            column: [int(name in row["labels"]) for row in rows]
            for column, name in zip(self._codec.names, names, strict=True)
        }
        return frame.drop(columns=["labels", *flags], errors="ignore").join(pd.DataFrame(flags))


@contextmanager
def _naming(part: str) -> Iterator[None]:
    """Say which part of the body an error is about, since its row is counted within that part."""
    try:
        yield
    except InputError as error:
        error.cause = f"In {part}: {error.cause}"
        raise
