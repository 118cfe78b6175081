"""Labels written as one vector per row, with a 0 or 1 for every label."""

import re
from collections import Counter
from dataclasses import replace

import pandas as pd

from skewless.core import limits
from skewless.core.types import Array
from skewless.io.labels.rules import LabelRules, Labels
from skewless.io.labels.yes_no import Answer, answer_in, read_yes_no
from skewless.table.literals import NUMBER
from skewless.table.raw import RawTable
from skewless.table.table import Table


def are_bit_strings(cells: list[str]) -> bool:
    """Whether all cells are like "0110"."""
    lengths = set(map(len, cells))
    are_bits = all(re.fullmatch("[01]{2,}", cell) for cell in cells)
    return are_bits and len(lengths) == 1 and any(cell[0] == "0" for cell in cells)


def are_vectors(values: list[object], rules: LabelRules) -> bool:
    """Whether the parsed cells give labels by position, and are not lists of numbered tags."""
    lists = [value for value in values if isinstance(value, list) and value]
    items = [item for value in lists for item in value]
    if not lists or not all(isinstance(item, str) for item in items):
        return False
    others = {item for item in set(items) if answer_in(item) == Answer.OTHER}
    others = {item for item in others if not rules.is_unknown(item)}
    if any(not re.fullmatch(NUMBER, item) for item in others):
        return False
    if rules.by_position:
        return True
    repeating = sum(len(set(value)) < len(value) for value in lists)
    is_even = len({len(value) for value in values if isinstance(value, list)}) == 1
    if others:
        are_shares = all(0 <= float(item) <= 1 for item in others)
        return is_even and len(lists[0]) > 1 and (are_shares or 2 * repeating > len(lists))
    return repeating > 0 or (is_even and len(lists[0]) > 1 and not rules.is_settled)


def read_vectors(
    sheet: RawTable, name: str, codes: Array, values: list[object], rules: LabelRules
) -> Labels:
    """Read labels named "0", "1" and so on. `codes` gives each row's place in `values`."""
    vectors = [value if isinstance(value, list) else [] for value in values]
    width = Counter(len(vector) for vector in vectors if vector).most_common(1)[0][0]
    limits.check_labels(len(codes), width)
    for at, vector in enumerate(vectors):
        if len(vector) not in (0, width):
            cause = f"the vector in {name!r} has {len(vector)} values, but most have {width}."
            raise sheet.fault((codes == at).argmax(), cause, name)
    names = [str(position) for position in range(width)]
    frame = pd.DataFrame([vector or [""] * width for vector in vectors], columns=names)
    table = Table.of(frame.astype("category").iloc[codes])
    positions = replace(sheet, table=table, blanks_are_unknown=True, joined=None)
    labels = read_yes_no(positions, names, replace(rules, positive=None))
    note = f"Each cell of {name!r} is a 0/1 vector, so its labels are named by position, from 0."
    return replace(labels, rules=replace(rules, by_position=True), notes=[note, *labels.notes])
