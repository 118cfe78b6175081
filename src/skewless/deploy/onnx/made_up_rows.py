"""Rows on which to compare a graph with its model. A model holds none, so they are made up.

They have usual, missing, unseen and oddly spelt values, and values on either side of trees' splits.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from skewless.columns.base import ColumnEncoder
from skewless.columns.category import Category, CategoryEncoder, category_key
from skewless.columns.date import Date, DateEncoder
from skewless.columns.keywords import KeywordEncoder
from skewless.columns.number import Number, NumberEncoder
from skewless.columns.rare import is_hashed
from skewless.columns.text import TextEncoder
from skewless.core.types import Array
from skewless.deploy.onnx.numbers import DAY_SECONDS, LAST_SECOND
from skewless.model.model import Model
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import Chain, Composition, Sequential
from skewless.predictors.derived import Pairs, Subset
from skewless.predictors.trees import Trees

_ODD_STRINGS = ["", " ", "N/A", "never seen!", "Ünseen\u00a0ΦΩΣ 語 🙂", "-007.50"]
_MOST_TERMS_IN_TEXT = 12


def make_rows(model: Model, n_rows: int, seed: int = 0) -> pd.DataFrame:
    """Return rows with the model's columns, in which dates are parsed and vectors are apart."""
    random = np.random.default_rng(seed)
    maker = _Maker(model, n_rows, random)
    # Each encoder offers some pools of values, and a cell is equally likely to be from any pool.
    draws: dict[str, list[Array]] = defaultdict(list)
    first_feature = 0
    for encoder in model.encoding.encoders:
        for at, column in enumerate(encoder.columns):
            pools = maker.pools(encoder, at, first_feature + at)
            draws[column] += [random.choice(pool, n_rows) for pool in pools if len(pool)]
        first_feature += len(encoder.sources())

    columns = {}
    for name, own in model.schema.columns.items():
        chosen = random.integers(len(draws[name]), size=n_rows)
        columns[name] = np.array(draws[name])[chosen, np.arange(n_rows)]
        if isinstance(own, Date):
            moments = np.datetime64(0, "us") + columns[name].astype("timedelta64[s]")
            columns[name] = pd.DatetimeIndex(moments, tz="UTC" if own.has_zone else None)
    if (alerts := model.rule.alerts) and alerts.cost_column:
        amounts = (alerts.alert_cost or 1) * random.lognormal(1, 2, n_rows)
        signs = random.choice([1, 1, 1, -1, np.nan], n_rows)
        columns.setdefault(alerts.cost_column, amounts * signs)
    return pd.DataFrame(columns)


class _Maker:
    """Makes the pools of values."""

    def __init__(self, model: Model, size: int, random: np.random.Generator) -> None:
        self.model = model
        self.size = size
        self.random = random
        features = np.arange(len(model.encoding.sources()))
        splits = [np.empty((2, 0)), *_splits(model.predictor.to_plain(), features)]
        split_features, thresholds = np.hstack(splits)
        self._thresholds = thresholds
        self._splits_of = pd.Series(thresholds).groupby(split_features.astype(int)).indices

    def pools(self, encoder: ColumnEncoder, at: int, feature: int) -> list[Array]:
        """Return the pools of one of an encoder's columns, given its first feature in the model."""
        if isinstance(encoder, DateEncoder):
            return self._seconds(encoder, feature)
        if isinstance(encoder, NumberEncoder):
            return self._numbers(encoder, at, feature)
        if isinstance(encoder, CategoryEncoder):
            return self._categories(encoder)
        assert isinstance(encoder, TextEncoder | KeywordEncoder)
        terms = encoder.terms if isinstance(encoder, TextEncoder) else encoder.words
        return [self._texts([term for term in terms if not is_hashed(term)])]

    def _numbers(self, encoder: NumberEncoder, at: int, feature: int) -> list[Array]:
        low, span = encoder.low[at], encoder.span[at]
        usual = low + span * self.random.uniform(-0.1, 1.1, self.size)
        odd = [np.nan, np.nan, np.inf, 0, low, low + span, low - span, encoder.fill[at]]
        thresholds = self._thresholds[self._splits_of.get(feature, [])]
        thresholds = self.random.permutation(thresholds[np.abs(thresholds) < 1e6])[: self.size]
        edges = _edges(thresholds, low, span)
        return [usual, np.append(usual.round()[: len(odd)], odd), edges, edges]

    def _seconds(self, encoder: DateEncoder, feature: int) -> list[Array]:
        """Draw days as numbers are drawn, and move each by up to a second, across any edge."""
        pools = [days * DAY_SECONDS for days in self._numbers(encoder, 0, feature)]
        pools = [np.floor(pool) + self.random.integers(-1, 2, len(pool)) for pool in pools]
        return [np.where(np.abs(pool) < LAST_SECOND, pool, np.nan) for pool in pools]

    def _categories(self, encoder: CategoryEncoder) -> list[Array]:
        own = self.model.schema.columns[encoder.columns[0]]
        spelt = [name for name in encoder.categories if not is_hashed(name)]
        spelt = self.random.permutation(np.array(spelt, object))[: self.size].tolist()
        if isinstance(own, Number):
            return [np.array([name or np.nan for name in spelt], float), np.array([np.nan, -0.25])]
        odd = [*_ODD_STRINGS, *(f" {name.upper().replace(' ', '  ')}\t" for name in spelt)]
        if isinstance(own, Category):  # the model itself refuses a cell with several readings
            odd = [cell for cell in odd if len(own.readings(category_key(cell))) <= 1]
        return [np.array(pool, object) for pool in (spelt, spelt, odd)]

    def _texts(self, terms: list[str]) -> Array:
        words = np.array([*terms, *_ODD_STRINGS], object)
        texts = []
        for n_terms in self.random.integers(1, _MOST_TERMS_IN_TEXT, self.size):
            text = " ".join(self.random.choice(self.random.choice(words, n_terms), n_terms))
            texts.append(text if n_terms % 3 else f"{text.title()}, isn't it?")
        return np.array([*texts, *_ODD_STRINGS * (1 + self.size // 100)], object)


def _edges(thresholds: Array, low: float, span: float) -> Array:
    """Find by bisection the last number that is left of each split, and the first that is right."""
    guesses = thresholds * span + low
    margins = 1e-14 * (np.abs(guesses) + span)
    left, right = guesses - margins, guesses + margins
    for _ in range(60):
        middle = (left + right) / 2
        goes_left = (middle - low) / span <= thresholds
        left, right = np.where(goes_left, middle, left), np.where(goes_left, right, middle)
    return np.concatenate([left, right])


def _splits(predictor: Predictor, origins: Array) -> Iterator[Array]:
    """Yield the features and the thresholds of splits, as two rows.

    `origins` has the encoded feature that each of the predictor's own is, or -1 for a derived one.
    """
    if isinstance(predictor, Trees):
        is_split = predictor.features >= 0
        yield np.array([origins[predictor.features[is_split]], predictor.thresholds[is_split]])
    elif isinstance(predictor, Sequential):
        for step in predictor.members:
            yield from _splits(step, origins)
            if isinstance(step, Subset):
                origins = origins[step.features]
            elif isinstance(step, Pairs):
                origins = np.append(origins, np.full(len(step.first), -1))
            else:
                return
    elif isinstance(predictor, Composition):
        for member in predictor.members:
            yield from _splits(member, origins)
            if isinstance(predictor, Chain):
                origins = np.append(origins, -1)
