"""Checking the JSON objects of a request, before the model's schema reads them."""

from collections.abc import Collection, Iterable
from typing import Any, TypeAlias

from skewless.core.errors import InputError
from skewless.table.names import name_key

Record: TypeAlias = dict[str, Any]


class RecordCleaner:
    """Keeps the `needed` and the `optional` columns of JSON objects, under the model's names.

    Other keys are dropped. Each would become a column of every row, so a list in which every
    object has keys of its own would take memory as the square of its length.

    The columns in `keys`, such as an entity, match rows with each other, so hold single values.
    """

    def __init__(
        self,
        needed: Collection[str],
        optional: Iterable[str | None] = (),
        keys: Iterable[str | None] = (),
    ) -> None:
        self._keys = list(filter(None, keys))
        self._needed = set(needed)
        self._names = {*needed, *filter(None, optional)}
        self._by_key = {name_key(name): name for name in self._names}

    def clean(self, given: object) -> list[Record]:
        """Return a list of objects, and refuse anything else: the schema takes text for a path."""
        if not isinstance(given, list) or not all(isinstance(row, dict) for row in given):
            raise InputError("Rows must be JSON objects, with a key for each column.")
        records = [row if row.keys() <= self._names else self._renamed(row) for row in given]
        if len(records) > 1:
            self._require_same_columns(records)
        for name in self._keys:
            for number, row in enumerate(records, start=1):
                if isinstance(row.get(name), list | dict):
                    cause = f"{name!r} must be a single value, and not a list or an object."
                    raise InputError(cause, line=number, column=name, unit="row")
        return records

    def _renamed(self, row: Record) -> Record:
        own = {key: value for key, value in row.items() if key in self._names}
        for key in [key for key in row if key not in own]:
            if name := self._by_key.get(name_key(key)):
                own.setdefault(name, row[key])
        return own

    def _require_same_columns(self, records: list[Record]) -> None:
        """Refuse a row that lacks a column which others have, as it would be refused alone."""
        present = self._needed & set().union(*records)
        for number, row in enumerate(records, start=1):
            if not present <= row.keys():
                name = min(present - row.keys())
                cause = f"This row lacks the column {name!r}; send null for a missing value."
                raise InputError(cause, line=number, column=name, unit="row")
