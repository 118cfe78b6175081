"""Choosing how a data set's rows are held out, for every command that learns."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from skewless.core.arrays.checks import check_choice
from skewless.core.durations import Duration, as_number, in_whole_units
from skewless.core.errors import InputError
from skewless.core.words import counted, listed
from skewless.data.dataset import Dataset
from skewless.splitting.detection import Structure, find_structure
from skewless.splitting.evidence import Column, Evidence
from skewless.splitting.splitter import Splitter
from skewless.table.cells import CONTAINERS
from skewless.table.table import with_columns

SPLITS = ("auto", "random", "entity", "time")


@dataclass(frozen=True)
class SplitSummary:
    """How rows were held out, and why.

    Attributes
    ----------
    kind : {"random", "entity", "time", "entity and time"}
    entity_column, time_column : str or None
        The columns that say whose each row is and when it happened, whether given or found.
    sentence : str
        What was done, with the argument that overrules it. Empty for plain random folds.
    tested_on : str
        The held-out rows in a few words, such as "later rows".
    also_tested_on : str or None
        The same for a second figure, where the model has two plausible uses.
    time_restarts : bool
        Whether the time starts again for each entity, as the hour of a stay does.
    entity_columns : tuple of str
        Every entity column that was found, the main one first.
    """

    kind: str = "random"
    entity_column: str | None = None
    time_column: str | None = None
    sentence: str = ""
    tested_on: str = "held-out rows"
    also_tested_on: str | None = None
    time_restarts: bool = False
    entity_columns: tuple[str, ...] = ()


class SplitChoice(NamedTuple):
    """A data set that knows its entities and its time, and how to hold out its rows.

    Figures, thresholds and promises rest on `splitter`. Where the model may also be used on
    entities that it has seen, `seen` is the splitter for that second, higher figure.
    """

    data: Dataset
    splitter: Splitter
    seen: Splitter | None
    summary: SplitSummary


def choose_split(
    data: Dataset, split: str = "auto", *, tests_every_row: bool = False
) -> SplitChoice:
    """Work out whether rows are independent. The same table always gets the same answer.

    With `tests_every_row`, spans of time are held out in turn instead of going forward.
    """
    check_choice("`split`", split, SPLITS)
    if (horizon := data.schema.horizon) and data.time is not None:
        data = data.with_label_values(horizon.settled(data.Y.to_numpy(np.float32), data.time))
    if split == "random":
        _check_delay(data, split)
        splitter = Splitter(data.groups)
        return SplitChoice(data, splitter, None, _summary(data, splitter, Structure()))
    given = data
    structure = _overruled(_find_structure(given), given, split)
    data, splitter = _apply(given, structure)
    if problem := _forward_problem(data, splitter):
        if given.time is not None or split == "time":
            raise InputError(problem)
        has_entity = structure.entity is not None
        structure = Structure(
            structure.entity, needs_new_entities=has_entity, unlearnt=structure.unlearnt
        )
        data, splitter = _apply(given, structure)
    _check_delay(data, split)
    summary = _summary(data, splitter, structure)
    if summary.time_restarts and data.label_delay is not None and not data.schema.horizon:
        raise InputError(
            f"{data.time_column!r} starts again for each entity, so folds go by entity and "
            '`label_delay` has no effect; leave it out, or use `split="time"`.'
        )
    if not splitter.is_random:
        has_groups = given.groups is not None
        sentence = _sentence(data, splitter, structure, has_groups, tests_every_row)
        summary = replace(summary, sentence=sentence)
    if tests_every_row:
        return SplitChoice(data, splitter.unordered(), None, summary)
    seen = replace(splitter, groups=None) if structure.has_both_uses else None
    return SplitChoice(data, splitter, seen, summary)


def _check_delay(data: Dataset, split: str) -> None:
    if data.schema.horizon:
        return
    if data.label_delay is not None and split == "random":
        raise InputError('`label_delay` has no effect with `split="random"`; leave one out.')
    if data.label_delay is not None and data.time is None:
        raise InputError(f"No time was found in {data.name} for `label_delay`; name `time_column`.")


def _find_structure(data: Dataset) -> Structure:
    """Examine the table. Columns that are dropped or are IDs may be its entities or its time."""
    names = [] if data.table.is_sparse else [n for n in data.table.names if _is_examined(data, n)]
    frame = data.table.select(names).frame() if names else pd.DataFrame(index=range(len(data)))
    # The table keeps a time with a zone, or an amount with a unit, as it was written.
    parsed = [name for name in names if data.kinds.get(name) in ("number", "date")]
    frame = with_columns(
        frame, {n: data.features.cells(n) for n in parsed if n not in data.table.numeric}
    )
    evidence = Evidence(frame, data.learnt_columns, data.target().matrix)
    by_name = {column.name: column for column in evidence.columns}
    groups = time = None
    if data.groups is not None:
        name = data.group_column or ""
        groups = by_name.get(name) or Column.of(name, pd.Series(data.groups, dtype=object))
    if data.time_column is not None:
        name = data.time_column
        time = by_name.get(name) or Column.of(name, pd.Series(data.time))
    structure = find_structure(evidence, groups, time)
    if data.schema.history and structure.has_both_uses and structure.goes_forward:
        # History stands in for the ID, and forward folds have new entities as often as later rows.
        return replace(structure, needs_new_entities=groups is not None, has_both_uses=False)
    return structure


def _is_examined(data: Dataset, name: str) -> bool:
    """Leave out labels, weights, molecules, lists and sentences. Short texts may be names."""
    kind = data.kinds.get(name)
    if name in (*data.codec.columns, data.schema.weight_column) or kind == "smiles":
        return False
    if kind in ("number", "date", "category"):
        return True
    first = data.table.column(name).dropna().head(100)
    if first.map(lambda cell: isinstance(cell, CONTAINERS)).any():
        return False
    return kind != "text" or bool(first.astype(str).str.count(" ").mean() < 3)


def _overruled(structure: Structure, data: Dataset, split: str) -> Structure:
    """Apply `split="entity"` or `split="time"` to what was found."""
    if split == "entity":
        if not structure.entity and data.groups is None:
            raise InputError(f"No entity column was found in {data.name}; name it with `groups`.")
        unlearnt = [*structure.unlearnt, structure.entity] if structure.entity else []
        return replace(
            structure,
            goes_forward=False,
            needs_new_entities=True,
            has_both_uses=False,
            unlearnt=unlearnt,
        )
    if split == "time":
        if not structure.time:
            raise InputError(f"No time was found in {data.name}; name it with `time_column`.")
        return replace(
            structure,
            time_restarts=False,
            goes_forward=True,
            needs_new_entities=False,
            has_both_uses=False,
        )
    return structure


def _apply(data: Dataset, structure: Structure) -> tuple[Dataset, Splitter]:
    """Give a data set its entity and its time, and stop it learning what cannot carry over."""
    unlearnt = list(structure.unlearnt)
    data = data.with_learnt_ids([name for name in structure.learnt if name not in unlearnt])
    if structure.time and not structure.time_restarts and data.kinds.get(structure.time) != "date":
        unlearnt.append(structure.time)
    unlearnt = [name for name in dict.fromkeys(unlearnt) if name in data.learnt_columns]
    if len(unlearnt) == len(data.learnt_columns):
        unlearnt = []  # the held-out scores then show how little there is to learn
    if structure.entity and data.groups is None:
        data = data.with_groups(structure.entity)
    if structure.time and data.time is None:
        data = data.with_time(structure.time, allow_missing=True)
    data = data.with_ids(unlearnt)
    groups = data.groups if structure.needs_new_entities else None
    if not structure.goes_forward:
        return data, Splitter(groups)
    return data, Splitter(groups, data.time, data.label_delay)


def _forward_problem(data: Dataset, splitter: Splitter) -> str | None:
    """Say why a splitter's folds cannot go forward in time, if they should and cannot."""
    if splitter.time is None or splitter.forward_folds(data.target().matrix, 3, 0):
        return None
    name = data.time_column
    if splitter.time.min() == splitter.time.max():
        return f"{name!r} has too few different values to tell past from future."
    remedy = "shorten `label_delay`, or " if splitter.label_delay is not None else ""
    return (
        f"Folds cannot go forward in {name!r}, since no label has both classes in the rows that "
        f'they would train on; {remedy}use `split="random"`.'
    )


def _summary(data: Dataset, splitter: Splitter, structure: Structure) -> SplitSummary:
    entity, time = data.group_column, data.time_column
    values = f"values of {entity!r}" if entity else "groups"
    if splitter.is_random:
        return SplitSummary("random", entity, time)
    if splitter.groups is None:
        kind, tested_on, also = "time", "later rows", None
    elif splitter.time is None:
        kind, tested_on, also = "entity", f"new {values}", f"known {values}"
    else:
        kind = "entity and time"
        tested_on, also = f"later rows with new {values}", f"later rows with known {values}"
    also = also if structure.has_both_uses else None
    entities = tuple(dict.fromkeys(filter(None, [entity, *structure.entities])))
    return SplitSummary(kind, entity, time, "", tested_on, also, structure.time_restarts, entities)


def _sentence(
    data: Dataset, splitter: Splitter, structure: Structure, has_groups: bool, is_unordered: bool
) -> str:
    """Say how rows are held out, what is not learnt, and how to overrule that."""
    entity, time = data.group_column, data.time_column
    steps = []
    if splitter.is_forward and not is_unordered:
        steps.append(f"go forward in {time!r}{_gap(splitter.label_delay)}")
    if splitter.groups is not None:
        steps.append(f"test on new values of {entity!r}" if entity else "test on new groups")
        if structure.time_restarts:
            steps[-1] += f" ({time!r} starts again for each)"
    steps = steps or [f"hold out whole spans of {time!r}"]
    sentence = f"Rows are not independent, so folds {' and '.join(steps)}"
    with_history = data.schema.history.sources.entities if data.schema.history else []
    unlearnt = [name for name in dict.fromkeys(structure.unlearnt) if name not in with_history]
    if ids := [name for name in unlearnt if data.kinds.get(name) == "id"]:
        sentence += f", and the model does not learn from {listed(ids)}"
    if not has_groups:
        return f'{sentence}; `split="random"` shuffles the rows instead.'
    if splitter.is_forward:
        return f'{sentence}; `split="entity"` ignores the time.'
    return f"{sentence}."


def _gap(delay: Duration | None) -> str:
    if delay is None:
        return ""
    if not isinstance(delay, np.timedelta64):
        return f" with a gap of {delay:g} for late labels"
    return f" with a gap of {counted(*in_whole_units(as_number(delay)))} for late labels"
