"""A figure as SVG that stands in a page and also opens alone.

Its text stays text, so the reader's fonts show any script.
"""

import io
import re
import warnings

import matplotlib.figure
from markupsafe import Markup
from matplotlib import style

from skewless.report.document import Figure
from skewless.report.figures.style import INK
from skewless.report.words import visible

#: Inches. Narrow figures stay legible on a phone, and stand in pairs on a desktop.
WIDTH = 4.7
_SETTINGS = {
    "svg.fonttype": "none",
    "font.size": 9.5,
    "axes.linewidth": 0.6,
    "text.color": INK,
    "axes.labelcolor": INK,
    "xtick.color": INK,
    "ytick.color": INK,
}
_OPENING = Markup(
    '<svg viewBox="{}" role="img" aria-label="{}" xmlns="http://www.w3.org/2000/svg" '
    'xmlns:xlink="http://www.w3.org/1999/xlink">'
)


def as_svg(figure: Figure, number: int) -> Markup:
    """Draw a figure. Its `number` keeps its IDs apart from those of the others in a page."""
    settings = _SETTINGS | {"svg.hashsalt": str(number)}
    stream = io.StringIO()
    with style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        height = 1 + 0.22 * max(figure.height, 3)
        canvas = matplotlib.figure.Figure((WIDTH, height), layout="constrained")
        figure.draw(canvas.add_subplot())
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        canvas.savefig(stream, format="svg", metadata=unsigned)
    svg = re.sub(r'<g id="\w[\w.]*"', "<g", stream.getvalue())  # numbered alike in every figure
    opening = re.search(r'<svg [^>]*viewBox="([^"]*)"[^>]*>', svg)
    assert opening is not None
    return _OPENING.format(opening[1], visible(figure.title)) + Markup(svg[opening.end() :])
