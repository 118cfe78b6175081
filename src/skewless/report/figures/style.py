"""What the figures share. Colours are Okabe and Ito's, and never the only cue."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.axes import Axes

from skewless.report.words import visible

BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
RED = "#d55e00"
SKY = "#56b4e9"
PURPLE = "#cc79a7"
GREY = "#6b7280"
PALE = "#d9dde3"
INK = "#1c2330"

#: Up to this many things are each named along an axis.
MOST_NAMED = 30
_LONGEST = 26
_WIDE_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "WenQuanYi Zen Hei"),
    *("PingFang SC", "Hiragino Sans GB", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic"),
)


def prepared(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new pyplot figure, with less ink."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


@cache
def literally() -> dict[str, Any]:
    """Return the text properties under which a name shows as typed: no maths, and any script."""
    installed = set(font_manager.get_font_names())
    wide = [name for name in _WIDE_FONTS if name in installed][:1]
    return {
        "parse_math": False,
        "usetex": False,
        "fontfamily": ["DejaVu Sans", *wide, "sans-serif"],
    }


def short(name: object) -> str:
    """Return a name that fits beside an axis, keeping both its ends."""
    text = visible(name)
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 11]}…{text[-10:]}"


def name_rows(ax: Axes, names: Iterable[object]) -> None:
    """Name the rows 0, 1, … from the top down."""
    labels = [short(name) for name in names]
    ax.set_yticks(range(len(labels)), labels, **literally())
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.locator_params(axis="x", nbins=5)
    ax.grid(axis="x", color=PALE, linewidth=0.6)


def legend_above(ax: Axes, columns: int = 2) -> None:
    """Put the legend where it hides nothing."""
    place: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0.2}
    legend = ax.legend(ncols=columns, frameon=False, columnspacing=1, handletextpad=0.4, **place)
    for text in legend.get_texts():
        text.update(literally())
