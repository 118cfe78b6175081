"""Figures of a table's labels, from a profile."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgba
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from skewless.core.errors import InputError
from skewless.core.words import suggestion
from skewless.report.figures import style
from skewless.report.figures.style import BLUE, GREY, INK, MOST_NAMED, PALE, RED, SILVER, SKY
from skewless.workflow import profile
from skewless.workflow.profile import Profile

#: The words, marker, colour and size of each role of a row. A label's positives are often not
#: its smaller class, so they are not shown as the minority.
MARKS = {
    "kept": ("kept negative", ".", SILVER, 14),
    "protected": ("protected negative", "s", SKY, 9),
    "removed": ("removed negative", "x", RED, 12),
    "minority": ("positive", "^", INK, 16),
}
_SHADES = 10


def plot_label_frequencies(result: Profile, ax: Axes | None = None) -> Axes:
    """Draw how many rows have each label: as bars, or above 30 labels as a curve.

    Parameters
    ----------
    result : Profile
        What `profile` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default that is a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import skewless as sk
    >>> data = sk.read(sk.make_sample(300), labels="faults")
    >>> sk.plot_label_frequencies(sk.profile(data)).get_xlabel()
    'positive rows, of 300'
    """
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
    """Draw which labels go with the rarest ones.

    Each row is a rare label, with its count. A square's shade is the share of that label's rows
    that also have the label below.

    Parameters
    ----------
    result : Profile
        What `profile` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default that is a new pyplot figure.
    most : int, default=15
        How many labels to show along each side.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import skewless as sk
    >>> data = sk.read(sk.make_sample(300), labels="faults")
    >>> len(sk.plot_co_occurrence(sk.profile(data), most=2).get_yticklabels())
    2
    """
    ax = style.prepared(ax)
    shares = profile.rare_co_occurrence(result.data.Y, most)
    rows = np.arange(len(shares.index))
    columns = np.arange(len(shares.columns))
    top = max(shares.fillna(0).to_numpy().max(initial=0), 0.05)
    # One colour, from faint to full, reads the same way on a light page and on a dark one.
    shades = ListedColormap([to_rgba(BLUE, alpha) for alpha in np.linspace(0.04, 1, _SHADES)])
    mesh = ax.pcolormesh(columns, rows, shares, cmap=shades, vmin=0, vmax=top, edgecolor="white")
    positives = result.labels.set_index("name")["positives"]
    style.name_rows(ax, shares.index, [f" ({count:,})" for count in positives[shares.index]])
    ax.grid(visible=False, axis="x")
    ax.set_xticks(columns, style.short_names(shares.columns), rotation=90, **style.literally())
    ax.tick_params(labelsize="small")
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10])
    ax.figure.colorbar(mesh, ax=ax, location="top", ticks=ticks, format=PercentFormatter(1, 0))
    return ax


def plot_overlap(result: Profile, ax: Axes | None = None) -> Axes:
    """Draw how much each label's two classes overlap.

    Take the rows of a label's rarer class. Overlap is the share of their natural neighbours that
    are in the other class. A mark shows what it would be if the classes were mixed at random.

    Parameters
    ----------
    result : Profile
        What `profile` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default that is a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import skewless as sk
    >>> data = sk.read(sk.make_sample(300), labels="faults")
    >>> sk.plot_overlap(sk.profile(data)).get_xlabel()
    'neighbours in the other class'
    """
    ax = style.prepared(ax)
    labels = result.labels.sort_values("positives", ascending=False, kind="stable")
    chance = profile.random_overlap(labels)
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
    """Draw which of one label's negative rows NaNUML removes, protects and keeps.

    Rows are placed by two principal components, so rows that look close may not be.

    Parameters
    ----------
    result : Profile
        What `profile` returned.
    label : str
        The name of one label.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default that is a new pyplot figure.
    alpha : float, default=0.5
        The share of the surplus of negatives to remove, as in `NaNUML`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import skewless as sk
    >>> data = sk.read(sk.make_sample(300), labels="faults")
    >>> sk.plot_nanuml(sk.profile(data), "leak").get_xlabel().startswith("leak")
    True
    """
    names = result.labels["name"].tolist()
    if label not in names:
        raise InputError(f"There is no label {label!r}; {suggestion(label, names)}")
    undersampling = result.undersampling(alpha)
    if undersampling is None:
        raise InputError('This profile has no neighbours; make it with `algorithm="approximate"`.')
    ax = style.prepared(ax)
    counts = undersampling.counts.loc[label]
    for role, (words, marker, colour, size) in MARKS.items():
        x, y = undersampling.points[undersampling.roles[label] == profile.ROLES.index(role)].T
        key = f"{words} ({counts[role]:,.0f})"
        ax.scatter(x, y, size, colour, marker=marker, linewidths=0.8, label=key)
    title = style.short(label)
    if not np.isnan(counts["decided"]):
        title += f": counts decided {counts['decided']:.0%} of removals"
    ax.set(xticks=[], yticks=[])
    ax.set_xlabel(title, **style.literally())
    style.legend_above(ax)
    return ax
