"""The sentences that open a comparison."""

import math
from typing import Any

import pandas as pd

from skewless.core.words import counted, listed
from skewless.report.document import Answer, Command
from skewless.report.documents.estimates import in_counts
from skewless.report.words import METRIC_TITLES, number
from skewless.stats.significance import Ranking
from skewless.workflow.compare.result import Comparison
from skewless.workflow.compare.verdict import Verdict

_MOST_NAMED = 8


def of_dataset(result: Comparison, dataset: str, standings: pd.DataFrame) -> Answer:
    """Word one data set's verdict: which method to use, how sure that is, and what it costs."""
    verdict = result.verdicts[dataset]
    title = METRIC_TITLES[result.metric]
    rows = standings.set_index("method")
    if verdict.best is None:
        why = (
            "none of them flags anything" if rows["mean"].notna().any() else f"{title} is undefined"
        )
        return Answer(f"No method is best: {why} on these rows.")
    data = next(one for one in result.origins.data if one.name == dataset)
    points = {"In counts": in_counts(verdict.labels, data.origin.label_style == "class")}
    points[f"Best {title}"] = _best(result, verdict, rows)
    if verdict.outcome != "alone":
        points["How sure"] = _how_sure(result, verdict, rows)
    if pd.notna(sampled := result.datasets.set_index("dataset").loc[dataset, "sampled_rows"]):
        points["On a sample"] = (
            f"This is the answer for {int(sampled):,} of the {len(data):,} rows. With all of them "
            "to learn from, scores are usually higher, and close methods may change places."
        )
    points["What it costs"] = _cost(result, verdict, rows)
    points["What stays unlearnt"] = _unlearnt(verdict)
    if verdict.weak:
        points["Weak labels"] = _weak(verdict.weak)
    if result.leak_warnings[dataset]:
        points["Check first"] = " ".join(result.leak_warnings[dataset])
    headline = _headline(verdict, result.baseline, "These splits")
    if len(verdict.unlearnt) == len(verdict.labels):
        headline = f"No label is clearly learnt. {headline}"
    command = Command(f"To train {verdict.best} on all rows:", verdict.command or "")
    return Answer(headline, points, command)


def _headline(verdict: Verdict, baseline: str, evidence: str) -> str:
    match verdict.outcome:
        case "better":
            return f"Use {verdict.best}."
        case "baseline":
            return f"Nothing beat the baseline: stay with {baseline}."
        case "cannot tell" if verdict.best == baseline:
            doubt = f"{evidence.lower()} cannot tell {baseline} from {verdict.tied[0]}"
            return f"Nothing beat the baseline, but {doubt}."
        case "cannot tell":
            return f"{evidence} cannot tell {verdict.best}, which scored best, from {baseline}."
    return f"{verdict.best} scored best, with no baseline to set it against."


def _best(result: Comparison, verdict: Verdict, rows: pd.DataFrame) -> str:
    text = f"{verdict.best} ({rows.loc[verdict.best, 'mean']:.3f})"
    if result.judged() != result.metric:
        text += " with tuned thresholds"
    if verdict.outcome == "alone":
        failed = result.baseline not in rows.index
        return f"{text}. " + ("The baseline failed." if failed else "No other method has scores.")
    if verdict.best == result.baseline:
        runner_up = rows.loc[verdict.challenger, "mean"]
        return f"{text}. The best of the others, {verdict.challenger}, has {runner_up:.3f}."
    baseline = rows.loc[result.baseline, "mean"]
    return f"{text}, against {baseline:.3f} for the baseline, {result.baseline}."


def _how_sure(result: Comparison, verdict: Verdict, rows: pd.DataFrame) -> str:
    challenger = rows.loc[verdict.challenger]
    if math.isnan(challenger["low"]):
        return "One split cannot show whether that difference is chance; use `folds` or `repeats`."
    is_unsure = challenger["verdict"] == "cannot tell"
    text = (
        f"{verdict.challenger} differs from {result.baseline} by {challenger['difference']:+.3f} "
        f"(95% interval {interval(challenger)}), which "
        f"{'may be' if is_unsure else 'is unlikely to be'} chance."
    )
    if is_unsure and result.test_blocks is None:
        text += " More splits, as with `repeats=3`, narrow the interval."
    if verdict.tied:
        text += f" Tied with the best: {', '.join(verdict.tied)}."
    return text


def _cost(result: Comparison, verdict: Verdict, rows: pd.DataFrame) -> str:
    def seconds(method: str | None) -> str:
        value = rows.loc[method, "seconds"]
        return f"{value:,.{2 if value < 1 else 1 if value < 100 else 0}f} s"

    text = f"It took {seconds(verdict.best)} over all splits"
    if verdict.outcome != "alone" and verdict.best != result.baseline:
        text += f", against {seconds(result.baseline)} for {result.baseline}"
    if verdict.worse_on:
        worst = list(verdict.worse_on.items())[:3]
        losses = ", ".join(f"{METRIC_TITLES[metric]} (by {by:.3f})" for metric, by in worst)
        text += f". It is worse than {result.baseline} on {losses}"
    if verdict.quicker:
        mean = rows.loc[verdict.quicker, "mean"]
        text += f". {verdict.quicker} is about as good ({mean:.3f}) in {seconds(verdict.quicker)}"
    return f"{text}."


def _unlearnt(verdict: Verdict) -> str:
    if not verdict.unlearnt:
        return "Nothing: every label is clearly above chance."
    share = f"{len(verdict.unlearnt):,} of {counted(len(verdict.labels), 'label')}"
    return f"{share}, not clearly above chance: {listed(verdict.unlearnt, _MOST_NAMED)}."


def _weak(labels: list[dict[str, Any]]) -> str:
    named = [
        f"{listed([label['name']])} (precision {number(label['precision'], '.2f')}, "
        f"recall {number(label['recall'], '.2f')})"
        for label in labels[:_MOST_NAMED]
    ]
    more = f", and {len(labels) - _MOST_NAMED:,} more" if len(labels) > _MOST_NAMED else ""
    return f"{', '.join(named)}{more}."


def of_ranking(result: Comparison, ranking: Ranking) -> Answer:
    """Word the verdict over all the data sets."""
    verdict = result.verdict
    if verdict.outcome in ("none", "alone"):
        return Answer("These data sets do not rank the methods; each has its own answer below.")
    baseline = result.baseline
    rival = verdict.challenger
    pair = ranking.pairs.set_index(["method", "other"]).loc[rival, baseline]
    count = len(result.datasets)
    sure = f"Wilcoxon's test gives p = {pair['adjusted_p']:.3g}"
    sure += " after Holm's correction." if ranking.correction else "."
    if count < 6:
        sure += " With under six data sets it cannot reach 5%, so see each one's own answer below."
    seconds = result.folds.groupby("method")["seconds"].sum()
    points = {
        "How much better" if verdict.outcome == "better" else "How close": (
            f"On {METRIC_TITLES[result.judged()]}, {rival} beat {baseline} on {pair['wins']} of "
            f"{count} data sets and lost on {pair['losses']}. Its mean rank is "
            f"{ranking.mean_ranks[rival]:.2f} of {len(ranking.mean_ranks)}."
        ),
        "How sure": f"{sure} {_friedman(ranking)}",
        "What it costs": (
            f"It took {seconds[rival]:,.1f} s in all, against {seconds[baseline]:,.1f} s for "
            f"{baseline}."
        ),
    }
    return Answer(_headline(verdict, baseline, f"These {count} data sets"), points)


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
