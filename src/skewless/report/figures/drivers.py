"""Figures of what drives one label."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from skewless.report.figures import style
from skewless.report.figures.style import BLUE, GREY, INK, PALE, RED

#: The letters of a direction that fit after a name.
_LONGEST_DIRECTION = 12


def plot_drivers(
    drivers: list[dict[str, Any]], names: list[tuple[str, str]], scale: str, ax: Axes
) -> None:
    """Draw the mean size of each driver's contributions. `names` are each with a direction."""
    style.prepared(ax)
    ax.barh(range(len(drivers)), [driver["importance"] for driver in drivers], 0.7, color=BLUE)
    endings = [f" ({_cut(direction)})" if direction else "" for _, direction in names]
    style.name_rows(ax, [name for name, _ in names], endings)
    ax.locator_params(axis="x", nbins=4)
    ax.set_xlabel(f"mean size, in {scale}")


def _cut(direction: str) -> str:
    text = style.short(direction)
    return text if len(text) <= _LONGEST_DIRECTION else f"{text[: _LONGEST_DIRECTION - 1]}…"


def plot_curve(points: pd.DataFrame, threshold: float, is_flagged: bool, ax: Axes) -> None:
    """Draw the mean score against one column: as lines for a number, and dots for a category."""
    style.prepared(ax)
    values = points["value"].tolist()
    is_category = isinstance(values[0], str)
    series = {
        "flagged rows" if is_flagged else "top rows": (points["explained"], RED, "o", "-"),
        "ordinary rows": (points["background"], GREY, "s", "--"),
    }
    for name, (scores, colour, marker, dashes) in series.items():
        if is_category:
            ax.plot(scores, range(len(values)), marker, color=colour, label=name)
        else:
            ax.plot(values, scores, color=colour, linestyle=dashes, label=name)
    scores = points[["explained", "background"]].to_numpy()
    # A threshold that every row passes is far below any score.
    if np.isfinite(threshold) and threshold > scores.min() - 1e6:
        draw_line = ax.axvline if is_category else ax.axhline
        draw_line(threshold, color=INK, linestyle=":", linewidth=1, label="threshold")
    if is_category:
        style.name_rows(ax, values)
        ax.set_xlabel("score")
    else:
        ax.grid(color=PALE, linewidth=0.6)
        ax.locator_params(nbins=5)
        ax.set_xlabel(style.short(points["column"].iloc[0]), **style.literally())
        ax.set_ylabel("score")
    style.legend_above(ax, columns=2 if is_category else 3)
