"""Labels written as one column of tags, however each cell spells them."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from skewless.core.arrays.targets import tag_matrix
from skewless.core.errors import InputError
from skewless.io.cells import BLANKS
from skewless.io.labels.containers import Weights, tags_in
from skewless.io.labels.matrix import (
    has_stray_mark,
    label_frame,
    labelled_cells,
    merged_spelling_notes,
)
from skewless.io.labels.punctuation import Punctuation, punctuation_of
from skewless.io.labels.rules import LabelRules, Labels
from skewless.io.labels.separators import (
    are_bare_tuples,
    hidden_separator,
    split_tags,
    usual_separators,
)
from skewless.io.labels.vectors import are_bit_strings, are_vectors, read_vectors
from skewless.table.literals import is_literal, parse_literal
from skewless.table.raw import RawTable


def read_tags(sheet: RawTable, name: str, rules: LabelRules) -> Labels:
    """Make a label of each tag."""
    codes, cells = labelled_cells(sheet, name)
    blank = np.array([cell.lower() in BLANKS for cell in cells])
    unknown = np.array([rules.is_unknown(cell) for cell in cells])
    cells = ["" if gap else cell for cell, gap in zip(cells, blank | unknown, strict=True)]

    def fault(at: int, cause: str) -> InputError:
        cause = f"{cells[at][:80]!r} in {name!r} {cause}"
        return sheet.fault((codes == at).argmax(), cause, name)

    notes = []
    plain = [cell for cell in cells if cell and not is_literal(cell)]
    if rules.separator is None:
        separator = "" if usual_separators(plain) else hidden_separator(plain, len(codes))
        rules = replace(rules, separator=separator)
        if separator:
            notes.append(
                f"The cells of {name!r} are mixes of a few parts, so they are split into tags at "
                f"each {'space' if separator == ' ' else repr(separator)}; to keep them whole, say "
                '`label_style="class"`.'
            )
    values = _parsed(cells, plain, rules, fault)
    rules = replace(rules, punctuation=punctuation_of(cells, rules.separator))
    if are_vectors(values, rules):
        if plain and are_bit_strings(plain):
            rules = replace(rules, punctuation=Punctuation(between=""))
        return read_vectors(sheet, name, codes, values, rules)

    weights = [_weights(at, value, fault) for at, value in enumerate(values)]
    _refuse_stray_marks(cells, weights, rules, fault)
    if any(weight not in (0, 1) for tags in weights for weight in tags.values()):
        notes.append(f"The tags in {name!r} have weights; any weight above 0 is read as yes.")
    present = [{tag: weight > 0 for tag, weight in tags.items()} for tags in weights]
    matrix, names = tag_matrix(present, codes, rules.key)
    notes += merged_spelling_notes((tag for tags in present for tag in tags), rules.key)
    if rules.blank_tags == "unknown":
        unknown |= blank
    matrix[unknown[codes]] = np.nan
    return Labels(label_frame(matrix, names), int(blank[codes].sum()), rules, notes)


def _parsed(
    cells: list[str], plain: list[str], rules: LabelRules, fault: Callable[[int, str], InputError]
) -> list[object]:
    """Return each cell as a list or an object, or as "" if it is blank."""
    has_literals = len(plain) < sum(map(bool, cells))
    if plain and not has_literals and are_bit_strings(plain):
        return [list(cell) if cell else "" for cell in cells]
    if are_bare_tuples(plain):
        cells = [cell if is_literal(cell) else cell[1:-1] for cell in cells]
        plain = [cell[1:-1] for cell in plain]
    separators = [rules.separator] if rules.separator else list(usual_separators(plain))
    # Label Studio writes one choice bare and several as JSON, so a bare one is never split.
    if not rules.separator and any(cell.startswith('{"choices"') for cell in cells):
        separators = []

    values: list[object] = []
    for at, cell in enumerate(cells):
        if not is_literal(cell):
            values.append(split_tags(cell, separators) if cell else "")
        elif (value := parse_literal(cell)) is not None:
            values.append(value)
        else:
            raise fault(at, "is not a whole list of tags.")
    return values


def _weights(at: int, value: object, fault: Callable[[int, str], InputError]) -> Weights:
    try:
        weights = tags_in(value)
    except ValueError:
        raise fault(
            at, 'holds an object, but no field of it, such as "name", names a tag.'
        ) from None
    # A program that holds whole numbers as floats prints the tag 3 as 3.0.
    return {re.sub(r"^(\d+)\.0$", r"\1", tag): weight for tag, weight in weights.items()}


def _refuse_stray_marks(
    cells: list[str],
    weights: list[Weights],
    rules: LabelRules,
    fault: Callable[[int, str], InputError],
) -> None:
    """A tag such as "['leak'" is a piece of a list that was cut short or wrongly split."""
    for at, tags in enumerate(weights):
        for tag in filter(has_stray_mark, tags):
            is_piece = re.search(r"""[\[{(]['"]|['"][\]})]""", tag)
            if is_piece or not (rules.separator or is_literal(cells[at])):
                raise fault(
                    at,
                    f"gives the label {tag[:40]!r}, whose stray bracket or quote suggests a "
                    "misreading; correct the cell, or if the name is right say "
                    '`label_style="class"` or give the `tag_separator`.',
                )
