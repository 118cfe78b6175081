"""Columns with many values, such as merchants or postcodes, encoded by their target statistics.

A value's *target statistic* is the rate of a label among the training rows that have the value.
`model/target_statistics.py` works them out.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.special import logit

from skewless.columns.base import FeatureGroup, Reason, ValueGroup
from skewless.columns.category import CategoryEncoder, category_key
from skewless.columns.number import tercile_name
from skewless.core.types import Array
from skewless.stats.shares import percent
from skewless.table.cells import cell_text
from skewless.table.table import Table

#: Log odds are divided by this, so that they span about as much as a scaled number does.
_LOG_ODDS_SPAN = 4
_THING = re.compile(
    r"(?i:(merchant|shop|store|seller|vendor|supplier|terminal|product|item|article|sku"
    r"|diagnosis|diag|icd|procedure|zip|plz|post[\W_]?code|postal)"
    r"[\W_]?(id|no|nr|num|number|code|key|name|\d+)?$)"
)


def names_a_thing(name: str) -> bool:
    """Whether a column is named like a place, a product or a diagnosis, and so not like a person.

    >>> [names_a_thing(name) for name in ("ProductNo", "zip_code", "patient_id", "product_price")]
    [True, True, False, False]
    """
    return bool(_THING.search(name))


@dataclass(frozen=True, kw_only=True)
class TargetEncoder(CategoryEncoder):
    """Looks each value up among `categories`, and returns its row of `lookup`.

    Attributes
    ----------
    labels : list of int
        The positions, among the model's labels, of those that have a statistic.
    rates : array, categories × labels
        Each value's rate, shrunk towards the label's `base_rates`.
    frequencies : array, one for each category
        The logarithm of each value's count, from 0 for no row to 1 for all.
    """

    kind: ClassVar = "target"
    is_one_value: ClassVar = False
    labels: list[int]
    rates: Array
    base_rates: Array
    frequencies: Array

    @cached_property
    def lookup(self) -> Array:
        """The features of each category, and a last row of zeros for any other value.

        They are the log odds of each rate less those of the base rate, and then the frequency.
        """
        log_odds = logit(self.rates.astype(float)) - logit(self.base_rates.astype(float))
        features = np.column_stack([log_odds / _LOG_ODDS_SPAN, self.frequencies])
        return np.vstack([features, np.zeros(features.shape[1])])

    def transform(self, table: Table) -> Array:
        return self.lookup[self.codes(table)]

    def feature_names(self) -> list[str]:
        parts = [f"rate of label {label + 1}" for label in self.labels]
        return [f"{self.columns[0]}: {part}" for part in [*parts, "frequency"]]

    def groups(self, spellings: Mapping[str, str]) -> list[FeatureGroup]:
        return [TargetGroup(self.columns[0], list(range(len(self.labels) + 1)), encoder=self)]

    def is_consistent(self) -> bool:
        return (
            bool(self.columns)
            and self.rates.shape == (len(self.categories), len(self.labels))
            and self.base_rates.shape == (len(self.labels),)
            and self.frequencies.shape == (len(self.categories),)
            and all(((rates > 0) & (rates < 1)).all() for rates in (self.rates, self.base_rates))
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class TargetGroup(ValueGroup):
    """All the features of a column with many values. Those of `encoder` are the last."""

    encoder: TargetEncoder
    label: int | None = None

    def for_label(self, label: int) -> Self:
        return replace(self, label=label)

    def reason(self, cell: object, encoded: Array, terciles: Array) -> Reason:
        fields, phrase = super().reason(cell, encoded, terciles)
        encoder = self.encoder
        if self.label not in encoder.labels:
            return Reason(fields, phrase)
        position = encoder.position(category_key(cell_text(cell)))
        if position < 0:
            return Reason(fields, f"{phrase} (rare or new)")
        at = encoder.labels.index(self.label)
        rate = float(f"{encoder.rates[position, at]:.3g}")
        feature = at - len(encoder.labels) - 1
        level = tercile_name(encoded[feature], *terciles[:, feature])
        phrase = f"{phrase} ({level} rate: {percent(rate)})"
        return Reason(fields | {"rate": rate, "level": level}, phrase)

    def direction(
        self, encoded: Array, contributions: Array, usual: Array, terciles: Array
    ) -> str | None:
        log_odds = encoded[:, -1 - len(self.encoder.labels) : -1]
        return "a high-rate value" if (contributions @ log_odds).max() > 0 else None
