"""Patterns: a few combinations of values that describe the rows that a model flags.

Columns that are summarised one at a time can describe no row. If failures come with high torque at
low speed, or the reverse, then "high torque" and "high speed" each raise the score, but never
together. So a pattern is built from whole rows, and is counted on them.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from skewless.columns.text import TermGroup
from skewless.core.arrays.checks import to_dense
from skewless.core.types import Array, Matrix
from skewless.inspection.explainer import ModelExplainer
from skewless.table.cells import cell_text
from skewless.table.table import Table

MOST_PATTERNS = 4
MOST_CONDITIONS = 3
#: A contribution under this share of a row's largest does not describe the row.
_STRONG = 0.15
#: A condition joins a pattern if it is strong in this share of the pattern's rows.
_USUAL = 0.75
#: After the first, a pattern must add this share of the rows, and at least so many.
_LEAST_SHARE = 0.05
_FEWEST_ROWS = 2


class Condition(NamedTuple):
    """A group of features, by its position among the explainer's, in a state such as "high"."""

    group: int
    state: str | None


class Pattern(NamedTuple):
    """Conditions that raise a score together. `rows` meet them all, and fit no earlier pattern."""

    conditions: list[Condition]
    rows: int


def find_patterns(
    explainer: ModelExplainer, X: Matrix, contributions: Matrix, sample: Matrix, table: Table | None
) -> Iterator[Pattern]:
    """Cover the rows X with patterns, greedily, starting with the strongest.

    `sample` has some rows of every kind, and `table` the parsed cells of X if its rows are real.
    """
    state = _states(explainer, X, table)
    values = _credited_to_words(explainer, X, contributions, sample)
    strengths = []
    for row, own in enumerate(values):
        strong = np.flatnonzero((own > 0) & (own >= _STRONG * own.max())).tolist()
        strengths.append({Condition(at, state(row, at)): own[at] / own.max() for at in strong})

    def holds(row: int, conditions: list[Condition]) -> bool:
        return all(state(row, one.group) == one.state for one in conditions)

    left = list(range(len(strengths)))
    for number in range(MOST_PATTERNS):
        conditions = _grow([strengths[row] for row in left])
        described = {row for row in left if holds(row, conditions)}
        is_minor = len(described) < max(_LEAST_SHARE * len(strengths), _FEWEST_ROWS)
        if not conditions or (number and is_minor):
            return
        yield Pattern(conditions, len(described))
        left = [row for row in left if row not in described]


def _grow(rows: list[dict[Condition, float]]) -> list[Condition]:
    """Take the strongest condition, and add those that most of its rows share."""
    conditions: list[Condition] = []
    while len(conditions) < MOST_CONDITIONS:
        totals: dict[Condition, float] = defaultdict(float)
        for row in rows:
            for condition, strength in row.items():
                totals[condition] += strength
        counts = Counter(condition for row in rows for condition in row)
        fewest = _USUAL * len(rows) if conditions else 0
        choices = [one for one in totals if counts[one] >= fewest and one not in conditions]
        if not choices:
            break
        conditions.append(max(choices, key=totals.__getitem__))
        rows = [row for row in rows if conditions[-1] in row]
    return conditions


def blank_cells(table: Table | None, column: str, n_rows: int) -> Array:
    """Mark a column's missing values, which its features may hide by filling them in."""
    if table is None or column not in table.names:
        return np.zeros(n_rows, bool)
    return np.array([not cell_text(cell).strip() for cell in table.column(column).tolist()])


def _states(
    explainer: ModelExplainer, X: Matrix, table: Table | None
) -> Callable[[int, int], str | None]:
    """Return what gives the state of a row's group of features."""
    known: dict[int, list[str | None]] = {}

    def of_group(number: int) -> list[str | None]:
        group = explainer.groups[number]
        encoded = to_dense(X[:, group.features])
        if isinstance(group, TermGroup):
            return ["present" if row.any() else "absent" for row in encoded]
        usual = to_dense(explainer.background.rows[:, group.features].mean(axis=0)).ravel()
        terciles = explainer.terciles[:, group.features]
        states = [group.state(row, usual, terciles) for row in encoded]
        blanks = blank_cells(table, group.column, len(states))
        return ["blank" if blank else state for state, blank in zip(states, blanks, strict=True)]

    def state(row: int, number: int) -> str | None:
        if number not in known:
            known[number] = of_group(number)
        return known[number][row]

    return state


def _credited_to_words(
    explainer: ModelExplainer, X: Matrix, contributions: Matrix, sample: Matrix
) -> Array:
    """Move what a text contributes as a whole, as its embedding does, to one of its words.

    That is the row's word that most sets the rows X apart from the sample.
    """
    values = to_dense(contributions).copy()
    groups = explainer.groups
    words: dict[str, list[int]] = {}
    for number, group in enumerate(groups):
        if isinstance(group, TermGroup):
            words.setdefault(group.column, []).append(number)
    for whole, group in enumerate(groups):
        if group.word is None and (numbers := words.get(group.column)):
            features = [groups[number].features[0] for number in numbers]
            is_present = to_dense(X[:, features] != 0).astype(bool)
            elsewhere = to_dense((sample[:, features] != 0).mean(axis=0)).ravel()
            excess = np.where(is_present, is_present.mean(axis=0) - elsewhere, -np.inf)
            rows = np.flatnonzero(is_present.any(axis=1))
            best = np.array(numbers)[excess[rows].argmax(axis=1)]
            values[rows, best] += values[rows, whole].clip(0)
            values[rows, whole] = 0
    return values
