"""Figures of a comparison. Where it has several data sets, `dataset` names one."""

import textwrap
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from skewless.core.errors import InputError
from skewless.core.words import suggestion
from skewless.metrics.prediction import LOSSES
from skewless.metrics.ranking import RECALLS
from skewless.report.figures import style
from skewless.report.figures.style import BLUE, GREY, INK, RED, SKY
from skewless.report.words import METRIC_TITLES
from skewless.stats.significance import Ranking, tied_groups
from skewless.workflow.compare.result import Comparison, compared_pair

_VERDICTS = {"better": (BLUE, "o"), "cannot tell": (GREY, "s"), "worse": (RED, "X")}


def standings_of(result: Comparison, dataset: str | None) -> pd.DataFrame:
    """Return one data set's standings, best first. None is the first data set."""
    names = result.folds["dataset"].unique().tolist()
    if dataset is not None and dataset not in names:
        raise InputError(f"There is no data set {dataset!r}; {suggestion(dataset, names)}")
    own = result.folds[result.folds["dataset"] == (dataset or names[0])]
    rows = replace(result, folds=own).standings()
    return rows.sort_values("mean", ascending=result.metric in LOSSES, kind="stable")


def _axis_title(result: Comparison) -> str:
    return METRIC_TITLES[result.judged()] + (
        " (lower is better)" if result.metric in LOSSES else ""
    )


def plot_differences(
    result: Comparison, ax: Axes | None = None, *, dataset: str | None = None
) -> Axes:
    """Draw each method's difference from the baseline, with its 95% interval.

    Where an interval crosses zero, the splits cannot tell that method from the baseline.

    Parameters
    ----------
    result : Comparison
        What `compare` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default that is a new pyplot figure.
    dataset : str, optional
        Which data set, if several were compared. By default it is the first.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import skewless as sk
    >>> data = sk.read(sk.make_sample(300), labels="faults")
    >>> result = sk.compare(data, ["plain", "class-weight"], folds=3)
    >>> [name.get_text() for name in sk.plot_differences(result).get_yticklabels()]
    ['class-weight']
    """
    ax = style.prepared(ax)
    rows = standings_of(result, dataset)
    rows = rows[rows["method"] != result.baseline].reset_index()
    ax.axvline(0, color=INK, linewidth=0.8)
    for verdict, (colour, marker) in _VERDICTS.items():
        if len(part := rows[rows["verdict"] == verdict]):
            ax.hlines(part.index, part["low"], part["high"], colour)
            ax.plot(part["difference"], part.index, marker, color=colour, label=verdict)
    style.name_rows(ax, rows["method"])
    title = f"{_axis_title(result)}, less that of {style.short(result.baseline)}"
    ax.set_xlabel(textwrap.fill(title, 34, break_on_hyphens=False), **style.literally())
    if len(rows):
        style.legend_above(ax, 3)
    return ax


def plot_folds(result: Comparison, ax: Axes | None = None, *, dataset: str | None = None) -> Axes:
    """Draw each method's score on each split as a dot, within a violin that shows their density.

    Parameters
    ----------
    result : Comparison
        What `compare` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default that is a new pyplot figure.
    dataset : str, optional
        Which data set, if several were compared. By default it is the first.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import skewless as sk
    >>> data = sk.read(sk.make_sample(300), labels="faults")
    >>> result = sk.compare(data, ["plain", "class-weight"], folds=3)
    >>> len(sk.plot_folds(result).get_yticklabels())
    2
    """
    ax = style.prepared(ax)
    rows = standings_of(result, dataset)
    folds = result.folds[result.folds["dataset"] == rows["dataset"].iloc[0]]
    for at, method in enumerate(rows["method"]):
        scores = folds.loc[folds["method"] == method, result.judged()].dropna().to_numpy()
        if len(scores) > 2 and np.ptp(scores) > 1e-9:
            shape: dict[str, Any] = {
                "orientation": "horizontal",
                "widths": 0.8,
                "showextrema": False,
                "points": 30,
            }
            violin: Any = ax.violinplot([scores], [at], **shape)
            violin["bodies"][0].set(facecolor=SKY, alpha=0.5)
        ax.plot(scores, [at] * len(scores), ".", color=INK, markersize=4)
    style.name_rows(ax, rows["method"])
    ax.set_xlabel(_axis_title(result))
    return ax


def plot_quality_time(
    result: Comparison, ax: Axes | None = None, *, dataset: str | None = None
) -> Axes:
    """Draw each method's mean score against its time.

    A mark is filled if no other method is both better and faster.

    Parameters
    ----------
    result : Comparison
        What `compare` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default that is a new pyplot figure.
    dataset : str, optional
        Which data set, if several were compared. By default it is the first.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import skewless as sk
    >>> data = sk.read(sk.make_sample(300), labels="faults")
    >>> result = sk.compare(data, ["plain", "class-weight"], folds=3)
    >>> sk.plot_quality_time(result).get_xlabel()
    'seconds for all splits'
    """
    ax = style.prepared(ax)
    rows = standings_of(result, dataset).dropna(subset="mean")
    front = rows[rows["seconds"] == rows["seconds"].cummin()]
    ax.plot(rows["seconds"], rows["mean"], "o", color=GREY, markerfacecolor="white")
    ax.plot(front["seconds"], front["mean"], "o", color=BLUE)
    # Names stand in a column in the order of the scores, so they can never overlap.
    top_down = rows.sort_values("mean", ascending=False)
    names = style.short_names(top_down["method"])
    for at, row in enumerate(top_down.itertuples()):
        ax.annotate(
            names[at],
            (row.seconds, row.mean),
            (1.04, 1 - (at + 0.5) / len(rows)),
            textcoords="axes fraction",
            verticalalignment="center",
            arrowprops={"arrowstyle": "-", "color": GREY, "linewidth": 0.4, "relpos": (0, 0.5)},
            **style.literally(),
        )
    ax.set(xscale="log", xlabel="seconds for all splits", ylabel=_axis_title(result))
    if len(rows):
        # With under two ticks in view, Matplotlib falls back on many that collide.
        fastest = rows["seconds"].min()
        slowest = rows["seconds"].max()
        ax.set_xlim(fastest / 3.2, slowest * 3.2)
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 3) if slowest < 10 * fastest else (1,)))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    return ax


def plot_critical_difference(result: Comparison | Ranking, ax: Axes | None = None) -> Axes:
    """Draw the methods' mean ranks over several data sets.

    A thick bar joins methods that Nemenyi's test cannot tell apart.

    Parameters
    ----------
    result : Comparison or Ranking
        What `compare` returned for several data sets, or what `rank_methods` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default that is a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    References
    ----------
    Demšar, "Statistical Comparisons of Classifiers over Multiple Data Sets".

    Examples
    --------
    >>> import skewless as sk
    >>> ranking = sk.rank_methods([[3, 2, 1], [3, 2, 1], [3, 2, 1], [3, 1, 2]])
    >>> sk.plot_critical_difference(ranking).get_xlabel()
    'mean rank (1 is best); critical difference 1.66'
    """
    ranking = result if isinstance(result, Ranking) else result.across()
    difference = ranking.critical_difference
    if np.isnan(difference):
        raise InputError("Ranks need two methods that both have scores on two data sets.")
    ax = style.prepared(ax)
    ranks = ranking.mean_ranks.to_numpy()
    groups = tied_groups(ranking)
    depth = len(groups) + 1
    for at, rank in enumerate(ranks):
        ax.plot([rank, rank, 0.8], [-0.8 * depth - 0.4, at, at], color=GREY, linewidth=0.8)
    for level, (a, b) in enumerate(groups):
        height = -0.8 * (depth - level - 1)
        ax.plot(ranks[[a, b]] + [-0.03, 0.03], [height] * 2, color=BLUE, linewidth=4)
    style.name_rows(ax, ranking.mean_ranks.index)
    ax.set(xlim=(0.8, len(ranks) + 0.2), ylim=(len(ranks) - 0.4, -0.8 * depth - 0.4))
    ax.set_xlabel(f"mean rank (1 is best); critical difference {difference:.2f}")
    ax.spines[["top", "bottom", "left"]].set_visible(False)
    ax.spines["top"].set_visible(True)
    ax.grid(visible=False, axis="x")
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")
    return ax


def plot_precision_recall(
    result: Comparison, label: str, ax: Axes | None = None, *, dataset: str | None = None
) -> Axes:
    """Draw one label's precision against its recall, for the best method and its rival.

    The rival is the baseline, or the runner-up if the baseline is best. Each curve is of all test
    rows together. A mark shows where that method's threshold put it.

    Parameters
    ----------
    result : Comparison
        What `compare` returned.
    label : str
        The name of one label.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default that is a new pyplot figure.
    dataset : str, optional
        Which data set, if several were compared. By default it is the first.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import skewless as sk
    >>> data = sk.read(sk.make_sample(300), labels="faults")
    >>> result = sk.compare(data, ["plain", "class-weight"], folds=3)
    >>> sk.plot_precision_recall(result, "leak").get_xlabel()
    'recall of leak'
    """
    dataset = standings_of(result, dataset)["dataset"].iloc[0]
    methods = compared_pair(result, dataset)
    if label not in (names := result.pooled_labels(dataset, methods[-1]).index):
        raise InputError(f"There is no label {label!r}; {suggestion(label, names)}")
    ax = style.prepared(ax)
    looks = ((GREY, "--", "s"), (BLUE, "-", "o"))[-len(methods) :]
    for method, (colour, line, marker) in zip(methods, looks, strict=True):
        point = result.pooled_labels(dataset, method).loc[label]
        curve = result.curves.loc[(dataset, method, label)]
        cut = "" if np.isnan(point["threshold"]) else f", threshold {point['threshold']:.3g}"
        ax.plot(RECALLS, curve, line, color=colour, label=f" {style.short(method)}{cut}")
        ax.plot(point["recall"], point["precision"], marker, color=colour, clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 1.02), ylabel="precision")
    ax.set_xlabel(f"recall of {style.short(label)}", **style.literally())
    style.legend_above(ax, 1)
    return ax
