"""The data behind the pictures of a table: which labels go together, and what NaNUML removes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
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
        Positions in `ROLES`. "minority" is the positive rows, however many they are.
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
    probabilities = 2 / len(Y) + favour / max(favour.sum(), 1)
    # The smallest of these exponential keys are a weighted sample without replacement.
    keys = np.random.default_rng(0).exponential(size=len(Y)) / probabilities
    rows = np.sort(np.argsort(keys)[:most_rows])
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
        components = randomized_svd(values - values.mean(axis=0), 2, random_state=0)[0]
    points = np.pad(components, ((0, 0), (0, 2 - components.shape[1])))
    low, high = column_ranges(points)
    return np.divide(points - low, high - low, out=np.full_like(points, 0.5), where=high > low)


def co_occurrence(Y: pd.DataFrame, most: int) -> pd.DataFrame:
    """Return, for the commonest labels, the share of each one's rows that have each other."""
    commonest = (Y == 1).sum().nlargest(most).index
    return _shared_rows(Y[commonest], Y[commonest])


def rare_co_occurrence(Y: pd.DataFrame, most: int) -> pd.DataFrame:
    """Return the same for the rarest labels that occur, against the labels most often with them.

    Both are in order from the rarest. A label's share with itself is NaN.
    """
    counts = (Y == 1).sum().sort_values(kind="stable")
    occurring = counts.index[counts > 0]
    shares = _shared_rows(Y[occurring[:most]], Y[occurring])
    shares = shares.mask(np.eye(len(shares), len(occurring), dtype=bool))
    if len(occurring) <= most:
        return shares
    strongest = shares.max().nlargest(most)
    if strongest.any():
        strongest = strongest[strongest > 0]
    return shares.loc[:, occurring.isin(strongest.index)]


def _shared_rows(labels: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Return the share of each label's rows that have each of the others."""
    positive = sparse.csr_array(labels.to_numpy(np.float32) == 1, dtype=float)
    other_positive = sparse.csr_array(others.to_numpy(np.float32) == 1, dtype=float)
    together = (positive.T @ other_positive).toarray()
    shares = together / np.maximum(positive.sum(axis=0), 1)[:, None]
    return pd.DataFrame(shares, labels.columns, others.columns)


def random_overlap(labels: pd.DataFrame) -> pd.Series:
    """Return each label's overlap if its classes were mixed at random: the larger one's share."""
    return 1 - 1 / (1 + labels["imbalance_ratio"])
