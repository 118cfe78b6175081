"""An explanation: what raises each label's score, by how much, and along which curve."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, TypeAlias

import pandas as pd

from skewless.core.words import counted
from skewless.report.document import Answer, Block, Document, Figure, PageOnly, Section, Table, Text
from skewless.report.words import number
from skewless.workflow.explain import Explanation
from skewless.workflow.review import RowView

#: One row of `Explanation.drivers`.
Driver: TypeAlias = dict[str, Any]

#: The most labels in the summary and in the figures; a label's drivers in a table and a figure.
_MOST_ANSWERED = 8
_MOST_DRAWN = 12
_MOST_LISTED = 5
_MOST_BARS = 10
#: The letters of a text, and the other values, that are shown of one row.
_MOST_LETTERS = 400
_MOST_VALUES = 8

_HEADINGS = ["label", "column", "raises it when", "mean size", "mean"]
_SOURCES = {
    "data": "Of the {rows} given, those that the model flags are explained.",
    "training rows": "Of the {rows} that the model holds from training, those that it flags are "
    "explained. Give it new data to see what drives its alerts there.",
    "made-up rows": "Of {rows} that were made up from the training table's positives, those that "
    "the model flags are explained. Give it data to explain real rows.",
    "weights": "This model holds no rows, so each label is explained on the row that would score "
    "highest. Give it data to explain real rows.",
}
_NOISE = {
    "not above chance": "May be noise: the model is no better than chance on this label",
    "too few to tell": "May be noise: too few cases to tell whether the model learnt this label",
}
_SCALES = {
    "log odds": "log odds of the score",
    "raw score": "a class's raw score, before the classes' scores are made to add up to 1",
    "score": "the model's own score",
}
_METHODS = {
    "exact": "exact Shapley values",
    "sampled": "Shapley values, estimated by sampling",
    "propagated": "approximate Shapley values, passed back through the model's steps",
}


def document(result: Explanation) -> Document:
    """Describe what drives each label."""
    drivers: dict[str, list[Driver]] = {name: [] for name in result.labels["name"]}
    for driver in _named(result.drivers):
        drivers[driver["label"]].append(driver)
    summaries = _summaries(result)
    method = (
        f"{_SOURCES[result.source].format(rows=counted(result.rows, 'row'))} A contribution is how "
        "far a column moves a row's score from that of ordinary rows. These are "
        f"{_METHODS[result.method]}, in {_SCALES[result.scale]}. They show what the model relies "
        "on, which need not be a cause."
    )
    blocks: list[Block] = [
        _answer(result, summaries),
        Text(method),
        _overview(result, drivers, summaries),
        PageOnly(partial(_rows, result)),
        PageOnly(partial(_sections, result, drivers)),
        PageOnly(partial(_all_drivers, result), exported=True),
    ]
    shape = counted(len(drivers), "label")
    frames = {"drivers": result.drivers, "curves": result.curves}
    return Document(
        "explanation",
        "What drives each label",
        shape,
        blocks,
        result.notes,
        frames=lambda: frames,
        about={"Model": result.model} | ({"File": result.file} if result.file else {}),
        holds_rows=result.row_views is not None,
    )


def _named(drivers: pd.DataFrame) -> list[Driver]:
    """Return the drivers, with a name for the part of a text that belongs to none of its words."""
    has_word = drivers["word"].notna()
    is_text = drivers["column"].isin(drivers["column"][has_word])
    is_rest = is_text & ~has_word & drivers["raises"].isna()
    columns = drivers["column"].mask(is_rest, drivers["column"] + ": rare words, punctuation")
    return drivers.assign(column=columns).to_dict("records")


def _answer(result: Explanation, summaries: dict[str, str]) -> Answer:
    names = _most_flagged(result.labels, _MOST_ANSWERED)["name"]
    which = "each label" if len(names) == len(summaries) else "the labels with the most alerts"
    points = {name: summaries[name] for name in names}
    return Answer(f"What raises the score of {which}, and in how many rows.", points)


def _most_flagged(labels: pd.DataFrame, most: int) -> pd.DataFrame:
    return labels if len(labels) <= most else labels.nlargest(most, "flagged")


def _summaries(result: Explanation) -> dict[str, str]:
    """Word each label's patterns, after a warning if the label may be noise."""
    patterns = dict(list(result.patterns.groupby("label", sort=False)))
    summaries = {}
    for label in result.labels.itertuples():
        kind = "flagged" if label.flagged else "highest-scoring"
        kind = "explained" if label.explained < label.flagged else kind
        kind += " made-up" if result.source == "made-up rows" else ""
        rows = counted(label.explained, f"{kind} row")
        phrases: list[str] = []
        own = patterns.get(label.name, result.patterns[:0])
        for conditions, count in zip(own["conditions"], own["rows"], strict=True):
            share = f" ({count:,} more)" if phrases else f" ({count:,} of {rows})"
            phrase = _pattern(conditions)
            phrases.append(phrase if result.source == "weights" else phrase + share)
        warning = f"{_NOISE[label.status]}. " if label.status in _NOISE else ""
        summaries[label.name] = f"{warning}{'; '.join(phrases) or 'no column raises it'}."
    return summaries


def _pattern(conditions: list[dict[str, Any]]) -> str:
    """Join conditions. A further word of the same text does not repeat the column's name."""
    phrases = [_condition(condition) for condition in conditions]
    for at, (earlier, later) in enumerate(pairwise(conditions), start=1):
        if earlier["column"] == later["column"] and earlier["state"] == later["state"] == "present":
            phrases[at] = f'"{later["word"]}"'
    return " and ".join(phrases)


def _condition(condition: dict[str, Any]) -> str:
    column, word, state = condition["column"], condition["word"], condition["state"]
    if word is not None and state in ("present", "absent"):
        return f'{column} {"has" if state == "present" else "lacks"} "{word}"'
    name = column if word is None else f"{word} of {column}"
    return name if state is None else f"{name} is {state}"


def _direction(driver: Driver) -> str:
    has_direction = pd.notna(driver["raises"]) and driver["raises"] != "present"
    return f" ({driver['raises']})" if has_direction else ""


def _overview(
    result: Explanation, drivers: dict[str, list[Driver]], summaries: dict[str, str]
) -> Table:
    if len(drivers) <= _MOST_ANSWERED:
        strongest = [one for own in drivers.values() for one in own[:_MOST_LISTED]]
        return _driver_table("The strongest drivers, each on its own", result, strongest)
    rows = [
        [label.name, f"{label.explained:,}", summaries[label.name]]
        for label in result.labels.itertuples()
    ]
    headings = ["label", "rows", "what raises its score"]
    return Table("Each label", headings, rows, left=(0, 2), searchable=True)


def _driver_table(title: str, result: Explanation, drivers: list[Driver]) -> Table:
    noise = set(result.labels["name"][result.labels["status"].isin(_NOISE)])
    rows = []
    for driver in drivers:
        word = "" if pd.isna(driver["word"]) else f': "{driver["word"]}"'
        raises = "-" if pd.isna(driver["raises"]) else driver["raises"]
        figures = [number(driver["importance"]), number(driver["mean"], "+z.3f")]
        caution = ["may be noise" if driver["label"] in noise else ""] if noise else []
        rows.append([driver["label"], driver["column"] + word, raises, *figures, *caution])
    if noise:
        return Table(title, [*_HEADINGS, "caution"], rows, left=(0, 1, 2, len(_HEADINGS)))
    return Table(title, _HEADINGS, rows, left=(0, 1, 2))


def _all_drivers(result: Explanation) -> Iterator[Block]:
    table = _driver_table("Every driver", result, _named(result.drivers))
    yield replace(table, searchable=True)


def _rows(result: Explanation) -> Iterator[Block]:
    """Show each label's explained rows, from the highest score down."""
    if result.row_views is None:
        return
    views = result.row_views()
    ids = list(next(iter(views.values())).ids)
    is_flagged = result.labels.set_index("name")["flagged"] > 0
    rows = [
        [
            str(row.row),
            *views[row.row].ids.values(),
            label if is_flagged[label] else f"{label} (not flagged)",
            number(row.score),
            row.reasons,
            _contents(views[row.row]),
        ]
        for label, own in result.scores.groupby("label", sort=False)
        for row in own.sort_values("score", ascending=False, kind="stable").itertuples()
    ]
    headings = ["row", *ids, "label", "score", "reasons", "text and values"]
    left = set(range(1, len(headings))) - {len(ids) + 2}
    table = Table("The explained rows", headings, rows, left=left, searchable=True)
    yield Section("Row by row", [table])


def _contents(view: RowView) -> str:
    texts = [
        text if len(text) <= _MOST_LETTERS else f"{text[:_MOST_LETTERS]}…"
        for text in view.texts.values()
    ]
    values = [f"{name} = {value}" for name, value in view.values.items()]
    more = ["…"] * (len(values) > _MOST_VALUES)
    return "; ".join(filter(None, [*texts, *values[:_MOST_VALUES], *more]))


def _sections(result: Explanation, drivers: dict[str, list[Driver]]) -> Iterator[Block]:
    from skewless.report.figures import drivers as figures

    labels = result.labels[[bool(own) for own in drivers.values()]]
    if len(labels) > _MOST_DRAWN:
        yield Text(
            f"The {_MOST_DRAWN} labels with the most alerts are drawn; name others in `labels`."
        )
    for label in _most_flagged(labels, _MOST_DRAWN).itertuples():
        bars = drivers[label.name][:_MOST_BARS]
        has_one_text = len({bar["column"] for bar in bars}) == 1
        names = [_bar_name(bar, has_one_text) for bar in bars]
        draw = partial(figures.plot_drivers, bars, names, result.scale)
        caption = "Longer bars move the score more."
        if any(direction for _, direction in names):
            caption += " A bracket says which values of that column raise it."
        if label.status in _NOISE:
            caption += f" {_NOISE[label.status]}."
        blocks = [Figure(f"What drives {label.name}", caption, draw, max(len(bars) + 1, 8))]
        curves = result.curves[result.curves["label"] == label.name]
        for column, points in curves.groupby("column", sort=False):
            draw = partial(figures.plot_curve, points, label.threshold, label.flagged > 0)
            caption = "The mean score when this column is changed and the others stay as they are."
            blocks.append(Figure(f"{label.name} against {column}", caption, draw, 8))
        subtitle = f"{counted(label.flagged, 'row')} flagged, {label.explained:,} explained"
        yield from blocks if result.curves.empty else [Section(label.name, blocks, subtitle)]


def _bar_name(driver: Driver, has_one_text: bool) -> tuple[str, str]:
    """Return a name, which may be shortened, and the direction to put after it."""
    name = driver["column"]
    if pd.notna(driver["word"]):
        name = f'"{driver["word"]}"' if has_one_text else f'{name}: "{driver["word"]}"'
    return name, driver["raises"] if _direction(driver) else ""
