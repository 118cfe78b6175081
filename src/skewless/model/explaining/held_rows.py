"""The training rows that some predictors hold in any case."""

from scipy import sparse

from skewless.core.types import Matrix
from skewless.predictors.base import Predictor
from skewless.predictors.blend import Blend
from skewless.predictors.compositions import Steps
from skewless.predictors.kernel import Kernel
from skewless.predictors.linear import Scaler
from skewless.predictors.neighbors import NeighborCounts


def held_rows(predictor: Predictor) -> Matrix | None:
    """Return the encoded rows that are a kernel's centres or the neighbours to search, if any."""
    match predictor:
        case NeighborCounts():
            return sparse.csr_matrix(predictor.rows)
        case Blend():
            candidates = map(held_rows, predictor.members)
            return next((rows for rows in candidates if rows is not None), None)
        case Steps(members=[Scaler(unit_length=False) as scaler, Kernel() as kernel, *_]):
            return _unscaled(kernel.centres, scaler)
        case Steps(members=[first, *_]):
            return held_rows(first)
    return None


def _unscaled(centres: Matrix, scaler: Scaler) -> Matrix:
    inverse = Scaler(-scaler.shift * scaler.scale, 1 / scaler.scale)
    rows = sparse.csr_matrix(inverse.scores(centres))
    rows.data = rows.data.round(6)  # the centres are float32, so a 0 or a 1 comes back inexact
    rows.eliminate_zeros()
    return rows
