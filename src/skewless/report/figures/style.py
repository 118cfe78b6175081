"""What the figures share. Colours are Okabe and Ito's, and never the only cue."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import zip_longest
from typing import Any

from matplotlib import font_manager
from matplotlib.axes import Axes
from rich.cells import cell_len, chop_cells

from skewless.report.words import visible

BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
RED = "#d55e00"
SKY = "#56b4e9"
PURPLE = "#cc79a7"
GREY = "#6b7280"
SILVER = "#aab1bc"
PALE = "#d9dde3"
INK = "#1c2330"

#: Up to this many things are each named along an axis.
MOST_NAMED = 30
#: The widest name beside an axis, and the part of a wider one that shows its end, in letters.
_LONGEST = 26
_TAIL = 10
_WIDE_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "WenQuanYi Zen Hei"),
    *("PingFang SC", "Hiragino Sans GB", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic"),
)


def prepared(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new pyplot figure, without the top and right borders."""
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
    if cell_len(text) <= _LONGEST:
        return text
    return f"{_start(text, _LONGEST - _TAIL - 1)}…{_start(text[::-1], _TAIL)[::-1]}"


def _start(text: str, width: int) -> str:
    """Return as much of a text as fits in a width, in which a Chinese character counts twice."""
    return chop_cells(text, width)[0] if text else ""


def short_names(names: Iterable[object]) -> list[str]:
    """Shorten names so that no two look alike."""
    texts = [visible(name) for name in names]
    shown = [short(text) for text in texts]
    for equal in _duplicates(shown):
        # Show where they first differ, with a few letters before it.
        letters = zip_longest(*(texts[position] for position in equal))
        first_difference = next(
            (at for at, column in enumerate(letters) if len(set(column)) > 1), 0
        )
        start = max(first_difference - 5, 0)
        for position in equal:
            text = texts[position]
            shown[position] = f"{_start(text, _TAIL)}…{_start(text[start:], _LONGEST - _TAIL - 2)}…"
    for equal in _duplicates(shown):
        for number, position in enumerate(equal, start=1):
            shown[position] += f" #{number}"
    return shown


def _duplicates(texts: Sequence[str]) -> list[list[int]]:
    """Return the positions of each set of equal texts."""
    positions = defaultdict(list)
    for position, text in enumerate(texts):
        positions[text].append(position)
    return [equal for equal in positions.values() if len(equal) > 1]


def name_rows(ax: Axes, names: Iterable[object], endings: Sequence[str] = ()) -> None:
    """Name the rows 0, 1, … from the top down. `endings` follow the names, and are never cut."""
    labels = short_names(names)
    if endings:
        labels = [label + ending for label, ending in zip(labels, endings, strict=True)]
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
