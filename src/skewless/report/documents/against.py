"""What is said of a model against the one that it would replace, or against its own training."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from skewless.core.words import counted, listed
from skewless.report.document import Answer, Block, Section, Table, Text
from skewless.report.documents.estimates import MOST_NAMED, with_interval
from skewless.report.words import LABEL_METRIC_TITLES, METRIC_TITLES, number
from skewless.workflow.against import PairedComparison

_RESAMPLED = {
    "rows": "rows",
    "entity": "entities",
    "time": "spans of time",
    "entity and time": "entities and spans of time",
}
_HEADINGS = ["old", "new", "difference", "verdict"]
_ORDER = {"worse": 0, "better": 1}


def comparison_answer(result: PairedComparison) -> Answer:
    """Say whether the new model is worse or better, by how much, and what changes in the alerts."""
    has_one_label = result.labels["name"].nunique() == 1
    measures = result.labels[:2] if has_one_label else result.overall[:2]
    titles = METRIC_TITLES | LABEL_METRIC_TITLES
    changes = [
        f"{titles[one['metric']]} {number(one['old'])} to {number(one['new'])}, {_difference(one)}"
        for one in measures.to_dict("records")
    ]
    points = {"Old to new": f"{'; '.join(changes)}.", "Alerts": _alert_sentence(result.alerts)}
    untested = result.labels.query("metric == 'f1' and verdict == 'too few to tell'")["name"]
    if result.verdict == "worse" and (better := _where(result, "better")):
        points["Clearly better"] = f"{better[0].upper()}{better[1:]}."
    if len(untested):
        points["Too few cases to compare"] = f"{listed(untested, MOST_NAMED)}."
    headline = {
        "worse": f"The new model is clearly worse than the old one {_where(result, 'worse')}.",
        "better": f"The new model is clearly better than the old one {_where(result, 'better')}, "
        "and nowhere clearly worse.",
        "cannot tell": "These rows show no clear difference between the new model and the old one.",
        "too few to tell": "These rows have too few cases to compare the two models.",
    }[result.verdict]
    return Answer(headline, points, warning=result.verdict in ("worse", "too few to tell"))


def _where(result: PairedComparison, verdict: str) -> str:
    """Return words such as "overall and on 'leak'", or "" if nothing has this verdict."""
    is_overall = result.labels["name"].nunique() > 1 and verdict in set(result.overall["verdict"])
    places = ["overall"] if is_overall else []
    if names := result.labels_that_are(verdict):
        places.append(f"on {listed(names, MOST_NAMED)}")
    return " and ".join(places)


def _difference(measure: Mapping[str, Any]) -> str:
    return with_interval(measure["difference"], measure["low"], measure["high"], "+.3f")


def _alert_sentence(alerts: pd.DataFrame) -> str:
    total = alerts.drop(columns="name").sum().round().astype(int)
    return (
        f"{total['old']:,} become {total['new']:,}: {total['appear']:,} would appear, with "
        f"{counted(total['appear_real'], 'real case')}, and {total['vanish']:,} would vanish, "
        f"with {counted(total['vanish_real'], 'real case')}."
    )


def comparison_section(result: PairedComparison) -> Section:
    """Show every difference, and the alerts that appear and vanish."""
    blocks: list[Block] = []
    if not result.training_rows:
        meaning = (
            "Differences are new minus old, with 95% intervals that resample "
            f"{_RESAMPLED[result.resampled]}. A verdict is stricter than its interval, since it "
            "allows for the number of measures that are tested."
        )
        blocks.append(Text(meaning))
    if result.labels["name"].nunique() > 1:
        rows = [[METRIC_TITLES[one["metric"]], *_cells(one)] for one in _records(result.overall)]
        blocks.append(
            Table("The difference over all labels", ["measure", *_HEADINGS], rows, (0, 4))
        )
    urgency = result.labels["verdict"].map(_ORDER).groupby(result.labels["name"]).transform("min")
    rows = [
        [one["name"], LABEL_METRIC_TITLES[one["metric"]], *_cells(one)]
        for one in _records(result.labels.loc[urgency.sort_values(kind="stable").index])
    ]
    headings = ["label", "measure", *_HEADINGS]
    title = "The difference on each label"
    blocks.append(Table(title, headings, rows, (0, 1, 5), searchable=True, brief=40))
    counts = ["old", "new", "appear", "appear_real", "vanish", "vanish_real"]
    rows = [
        [one["name"], *(f"{one[key]:,.0f}" for key in counts)] for one in _records(result.alerts)
    ]
    headings = ["label", "old", "new", "appear", "real among them", "vanish", "real among those"]
    blocks.append(Table("Alerts that change", headings, rows, searchable=True, brief=20))
    return Section("Against the old model", blocks)


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return frame.to_dict("records")


def _cells(measure: Mapping[str, Any]) -> list[str]:
    verdict = "" if pd.isna(measure["verdict"]) else measure["verdict"]
    return [number(measure["old"]), number(measure["new"]), _difference(measure), verdict]


def decline_sentence(declines: pd.DataFrame) -> str:
    """Name the labels that have got worse since training, and the largest fall."""
    names = declines["name"].unique()
    largest = declines.iloc[0]
    whose = "its" if len(names) == 1 else f"for {largest['name']!r},"
    return (
        f"{listed(names, MOST_NAMED)} {'has' if len(names) == 1 else 'have'} clearly got worse "
        f"since training: {whose} {LABEL_METRIC_TITLES[largest['metric']]} fell from "
        f"{largest['training']:.2f} to {largest['now']:.2f}."
    )


def decline_table(declines: pd.DataFrame) -> Table:
    """Show each fall beside the label's rate, since precision and PR-AUC fall with that."""
    rows = [
        [
            one["name"],
            LABEL_METRIC_TITLES[one["metric"]],
            *(f"{one[key]:.2f}" for key in ("training", "now")),
            f"{100 * one['training_rate']:.2f} to {100 * one['rate']:.2f}",
        ]
        for one in _records(declines)
    ]
    headings = ["label", "measure", "in training", "on these rows", "cases per 100 rows"]
    return Table("Clearly worse than in training", headings, rows, (0, 1), brief=20)
