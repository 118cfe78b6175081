"""A figure as SVG for a page. Its text stays text, so the reader's fonts show any script."""

import io
import re
import warnings
from collections.abc import Callable

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

#: Inches. Narrow figures stay legible on a phone, and stand in pairs on a desktop.
WIDTH = 4.7
_SETTINGS = {
    "svg.fonttype": "none",
    "svg.hashsalt": "skewless",
    "font.size": 9.5,
    "axes.linewidth": 0.6,
}


def as_svg(draw: Callable[[Axes], object], rows: float) -> Markup:
    """Draw a figure that is tall enough for so many named rows."""
    with style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((WIDTH, 1 + 0.22 * max(rows, 3)), layout="constrained")
        draw(figure.add_subplot())
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(stream := io.StringIO(), format="svg", metadata=unsigned, transparent=True)
    # Groups are numbered alike in every figure, and a page needs no namespaces.
    svg = re.sub(r'<g id="\w[\w.]*"', "<g", stream.getvalue())
    opening = re.search(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', svg)
    assert opening is not None
    return Markup(f'<svg {opening[1]} role="img">{svg[opening.end() :]}')
