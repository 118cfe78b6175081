"""What a comparison on one data set comes down to."""

from dataclasses import dataclass

import pandas as pd

from skewless.methods.table import can_save
from skewless.metrics.prediction import LOSSES, METRICS
from skewless.workflow.compare.result import Comparison
from skewless.workflow.compare.trial import Treatment

#: A label counts as not learnt below either of these.
LEAST_AUC = 0.6
LEAST_F1 = 0.1


@dataclass(frozen=True, eq=False)
class Advice:
    """Rows of `Comparison.standings`, each with its `method`, and what follows from them.

    Attributes
    ----------
    choice : Series
        The best method that clearly beat the baseline, or else the baseline. Where nothing can
        be tested, as on one split, it is simply the best.
    baseline, challenger, quicker : Series or None
        The baseline; the best of the others; and a method that takes under half of the choice's
        time, and cannot be told from the best.
    sacrificed : Series
        The other measures on which the choice is worse than the baseline, and by how much.
    sides, labels : dict, DataFrame
        The baseline ("before") and the challenger ("after"), and each label's measures under them.
    unlearnt : list of str
    trainable : Treatment or None
        The choice, or else the best treatment that `train` can save.
    """

    choice: pd.Series
    baseline: pd.Series | None
    challenger: pd.Series | None
    quicker: pd.Series | None
    sacrificed: pd.Series
    sides: dict[str, str]
    labels: pd.DataFrame
    unlearnt: list[str]
    trainable: Treatment | None


def advise(result: Comparison, standings: pd.DataFrame) -> Advice:
    """Weigh up one data set, whose rows of `result.standings()` are given."""
    name = standings["dataset"].iloc[0]
    ascending = result.metric in LOSSES
    ranked = standings.sort_values("mean", ascending=ascending, kind="stable")
    is_baseline = ranked["method"] == result.baseline
    won = ranked["verdict"] == "better"
    baseline = _first(ranked[is_baseline])
    challenger = _first(pd.concat([ranked[won], ranked[~is_baseline]]))
    tested = ranked["low"].notna().any()
    choice = ranked[won if won.any() else is_baseline if tested else slice(None)].iloc[0]
    quick = ranked[won & ranked["as_good_as_best"] & (ranked["seconds"] < choice["seconds"] / 2)]

    means = result.folds[result.folds["dataset"] == name].groupby("method")[list(METRICS)].mean()
    reference = choice if baseline is None else baseline
    gains = (means.loc[choice["method"]] - means.loc[reference["method"]]).rename_axis("metric")
    gains[list(LOSSES)] *= -1

    labels = result.per_label[result.per_label["dataset"] == name].set_index(["method", "label"])
    sides = {
        "before": reference["method"],
        "after": (choice if challenger is None else challenger)["method"],
    }
    table = pd.concat({side: labels.loc[method] for side, method in sides.items()}, axis=1)
    own = labels.loc[choice["method"]]
    learnt = (own["auc"] >= LEAST_AUC) & (own["f1"] >= LEAST_F1)

    trial = result.origins.trial
    saved = {
        one.name: one
        for one in trial.treatments()
        if can_save(method := trial.methods[one.method])
        and method.learner(trial.setup.classifier) in ("linear", "own")
        and one.chooser != "random"
    }
    trainable = next((saved[m] for m in [choice["method"], *ranked["method"]] if m in saved), None)
    quicker = _first(quick.sort_values("seconds"))
    unlearnt = own.index[~learnt].tolist()
    sacrificed = -gains[gains < -0.005].sort_values()
    return Advice(
        choice, baseline, challenger, quicker, sacrificed, sides, table, unlearnt, trainable
    )


def _first(rows: pd.DataFrame) -> pd.Series | None:
    return rows.iloc[0] if len(rows) else None
