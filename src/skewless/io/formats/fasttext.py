"""fastText's training files: a line of text per row, in which labels start with __label__."""

import re

import numpy as np
import pandas as pd

from skewless.core import limits
from skewless.io.formats.file import File
from skewless.table.raw import RawTable, SourceLines
from skewless.table.table import Table

_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


def is_fasttext(file: File) -> bool:
    """Whether most of the first lines have a label, or a model expects such lines."""
    labelled = sum(bool(_LABEL.search(line)) for line in file.top_lines)
    return 2 * labelled > len(file.top_lines) or file.hints.format == "fasttext"


def read_fasttext(file: File) -> RawTable:
    """Read the columns "text" and "labels"."""
    limits.check_shape(file.utf8.count(b"\n"), 2)
    lines = {number: line for number, line in file.lines() if line.strip()}
    # fastText's own examples put a comma after the label.
    texts = [_LABEL.sub("", line).strip().removeprefix(", ") for line in lines.values()]
    labels = [[name.rstrip(",") for name in _LABEL.findall(line)] for line in lines.values()]
    return RawTable(
        Table.of(pd.DataFrame({"text": texts, "labels": pd.Series(labels, dtype=object)})),
        [SourceLines(file.path.name, "line", np.array(list(lines)))],
        labels=["labels"],
        kinds={"text": "text"},
    )
