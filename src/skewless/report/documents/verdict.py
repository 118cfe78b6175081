"""The sentences that open a comparison."""

import math
from typing import Any

import pandas as pd

from skewless.core.words import counted, listed
from skewless.report.document import Answer, Command
from skewless.report.documents.alert_figures import alert_points
from skewless.report.documents.estimates import MOST_NAMED, in_counts, policy_points
from skewless.report.words import METRIC_TITLES, number
from skewless.stats.significance import Ranking
from skewless.workflow.compare.history import HistoryTrial
from skewless.workflow.compare.result import Comparison
from skewless.workflow.compare.verdict import Verdict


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
    data = result.origins.dataset(dataset)
    points = {"In counts": in_counts(verdict.labels, data.codec.exclusive)}
    points |= alert_points(result.alerts_of(dataset, verdict.best))
    points[f"Best {title}"] = _best(result, dataset, verdict, rows)
    if result.seen_folds is not None and dataset in set(result.seen_folds["dataset"]):
        points["Two uses"] = _two_uses(result, result.seen_folds, dataset, verdict.best)
    if trial := result.history.get(dataset):
        points["With history"] = _history(trial)
    for rival in verdict.against:
        points[f"Against {rival['method']}"] = _against(verdict.best, rival)
    if verdict.against:
        points["How sure"] = _how_sure(verdict, result.origins.more_splits[dataset])
    if pd.notna(sampled := result.datasets.set_index("dataset").loc[dataset, "sampled_rows"]):
        points["On a sample"] = (
            f"This is the answer for {int(sampled):,} of the {len(data):,} rows. With all of them "
            "to learn from, scores are usually higher, and close methods may change places."
        )
    points["What it costs"] = _cost(result, verdict, rows)
    points["What stays unlearnt"] = _unlearnt(verdict)
    if verdict.weak:
        points["Weak labels"] = _weak(verdict.weak)
    terms = result.origins.candidates[verdict.best].pipeline.alert_terms
    points |= policy_points(verdict.labels, bool(terms.cooldown))
    if result.leak_warnings[dataset]:
        points["Check first"] = " ".join(result.leak_warnings[dataset])
    headline = _headline(verdict, result.baseline, "these splits")
    is_unlearnt = len(verdict.unlearnt) == len(verdict.labels)
    if is_unlearnt:
        headline = (
            f"No label is clearly learnt, so do not rely on any method yet, even {verdict.best}."
        )
    command = Command(f"To train {verdict.best} on all rows:", verdict.command or "")
    return Answer(headline, points, command, warning=is_unlearnt)


def _headline(verdict: Verdict, baseline: str, evidence: str) -> str:
    """Name the method to take, the reason, and the main doubt if there is one."""
    best = verdict.best
    doubt = f" {verdict.tied[0]} may be just as good." if verdict.tied else ""
    if any(rival["difference"] == 0 for rival in verdict.against):
        equal = next(rival["method"] for rival in verdict.against if rival["difference"] == 0)
        return f"Use {best}. It scored the same as {equal}, and its PR-AUC is at least as high."
    match verdict.outcome:
        case "better":
            return f"Use {best}. It scored best, and clearly beats {baseline}.{doubt}"
        case "baseline" | "cannot tell" if best == baseline:
            return f"Nothing beat the baseline: stay with {baseline}.{doubt}"
        case "cannot tell":
            return (
                f"Use {best} as the best guess: it scored best, though {evidence} cannot tell "
                f"{best} from {baseline} for sure."
            )
    return f"Use {best}. It scored best, though there is no baseline to set it against."


def _best(result: Comparison, dataset: str, verdict: Verdict, rows: pd.DataFrame) -> str:
    text = f"{verdict.best} ({rows.loc[verdict.best, 'mean']:.3f})"
    if result.splits[dataset].sentence:
        text += f" on {result.splits[dataset].tested_on},"
    if result.judged() != result.metric:
        text += " with tuned thresholds"
    text = f"{text.removesuffix(',')}."
    if verdict.outcome == "alone":
        failed = result.baseline not in rows.index
        text += " The baseline failed." if failed else " No other method has scores."
    return text


def _two_uses(result: Comparison, seen_folds: pd.DataFrame, dataset: str, best: str) -> str:
    """Give the best's figures on new entities, and on those that it has seen."""
    metrics = list(dict.fromkeys([result.judged(), "macro_pr_auc"]))

    def figures(folds: pd.DataFrame) -> str:
        means = folds.loc[(folds["dataset"] == dataset) & (folds["method"] == best), metrics].mean()
        return " and ".join(f"{METRIC_TITLES[name]} {number(means[name])}" for name in metrics)

    split = result.splits[dataset]
    return (
        f"On {split.tested_on} it has {figures(result.folds)}. On {split.also_tested_on} it has "
        f"{figures(seen_folds)}. The verdict and the thresholds rest on the first."
    )


def _history(trial: HistoryTrial) -> str:
    """Say what features from each entity's earlier rows did for the best method."""
    changes = " and ".join(
        f"{METRIC_TITLES[name]} from {number(before)} to {number(trial.with_history[name])}"
        for name, before in trial.without.items()
    )
    text = f"Features from the earlier rows of each {listed(trial.entity)} take its {changes}"
    if not math.isnan(trial.low):
        text += f" (95% interval of the first change {trial.low:+.3f} to {trial.high:+.3f})"
    text += ", so the command has them." if trial.helps else ", so the command leaves them out."
    if not trial.uses_labels:
        text += " With `label_delay`, past labels would be among them too."
    return text


def _against(best: str, rival: dict[str, Any]) -> str:
    roles = " and ".join(f"the {role}" for role in rival["roles"])
    text = f"As {roles}, it scored {rival['mean']:.3f}"
    if rival["low"] == rival["high"] == 0:
        return f"{text}, the same as {best} on every split."
    text += f". The difference for {best} is {rival['difference']:+.3f}"
    if math.isnan(rival["low"]):
        return f"{text}. One split cannot show whether that is chance."
    chance = "may be" if rival["verdict"] == "cannot tell" else "is unlikely to be"
    return f"{text} (95% interval {interval(pd.Series(rival))}), which {chance} chance."


def _how_sure(verdict: Verdict, more_splits: str) -> str:
    if not verdict.tied:
        return f"The lead of {verdict.best} over each other method is unlikely to be chance."
    advice = f" To narrow the intervals, try {more_splits}." if more_splits else ""
    return f"The lead of {verdict.best} over {', '.join(verdict.tied)} may be chance.{advice}"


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
    if len(verdict.labels) == 1:
        return f"{listed(verdict.unlearnt)} is not clearly above chance."
    share = f"{len(verdict.unlearnt):,} of {counted(len(verdict.labels), 'label')}"
    text = f"{share}, not clearly above chance: {listed(verdict.unlearnt, MOST_NAMED)}."
    if len(verdict.unlearnt) > MOST_NAMED:
        text += " The report's table of labels marks every one."
    return text


def _weak(labels: list[dict[str, Any]]) -> str:
    named = [
        f"{listed([label['name']])} (never flagged)"
        if math.isnan(label["precision"])
        else f"{listed([label['name']])} (precision {label['precision']:.2f}, "
        f"recall {label['recall']:.2f})"
        for label in labels[:MOST_NAMED]
    ]
    more = f", and {len(labels) - MOST_NAMED:,} more" if len(labels) > MOST_NAMED else ""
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
    return Answer(_headline(verdict, baseline, f"these {count} data sets"), points)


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
