"""Pointing out the columns that look like labels."""

import re

from skewless.core.words import listed
from skewless.io.cells import BLANKS
from skewless.io.columns import Columns
from skewless.io.labels.matrix import distinct_cells
from skewless.io.labels.tags import TAG_SEPARATORS
from skewless.io.labels.yes_no import truth_value


def label_advice(table: Columns) -> str:
    """Say which columns look like labels."""
    if table.is_sparse or len(table.names) > 5000:
        return "for example `labels=last:5`."
    found: dict[str, list[str]] = {"yes or no": [], "tags": [], "classes": []}
    for name in table.names:
        cells = [c for c in distinct_cells(table.column(name)[:2000])[1] if c.lower() not in BLANKS]
        parts = [p.strip() for cell in cells for p in re.split(f"[{TAG_SEPARATORS}]", cell)]
        if cells and all(truth_value(cell) != -1 for cell in cells):
            found["yes or no"].append(name)
        elif len(parts) > len(cells) and len(set(parts)) < len(parts) / 2:
            found["tags"] += [] if "".join(parts[:9]).lstrip("-").isdigit() else [name]
        elif 2 <= len(cells) <= min(10, len(table) / 3):
            found["classes"].append(name)
    looks = [f"{listed(names, most=20)} ({kind})" for kind, names in found.items() if names]
    if not looks:
        return f"the columns are {listed(table.names, most=20)}."
    return f"these look like labels: {'; '.join(looks)}."
