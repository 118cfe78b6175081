"""Slow, obvious versions of the fast paths."""

import math

import numpy as np


def natural_neighbors(X, rule="sqrt", metric="euclidean"):
    """Return β, λ and the dense graph."""
    rows, sets = np.unique(X + 0.0, axis=0, return_inverse=True)
    allowed, nonzero = ~np.eye(len(rows), dtype=bool), np.ones(len(rows), bool)
    if metric == "cosine":
        nonzero = rows.any(axis=1)
        rows[nonzero] /= np.abs(rows[nonzero]).max(axis=1, keepdims=True)
        rows[nonzero] /= np.linalg.norm(rows[nonzero], axis=1, keepdims=True)
        allowed &= rows @ rows.T > 1e-12
    apart = np.where(allowed, [((rows - row) ** 2).sum(axis=1) for row in rows], np.inf)
    rank = np.array([1 + np.searchsorted(np.sort(line), (1 - 1e-9) * line) for line in apart])
    mutual = np.where(allowed, np.maximum(rank, rank.T), np.inf)
    first = mutual.min(axis=1)[allowed.any(axis=1)]
    if rule == "sqrt":
        beta = int(first.max(initial=1))
        size = math.ceil(math.sqrt(beta))
    else:
        beta, size, counts = None, 0, []
        while True:
            size += 1
            counts.append((first > size).sum())
            repeats = (np.diff(counts) == 0).sum()
            if counts[-1] == 0 or repeats >= math.sqrt(size - repeats):
                break
    graph = ((mutual <= size) | np.diag(nonzero))[np.ix_(sets, sets)]
    np.fill_diagonal(graph, False)
    return beta, size, graph


def relieff(X, y, k, nominal=None):
    nominal = np.zeros(X.shape[1], bool) if nominal is None else nominal
    spans, scores = np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1), np.zeros(X.shape[1])
    for i, row in enumerate(X):
        gaps = np.where(nominal, row != X, np.abs(X - row) / spans)
        order = np.argsort(gaps.sum(axis=1).round(9), kind="stable")
        for group in np.unique(y):
            if near := [j for j in order if y[j] == group and j != i][:k]:
                weight = -1 if group == y[i] else (y == group).sum() / (y != y[i]).sum()
                scores += weight * gaps[near].mean(axis=0)
    return scores / len(X)
