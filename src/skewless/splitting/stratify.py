"""Iterative stratification, after Sechidis, Tsoumakas and Vlahavas, extended to groups."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.core.errors import InputError
from skewless.core.parallel.kernels import Rows, as_rows, kernel
from skewless.core.types import Array, TableLike


def group_numbers(groups: TableLike, n_rows: int) -> Array:
    """Number the groups from 0. Without groups each row is its own."""
    if groups is None:
        return np.arange(n_rows)
    values = np.asarray(groups)
    if values.shape != (n_rows,):
        raise InputError(f"`groups` has shape {values.shape}, but there are {n_rows} rows.")
    numbers, _ = pd.factorize(values)
    if (numbers < 0).any():
        raise InputError(f"{np.count_nonzero(numbers < 0)} rows have no group.")
    return numbers


def assign_folds(
    Y: Array, shares: Array, groups: TableLike, seed: int | None, capacities: Array | None = None
) -> Array:
    """Return each row's fold, giving fold f about `shares[f]` of the rows and of each label.

    A fold takes more rows than its capacity only if a group fits nowhere. Without a seed, rows
    are taken in their order.
    """
    row_groups = group_numbers(groups, len(Y))
    sizes = np.bincount(row_groups)
    if len(sizes) < len(shares):
        kind = "rows" if groups is None else "groups"
        raise InputError(f"Cannot make {len(shares)} folds from {len(sizes)} {kind}.")
    random = np.random.default_rng(seed or 0)
    order = np.arange(len(sizes)) if seed is None else random.permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]  # small groups last, to even things out
    row_groups = np.argsort(order)[row_groups]

    # A label that most rows have is stratified by its negatives, which are the rare side.
    rare = np.where((Y == 1).sum(axis=0) > (Y == 0).sum(axis=0), 0, 1) == Y
    rows, labels = np.nonzero(rare)
    counts = sparse.csr_matrix(
        (np.ones(len(rows)), (row_groups[rows], labels)), shape=(len(sizes), Y.shape[1])
    )
    by_group = as_rows(counts)
    by_label = as_rows(counts.T.tocsr())
    first_folds = random.integers(len(shares), size=len(sizes))
    room = np.full(len(shares), len(Y)) if capacities is None else capacities.copy()
    # The extra label stands for rows that have none.
    unassigned = np.append(np.asarray(counts.sum(axis=0)).ravel(), 0.0)
    wanted = np.outer(unassigned, shares)
    rows_wanted = shares * sizes.sum()
    needs = _Needs(unassigned, wanted, rows_wanted, room, np.zeros(len(shares), bool))
    folds = np.full(len(sizes), -1)
    _assign(by_group, by_label, sizes[order], first_folds, needs, folds)
    return folds[row_groups]


class _Needs(NamedTuple):
    """What is left to share out, and what each fold still wants and has room for."""

    unassigned: Array
    wanted: Array
    rows_wanted: Array
    room: Array
    used: Array


@kernel
def _assign(
    by_group: Rows, by_label: Rows, sizes: Array, first_folds: Array, needs: _Needs, folds: Array
) -> None:
    unassigned, wanted, rows_wanted, room, used = needs
    n_labels = len(unassigned) - 1
    n_folds = len(room)
    groups_left = len(sizes)
    folds_unused = n_folds

    while groups_left:
        label = n_labels
        for other in range(n_labels):
            is_rarer = label == n_labels or unassigned[other] < unassigned[label]
            if unassigned[other] > 0 and is_rarer:
                label = other
        start = by_label.starts[label]
        n_candidates = by_label.starts[label + 1] - start if label < n_labels else len(sizes)
        for candidate in range(n_candidates):
            group = by_label.columns[start + candidate] if label < n_labels else candidate
            if folds[group] >= 0:
                continue
            best = -1
            best_demand = (-np.inf, -np.inf, -np.inf)
            for step in range(n_folds):
                fold = (first_folds[group] + step) % n_folds
                overflow = float(max(0, sizes[group] - room[fold]))
                demand = (-overflow, wanted[label, fold], rows_wanted[fold])
                if demand > best_demand and not (used[fold] and groups_left == folds_unused):
                    best = fold
                    best_demand = demand
            groups_left -= 1
            folds_unused -= not used[best]
            folds[group] = best
            used[best] = True
            rows_wanted[best] -= sizes[group]
            room[best] -= sizes[group]
            for entry in range(by_group.starts[group], by_group.starts[group + 1]):
                wanted[by_group.columns[entry], best] -= by_group.values[entry]
                unassigned[by_group.columns[entry]] -= by_group.values[entry]
