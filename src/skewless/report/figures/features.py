"""Figures of a selection of columns."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

from skewless.core.errors import InputError
from skewless.report.figures import style
from skewless.report.figures.methods import standings_of
from skewless.report.figures.style import BLUE, GREEN, GREY, INK, ORANGE, PALE, PURPLE, RED, SKY
from skewless.report.words import METRIC_TITLES
from skewless.workflow.compare.result import Comparison
from skewless.workflow.select import Selection

_FILLS = list(
    zip(
        (BLUE, ORANGE, SKY, INK, GREEN, RED, PURPLE),
        ("", "////", "", "", "xxxx", "....", "----"),
        strict=True,
    )
)


def plot_ranking(result: Selection, ax: Axes | None = None, *, most: int = 20) -> Axes:
    """Draw the best columns' scores, split by how much each filter adds to them.

    Parameters
    ----------
    result : Selection
    ax : Axes, optional
        By default, those of a new pyplot figure.
    most : int, default=20
        How many of the best columns to draw.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import skewless as sk
    >>> from matplotlib.figure import Figure
    >>> data = sk.read(sk.make_sample(100), labels="faults", drop=["remark", "site", "h*"])
    >>> plot_ranking(sk.select(data, 2), Figure().add_subplot()).get_xlabel()
    'score'
    """
    ax = style.prepared(ax)
    best = result.ranking.head(most)
    filters = list(result.selector.weights_.index)
    contributions = result.ranking[[f"{name}_contribution" for name in filters]]
    leads = (contributions - contributions.min()).head(most).to_numpy()
    totals = leads.sum(axis=1)
    scores = best["score"].to_numpy()
    lengths = leads * (scores / np.where(totals > 0, totals, 1))[:, None]
    starts = lengths.cumsum(axis=1) - lengths
    rows = np.arange(len(best))
    for name, length, start, (colour, hatch) in zip(filters, lengths.T, starts.T, cycle(_FILLS)):
        look: dict[str, Any] = {"color": colour, "hatch": hatch, "edgecolor": "white"}
        label = " low redundancy" if name == "redundancy" else f" {name.replace('_', ' ')}"
        ax.barh(rows, length, left=start, label=label, linewidth=0.4, **look)
    ax.barh(rows, scores * (totals == 0), color=PALE)
    n_kept = len(result.kept)
    if 0 < n_kept < len(best) and best["kept"].head(n_kept).all():
        ax.axhline(n_kept - 0.5, color=INK, linestyle=":", label="last one kept")
    style.name_rows(ax, best["name"])
    ax.set(xlim=(0, 1.02), xlabel="score")
    style.legend_above(ax)
    return ax


def plot_sizes(
    result: Selection | Comparison, ax: Axes | None = None, *, dataset: str | None = None
) -> Axes:
    """Draw the held-out score against the share of the columns kept.

    Parameters
    ----------
    result : Selection, or Comparison made with `keep`
    ax : Axes, optional
        By default, those of a new pyplot figure.
    dataset : str, optional
        Which data set of a comparison.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import skewless as sk
    >>> from matplotlib.figure import Figure
    >>> data = sk.read(sk.make_sample(100), labels="faults", drop=["remark", "site", "h*"])
    >>> plot_sizes(sk.select(data, 2), Figure().add_subplot()).get_ylabel()
    'macro-AUC'
    """
    if isinstance(result, Selection):
        if result.size_curve is None:
            raise InputError("This selection had too few rows or groups to score its sizes.")
        ax = style.prepared(ax)
        metric = result.selector.scoring
        _draw_curve(result, result.size_curve, ax)
    else:
        if not any(one.chooser for one in result.origins.candidates.values()):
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
    style.legend_above(ax, 4)
    return ax


def _draw_curve(result: Selection, curve: pd.DataFrame, ax: Axes) -> None:
    margins = [curve["mean"] - curve["low"], curve["high"] - curve["mean"]]
    ax.errorbar(100 * curve["share"], curve["mean"], margins, fmt="o-", color=BLUE, label="score")
    percent = 100 / len(result.ranking)
    if result.kept:
        ax.axvline(percent * len(result.kept), color=INK, linestyle=":", label="kept")
    if result.advice and result.advice.keep != len(result.kept):
        ax.axvline(percent * result.advice.keep, color=GREEN, linestyle="--", label="advised")
    if result.selector.scoring == "macro_auc":
        ax.axhspan(0.5, result.chance_auc, color=PALE, zorder=0, label="chance")


def _draw_choosers(result: Comparison, ax: Axes, dataset: str | None) -> None:
    """Draw the best method on each chooser's columns."""
    rows = standings_of(result, dataset).set_index("method")
    candidates = result.origins.candidates
    own = [one for one in candidates.values() if one.method == candidates[rows.index[0]].method]
    width = result.datasets.set_index("dataset").loc[rows["dataset"].iloc[0], "features"]
    choosers = dict.fromkeys(one.chooser for one in own if one.chooser)
    for chooser, (colour, line) in zip(
        choosers, ((BLUE, "o-"), (ORANGE, "s--"), (GREY, "x:")), strict=False
    ):
        part = rows.reindex([one.name for one in own if one.chooser in (chooser, "")]).sort_values(
            "columns"
        )
        ax.plot(100 * part["columns"] / width, part["mean"], line, color=colour, label=chooser)


def plot_stability(result: Selection, ax: Axes | None = None, *, most: int = 20) -> Axes:
    """Draw how often each of the best columns was chosen again on half of the rows.

    Parameters
    ----------
    result : Selection
        Made with `resamples`.
    ax : Axes, optional
        By default, those of a new pyplot figure.
    most : int, default=20
        How many of the best columns to draw.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import skewless as sk
    >>> from matplotlib.figure import Figure
    >>> data = sk.read(sk.make_sample(100), labels="faults", drop=["remark", "site", "h*"])
    >>> plot_stability(sk.select(data, 2, resamples=2), Figure().add_subplot()).get_xlabel()
    'chosen on random halves'
    """
    if result.stability is None:
        raise InputError("This selection was made once; make it with `resamples=5` or more.")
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
