"""An explanation: what raises each label's score, by how much, and along which curve."""

from collections.abc import Iterator
from functools import partial
from typing import Any, TypeAlias

import pandas as pd

from skewless.core.words import counted
from skewless.report.document import Answer, Block, Document, Figure, PageOnly, Section, Table, Text
from skewless.report.words import number
from skewless.workflow.explain import Explanation

#: One row of `Explanation.drivers`.
Driver: TypeAlias = dict[str, Any]

#: The most labels in the summary and in the figures; the most drivers of a label in each of those.
_MOST_ANSWERED = 8
_MOST_DRAWN = 12
_MOST_NAMED = 4
_MOST_BARS = 10
#: A driver under this share of a label's strongest one is not named in a summary.
_LEAST_SHARE = 0.15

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
    for driver in result.drivers.to_dict("records"):
        drivers[driver["label"]].append(driver)
    method = (
        f"{_SOURCES[result.source].format(rows=counted(result.rows, 'row'))} A contribution is how "
        "far a column moves a row's score from that of ordinary rows. These are "
        f"{_METHODS[result.method]}, in {_SCALES[result.scale]}. They show what the model relies "
        "on, which need not be a cause."
    )
    blocks: list[Block] = [
        _answer(result, drivers),
        Text(method),
        _overview(result, drivers),
        PageOnly(partial(_sections, result, drivers)),
        PageOnly(partial(_all_drivers, result), exported=True),
    ]
    shape = counted(len(drivers), "label")
    frames = {"drivers": result.drivers, "curves": result.curves}
    return Document(
        "explanation", "What drives each label", shape, blocks, result.notes, frames=lambda: frames
    )


def _answer(result: Explanation, drivers: dict[str, list[Driver]]) -> Answer:
    names = _most_flagged(result.labels, _MOST_ANSWERED)["name"]
    points = {name: f"{_summary(drivers[name])}." for name in names}
    which = "each label" if len(names) == len(drivers) else "the labels with the most alerts"
    return Answer(f"What raises the score of {which}, the strongest first.", points)


def _most_flagged(labels: pd.DataFrame, most: int) -> pd.DataFrame:
    return labels if len(labels) <= most else labels.nlargest(most, "flagged")


def _summary(drivers: list[Driver]) -> str:
    """Name a label's strongest drivers, with the words of one text together."""
    least = _LEAST_SHARE * drivers[0]["importance"] if drivers else 0
    strong = [one for one in drivers if one["importance"] >= least and one["raises"] != "absent"]
    phrases: dict[tuple[str, str], str] = {}
    for driver in strong[:_MOST_NAMED]:
        column = driver["column"]
        if pd.isna(driver["word"]):
            phrases[column, "whole"] = column + _direction(driver)
        else:
            earlier = phrases.get((column, "words"))
            start = f"{earlier}," if earlier else f"{column} has"
            phrases[column, "words"] = f'{start} "{driver["word"]}"{_direction(driver)}'
    return "; ".join(phrases.values()) or "no column raises it"


def _direction(driver: Driver) -> str:
    has_direction = pd.notna(driver["raises"]) and driver["raises"] != "present"
    return f" ({driver['raises']})" if has_direction else ""


def _overview(result: Explanation, drivers: dict[str, list[Driver]]) -> Table:
    if len(drivers) <= _MOST_ANSWERED:
        rows = [_driver_row(one) for own in drivers.values() for one in own[: _MOST_NAMED + 1]]
        return Table("The strongest drivers", _HEADINGS, rows, left=(0, 1, 2))
    rows = [
        [label.name, f"{label.explained:,}", _summary(drivers[label.name])]
        for label in result.labels.itertuples()
    ]
    headings = ["label", "rows", "what raises its score"]
    return Table("Each label", headings, rows, left=(0, 2), searchable=True)


def _driver_row(driver: Driver) -> list[str]:
    word = "" if pd.isna(driver["word"]) else f': "{driver["word"]}"'
    raises = "-" if pd.isna(driver["raises"]) else driver["raises"]
    figures = [number(driver["importance"]), number(driver["mean"], "+z.3f")]
    return [driver["label"], driver["column"] + word, raises, *figures]


def _all_drivers(result: Explanation) -> Iterator[Block]:
    rows = [_driver_row(driver) for driver in result.drivers.to_dict("records")]
    yield Table("Every driver", _HEADINGS, rows, left=(0, 1, 2), searchable=True)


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
            caption += " A bracket says which values raise it."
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
