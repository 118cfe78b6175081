"""Tables and sentences on how good each label is, for any result that measures labels."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from skewless.core.words import listed
from skewless.report.words import number

#: The measures that have intervals: their headings, and the format of their values.
ESTIMATES = {
    "precision": ("precision", ".2f"),
    "recall": ("recall", ".2f"),
    "pr_auc": ("PR-AUC", ".2f"),
    "alerts_per_1000": ("alerts per 1,000 rows", ".1f"),
}


def with_intervals(label: Mapping[str, Any]) -> list[str]:
    """Spell each of a label's `ESTIMATES`, as in "0.80 (0.71 to 0.87)"."""
    return [
        with_interval(label[name], label[f"{name}_low"], label[f"{name}_high"], form)
        for name, (_, form) in ESTIMATES.items()
    ]


def with_interval(value: float, low: float, high: float, form: str = ".3f") -> str:
    """Spell a value, and its interval if it has one."""
    interval = "" if pd.isna([value, low]).any() else f" ({low:{form}} to {high:{form}})"
    return number(value, form) + interval


def in_counts(labels: pd.DataFrame, exclusive: bool) -> str:
    """Say what precision and recall come to, over all labels or for the rarer of two classes."""
    opening = "Over all labels, of" if len(labels) > 1 else "Of"
    own_figures = ""
    if exclusive and len(labels) == 2:
        labels = labels.nsmallest(1, "positives")
        rare = labels.iloc[0]
        opening = f"For the rarer class, {listed([rare['name']])}, of"
        f1 = 2 * rare["hits"] / max(rare["flagged"] + rare["positives"], 1)
        own_figures = (
            f" Its own precision is {number(rare['precision'])}, recall {number(rare['recall'])} "
            f"and F1 {f1:.3f}; the means here are over both classes, unless `positive` names one."
        )
    positives, flagged, hits = labels[["positives", "flagged", "hits"]].sum()
    if not positives:
        return f"These rows hold no real case, and it raises {flagged:,} false alarms."
    return (
        f"{opening} 100 real cases it finds {100 * hits / positives:.0f}, with "
        f"{100 * (flagged - hits) / positives:,.0f} false alarms.{own_figures}"
    )
