"""Figures of a table's labels, from a profile."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

from skewless.core.errors import InputError
from skewless.core.words import suggestion
from skewless.report.figures import style
from skewless.report.figures.style import BLUE, GREY, INK, MOST_NAMED, PALE, RED, SKY
from skewless.workflow.profile.pictures import ROLES
from skewless.workflow.profile.run import Profile

#: The marker, colour and size of each role of a row.
MARKS = {
    "kept": (".", "#aab1bc", 14),
    "protected": ("s", SKY, 9),
    "removed": ("x", RED, 12),
    "minority": ("^", INK, 16),
}


def plot_label_frequencies(result: Profile, ax: Axes | None = None) -> Axes:
    """Draw each label's positives: as bars, or above 30 labels as a curve over their ranks."""
    ax = style.prepared(ax)
    labels = result.labels.sort_values("positives", ascending=False, kind="stable")
    if len(labels) <= MOST_NAMED:
        bars = ax.barh(range(len(labels)), labels["positives"], color=BLUE)
        ax.bar_label(bars, fmt="{:,.0f}", padding=2, fontsize="small")
        style.name_rows(ax, labels["name"])
        ax.margins(x=0.14)
        ax.set_xlabel(f"positive rows, of {result.summary['rows']:,}")
        return ax
    ax.plot(np.arange(1, len(labels) + 1), labels["positives"], color=BLUE)
    ax.set_yscale("symlog", linthresh=1)
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.set(xlabel="labels, from the commonest to the rarest", ylabel="positive rows")
    ax.grid(color=PALE, linewidth=0.6)
    return ax


def plot_co_occurrence(result: Profile, ax: Axes | None = None, *, most: int = 15) -> Axes:
    """Draw, for the `most` commonest labels, the share of each one's rows that have each other."""
    ax = style.prepared(ax)
    shares = result.co_occurrence(most)
    places = np.arange(len(shares))
    hidden = np.where(places[:, None] == places, np.nan, shares)
    top = max(np.nanmax([0, *hidden.ravel()]), 0.05)
    mesh = ax.pcolormesh(places, places, hidden, cmap="Blues", vmin=0, vmax=top, edgecolor="white")
    style.name_rows(ax, shares.index)
    ax.grid(visible=False, axis="x")
    ax.set_xticks(places, map(style.short, shares.index), rotation=90, **style.literally())
    bar = ax.figure.colorbar(mesh, ax=ax, format=PercentFormatter(1, 0), aspect=30)
    assert bar.solids is not None
    bar.solids.set_rasterized(False)
    return ax


def plot_overlap(result: Profile, ax: Axes | None = None) -> Axes:
    """Draw the other class's share of the natural neighbours of each label's rarer rows."""
    ax = style.prepared(ax)
    labels = result.labels.sort_values("positives", ascending=False, kind="stable")
    chance = 1 - 1 / (1 + labels["imbalance_ratio"])
    if len(labels) <= MOST_NAMED:
        ax.barh(range(len(labels)), labels["overlap"], color=BLUE, label="overlap")
        ax.plot(
            chance, range(len(labels)), "|", color=INK, markersize=9, label="if mixed at random"
        )
        style.name_rows(ax, labels["name"])
        ax.set(xlim=(0, 1.02), xlabel="neighbours in the other class")
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    else:
        seen = labels["positives"].where(labels["positives"] > 0)
        ax.plot(seen, labels["overlap"], ".", color=BLUE, alpha=0.6, label="a label")
        ax.plot(seen, chance, "--", color=GREY, label="if mixed at random")
        ax.set(xscale="log", xlabel="positive rows", ylabel="neighbours in the other class")
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    style.legend_above(ax)
    return ax


def plot_nanuml(result: Profile, label: str, ax: Axes | None = None, *, alpha: float = 0.5) -> Axes:
    """Draw one label's minority, protected, removed and kept rows on two principal components."""
    if label not in (names := result.labels["name"].tolist()):
        raise InputError(f"There is no label {label!r}; {suggestion(label, names)}")
    if (found := result.undersampling(alpha)) is None:
        raise InputError("This profile has no neighbours; make it with algorithm='approximate'.")
    ax = style.prepared(ax)
    counts = found.counts.loc[label]
    for role, (marker, colour, size) in MARKS.items():
        x, y = found.points[found.roles[label] == ROLES.index(role)].T
        ax.scatter(
            x, y, size, colour, marker=marker, linewidths=0.8, label=f"{role} ({counts[role]:,.0f})"
        )
    decided = (
        ""
        if np.isnan(counts["decided"])
        else f": counts decided {counts['decided']:.0%} of removals"
    )
    ax.set(xticks=[], yticks=[])
    ax.set_xlabel(style.short(label) + decided, **style.literally())
    style.legend_above(ax)
    return ax
