"""Figures of a selection of columns."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

from skewless.core.errors import InputError
from skewless.report.figures import style
from skewless.report.figures.methods import standings_of
from skewless.report.figures.style import BLUE, GREEN, GREY, INK, ORANGE, PALE, PURPLE, RED, SKY
from skewless.report.words import METRIC_TITLES
from skewless.workflow.compare.result import Comparison
from skewless.workflow.select.run import Selection

_FILLS = list(
    zip(
        (BLUE, ORANGE, SKY, INK, GREEN, RED, PURPLE),
        ("", "////", "", "", "xxxx", "....", "----"),
        strict=True,
    )
)
_NEEDS_RESAMPLES = "This selection was made once; make it with resamples=5 or more."


def plot_ranking(result: Selection, ax: Axes | None = None, *, most: int = 20) -> Axes:
    """Draw how far each filter puts each of the best columns above or below the average one.

    Parameters
    ----------
    result : Selection
        What `select` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default that is a new pyplot figure.
    most : int, default=20
        How many of the best columns to show.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import skewless as sk
    >>> data = sk.read(sk.make_sample(300), labels="faults", drop="remark")
    >>> len(sk.plot_ranking(sk.select(data, 2), most=3).get_yticklabels())
    3
    """
    ax = style.prepared(ax)
    best = result.ranking.head(most)
    above, below = np.zeros((2, len(best)))
    for name, (colour, hatch) in zip(result.selector.weights_.index, cycle(_FILLS)):
        push = best[f"{name}_push"].to_numpy()
        look: dict[str, Any] = {
            "color": colour,
            "hatch": hatch,
            "edgecolor": "white",
            "linewidth": 0.4,
        }
        start = np.where(push > 0, above, below)
        ax.barh(range(len(best)), push, left=start, label=f" {name.replace('_', ' ')}", **look)
        above = above + np.maximum(push, 0)
        below = below + np.minimum(push, 0)
    ax.axvline(0, color=INK, linewidth=0.8)
    if len(result.kept) < len(best):
        ax.axhline(len(result.kept) - 0.5, color=INK, linestyle=":", label="last one kept")
    style.name_rows(ax, best["name"])
    ax.set_xlabel("push below or above the average column")
    style.legend_above(ax)
    return ax


def plot_sizes(
    result: Selection | Comparison, ax: Axes | None = None, *, dataset: str | None = None
) -> Axes:
    """Draw the held-out score against the share of the columns kept.

    Parameters
    ----------
    result : Selection or Comparison
        What `select` returned with `keep="auto"` or `resamples`, or `compare` with `keep`.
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
    >>> data = sk.read(sk.make_sample(300), labels="faults", drop="remark")
    >>> sk.plot_sizes(sk.compare(data, keep=[2], folds=2)).get_xlabel()
    'share of the columns kept'
    """
    if isinstance(result, Selection):
        if (curve := result.size_curve) is None:
            raise InputError(_NEEDS_RESAMPLES)
        ax = style.prepared(ax)
        metric = result.selector.scoring
        ax.errorbar(
            100 * curve["share"],
            curve["mean"],
            curve["error"],
            fmt="o-",
            color=BLUE,
            label="mean and its error",
        )
        ax.axvline(
            100 * len(result.kept) / len(result.ranking), color=INK, linestyle=":", label="kept"
        )
    else:
        if not any(one.chooser for one in result.origins.treatments.values()):
            raise InputError("This comparison kept all columns; make it with keep.")
        ax = style.prepared(ax)
        metric = result.judged()
        _draw_choosers(result, ax, dataset)
    ax.set(xscale="log", xlabel="share of the columns kept", ylabel=METRIC_TITLES[metric])
    low = ax.get_xlim()[0]
    ax.set_xticks(
        [
            x
            for x in (0.01, 0.1, 1, 2, 5, 10, 20, 50, 100)
            if x >= low and (low > 0.5 or x not in (2, 5, 20, 50))
        ]
    )
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}%"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.grid(color=PALE, linewidth=0.6)
    style.legend_above(ax, 3)
    return ax


def _draw_choosers(result: Comparison, ax: Axes, dataset: str | None) -> None:
    """Draw the best method on each chooser's columns."""
    rows = standings_of(result, dataset).set_index("method")
    treatments = result.origins.treatments
    own = [t for t in treatments.values() if t.method == treatments[rows.index[0]].method]
    width = result.datasets.set_index("dataset").loc[rows["dataset"].iloc[0], "features"]
    choosers = dict.fromkeys(one.chooser for one in own if one.chooser)
    for chooser, (colour, line) in zip(
        choosers, ((BLUE, "o-"), (ORANGE, "s--"), (GREY, "x:")), strict=False
    ):
        part = rows.reindex([t.name for t in own if t.chooser in (chooser, "")]).sort_values(
            "columns"
        )
        ax.plot(100 * part["columns"] / width, part["mean"], line, color=colour, label=chooser)


def plot_stability(result: Selection, ax: Axes | None = None, *, most: int = 20) -> Axes:
    """Draw how often each of the best columns was chosen again on a random half of the rows.

    Parameters
    ----------
    result : Selection
        What `select` returned with `resamples`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default that is a new pyplot figure.
    most : int, default=20
        How many of the best columns to show.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import skewless as sk
    >>> data = sk.read(sk.make_sample(300), labels="faults", drop="remark")
    >>> len(sk.plot_stability(sk.select(data, 2, resamples=2), most=3).get_yticklabels())
    3
    """
    if result.stability is None:
        raise InputError(_NEEDS_RESAMPLES)
    ax = style.prepared(ax)
    best = result.ranking.head(most).reset_index()
    for name, part, colour in (
        ("kept", best[best["kept"]], BLUE),
        ("not kept", best[~best["kept"]], PALE),
    ):
        if len(part):
            ax.barh(part.index, part["frequency"], color=colour, label=name)
    style.name_rows(ax, best["name"])
    ax.set(xlim=(0, 1.02), xlabel="chosen on random halves")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    style.legend_above(ax)
    return ax
