"""What a model may want to know about its features, beyond their values."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skewless.core.errors import InputError
from skewless.core.types import Array

#: The kinds of features that add to a text's words.
WORD_FORMS = ("subwords", "word_pairs")


@dataclass(frozen=True, eq=False)
class FeatureLayout:
    """Where each feature came from. Every attribute has one value for each feature.

    Attributes
    ----------
    kinds : str array
        The kind of the feature's encoder.
    blocks : int array
        The number of that encoder. The features of one column of categories share one.
    fill_values : array
        The value that was filled in for a missing one, or NaN if there is none.
    low, span : arrays
        A number in the user's own unit is feature × span + low.
    """

    kinds: Array
    blocks: Array
    fill_values: Array
    low: Array
    span: Array

    @classmethod
    def of_numbers(cls, n_features: int) -> Self:
        """Return the layout of a matrix about which nothing more is known."""
        zeros = np.zeros(n_features)
        return cls(
            np.full(n_features, "number"), zeros.astype(int), zeros + np.nan, zeros, zeros + 1
        )

    def take(self, features: Array) -> Self:
        """Return the layout of some features."""
        return type(self)(**{name: values[features] for name, values in vars(self).items()})

    def has_kind(self, *kinds: str) -> Array:
        """Mark the features that are of any of these kinds."""
        return np.isin(self.kinds, kinds)

    def categories(self) -> list[Array]:
        """Return the one-hot features of each column of categories."""
        blocks = np.unique(self.blocks[self.has_kind("category")])
        return [np.flatnonzero(self.blocks == block) for block in blocks]


def check_layout(layout: FeatureLayout | None, n_features: int) -> FeatureLayout:
    """Return a classifier's `layout`, or that of plain numbers if it has none."""
    if layout is None:
        return FeatureLayout.of_numbers(n_features)
    if not isinstance(layout, FeatureLayout) or len(layout.kinds) != n_features:
        raise InputError("layout does not describe these features; leave it at None.")
    return layout
