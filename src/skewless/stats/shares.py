"""Whether a share of rows has changed. Every check comes down to this.

A change must be large, by Cohen's h, and beyond luck, by Fisher's exact test. The first keeps
large batches quiet, and the second small ones.
"""

from dataclasses import dataclass

import numpy as np

from skewless.core.types import Array

#: Cohen's "small" effect, as from 0% to 1% or from 50% to 60%.
SMALL = 0.2
#: His "medium" one, as from 0% to 6% or from 50% to 74%.
MEDIUM = 0.5

#: Fewer new rows than this get no statistical test.
FEWEST_TESTED = 3
#: Training rows that it takes to say that something never happens.
_ROWS_FOR_NEVER = 100


@dataclass(frozen=True)
class Share:
    """A count out of so many rows. Either may be an array."""

    count: Array | int
    rows: Array | int

    @property
    def value(self) -> Array:
        """The share, which is 0 of no rows."""
        return self.count / np.maximum(self.rows, 1)

    def __str__(self) -> str:
        return percent(float(self.value))


def percent(share: float) -> str:
    """Write a share with enough digits that only none is 0%, and only all is 100%."""
    nearest_end = min(share, 1 - share)
    decimals = max(0, int(np.ceil(-np.log10(nearest_end))) - 1) if nearest_end > 0 else 0
    return f"{share:.{decimals}%}"


def cohens_h(seen: Share, expected: Share) -> Array:
    """Return the size of a change of share, which is negative for a fall."""
    return 2 * (np.arcsin(np.sqrt(seen.value)) - np.arcsin(np.sqrt(expected.value)))


def change(seen: Share, expected: Share, least: float, alpha: float) -> Array:
    """Return Cohen's h where it is at least `least` in size and significant, and 0 elsewhere."""
    if np.max(seen.rows) < FEWEST_TESTED:
        return np.zeros(np.broadcast(seen.count, expected.count).shape)
    sizes, count, rows, old_count, old_rows = np.broadcast_arrays(
        cohens_h(seen, expected), seen.count, seen.rows, expected.count, expected.rows
    )
    # A fall in some rows is a rise in the others.
    count = np.where(sizes < 0, rows - count, count)
    old_count = np.where(sizes < 0, old_rows - old_count, old_count)
    tested = (np.abs(sizes) >= least) & (rows > 0) & (old_rows > 0)
    # This is a floor under the p-value, and spares the smallest batches the test.
    tested &= ((old_count + 1) / (old_rows + rows + 1)) ** count < alpha
    p_values = np.ones(sizes.shape)
    if tested.any():
        from scipy.stats import hypergeom  # slow to import, and most batches need no test

        margins = (rows + old_rows, count + old_count, rows)
        p_values[tested] = hypergeom.sf(count[tested] - 1, *(one[tested] for one in margins))
    return np.where(p_values < alpha, sizes, 0.0)


def never_happened(expected: Share) -> Array:
    """Whether something was absent from enough training rows to surprise even in one new row."""
    return np.logical_and(expected.count == 0, expected.rows >= _ROWS_FOR_NEVER)


def rise(seen: Share, expected: Share, alpha: float) -> Array:
    """Return the size of a rise in something unwanted, such as missing values; 0 for none.

    A batch can be too small for any test. So it also counts if most of the batch has something
    that training never had.
    """
    is_new = never_happened(expected) & (seen.value > 0.5)
    tested = np.maximum(change(seen, expected, SMALL, alpha), 0)
    return np.where(is_new, cohens_h(seen, expected), tested)
