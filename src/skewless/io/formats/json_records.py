"""JSON Lines: one object per row."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.io.columns import Columns
from skewless.io.files import read_lines
from skewless.io.sheet import Sheet


def read_json_lines(path: Path, encoding: str | None) -> Sheet:
    """Read one JSON object per line. A key that a line lacks is a blank there."""
    records = []
    lines = []
    names = dict[str, object]()
    for number, line in read_lines(path, encoding):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise InputError(f"line {number}: it is not one whole JSON object ({cause}).") from None
        if not isinstance(record, dict):
            raise InputError(f"line {number}: each line must hold one JSON object.")
        records.append(record)
        lines.append(number)
        names |= record
        limits.check_shape(len(records), len(names))
    frame = pd.DataFrame(records, columns=list(names), dtype=object).infer_objects()
    table = Columns.of(frame.rename(columns=str.strip))
    return Sheet(table, [(f"{path.name}, line", np.array(lines))])
