"""What a comparison comes down to. It is worked out once, and reports only put it in words."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from skewless.core.json_values import json_values
from skewless.stats.significance import Ranking

#: The method that most tables already use, and so a second bar for the best to clear.
USUAL_METHOD = "boosting"
#: A label that is above chance is still weak with an F1 under this.
WEAK_F1 = 0.3
#: A quicker method is offered if it takes under this share of the best's time, and is this close.
QUICK_SHARE = 0.5
CLOSE = 0.02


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
    against : list of dict
        How the best stands against the baseline, "boosting" and the runner-up: that `method`, its
        `roles` and `mean`, the best's `difference` from it with an interval (`low`, `high`), and a
        `verdict` of "better", "worse" or "cannot tell".
    quicker : str or None
        The best of the methods that take under half of the best's time, if it is about as good.
    unlearnt : list of str
        The labels on which the best is not clearly above chance.
    weak : list of dict
        The `name`, `precision` and `recall` of each other label with an F1 under 0.3.
    unreached : list of str
        The labels whose policy could not be met in some split.
    worse_on : dict
        The other measures on which the best is behind the baseline, and by how much.
    labels : DataFrame
        The best method's row for each label, as `Comparison.pooled_labels` gives it.
    command : str or None
        What trains the best on all rows, exactly as it was scored.
    """

    best: str | None
    outcome: str
    tied: list[str] = field(default_factory=list)
    challenger: str | None = None
    against: list[dict[str, Any]] = field(default_factory=list)
    quicker: str | None = None
    unlearnt: list[str] = field(default_factory=list)
    weak: list[dict[str, Any]] = field(default_factory=list)
    unreached: list[str] = field(default_factory=list)
    worse_on: dict[str, float] = field(default_factory=dict)
    labels: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    command: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return everything as strict JSON values."""
        return json_values(vars(self))


def judge_dataset(best: str, baseline: str, leads: pd.DataFrame, labels: pd.DataFrame) -> Verdict:
    """Weigh up one data set.

    `leads` has a row for each method, from the best mean down: its `mean` and `seconds`, and the
    test of the best against it. `labels` has the best's estimates.
    """
    others = leads.drop(index=best)
    tied = others.index[others["verdict"] == "cannot tell"].tolist()
    challengers = [name for name in [best, *others.index] if name != baseline]
    if not challengers or baseline not in leads.index:
        outcome = "alone"
    elif best == baseline:
        outcome = "cannot tell" if tied else "baseline"
    else:
        outcome = "better" if others.loc[baseline, "verdict"] == "better" else "cannot tell"

    is_learnt = labels["status"] == "learnt"
    is_weak = 2 * labels["true_positives"] < WEAK_F1 * (labels["flagged"] + labels["positives"])
    return Verdict(
        best,
        outcome,
        tied,
        challenger=next(iter(challengers), None),
        against=_against(others, baseline),
        quicker=_quicker(leads, best, tied),
        unlearnt=labels["name"][~is_learnt].tolist(),
        weak=labels[is_learnt & is_weak][["name", "precision", "recall"]].to_dict("records"),
        unreached=labels["name"][labels["unreached"] > 0].tolist(),
        labels=labels,
    )


def _against(others: pd.DataFrame, baseline: str) -> list[dict[str, Any]]:
    runner_up = next(iter(others.index), None)
    rivals = {"baseline": baseline, "usual choice": USUAL_METHOD, "runner-up": runner_up}
    return [
        {"method": method, "roles": [role for role, rival in rivals.items() if rival == method]}
        | others.loc[method, ["mean", "difference", "low", "high", "verdict"]].to_dict()
        for method in dict.fromkeys(rivals.values())
        if method in others.index
    ]


def _quicker(leads: pd.DataFrame, best: str, tied: list[str]) -> str | None:
    quick = leads[leads["seconds"] < QUICK_SHARE * leads.loc[best, "seconds"]]
    if quick.empty or quick.index[0] not in tied:
        return None
    is_close = abs(quick["mean"].iloc[0] - leads.loc[best, "mean"]) <= CLOSE
    return quick.index[0] if is_close else None


def judge_ranking(ranking: Ranking, baseline: str) -> Verdict:
    """Weigh up several data sets by the methods' ranks. Each has its own labels and command."""
    names = ranking.mean_ranks.dropna().index.tolist()
    if not names:
        return Verdict(None, "none")
    best = names[0]
    pairs = ranking.pairs[ranking.pairs["method"] == best].set_index("other")["verdict"]
    tied = [name for name in names[1:] if pairs[name] != "better"]
    challengers = [name for name in names if name != baseline]
    if not challengers or baseline not in names:
        return Verdict(best, "alone", tied)
    if best == baseline:
        return Verdict(best, "cannot tell" if tied else "baseline", tied, challengers[0])
    return Verdict(best, "cannot tell" if baseline in tied else "better", tied, best)
