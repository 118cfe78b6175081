"""The sentences that open a comparison."""

import math

import pandas as pd

from skewless.core.words import counted, listed
from skewless.io.dataset import Dataset
from skewless.metrics.prediction import LOSSES
from skewless.report.commands import train_command
from skewless.report.document import Answer, Command
from skewless.report.words import METRIC_TITLES
from skewless.stats.ranking import Ranking
from skewless.workflow.compare.result import Comparison
from skewless.workflow.compare.verdict import LEAST_AUC, LEAST_F1, Advice


def of_dataset(result: Comparison, advice: Advice, data: Dataset) -> Answer:
    """Say which method to use on one data set, how sure that is, and what it costs."""
    choice = advice.choice
    title = METRIC_TITLES[result.metric]
    if math.isnan(choice["mean"]):
        return Answer(f"No method is best: {title} is undefined on these rows.")
    headline, standing = _standing(advice, result.metric)
    best = result.best()[data.name]
    points = {f"Best {title}": f"{best} ({result.means().loc[data.name, best]:.3f})."} | standing
    points |= {"What it costs": _cost(result, advice), "What stays unlearnt": _unlearnt(advice)}
    if advice.trainable is None:
        points["To train it"] = "A model file can hold none of these methods; fit one in Python."
        return Answer(headline, points)
    purpose = "To train it on all rows:"
    if advice.trainable.name != choice["method"]:
        purpose = (
            f"A model file cannot hold {choice['method']}. The best here that it can hold is "
            f"{advice.trainable.name}:"
        )
    return Answer(headline, points, Command(purpose, train_command(result, data, advice.trainable)))


def _standing(advice: Advice, metric: str) -> tuple[str, dict[str, str]]:
    title = METRIC_TITLES[metric]
    choice = advice.choice
    baseline = advice.baseline
    challenger = advice.challenger
    own = f"The {title} of {choice['method']} is {choice['mean']:.3f}"
    if baseline is None or challenger is None:
        why = "The baseline failed" if baseline is None else "No other method has scores"
        return f"{choice['method']} scores {choice['mean']:.3f}.", {
            "How good": f"{own}. {why}, so there is no difference to test."
        }

    tested = not math.isnan(challenger["low"])
    chosen = choice["method"] != baseline["method"]
    if tested:
        odds = "may be" if challenger["verdict"] == "cannot tell" else "is unlikely to be"
        sure = f"The 95% interval of the difference is {interval(challenger)}, so it {odds} chance."
    else:
        sure = "One split cannot show whether that difference is chance; use folds or repeats."
    gap = abs(challenger["difference"])
    if chosen:
        better = (
            f"{own}, against {baseline['mean']:.3f} for the baseline, {baseline['method']}: better "
            f"by {gap:.3f}."
        )
        headline = (
            f"Use {choice['method']}."
            if tested
            else f"{choice['method']} scored best, on one split."
        )
        return headline, {"How much better": better, "How sure": sure}
    nearest = (
        f"{own}. The best of the others, {challenger['method']}, has {challenger['mean']:.3f}."
    )
    ahead = "clearly " if (challenger["difference"] > 0) != (metric in LOSSES) and gap else ""
    return f"Nothing {ahead}beat the baseline: stay with {baseline['method']}.", {
        "How close": nearest,
        "How sure": sure,
    }


def _cost(result: Comparison, advice: Advice) -> str:
    choice = advice.choice
    baseline = advice.baseline
    text = f"It took {_seconds(choice)} over all splits"
    if baseline is not None and baseline["method"] != choice["method"]:
        text += f", against {_seconds(baseline)} for {baseline['method']}"
    if len(advice.sacrificed):
        worse = (f"{METRIC_TITLES[m]} (by {by:.3f})" for m, by in advice.sacrificed.head(3).items())
        text += f". It is worse than {result.baseline} on {', '.join(worse)}"
    if (quicker := advice.quicker) is not None:
        text += (
            f". {quicker['method']} took {_seconds(quicker)}, and these splits cannot tell it from "
            "the best"
        )
    return text + "."


def _seconds(row: pd.Series) -> str:
    return f"{row['seconds']:,.{2 if row['seconds'] < 1 else 1 if row['seconds'] < 100 else 0}f} s"


def _unlearnt(advice: Advice) -> str:
    if not advice.unlearnt:
        return f"Nothing: every label reaches an AUC of {LEAST_AUC} and an F1 of {LEAST_F1}."
    share = f"{len(advice.unlearnt):,} of {counted(len(advice.labels), 'label')}"
    rule = f"an AUC under {LEAST_AUC} or an F1 under {LEAST_F1}"
    return f"{share}, with {rule}: {listed(advice.unlearnt, 8)}."


def of_ranking(result: Comparison, ranking: Ranking) -> Answer:
    """Say which method to use, going by all the data sets."""
    title = METRIC_TITLES[result.metric]
    baseline = result.baseline
    against = ranking.pairs[ranking.pairs["other"] == baseline].set_index("method")
    others = [name for name in ranking.mean_ranks.index if name in against.index]
    if not others or not ranking.datasets:
        return Answer("These data sets do not rank the methods; each has its own answer below.", {})
    winners = [name for name in others if against.loc[name, "verdict"] == "better"]
    best = (winners or others)[0]
    pair = against.loc[best]
    count = len(result.datasets)
    sure = f"Wilcoxon's test gives p = {pair['adjusted_p']:.3g}"
    sure += " after Holm's correction." if ranking.correction else "."
    if count < 6:
        sure += " With under six data sets it cannot reach 5%, so see each one's own answer below."
    seconds = result.folds.groupby("method")["seconds"].sum()
    points = {
        "How much better" if winners else "How close": (
            f"On {title}, {best} beat {baseline} on {pair['wins']} of {count} data sets and lost "
            f"on {pair['losses']}. Its mean rank is {ranking.mean_ranks[best]:.2f} of "
            f"{len(ranking.mean_ranks)}."
        ),
        "How sure": f"{sure} {_friedman(ranking)}",
        "What it costs": (
            f"It took {seconds[best]:,.1f} s in all, against {seconds[baseline]:,.1f} s for "
            f"{baseline}."
        ),
    }
    headline = (
        f"Use {best}." if winners else f"Over {count} data sets, nothing clearly beat the baseline."
    )
    return Answer(headline, points)


def interval(row: pd.Series) -> str:
    """Spell the interval in a row of `standings`."""
    return "-" if math.isnan(row.low) else f"{row.low:+.3f} to {row.high:+.3f}"


def _friedman(ranking: Ranking) -> str:
    if math.isnan(ranking.p_value):
        return "Friedman's test needs three methods with scores on two data sets."
    return (
        f"Friedman's test on {ranking.datasets} data sets: χ² = {ranking.statistic:.2f}, p = "
        f"{ranking.p_value:.3g}. Mean ranks differ if they are {ranking.critical_difference:.2f} "
        "apart (Nemenyi)."
    )
