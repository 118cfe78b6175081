"""Tables and sentences on how good each label is, for any result that measures labels."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from skewless.core.words import count_text, counted, listed
from skewless.metrics.estimates import common_class
from skewless.report.document import Table
from skewless.report.words import number
from skewless.thresholds.policy import ThresholdPolicy

#: The labels that a sentence names. A table of labels marks them all.
MOST_NAMED = 8
#: A measure under this share of its floor is pointed out.
_SHORT = 0.9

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


def threshold_text(label: Mapping[str, Any]) -> str:
    """Spell a label's threshold. With a policy, an undefined one flags nothing."""
    if pd.isna(label["threshold"]) and label["policy"] != "none" and not label["flagged"]:
        return "off"
    return number(label["threshold"], ".3g")


def cautions(label: Mapping[str, Any]) -> str:
    """Say whether a label was not learnt, and whether it misses its policy."""
    said = [] if label["status"] == "learnt" else [label["status"]]
    if label.get("name_only"):
        said = ["no example; by name alone"]
    if "policy" not in label:
        return "".join(said)
    if label["unreached"]:
        where = "" if label["unreached"] == 1 else " in some splits"
        said.append(f"cannot reach {label['policy']}{where}")
    elif falls_short(label):
        said.append(f"short of {label['policy']}")
    return "; ".join(said)


def falls_short(label: Mapping[str, Any]) -> bool:
    """Whether a label's precision or recall is well under the floor that its policy sets."""
    if label["policy"] == "none":
        return False
    policy = ThresholdPolicy.parse(label["policy"])
    return policy.goal in ("precision", "recall") and label[policy.goal] < _SHORT * policy.value


def policy_points(labels: pd.DataFrame, has_cooldown: bool) -> dict[str, str]:
    """Name the labels that miss their policy, under a heading for each way of missing it."""
    points = {}
    for policy, missed in labels[labels["unreached"] > 0].groupby("policy", sort=False):
        where = "" if (missed["unreached"] == 1).all() else ", in at least one split"
        effect = "With too few positives, the threshold is a guess."
        if not policy.startswith("recall"):
            effect = "Where the policy cannot be met, nothing is flagged."
        points[f"Cannot reach {policy}"] = f"{listed(missed['name'], MOST_NAMED)}{where}. {effect}"
    reached = labels[labels["unreached"] == 0].to_dict("records")
    if short := [label["name"] for label in reached if falls_short(label)]:
        points["Short of the policy"] = f"{listed(short, MOST_NAMED)}. {why_short(has_cooldown)}"
    return points


def why_short(has_cooldown: bool) -> str:
    """Say why a label can fall short of its policy's floor."""
    if has_cooldown:
        return "The threshold aims at the bound before the cooldown holds back repeats."
    return (
        "A threshold that just meets a bound on some rows can miss it on others; training with "
        "`confidence` leaves a margin."
    )


def in_counts(labels: pd.DataFrame, exclusive: bool, common: str | None = None) -> str:
    """Say what precision and recall come to in real cases.

    Of exclusive classes, the `common` one holds no cases. By default it is the commonest here.
    """
    if exclusive and common is None and len(labels) > 1:
        common = labels["name"].iloc[common_class(labels["positives"])]
    cases = labels[labels["name"] != common]
    opening = "Over all labels, of" if len(labels) > 1 else "Of"
    if exclusive and len(cases) == 1:
        opening = f"For the rarer class, {listed(cases['name'])}, of"
    elif exclusive:
        opening = f"Over all classes but the commonest, {listed([common])}, of"
    positives, flagged, found = cases[["positives", "flagged", "true_positives"]].sum()
    if not positives:
        return f"These rows hold no real case, and it raises {counted(flagged, 'false alarm')}."
    return (
        f"{opening} 100 real cases it finds {100 * found / positives:.0f}, with "
        f"{100 * (flagged - found) / positives:,.0f} false alarms."
    )


def period_table(periods: pd.DataFrame) -> Table:
    """Show the frame of `period_scores`."""
    rows = [
        [
            period["period"],
            count_text(period["rows"]),
            count_text(period["positives"]),
            number(100 * period["positives"] / period["rows"], ".2f"),
            *(number(period[name], ".2f") for name in ("precision", "recall", "pr_auc")),
        ]
        for period in periods.to_dict("records")
    ]
    headings = ["period", "rows", "cases", "cases per 100 rows", "precision", "recall", "PR-AUC"]
    return Table("Period by period", headings, rows)


def interval_meaning(split_kind: str) -> str:
    """Say what the intervals allow for, when rows were held out in this way."""
    if "time" in split_kind:
        return "In brackets are 95% intervals for a period to come, given how past periods varied."
    if "entity" in split_kind:
        return "In brackets are 95% intervals, which resample entities and not rows."
    return "In brackets are 95% intervals."
