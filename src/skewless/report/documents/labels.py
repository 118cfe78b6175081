"""Each label under two methods, and the picker that draws one label at a time."""

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skewless.core.json_values import json_values
from skewless.core.system import command_line
from skewless.metrics.ranking import RECALLS
from skewless.report.document import Block, LabelPicker, Section, Table, Text
from skewless.report.words import LABEL_METRIC_TITLES, number, visible
from skewless.workflow.profile import Profile

if TYPE_CHECKING:
    from skewless.workflow.compare.result import Comparison

#: What keeps a page small: the labels in a picker, and its points × labels.
MOST_PICKED = 1000
MOST_MARKS = 1_200_000
_SHOWN_METRICS = ("precision", "recall", "f1", "auc")


def label_section(result: "Comparison", profile: Profile, baseline: str, chosen: str) -> Section:
    """Show each label of the profiled data set under two methods. It is slow, so for pages only."""
    from skewless.report.figures.style import short_names

    dataset = profile.data.name
    scores = result.judged_labels(dataset)
    sides = {"before": baseline, "after": chosen}
    paired = pd.concat({side: scores.loc[method] for side, method in sides.items()}, axis=1)

    alpha = 1.0 if chosen.startswith("nanuml-100") else 0.5
    labels = _picked(profile.labels[profile.labels["name"].isin(paired.index)])
    picker = _picker(profile, labels, alpha, result.per_label["dataset"].nunique())
    names = labels["name"].tolist()
    picker["recalls"] = RECALLS
    picker["positives"] = labels["positives"].tolist()
    picker["known"] = (labels["positives"] + labels["negatives"]).tolist()
    picker["policies"] = [_policy(name, profile) for name in names]
    picker["methods"] = []
    methods = list(dict.fromkeys([baseline, chosen]))
    for method, short_name in zip(methods, short_names(methods), strict=True):
        curves = result.curves.loc[dataset].loc[method].loc[names]
        points = scores.loc[method].loc[names, ["recall", "precision"]]
        picker["methods"].append(
            {
                "name": short_name,
                "curves": curves.round(4).to_numpy(),
                "points": points.round(3).to_numpy(),
            }
        )
    meanings = Text(
        f"Before is {baseline} and after is {chosen}. Precision, recall, F1 and AUC are means "
        "over the splits. A dash means undefined, as precision is when nothing was flagged."
    )
    return Section("Labels", [meanings, _table(paired, profile), LabelPicker(json_values(picker))])


def _policy(label: str, profile: Profile) -> dict[str, str] | None:
    """Spell a floor on a label's recall as a flag and in Python. The script fills in the floor.

    Of three or more classes a row gets just the best, so they have no thresholds to set.
    """
    if profile.data.codec.exclusive and len(profile.labels) > 2:
        return None
    policy = f"{label}:recall>=FLOOR"
    expands_in_double_quotes = re.search(r'["$`\\!]', label)
    quoted = command_line([policy]) if expands_in_double_quotes else f'"{policy}"'
    python = f'threshold={{{json.dumps(label, ensure_ascii=False)}: "recall>=FLOOR"}}'
    return {"flag": visible(f"--policy {quoted}"), "python": visible(python)}


def _table(paired: pd.DataFrame, profile: Profile) -> Table:
    columns = [(side, metric) for metric in _SHOWN_METRICS for side in ("before", "after")]
    positives = profile.labels.set_index("name")["positives"]
    changes = paired["after", "f1"] - paired["before", "f1"]
    rows = []
    for label, values in zip(paired.index, paired[columns].to_numpy(), strict=True):
        scores = [number(value, ".2f") for value in values]
        rows.append([label, f"{positives[label]:,}", number(changes[label], "+z.2f"), *scores])
    titles = [f"{LABEL_METRIC_TITLES[metric]} {side}" for side, metric in columns]
    return Table("Each label", ["label", "positives", "F1 change", *titles], rows, searchable=True)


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
