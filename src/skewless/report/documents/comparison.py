"""A comparison: the verdict on each data set, and the scores behind it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from skewless.core.words import counted
from skewless.metrics.prediction import MULAN_LOSS, PAPER_METRICS
from skewless.report.document import (
    Answer,
    Block,
    Document,
    Figure,
    PageOnly,
    Section,
    Table,
    Text,
    whole_row,
)
from skewless.report.documents import verdict
from skewless.report.documents.alert_figures import alert_tables
from skewless.report.documents.estimates import period_table
from skewless.report.documents.labels import label_section
from skewless.report.documents.profile import table_section
from skewless.report.documents.ranking import ranking_frames, ranking_section
from skewless.report.words import METRIC_TITLES, number, shape_of
from skewless.workflow.compare.result import Comparison


def document(result: Comparison) -> Document:
    """Describe each data set and, if there are several, the methods' ranks over all of them."""
    datasets = result.origins.data
    standings = result.standings()
    parts = [_dataset(result, standings, position) for position in range(len(datasets))]
    whole = parts[0]
    if len(parts) > 1:
        ranking = result.across()
        blocks: list[Block] = [
            verdict.of_ranking(result, ranking),
            ranking_section(result, ranking),
            Section("Each data set", parts),
        ]
        methods = counted(standings["method"].nunique(), "method")
        whole = Section(f"{len(parts)} data sets", blocks, methods)
    return Document(
        "comparison",
        whole.title,
        whole.subtitle,
        whole.blocks,
        result.notes,
        result.call,
        datasets,
        frames=partial(_frames, result),
    )


def _dataset(result: Comparison, all_standings: pd.DataFrame, position: int) -> Section:
    data = result.origins.data[position]
    standings = all_standings[all_standings["dataset"] == data.name]
    blocks: list[Block] = [Answer("Every method failed.")]
    if not standings.empty:
        blocks = [
            verdict.of_dataset(result, data.name, standings),
            *([Text(sentence)] if (sentence := result.splits[data.name].sentence) else []),
            Section("Methods", list(_methods(result, standings, data.name))),
            PageOnly(lambda: [label_section(result, position)], exported=True),
        ]
    blocks.append(PageOnly(lambda: [table_section(result.profiles[position])]))
    return Section(data.name, blocks, shape_of(data), folded=True)


def _methods(result: Comparison, standings: pd.DataFrame, dataset: str) -> Iterator[Block]:
    splits = result.datasets.set_index("dataset").loc[dataset, "splits"]
    yield Text(
        f"Every method had the same splits: {splits}; {_learners(standings)}. Scaling, "
        "selection, sampling and thresholds were fitted on training rows alone."
    )
    if result.judged() != result.metric:
        yield Text(
            f"The verdict rests on {METRIC_TITLES[result.judged()]}, for which every method's "
            "thresholds were tuned. The other columns show each method with its default "
            "thresholds, or with `threshold` if you gave one."
        )
    yield PageOnly(partial(_figures, result, standings, dataset))
    yield _scores(result, standings, dataset)
    if _has_differences(standings):
        yield _differences(result, standings, dataset)
    yield from alert_tables(result.alerts_of(dataset), f"{dataset}: ")
    yield from _grid_choices(result, dataset)
    if result.periods is not None:
        best = result.verdicts[dataset].best
        periods = result.periods[
            (result.periods["dataset"] == dataset) & (result.periods["method"] == best)
        ]
        if len(periods) > 1:
            yield replace(period_table(periods), title=f"{dataset}: {best}, period by period")


def _has_differences(standings: pd.DataFrame) -> bool:
    return len(standings) > 1 and standings["difference"].notna().any()


def _scores(result: Comparison, standings: pd.DataFrame, dataset: str) -> Table:
    metrics = [result.judged(), result.metric, "macro_f1", "macro_pr_auc", *PAPER_METRICS]
    metrics += [MULAN_LOSS] if MULAN_LOSS in result.folds else []
    is_defined = result.folds[result.folds["dataset"] == dataset].notna().any()
    metrics = [name for name in dict.fromkeys(metrics) if is_defined[name] or name == metrics[0]]
    summary = result.to_frame().set_index(["dataset", "method", "metric"])

    def score(method: str, metric: str) -> str:
        row = summary.loc[(dataset, method, metric)]
        margin = (row["high"] - row["low"]) / 2 if "high" in row else row["std"]
        is_shown = metric in metrics[:2] and not math.isnan(margin)
        return number(row["mean"]) + (f"±{margin:.3f}" if is_shown else "")

    rows = [
        [row.method, *(score(row.method, metric) for metric in metrics), f"{row.seconds:.1f} s"]
        for row in standings.itertuples()
    ]
    headings = ["method", *(METRIC_TITLES[metric] for metric in metrics), "time"]
    margins = "mean ± standard deviation" if result.test_blocks is None else "± a 95% interval"
    return Table(f"{dataset}: {margins}", headings, rows, strong=_best_row(result, dataset, rows))


def _differences(result: Comparison, standings: pd.DataFrame, dataset: str) -> Table:
    widths_differ = standings["columns"].nunique() > 1
    rows = []
    for row in standings[standings["method"] != result.baseline].itertuples():
        difference = number(row.difference, "+.3f")
        columns = [f"{row.columns:,.0f}"] if widths_differ else []
        rows.append([row.method, difference, verdict.interval(row), *columns, row.verdict])
    against = f"{METRIC_TITLES[result.judged()]} against {result.baseline}"
    headings = [against, "difference", "95% interval", *["columns"] * widths_differ, "verdict"]
    test = (
        "corrected resampled t-test" if result.test_blocks is None else "jackknife of the test set"
    )
    title = f"{dataset}: {test}" + (
        f", allowing for {len(rows)} comparisons" if len(rows) > 2 else ""
    )
    words = (0, len(headings) - 1)
    return Table(title, headings, rows, left=words, strong=_best_row(result, dataset, rows))


def _best_row(result: Comparison, dataset: str, rows: list[list[str]]) -> set[tuple[int, int]]:
    best = result.best().get(dataset)
    methods = [row[0] for row in rows]
    return whole_row(methods.index(best), len(rows[0])) if best in methods else set()


def _learners(standings: pd.DataFrame) -> str:
    """Say which base learner the methods had."""
    methods = standings.groupby("learner", sort=False)["method"].agg(", ".join).to_dict()
    own = methods.pop("own", "")
    if len(methods) == 1:
        return f"{next(iter(methods))} classifier" + (f", except in {own}" if own else "")
    uses = [f"{learner} classifier in {names}" for learner, names in methods.items()]
    return "; ".join(uses) or "no base learner"


def _grid_choices(result: Comparison, dataset: str) -> Iterator[Block]:
    """Say what each grid of settings chose."""
    folds = result.folds[(result.folds["dataset"] == dataset) & (result.folds["chosen"] != "")]
    for method, chosen in folds.groupby("method", sort=False)["chosen"]:
        counts = chosen.value_counts().items()
        choices = ", ".join(f"{point} on {counted(count, 'split')}" for point, count in counts)
        yield Text(f"{method} chose {choices}.")


def _figures(result: Comparison, standings: pd.DataFrame, dataset: str) -> Iterator[Block]:
    from skewless.report.figures import features, methods

    count = len(standings)
    if _has_differences(standings):
        caption = (
            "Lines are 95% intervals. Where one crosses zero, these splits cannot tell the method "
            "from the baseline."
        )
        draw = partial(methods.plot_differences, result, dataset=dataset)
        yield Figure("Difference from the baseline", caption, draw, count)
    if standings["mean"].isna().all():
        return
    draw = partial(methods.plot_folds, result, dataset=dataset)
    yield Figure("Spread over the splits", "Each dot is one split.", draw, count)
    caption = "A filled mark is a method that no other beats on both."
    draw = partial(methods.plot_quality_time, result, dataset=dataset)
    yield Figure("Quality against time", caption, draw, max(count, 7))
    if any(one.chooser for one in result.origins.candidates.values()):
        caption = "The best method, on the columns that each way of choosing keeps."
        draw = partial(features.plot_sizes, result, dataset=dataset)
        yield Figure("Score against share kept", caption, draw, 8)


def _frames(result: Comparison) -> dict[str, pd.DataFrame]:
    judged = {"standings": result.standings()}
    if len(result.datasets) > 1:
        judged |= ranking_frames(result.across())
    judged = {name: frame.assign(metric=result.judged()) for name, frame in judged.items()}
    if result.alerts is not None:
        judged["alerts"] = result.alerts
    return {"results": result.to_frame(), **judged, "failures": result.failures}
