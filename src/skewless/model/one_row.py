"""A fast path for one row from a dict, which builds no table.

It takes only plain values, and leaves anything else to the general path: a number that could
be read in two ways, a key that is missing or spelt otherwise, and any row that might give a finding
or an error.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.columns.category import CategoryEncoder, category_key
from skewless.columns.number import NumberEncoder
from skewless.columns.text import TextEncoder
from skewless.core import limits
from skewless.core.types import Array
from skewless.model.checks.categories import CategorySummary
from skewless.model.checks.numbers import NumberSummary
from skewless.model.checks.shares import Share, never_happened
from skewless.table.cells import cell_text

if TYPE_CHECKING:
    from skewless.model.model import Model

_NUMBERS = {float, int, np.float64, np.float32, np.int64, np.int32, type(None)}
_CATEGORIES = {str, int, bool, float, np.str_, np.int64, np.float64, type(None)}
#: A number in text that no spelling reads otherwise. With three decimals it might be thousands.
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,15}(\.([0-9]{1,2}|[0-9]{4,20}))?")


@dataclass(frozen=True, eq=False)
class _Numbers:
    """Encodes the numbers of a row, if each is within `bounds` or is a gap that is usual."""

    encoder: NumberEncoder
    bounds: Array
    may_be_blank: Array

    @classmethod
    def of(cls, encoder: NumberEncoder, summary: object) -> Self:
        width = len(encoder.columns)
        bounds = np.outer([-limits.MAGNITUDE, limits.MAGNITUDE], np.ones(width))
        may_be_blank = np.ones(width, bool)
        if isinstance(summary, NumberSummary):
            watched = pd.Index(encoder.columns).get_indexer(summary.columns)
            bounds[:, watched] = summary.bounds
            gaps = Share(summary.training.gaps, summary.training.rows)
            may_be_blank[watched] = ~never_happened(gaps)
        return cls(encoder, bounds, may_be_blank)

    def features(self, row: Mapping[str, Any]) -> Array | None:
        cells = [row.get(name, ...) for name in self.encoder.columns]
        if not _NUMBERS.issuperset(map(type, cells)) and not all(map(_is_plain_number, cells)):
            return None
        values = np.array(cells, np.float64)
        is_within = (self.bounds[0] <= values) & (values <= self.bounds[1])
        is_usual = is_within | (np.isnan(values) & self.may_be_blank)
        return self.encoder.scaled(values) if is_usual.all() else None


def _is_plain_number(cell: object) -> bool:
    return type(cell) in _NUMBERS or (type(cell) is str and bool(_PLAIN_NUMBER.fullmatch(cell)))


@dataclass(frozen=True, eq=False)
class _Text:
    """Encodes one text of a row, unless it is blank."""

    encoder: TextEncoder

    def features(self, row: Mapping[str, Any]) -> Array | None:
        cell = row.get(self.encoder.columns[0])
        if not isinstance(cell, str) or not cell.strip():
            return None
        return self.encoder.weighted([cell.strip()]).toarray()[0]


@dataclass(frozen=True, eq=False)
class _Category:
    """Encodes one category of a row, if it is known or new ones are usual."""

    encoder: CategoryEncoder
    may_be_new: bool

    @classmethod
    def of(cls, encoder: CategoryEncoder, summary: object) -> Self:
        if not isinstance(summary, CategorySummary):
            return cls(encoder, may_be_new=True)
        return cls(encoder, not never_happened(Share(summary.unseen, summary.rows)))

    def features(self, row: Mapping[str, Any]) -> Array | None:
        cell = row.get(self.encoder.columns[0], ...)
        if type(cell) not in _CATEGORIES:
            return None
        if isinstance(cell, float) and not (abs(cell) < 2**53 or math.isnan(cell)):
            return None
        key = category_key(cell_text(cell), self.encoder.normalise)
        features = np.zeros(len(self.encoder.categories))
        if key in self.encoder.positions:
            features[self.encoder.positions[key]] = 1
        elif not (key and self.may_be_new):
            return None
        return features


@dataclass(frozen=True, eq=False)
class OneRow:
    """Scores single rows for a model whose columns are all numbers, categories or text."""

    parts: list[_Numbers | _Category | _Text]
    is_sparse: bool

    @classmethod
    def of(cls, model: "Model") -> Self | None:
        """Return the fast path, or None if the model cannot have one."""
        schema = model.schema
        is_reshaped = schema.records or schema.vectors or schema.lists or schema.item_key
        if is_reshaped or not model.predictor.is_plain or not model.encoding.encoders:
            return None
        parts: list[_Numbers | _Category | _Text] = []
        for encoder in model.encoding.encoders:
            summary = model.baseline and model.baseline.summary_of(encoder)
            if type(encoder) is NumberEncoder:
                parts.append(_Numbers.of(encoder, summary))
            elif type(encoder) is CategoryEncoder:
                parts.append(_Category.of(encoder, summary))
            elif isinstance(encoder, TextEncoder):
                parts.append(_Text(encoder))
            else:
                return None
        return cls(parts, model.encoding.is_always_sparse)

    def scores(self, model: "Model", row: Mapping[str, Any]) -> Array | None:
        """Return 1 × labels scores, or None if the row needs the general path."""
        blocks = []
        with np.errstate(all="ignore"):
            for part in self.parts:
                try:
                    features = part.features(row)
                except OverflowError:  # an integer that no float can hold
                    return None
                if features is None:
                    return None
                blocks.append(features)
            X = np.concatenate(blocks)[None]
            if not np.isfinite(X).all():
                return None
            scores = model.predictor.scores(sparse.csr_matrix(X) if self.is_sparse else X)
        return scores if np.isfinite(scores).all() else None
