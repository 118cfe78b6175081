"""What `explain` returns."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from skewless.core.json_values import json_values
from skewless.workflow.results import Reportable


@dataclass(frozen=True, eq=False)
class Explanation(Reportable):
    """What drives each label of a model, on the rows that it flags.

    A contribution is how far one column, or one word of a text, moves a row's score from the
    label's `baseline`. A row's contributions and the baseline add up to its `total`.

    Attributes
    ----------
    scale : {"log odds", "raw score", "score"}
        What the totals are: the log odds of the score, a class's score before the classes are
        made to add up to 1, or the score itself.
    method : {"exact", "sampled", "propagated"}
        How the Shapley values were worked out.
    source : {"data", "training rows", "made-up rows", "weights"}
        What was explained. All but the first come from the model itself.
    rows : int
        How many rows that source has.
    labels : DataFrame
        A row per label: its `name`, `baseline` and `threshold`, and how many rows were `flagged`
        and `explained`.
    drivers : DataFrame
        For each `label`, by `rank`: a `column`, a `word` if that is text, the mean size of its
        contributions (`importance`), their `mean`, and the values for which it `raises` the score.
    curves : DataFrame
        For the top columns of each `label`, the mean score when the `column` is set to a `value`:
        of the `explained` rows, and of the `background` rows.
    scores : DataFrame
        The `score` and `total` of each explained `row` (counted from 1) and `label`.
    contributions : DataFrame
        Each `contribution` that is not 0, by `row`, `label`, `column` and `word`.
    notes : list of str
    """

    scale: str
    method: str
    source: str
    rows: int
    labels: pd.DataFrame = field(repr=False)
    drivers: pd.DataFrame = field(repr=False)
    curves: pd.DataFrame = field(repr=False)
    scores: pd.DataFrame = field(repr=False)
    contributions: pd.DataFrame = field(repr=False)
    notes: list[str] = field(repr=False)

    def to_frame(self) -> pd.DataFrame:
        """Return the `drivers`."""
        return self.drivers.copy()

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the figures of single rows, as strict JSON values."""
        of_rows = ("scores", "contributions")
        return json_values({key: value for key, value in vars(self).items() if key not in of_rows})
