"""Rows grouped by their whole set of labels, as LP-RUS and LP-ROS see them."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from skewless.core.copies import find_copies
from skewless.core.types import Array


def by_labelset(positive: Array) -> tuple[list[Array], float]:
    """Return the rows of each labelset, smallest first, and their mean size."""
    sets = find_copies(np.packbits(positive, axis=1))[1]
    groups = np.split(np.argsort(sets, kind="stable"), np.cumsum(np.bincount(sets))[:-1])
    return sorted(groups, key=len), len(sets) / len(groups)


def allocate(budget: int, requests: Iterable[int]) -> Iterator[int]:
    """Give each in turn what it wants, up to an equal part of what is left."""
    requests = list(requests)
    for served, request in enumerate(requests):
        given = min(request, math.ceil(budget / (len(requests) - served)))
        budget -= given
        yield given
