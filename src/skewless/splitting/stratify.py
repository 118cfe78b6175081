"""Iterative stratification, after Sechidis, Tsoumakas and Vlahavas, extended to groups."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.core.errors import InputError
from skewless.core.kernels import Rows, as_rows, kernel
from skewless.core.types import Array, Table


def group_numbers(groups: Table, n_rows: int) -> Array:
    """Number the groups from 0. Without groups each row is its own."""
    if groups is None:
        return np.arange(n_rows)
    values = np.asarray(groups)
    if values.shape != (n_rows,):
        raise InputError(f"groups has shape {values.shape}, but there are {n_rows} rows.")
    numbers, _ = pd.factorize(values)
    if (numbers < 0).any():
        raise InputError(f"{np.count_nonzero(numbers < 0)} rows have no group.")
    return numbers


def assign_folds(Y: Array, shares: Sequence[float], groups: Table, seed: int | None) -> Array:
    """Return each row's fold, giving fold f about `shares[f]` of the rows and of each label.

    Without a seed, rows are taken in their order.
    """
    units = group_numbers(groups, len(Y))
    sizes = np.bincount(units)
    if len(sizes) < len(shares):
        kind = "rows" if groups is None else "groups"
        raise InputError(f"Cannot make {len(shares)} folds from {len(sizes)} {kind}.")
    random = np.random.default_rng(seed or 0)
    order = np.arange(len(sizes)) if seed is None else random.permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]  # small groups last, to even things out
    units = np.argsort(order)[units]

    # A label that most rows have is spread by its negatives, which are the rare side.
    rare = np.where((Y == 1).sum(axis=0) > (Y == 0).sum(axis=0), 0, 1) == Y
    rows, labels = np.nonzero(rare)
    counts = sparse.csr_matrix(
        (np.ones(len(rows)), (units[rows], labels)), shape=(len(sizes), Y.shape[1])
    )
    by_unit = as_rows(counts)
    by_label = as_rows(counts.T.tocsr())
    turns = random.integers(len(shares), size=len(sizes))
    return _assign(by_unit, by_label, sizes[order], np.array(shares, float), turns)[units]


@kernel
def _assign(by_unit: Rows, by_label: Rows, sizes: Array, shares: Array, turns: Array) -> Array:
    n_labels = len(by_label.starts) - 1
    n_folds = len(shares)
    waiting = np.zeros(n_labels + 1)  # the extra label stands for rows that have none
    for entry, label in enumerate(by_unit.columns):
        waiting[label] += by_unit.values[entry]
    wanted = np.outer(waiting, shares)
    rows_wanted = shares * sizes.sum()
    folds = np.full(len(sizes), -1)
    used = np.zeros(n_folds, np.bool_)
    units_left = len(sizes)
    folds_unused = n_folds

    while units_left:
        label = np.where(waiting > 0, waiting, np.inf).argmin() if waiting.any() else n_labels
        if label < n_labels:
            units = by_label.columns[by_label.starts[label] : by_label.starts[label + 1]]
        else:
            units = np.arange(len(sizes)).astype(np.uint32)
        for unit in units[folds[units] < 0]:
            best = -1
            best_want = (-np.inf, -np.inf)
            for step in range(n_folds):
                fold = (turns[unit] + step) % n_folds
                want = (wanted[label, fold], rows_wanted[fold])
                if want > best_want and not (used[fold] and units_left == folds_unused):
                    best = fold
                    best_want = want
            units_left = units_left - 1
            folds_unused = folds_unused - (not used[best])
            folds[unit] = best
            used[best] = True
            rows_wanted[best] -= sizes[unit]
            for entry in range(by_unit.starts[unit], by_unit.starts[unit + 1]):
                wanted[by_unit.columns[entry], best] -= by_unit.values[entry]
                waiting[by_unit.columns[entry]] -= by_unit.values[entry]
    return folds
