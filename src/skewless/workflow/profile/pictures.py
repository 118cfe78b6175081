"""The data behind the pictures of a table: which labels go together, and what NaNUML removes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from sklearn.utils.extmath import randomized_svd

from skewless.core.checks import column_ranges, to_dense
from skewless.core.threads import serial_blas
from skewless.core.types import Array, Matrix
from skewless.neighbors.natural import NaturalNeighbors
from skewless.sampling.nanuml import NaNUML

ROLES = ("kept", "protected", "removed", "minority", "unknown")
_PROJECTED_COLUMNS = 2000


@dataclass(frozen=True, eq=False)
class Undersampling:
    """What NaNUML does to each label of a whole table.

    Attributes
    ----------
    points : array of shape (shown rows, 2)
        The first two principal components of a sample that favours the rare labels' rows.
    roles : DataFrame, shown rows × labels
        Positions in `ROLES`.
    counts : DataFrame, labels × `ROLES`
        Over all rows, with the share of the removals that the neighbour counts `decided`.
    """

    alpha: float
    points: Array
    roles: pd.DataFrame
    counts: pd.DataFrame


def undersampling(
    X: Matrix, Y: pd.DataFrame, search: NaturalNeighbors, alpha: float, most_rows: int
) -> Undersampling:
    """Run NaNUML on all rows, and lay some of them out in a plane."""
    values = Y.to_numpy(np.float32)
    sampler = NaNUML(alpha, neighbors=FrozenEstimator(search), random_state=0).fit(X, values)
    marks = [np.isnan(values), values == 1, ~sampler.sample_mask_, sampler.protected_mask_]
    roles = np.select(marks, np.array([4, 3, 2, 1], np.int8), np.int8(0))
    counts = pd.DataFrame({name: (roles == at).sum(axis=0) for at, name in enumerate(ROLES)})
    counts = counts.assign(decided=sampler.decided_share_).set_axis(Y.columns)

    # A third of the draw goes to the labels in equal parts, so that rare ones can be seen.
    positive = values == 1
    favour = positive @ (1 / np.maximum(positive.sum(axis=0), 1)).astype(np.float32)
    chances = 2 / len(Y) + favour / max(favour.sum(), 1)
    clocks = np.random.default_rng(0).exponential(size=len(Y)) / chances
    rows = np.sort(np.argsort(clocks)[:most_rows])
    return Undersampling(
        alpha, _project(X[rows]), pd.DataFrame(roles[rows], None, Y.columns), counts
    )


def _project(X: Matrix) -> Array:
    """Return two principal components, each scaled to run from 0 to 1."""
    busiest = np.argsort(-np.asarray(abs(X).sum(axis=0)).ravel())[:_PROJECTED_COLUMNS]
    values = to_dense(X[:, busiest])
    # Within [0, 1] a measurement varies less than a flag, and one category would fill the picture.
    measured = (values % 1 != 0).mean(axis=0) > 0.5
    values = values / np.where(measured, np.maximum(values.std(axis=0), 1e-12), 1)
    with serial_blas():
        found = randomized_svd(values - values.mean(axis=0), 2, random_state=0)[0]
    points = np.pad(found, ((0, 0), (0, 2 - found.shape[1])))
    low, high = column_ranges(points)
    return np.divide(points - low, high - low, out=np.full_like(points, 0.5), where=high > low)


def co_occurrence(Y: pd.DataFrame, most: int) -> pd.DataFrame:
    """Return, for the commonest labels, the share of each row's rows that have each column."""
    positive = Y.to_numpy(np.float32) == 1
    chosen = np.argsort(-positive.sum(axis=0), kind="stable")[:most]
    marks = positive[:, chosen].astype(float)
    shares = marks.T @ marks / np.maximum(marks.sum(axis=0), 1)[:, None]
    return pd.DataFrame(shares, Y.columns[chosen], Y.columns[chosen])
