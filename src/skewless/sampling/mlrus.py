"""ML-RUS: multi-label random undersampling."""

import numpy as np

from skewless.sampling.table import BudgetSampler, LabelledRows, Plan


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
