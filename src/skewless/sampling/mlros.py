"""ML-ROS, from the same paper as ML-RUS."""

from collections import deque

import numpy as np

from skewless.sampling.table import BudgetSampler, LabelledRows, Plan


class MLROS(BudgetSampler):
    """Copy a random row of each minority label in turn, until its IRLbl is down to the mean.

    Parameters
    ----------
    share : float, default=0.1
        The most rows to add, as a share of the rows.
    random_state : int, RandomState or None, default=None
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
