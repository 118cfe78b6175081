"""Random samplers: plain undersampling of each label, ML-ROS and ML-RUS."""

from collections import deque

import numpy as np

from skewless.core.arrays.seeds import random_generator
from skewless.core.arrays.targets import Target
from skewless.core.types import Array, Matrix, Seed
from skewless.sampling.base import Majorities, MaskSampler
from skewless.sampling.table import BudgetSampler, LabelledRows, Plan


class RandomUndersampler(MaskSampler):
    """Remove each label's negatives at random until they are as few as its positives."""

    def __init__(self, *, random_state: Seed = None) -> None:
        self.random_state = random_state

    def _choose(self, X: Matrix, target: Target) -> Array:
        rng = random_generator(self.random_state)
        majorities = Majorities(target)
        removed = np.zeros_like(majorities.rows)
        for label, surplus in enumerate(majorities.surplus):
            rows = np.flatnonzero(majorities.rows[:, label])
            removed[rng.permutation(rows)[:surplus], label] = True
        return majorities.kept(removed)


class MLROS(BudgetSampler):
    """Copy a random row of each minority label in turn, until its IRLbl is down to the mean.

    IRLbl and minority labels are as in `MLRUS`.

    Parameters
    ----------
    share : float, default=0.1
        The most rows to add, as a share of the rows.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    sample_indices_, synthetic_
        As in `MLSMOTE`.

    References
    ----------
    Charte, Rivera, del Jesus and Herrera, "Addressing Imbalance in Multilabel Classification:
    Measures and Random Resampling Algorithms".

    Examples
    --------
    >>> X = [[row] for row in range(10)]
    >>> Y = [[1, 0]] * 8 + [[0, 1]] * 2
    >>> X_new, Y_new = MLROS(0.2, random_state=0).fit_resample(X, Y)
    >>> Y_new.count([1, 0]), Y_new.count([0, 1])
    (8, 4)
    """

    def _plan_within(self, budget: int, table: LabelledRows, rng: np.random.Generator) -> Plan:
        counts = table.positive.sum(axis=0)
        seeds = list[int]()
        target_count = counts.max() / table.mean_ir * (1 - 1e-12)
        queue = deque(
            (j, np.flatnonzero(table.positive[:, j])) for j in np.flatnonzero(table.minority)
        )
        while queue and len(seeds) < budget:
            label, rows = queue.popleft()
            if counts[label] < target_count:
                seeds.append(rows[rng.integers(len(rows))])
                counts += table.positive[seeds[-1]]
                queue.append((label, rows))
        return Plan(seeds=np.array(seeds, int))


class MLRUS(BudgetSampler):
    """Delete random rows that have no minority label.

    A label's IRLbl is the commonest label's count over its own. A minority label is one whose
    IRLbl is above the mean.

    Parameters
    ----------
    share : float, default=0.1
        The share of the rows to delete.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    sample_indices_, synthetic_
        As in `MLSMOTE`.

    References
    ----------
    Charte, Rivera, del Jesus and Herrera, "Addressing Imbalance in Multilabel Classification:
    Measures and Random Resampling Algorithms".

    Examples
    --------
    >>> X = [[row] for row in range(10)]
    >>> Y = [[1, 0]] * 8 + [[0, 1]] * 2
    >>> X_new, Y_new = MLRUS(0.3, random_state=0).fit_resample(X, Y)
    >>> Y_new.count([1, 0]), Y_new.count([0, 1])
    (5, 2)
    """

    def _plan_within(self, budget: int, table: LabelledRows, rng: np.random.Generator) -> Plan:
        common = np.flatnonzero(~table.positive[:, table.minority].any(axis=1))
        return Plan(deleted=table.deletable(rng.permutation(common))[:budget])
