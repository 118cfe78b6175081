"""ML-ROS, from the same paper as ML-RUS."""

from collections import deque

import numpy as np

from skewless.sampling.table import Budgeted, Labelled, Plan


class MLROS(Budgeted):
    """Copy a random row of each minority label in turn, until its IRLbl is down to the mean.

    Parameters
    ----------
    share : float, default=0.1
        The most rows to add, as a share of the rows.
    random_state : int, RandomState or None, default=None
    """

    def _spend(self, budget: int, table: Labelled, random: np.random.Generator) -> Plan:
        counts = table.positive.sum(axis=0)
        seeds = list[int]()
        enough = counts.max() / table.mean_ir * (1 - 1e-12)
        turns = deque(
            (j, np.flatnonzero(table.positive[:, j])) for j in np.flatnonzero(table.minority)
        )
        while turns and len(seeds) < budget:
            label, rows = turns.popleft()
            if counts[label] < enough:
                seeds.append(rows[random.integers(len(rows))])
                counts += table.positive[seeds[-1]]
                turns.append((label, rows))
        return Plan(seeds=np.array(seeds, int))
