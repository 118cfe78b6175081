"""Pointing out the columns that look like labels."""

import re

from skewless.core.words import listed
from skewless.io.cells import BLANKS
from skewless.io.labels.matrix import distinct_cells
from skewless.io.labels.separators import USUAL
from skewless.io.labels.yes_no import Answer, answer_in
from skewless.table.table import Table


def label_advice(table: Table) -> str:
    """End a sentence that asks for the labels."""
    if table.is_sparse or len(table.names) > 5000:
        return "for example `labels=last:5`."
    by_style: dict[str, list[str]] = {}
    for name in table.names:
        _, cells = distinct_cells(table.column(name)[:2000])
        if style := _likely_style([cell for cell in cells if cell.lower() not in BLANKS], table):
            by_style.setdefault(style, []).append(name)
    if not by_style:
        return f"the columns are {listed(table.names, most=20)}."
    choices = [f"{listed(names, most=20)} ({style})" for style, names in by_style.items()]
    return f"these look like labels: {'; '.join(choices)}."


def _likely_style(cells: list[str], table: Table) -> str | None:
    if cells and all(answer_in(cell) != Answer.OTHER for cell in cells):
        return "yes or no"
    parts = [part.strip(" []") for cell in cells for part in re.split(f"[{USUAL}]", cell)]
    if len(parts) > len(cells) and len(set(parts)) < len(parts) / 2:
        are_numbers = "".join(parts[:9]).lstrip("-").isdigit() and not cells[0].startswith("[")
        return None if are_numbers else "tags"
    return "classes" if 2 <= len(cells) <= min(10, len(table) / 3) else None
