"""ML-RUS, from Charte, Rivera, del Jesus and Herrera, "Addressing Imbalance in Multilabel
Classification: Measures and Random Resampling Algorithms"."""

import numpy as np

from skewless.sampling.table import BudgetSampler, LabelledRows, Plan


class MLRUS(BudgetSampler):
    """Delete random rows that have no minority label: none whose IRLbl is above the mean.

    Parameters
    ----------
    share : float, default=0.1
        The share of the rows to delete.
    random_state : int, RandomState or None, default=None
    """

    def _plan_within(self, budget: int, table: LabelledRows, rng: np.random.Generator) -> Plan:
        common = np.flatnonzero(~table.positive[:, table.minority].any(axis=1))
        return Plan(deleted=table.deletable(rng.permutation(common))[:budget])
