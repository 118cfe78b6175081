"""Tables that trip neighbour searches."""

import numpy as np

N = 700  # more than one tile

HARD = {
    "continuous": lambda r: r.normal(size=(N, 8)),
    "noise": lambda r: r.normal(size=(N, 120)),
    "scaled integers": lambda r: r.integers(0, 7, (N, 4)) / [3, 7, 7, 0.1],
    "copies": lambda r: r.normal(size=(N, 5)) * (r.random((N, 1)) > 0.2),
    "one-hot": lambda r: np.eye(N)[:600],
    "words": lambda r: (r.random((N, 150)) < 0.02) * 1.0,
    "outlier": lambda r: np.vstack([r.normal(size=(N, 5)), np.full(5, 1e7)]),
    "outliers": lambda r: r.standard_cauchy(size=(N, 20)),
    "offset": lambda r: r.normal(size=(N, 5)) + np.array([1e8, 0, 1e8, 0, -1e8]),
    "far clusters": lambda r: r.normal(size=(N, 3)) + 1e7 * r.integers(0, 3, (N, 1)),
    "sorted line": lambda r: np.arange(N)[:, None] ** 1.5,
    "huge": lambda r: r.normal(size=(N, 3)) * 1e120,
    "tiny": lambda r: r.normal(size=(N, 3)) * 1e-120,
}
