"""`Selection`: a ranking of a table's columns, and how far to trust it."""

import math
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from skewless.core.json_values import json_values
from skewless.io.dataset import Dataset
from skewless.metrics.stability import Stability
from skewless.selection.ensemble import EnsembleSelector
from skewless.workflow.results import Call, Reportable
from skewless.workflow.select.evidence import Advice


@dataclass(frozen=True, eq=False)
class Selection(Reportable):
    """A ranking of a table's columns.

    Attributes
    ----------
    data : Dataset
        The smaller table, with the IDs and labels, ready for `write`.
    ranking : DataFrame
        A row per column, best first: whether it was kept, its score, each filter's score and
        push, the reason in words, whether it `beats_chance`, a kept column's `near_copies` and,
        after resampling, the `frequency` with which it was chosen.
    selector : EnsembleSelector
    signal : bool
        Whether any column, or any number of columns, does better than with shuffled labels.
    advice : named tuple or None
        `keep` is the fewest columns that score about as well as any number, `kept_loses` says
        whether the number kept scores worse, and `command` tests the advice with `compare`.
        None without a signal or a size curve.
    size_curve : DataFrame or None
        For each number of columns: its `share`, the `mean` held-out score with its standard
        `error` and 95% interval (`low`, `high`), and its `gain` over all columns with the
        interval of that. None if the rows are too few to hold some out.
    best_auc, chance_auc : float
        The best size's held-out macro-AUC, and what shuffled labels exceed once in 100 times.
    stability : Stability or None
    chance_stability : float
        The stability with shuffled labels.
    notes : list of str
    """

    data: Dataset
    ranking: pd.DataFrame
    selector: EnsembleSelector
    signal: bool
    advice: Advice | None
    size_curve: pd.DataFrame | None
    best_auc: float
    chance_auc: float
    stability: Stability | None
    chance_stability: float
    notes: list[str]
    source: Dataset = field(repr=False)
    min_stability: float | None = field(repr=False)
    call: Call = field(repr=False)

    @property
    def kept(self) -> list[str]:
        """The kept columns, best first."""
        return self.ranking.loc[self.ranking["kept"], "name"].tolist()

    @property
    def steadiness(self) -> str | None:
        """The stability in a word, judged by its lead over chance; None if it is not known."""
        if self.stability is None or math.isnan(self.stability.estimate):
            return None
        if not self.signal or self.stability.low <= self.chance_stability:
            return "not clearly steadier than chance"
        lead = (self.stability.estimate - self.chance_stability) / (1 - self.chance_stability)
        if lead > 0.75:
            return "steady"
        return "fairly steady" if lead >= 0.4 else "unsteady"

    def to_frame(self) -> pd.DataFrame:
        """Return a row per column."""
        return self.ranking.copy()

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the table as strict JSON values."""
        sizes = self.size_curve
        if sizes is not None:
            sizes = sizes.rename(columns={"error": "standard_error"}).reset_index()
        stability = None
        if self.stability is not None:
            stability = self.stability._asdict()
            del stability["frequency"]
            stability |= {"chance": self.chance_stability, "verdict": self.steadiness}
        return json_values(
            {
                "dataset": self.data.name,
                "strategy": self.selector.strategy,
                "signal": self.signal,
                "advice": self.advice and self.advice._asdict(),
                "best_auc": self.best_auc,
                "chance_auc": self.chance_auc,
                "kept": self.kept,
                "features": self.ranking,
                "weights": self.selector.weights_.to_dict(),
                "sizes": sizes,
                "stability": stability,
                "notes": self.notes,
            }
        )
