"""Measures of how skewed a label matrix is. Unknown entries count for neither class."""

import numpy as np
import pandas as pd

from skewless.core.arrays.copies import find_copies
from skewless.core.types import Array


def label_imbalance(Y: Array) -> pd.DataFrame:
    """Return a row per label. A ratio whose denominator is zero is NaN."""
    positives = (Y == 1).sum(axis=0)
    negatives = (Y == 0).sum(axis=0)
    smaller = np.minimum(positives, negatives)
    return pd.DataFrame(
        {
            "positives": positives,
            "negatives": negatives,
            "unknown": len(Y) - positives - negatives,
            "imbalance_ratio": np.maximum(positives, negatives)
            / np.where(smaller, smaller, np.nan),
            "irlbl": positives.max() / np.where(positives, positives, np.nan),
        }
    )


def row_scumble(Y: Array) -> Array:
    """Return 1 − the geometric over the arithmetic mean of the IRLbl of each row's labels."""
    rows, labels = np.nonzero(Y == 1)
    sizes = np.bincount(rows, minlength=len(Y))
    ratios = label_imbalance(Y)["irlbl"].to_numpy()[labels]
    several = sizes > 1
    scumble = np.zeros(len(Y))
    arithmetic = np.bincount(rows, ratios, len(Y))[several] / sizes[several]
    logarithmic = np.bincount(rows, np.log(ratios), len(Y))[several] / sizes[several]
    scumble[several] = np.maximum(1 - np.exp(logarithmic) / arithmetic, 0)
    return scumble


def table_imbalance(Y: Array) -> dict[str, float]:
    """Return cardinality, density, labelsets, MeanIR, MaxIR, CVIR and SCUMBLE."""
    Y = Y[~np.isnan(Y).all(axis=1)]
    irlbl = label_imbalance(Y)["irlbl"]
    positive = Y == 1
    cardinality = float(positive.sum() / len(Y))
    return {
        "cardinality": cardinality,
        "density": cardinality / Y.shape[1],
        "labelsets": len(find_copies(np.packbits(positive, axis=1))[0]),
        "mean_ir": float(irlbl.mean()),
        "max_ir": float(irlbl.max()),
        "cvir": float(irlbl.std() / irlbl.mean()),
        "scumble": float(row_scumble(Y).mean()),
    }
