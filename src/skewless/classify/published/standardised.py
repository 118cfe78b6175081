"""Products with standardised features and a constant column, which leave sparse X sparse."""

from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import StandardScaler

from skewless.core.parallel.kernels import Rows, as_rows, kernel, sum_kernel
from skewless.core.types import Array, Matrix


class Design(NamedTuple):
    """The matrix [(X − mean) × scale, constant], never written out."""

    rows: Rows
    mean: Array
    scale: Array
    constant: float = 1.0


def standardise(X: Matrix) -> Design:
    """Return X with columns of mean 0 and deviation 1."""
    moments = StandardScaler(with_mean=False).fit(X)
    return Design(as_rows(X), moments.mean_, 1 / moments.scale_)


@kernel
def unscaled(design: Design, w: Array) -> tuple[Array, float]:
    """Return the coefficients and the intercept that `w` amounts to on X itself."""
    coef = w[:-1] * design.scale
    return coef, w[-1] * design.constant - (coef * design.mean).sum()


@sum_kernel
def project(design: Design, chosen: Array, w: Array) -> Array:
    """Return the products of some rows with `w`."""
    coef, intercept = unscaled(design, w)
    rows = design.rows
    products = np.empty(len(chosen))
    for at, row in enumerate(chosen):
        values = rows.values[rows.starts[row] : rows.starts[row + 1]]
        total = intercept
        if rows.dense:
            for entry in range(len(values)):
                total += values[entry] * coef[entry]
        else:
            columns = rows.columns[rows.starts[row] :]
            for entry in range(len(values)):
                total += values[entry] * coef[columns[entry]]
        products[at] = total
    return products


@kernel
def gather(design: Design, chosen: Array, amounts: Array) -> Array:
    """Return the sum of some rows, each times its amount."""
    rows = design.rows
    total = np.zeros(len(design.mean) + 1)
    for at, row in enumerate(chosen):
        values = rows.values[rows.starts[row] : rows.starts[row + 1]]
        amount = amounts[at]
        if rows.dense:
            for entry in range(len(values)):
                total[entry] += amount * values[entry]
        else:
            columns = rows.columns[rows.starts[row] :]
            for entry in range(len(values)):
                total[columns[entry]] += amount * values[entry]
    whole = amounts.sum()
    for column in range(len(design.mean)):
        total[column] = (total[column] - whole * design.mean[column]) * design.scale[column]
    total[-1] = whole * design.constant
    return total
