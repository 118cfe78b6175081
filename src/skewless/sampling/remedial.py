"""REMEDIAL: decoupling rare labels from the common ones that they occur with."""

import numpy as np

from skewless.metrics.imbalance import row_scumble
from skewless.sampling.table import LabelledRows, Plan, TableSampler


class REMEDIAL(TableSampler):
    """Split each row whose SCUMBLE is above the mean in two, leaving label counts as they were.

    SCUMBLE measures how much a row's labels differ in rarity. The row keeps its minority labels,
    and a copy takes the others.

    Parameters
    ----------
    literal : bool, default=False
        Also split rows that have only one kind of label, which leaves one half with none.

    Attributes
    ----------
    sample_indices_, synthetic_
        As in `MLSMOTE`.

    References
    ----------
    Charte, Rivera, del Jesus and Herrera, "Resampling Multilabel Datasets by Decoupling Highly
    Imbalanced Labels".

    Examples
    --------
    >>> REMEDIAL().fit_resample([[0], [1], [2]], [[1, 0], [1, 0], [1, 1]])
    ([[0], [1], [2], [2]], [[1, 0], [1, 0], [0, 1], [1, 0]])
    """

    def __init__(self, *, literal: bool = False) -> None:
        self.literal = literal

    def _plan(self, table: LabelledRows, rng: np.random.Generator) -> Plan:
        scumble = row_scumble(table.Y)
        rare = table.positive & table.minority
        common = table.positive & ~table.minority
        mixed = (rare.any(axis=1) & common.any(axis=1)) | self.literal
        split = mixed & (scumble > scumble.mean() + 1e-12)
        relabelled = table.Y - (common & split[:, None])
        return Plan(
            seeds=np.flatnonzero(split), labels=(table.Y - rare)[split], relabelled=relabelled
        )
