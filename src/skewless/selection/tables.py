"""Measures that come from a contingency table of each column against one set of classes."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skewless.core.arrays.targets import Target, has_both_classes
from skewless.core.errors import InputError
from skewless.core.parallel.kernels import Rows, as_rows, kernel
from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array
from skewless.selection.levels import Codes, entries_of, level_counts


class Dependence(NamedTuple):
    """One value per column."""

    information: Array
    symmetric_uncertainty: Array
    cramers_v: Array


def class_columns(target: Target) -> Array:
    """Return a row of class numbers, -1 if unknown, for each label that has several classes."""
    if target.codes is not None:
        targets = np.full((1, len(target.codes)), -1)
        seen = target.codes >= 0
        targets[0, seen] = np.unique(target.codes[seen], return_inverse=True)[1]
        targets = targets[targets.max(axis=1) > 0]
    else:
        targets = np.nan_to_num(target.matrix[:, has_both_classes(target.matrix)], nan=-1).T
    if len(targets) == 0:
        raise InputError("y has only one class in every label, so there is nothing to rank by.")
    return np.ascontiguousarray(targets, dtype=np.int32)


def dependence(table: Codes, classes: Array) -> Dependence:
    """Measure how far each column's levels and the classes determine each other."""
    return Dependence(*_dependence(table, classes, np.bincount(classes[classes >= 0])))


def tau_with_classes(table: Codes, classes: Array) -> Array:
    """Return each column's |τ-b| with one class against the rest, averaged over the classes."""
    return np.abs(class_taus(table, classes)).mean(axis=1)


def class_taus(table: Codes, classes: Array) -> Array:
    """Return columns × classes of τ-b with one class against the rest."""
    return _concordance(table, classes, np.bincount(classes[classes >= 0]))[0]


def tau_with_labels(table: Codes, targets: Array, n_jobs: int | None) -> Array:
    """Return the mean of `tau_with_classes` over targets of 0 and 1, ranking each column once."""
    positives = as_rows(sparse.csr_matrix(targets.T, dtype=float))
    totals = targets.sum(axis=1)
    blocks = spans(len(table.sizes), 1 + len(table.sizes) // 32)
    taus = map_threads(
        lambda b: _rank_sums(table, b.start, b.stop, positives, totals), blocks, n_jobs
    )
    return np.concatenate(taus)


def auc_with_classes(table: Codes, classes: Array) -> Array:
    """Return the AUC of each column alone, in whichever direction is better."""
    somers_d = _concordance(table, classes, np.bincount(classes[classes >= 0]))[1]
    return (1 + np.abs(somers_d).mean(axis=1)) / 2


@kernel
def _contingency(table: Codes, column: int, classes: Array, totals: Array) -> tuple[Array, Array]:
    """Return the levels × classes counts, and their sums per level."""
    counts = np.zeros((table.sizes[column], len(totals)))
    rows, codes = entries_of(table, column)
    for entry in range(len(rows)):
        group = classes[rows[entry]]
        if group >= 0:
            counts[codes[entry], group] += 1
    sums = np.zeros(len(counts))
    base = table.base[column]
    for group, total in enumerate(totals):
        without_entry = float(total)
        for level in range(len(counts)):
            without_entry -= counts[level, group]
            sums[level] += counts[level, group]
        counts[base, group] += without_entry
        sums[base] += without_entry
    return counts, sums


@kernel
def _dependence(table: Codes, classes: Array, totals: Array) -> Array:
    measures = np.zeros((3, len(table.sizes)))
    n = totals.sum()
    for column in range(len(table.sizes)):
        counts, sums = _contingency(table, column, classes, totals)
        information = 0.0
        entropies = 0.0
        phi = 0.0
        n_seen = 0
        for level in range(len(sums)):
            n_seen += sums[level] > 0
            for group in range(len(totals)):
                if counts[level, group] > 0:
                    share = counts[level, group] / n
                    lift = counts[level, group] * n / (sums[level] * totals[group])
                    information += share * np.log(lift)
                    entropies -= share * np.log(sums[level] / n * totals[group] / n)
                    phi += share * (lift - 1)
        freedom = min(n_seen, len(totals)) - 1
        if freedom > 0:
            measures[0, column] = max(information, 0)
            measures[1, column] = 2 * max(information, 0) / entropies
            measures[2, column] = np.sqrt(max(phi, 0) / freedom)
    return measures


@kernel
def _rank_sums(table: Codes, start: int, stop: int, positives: Rows, totals: Array) -> Array:
    measures = np.zeros(stop - start)
    n = table.n_rows
    for column in range(start, stop):
        rows, codes = entries_of(table, column)
        base = table.base[column]
        sums = level_counts(table, column).astype(np.float64)
        below = np.cumsum(sums) - sums
        ranks = 2 * below + sums - n
        untied = (sums * below).sum()
        balances = ranks[base] * totals
        for entry, row in enumerate(rows):
            gain = ranks[codes[entry]] - ranks[base]
            for place in range(positives.starts[row], positives.starts[row + 1]):
                balances[positives.columns[place]] += gain
        if untied > 0:
            measures[column - start] = np.mean(
                np.abs(balances) / np.sqrt(untied * totals * (n - totals))
            )
    return measures


@kernel
def _concordance(table: Codes, classes: Array, totals: Array) -> Array:
    """Return τ-b and Somers' D, each as columns × classes."""
    measures = np.zeros((2, len(table.sizes), len(totals)))
    n = totals.sum()
    for column in range(len(table.sizes)):
        counts, sums = _contingency(table, column, classes, totals)
        for group, total in enumerate(totals):
            below = 0.0
            balance = 0.0
            untied = 0.0
            for level in range(len(sums)):
                balance += counts[level, group] * (2 * below + sums[level] - n)
                untied += sums[level] * below
                below += sums[level]
            if untied > 0:
                measures[0, column, group] = balance / np.sqrt(untied * total * (n - total))
                measures[1, column, group] = balance / (total * (n - total))
    return measures
