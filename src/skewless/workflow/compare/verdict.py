"""What a comparison comes down to. It is worked out once, and reports only word it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skewless.core.json_values import json_values
from skewless.data.dataset import Dataset
from skewless.methods.build import APPROXIMATE_ROWS
from skewless.metrics.estimates import label_estimates
from skewless.metrics.prediction import LOSSES, METRICS
from skewless.workflow.commands import train_command

if TYPE_CHECKING:
    from skewless.workflow.compare.result import Comparison

#: A label that is above chance is still weak with an F1 under this.
WEAK_F1 = 0.3
#: A quicker method is offered if it takes under this share of the best's time, and is this close.
QUICK_SHARE = 0.5
CLOSE = 0.02
#: A loss on another measure is mentioned from this size.
NOTABLE = 0.005


@dataclass(frozen=True, eq=False)
class Verdict:
    """Which method to use, and how sure that is.

    Attributes
    ----------
    best : str or None
        The method with the best mean of the deciding measure. One that flags nothing never is.
    outcome : str
        "better" if it clearly beats the baseline, and "baseline" if it is the baseline and clearly
        beats all others. Otherwise "cannot tell"; "alone" if there is nothing to set it against;
        or "none" if there is no best.
    tied : list of str
        The methods that these splits cannot tell from the best.
    challenger : str or None
        The best method apart from the baseline.
    quicker : str or None
        The best of the methods that take under half of the best's time, if it is about as good.
    unlearnt : list of str
        The labels on which the best is not clearly above chance.
    weak : list of dict
        The `name`, `precision` and `recall` of each other label with an F1 under 0.3.
    worse_on : dict
        The other measures on which the best is behind the baseline, and by how much.
    labels : DataFrame
        The best method's counts, precision and recall for each label, pooled over the splits.
    command : str or None
        What trains the best on all rows, exactly as it was scored.
    """

    best: str | None
    outcome: str
    tied: list[str] = field(default_factory=list)
    challenger: str | None = None
    quicker: str | None = None
    unlearnt: list[str] = field(default_factory=list)
    weak: list[dict[str, Any]] = field(default_factory=list)
    worse_on: dict[str, float] = field(default_factory=dict)
    labels: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    command: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return everything as strict JSON values."""
        return json_values(vars(self))


def judge_dataset(result: "Comparison", data: Dataset, standings: pd.DataFrame) -> Verdict:
    """Weigh up one data set, whose rows of `result.standings()` are given."""
    best = result.best().get(data.name)
    if best is None:
        return Verdict(None, "none", unlearnt=data.label_names)
    ranked = standings.set_index("method").dropna(subset="mean")
    ranked = ranked.sort_values("mean", ascending=result.metric in LOSSES, kind="stable")
    tied = [name for name in ranked.index[ranked["as_good_as_best"]] if name != best]
    challengers = [name for name in [best, *ranked.index] if name != result.baseline]
    if not challengers or result.baseline not in ranked.index:
        outcome = "alone"
    elif best == result.baseline:
        outcome = "cannot tell" if tied else "baseline"
    else:
        outcome = "better" if ranked.loc[best, "verdict"] == "better" else "cannot tell"

    labels = _labels(result, data.name, best)
    is_learnt = labels["status"] == "learnt"
    is_weak = 2 * labels["hits"] < WEAK_F1 * (labels["flagged"] + labels["positives"])
    return Verdict(
        best,
        outcome,
        tied,
        challenger=next(iter(challengers), None),
        quicker=_quicker(ranked, best, tied),
        unlearnt=labels["name"][~is_learnt].tolist(),
        weak=labels[is_learnt & is_weak][["name", "precision", "recall"]].to_dict("records"),
        worse_on=_worse_on(result, data.name, best),
        labels=labels,
        command=_command(result, data, best),
    )


def judge_all(result: "Comparison") -> Verdict:
    """Weigh up several data sets by the methods' ranks. Each has its own labels and command."""
    ranking = result.across()
    names = ranking.mean_ranks.dropna().index.tolist()
    if not names or not any(result.best().values()):
        return Verdict(None, "none")
    best = names[0]
    pairs = ranking.pairs[ranking.pairs["method"] == best].set_index("other")["verdict"]
    tied = [name for name in names[1:] if pairs[name] != "better"]
    challengers = [name for name in names if name != result.baseline]
    if not challengers or result.baseline not in names:
        return Verdict(best, "alone", tied)
    if best == result.baseline:
        return Verdict(best, "cannot tell" if tied else "baseline", tied, challengers[0])
    return Verdict(best, "cannot tell" if result.baseline in tied else "better", tied, best)


def compared_pair(result: "Comparison", dataset: str) -> tuple[str, str]:
    """Return the two methods to show side by side: the baseline, and its best rival."""
    methods = result.folds.loc[result.folds["dataset"] == dataset, "method"].unique().tolist()
    before = result.baseline if result.baseline in methods else methods[0]
    return before, result.verdicts[dataset].challenger or methods[-1]


def _labels(result: "Comparison", dataset: str, method: str) -> pd.DataFrame:
    """Pool a method's counts over the splits. Repeats see the same rows, so they count once."""
    own = result.label_counts.loc[dataset].loc[method]
    folds = result.folds[result.folds["dataset"] == dataset]
    tested_rows = folds.loc[folds["method"] == method, "test_rows"].sum()
    sizes = result.datasets.set_index("dataset").loc[dataset]
    is_sampled = pd.notna(sizes["sampled_rows"])
    n_rows = sizes["sampled_rows" if is_sampled else "rows"]
    times_seen = max(1, tested_rows / n_rows) if folds["repeat"].max() > 1 else 1
    counts = ["rows", "positives", "flagged", "hits"]

    def estimates(prefix: str) -> pd.DataFrame:
        pooled = {name: (own[prefix + name] / times_seen).round().astype(int) for name in counts}
        return label_estimates(pd.DataFrame(pooled).join(own[["auc", "pr_auc"]]))

    labels = estimates("")
    if is_sampled:  # weighted counts would claim the evidence of rows that were never scored
        labels["status"] = estimates("sampled_")["status"]
        labels[labels.filter(regex="_(low|high)$").columns] = np.nan
    return labels.rename_axis("name").reset_index()


def _quicker(ranked: pd.DataFrame, best: str, tied: list[str]) -> str | None:
    quick = ranked[ranked["seconds"] < QUICK_SHARE * ranked.loc[best, "seconds"]]
    if quick.empty or quick.index[0] not in tied:
        return None
    return (
        quick.index[0] if abs(quick["mean"].iloc[0] - ranked.loc[best, "mean"]) <= CLOSE else None
    )


def _worse_on(result: "Comparison", dataset: str, best: str) -> dict[str, float]:
    folds = result.folds[result.folds["dataset"] == dataset]
    if result.baseline not in set(folds["method"]):
        return {}
    metrics = [result.judged(metric) for metric in METRICS]
    means = folds.groupby("method")[metrics].mean()
    signs = [-1 if metric in LOSSES else 1 for metric in metrics]
    shortfalls = (means.loc[result.baseline] - means.loc[best]) * signs
    return shortfalls[shortfalls > NOTABLE].sort_values(ascending=False).to_dict()


def _command(result: "Comparison", data: Dataset, method: str) -> str:
    origins = result.origins
    arguments = origins.treatments[method].pipeline.arguments()
    if origins.treatments[method].pipeline.method.uses_neighbors and len(data) > APPROXIMATE_ROWS:
        arguments.setdefault("algorithm", "exact")  # or the command would choose otherwise
    return train_command(data, arguments | origins.train_arguments)
