"""Each label under the best method and a rival, and the picker that draws one label at a time."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skewless.core.json_values import json_values
from skewless.core.words import count_text
from skewless.metrics.ranking import RECALLS
from skewless.report.document import Block, LabelPicker, PageOnly, Section, Table, Text
from skewless.report.documents.estimates import cautions, threshold_text
from skewless.report.words import LABEL_METRIC_TITLES, number, visible
from skewless.workflow.profile import Profile

if TYPE_CHECKING:
    from skewless.workflow.compare.result import Comparison

#: What keeps a page small: the labels in a picker, and its points × labels.
MOST_PICKED = 1000
MOST_MARKS = 1_200_000
#: The measures in the table, of the best method and of its rival.
_BEST_METRICS = ("precision", "recall", "f1", "auc")
_RIVAL_METRICS = ("precision", "recall", "f1")
#: A method whose name cannot be broken within so many letters is too wide to head a column.
_HEADING_LETTERS = 14


def label_section(result: "Comparison", position: int) -> Section:
    """Show each label of one data set, under the method that the verdict trains and a rival."""
    from skewless.workflow.compare.result import compared_pair

    dataset = result.origins.data[position].name
    methods = compared_pair(result, dataset)
    by_method = {method: result.pooled_labels(dataset, method) for method in methods}
    rival = f" Its rival is {methods[0]}." if len(methods) > 1 else ""
    meanings = Text(
        f"The cautions and thresholds are those of the best method, {methods[-1]}.{rival} "
        "Positives, precision, recall and F1 are counted over all test rows, and thresholds and "
        "AUC are means over the splits. A dash means undefined, as precision is when nothing was "
        "flagged."
    )
    picker = PageOnly(partial(_comparison_picker, result, position, by_method))
    return Section("Labels", [meanings, _table(by_method), picker])


def _table(by_method: dict[str, pd.DataFrame]) -> Table:
    *rivals, best = by_method
    labels = by_method[best]
    records = labels.to_dict("records")
    titles = {method: method for method in by_method}
    if any(len(part) > _HEADING_LETTERS for method in by_method for part in method.split("-")):
        titles = dict.fromkeys(rivals, "rival") | {best: "best"}
    columns = {
        "label": labels.index.tolist(),
        "caution": [cautions(label) for label in records],
        "positives": list(map(count_text, labels["positives"])),
        "threshold": [threshold_text(label) for label in records],
    }
    for method in (best, *rivals):
        for metric in _BEST_METRICS if method == best else _RIVAL_METRICS:
            heading = f"{titles[method]} {LABEL_METRIC_TITLES[metric]}"
            columns[heading] = [number(value, ".2f") for value in by_method[method][metric]]
    for rival in rivals:
        leads = labels["f1"] - by_method[rival]["f1"]
        columns[f"F1 lead of {titles[best]}"] = [number(lead, "+z.2f") for lead in leads]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return Table("Each label", list(columns), rows, left=(0, 1), searchable=True)


def _comparison_picker(
    result: "Comparison", position: int, by_method: dict[str, pd.DataFrame]
) -> Iterator[Block]:
    from skewless.report.figures.style import short_names
    from skewless.workflow.compare.result import floor_command, floors_of

    profile = result.profiles[position]
    dataset = profile.data.name
    *_, best = by_method
    labels = _picked(by_method[best].reset_index(names="name"))
    names = labels["name"].tolist()
    alpha = 1.0 if any(method.startswith("nanuml-100") for method in by_method) else 0.5
    picker = _picker(profile, labels, alpha, len(result.origins.data))
    picker["recalls"] = RECALLS
    picker["positives"] = labels["positives"].tolist()
    picker["known"] = labels["rows"].tolist()
    picker["cautions"] = [cautions(label) for label in labels.to_dict("records")]
    commands = [floor_command(result, dataset, best, name) for name in names]
    picker["commands"] = [parts and [*map(visible, parts)] for parts in commands]
    picker["methods"] = []
    for method, short_name in zip(by_method, short_names(by_method), strict=True):
        points = by_method[method].loc[names, ["recall", "precision"]]
        picker["methods"].append(
            {
                "name": short_name,
                "curves": result.curves.loc[dataset].loc[method].loc[names].round(3).to_numpy(),
                "points": points.to_numpy(),
                "floors": [floors_of(result, dataset, method, name) for name in names],
            }
        )
    yield LabelPicker(json_values(picker))


def profile_picker(profile: Profile) -> Iterator[Block]:
    """Show what NaNUML does to the label that the reader chooses, if neighbours were searched."""
    picker = _picker(profile, _picked(profile.labels), 0.5, 1)
    if "nanuml" in picker:
        yield LabelPicker(json_values(picker))


def _picked(labels: pd.DataFrame) -> pd.DataFrame:
    return labels.nlargest(MOST_PICKED, "positives").sort_index()


def _picker(
    profile: Profile, labels: pd.DataFrame, alpha: float, n_datasets: int
) -> dict[str, Any]:
    """Return what the script draws for a chosen label. It starts on one of median size."""
    from skewless.report.figures.style import short_names

    names = labels["name"].tolist()
    sizes = labels["positives"].to_numpy()
    first = np.argsort(sizes)[(len(sizes) + np.count_nonzero(sizes < 20) - 1) // 2]
    picker: dict[str, Any] = {"labels": [*map(visible, names)], "first": int(first)}
    picker["short_labels"] = short_names(names)
    n_points = np.clip(MOST_MARKS // (len(names) * n_datasets), 300, 1500)
    undersampling = profile.undersampling(alpha, int(n_points))
    if undersampling is not None:
        digits = undersampling.roles + ord("0")
        picker["nanuml"] = {
            "percent": round(100 * alpha),
            "points": (1000 * undersampling.points).round().astype(int),
            "roles": [digits[name].to_numpy().tobytes().decode() for name in names],
            "counts": undersampling.counts.loc[names].round(3),
            "rows": int(undersampling.counts.iloc[0].drop("decided").sum()),
        }
    return picker
