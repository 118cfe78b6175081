"""A model's scores on labelled rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from skewless.core.words import count_text, counted, listed
from skewless.report.document import Answer, Block, Document, Figure, Section, Table, Text, Warnings
from skewless.report.documents.against import (
    comparison_answer,
    comparison_section,
    decline_sentence,
    decline_table,
)
from skewless.report.documents.alert_figures import alert_points, alert_tables, rule_in_words
from skewless.report.documents.estimates import (
    ESTIMATES,
    MOST_NAMED,
    cautions,
    in_counts,
    interval_meaning,
    period_table,
    policy_points,
    threshold_text,
    with_interval,
    with_intervals,
)
from skewless.report.words import METRIC_TITLES, number
from skewless.workflow.evaluate import Evaluation

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def document(result: Evaluation) -> Document:
    """Describe each label's measures, the overall ones, and the calibration."""
    labels = result.labels
    blocks: list[Block] = [_answer(result), _preface(result), _labels(labels)]
    if result.declines is not None and len(result.declines):
        blocks.append(decline_table(result.declines))
    blocks += alert_tables(result.alerts)
    if len(labels) > 1:
        blocks.append(_overall(result))
    if result.periods is not None and len(result.periods) > 1:
        blocks.append(period_table(result.periods))
    blocks.append(Section("Calibration", list(_calibration(result))))
    shape = f"{counted(result.rows, 'row')}, {counted(len(labels), 'label')}"
    frames = {"labels": labels, "scores": result.intervals.assign(value=pd.Series(result.scores))}
    frames["scores"] = frames["scores"].rename_axis("metric").reset_index()
    if result.periods is not None:
        frames["periods"] = result.periods
    if result.alerts is not None:
        frames["alert_figures"] = result.alerts
    about = {"Model": result.model, "File": result.file}
    if against := result.against:
        blocks.append(comparison_section(against))
        frames |= {"differences": pd.concat([against.labels, against.overall])}
        frames |= {"alerts": against.alerts}
        about["Old model"] = against.old_model
    notes = result.notes[1:] if result.training_rows else result.notes  # the first is the preface
    return Document(
        "evaluation",
        "Scores of the model",
        shape,
        blocks,
        notes,
        frames=lambda: frames,
        about=about,
    )


def _answer(result: Evaluation) -> Answer:
    if result.training_rows or (result.against and result.against.training_rows):
        advice = (
            "Evaluate on rows that the model was not trained on. Training's own held-out figures "
            "are in the model: see skewless info, or model.to_frame()."
        )
        headline = "This is not a fair test: it includes training rows."
        return Answer(headline, {"Instead": advice}, warning=True)
    fall = None
    if result.declines is not None and len(result.declines):
        fall = decline_sentence(result.declines)
    if result.against:
        answer = comparison_answer(result.against)
        return replace(answer, points={**answer.points, "Since training": fall}) if fall else answer
    labels = result.labels
    points = {"The rule": rule_in_words(result.alert_rule)} if result.alert_rule else {}
    points["In counts"] = in_counts(labels, result.exclusive, result.common_class)
    points |= alert_points(result.alerts)
    cases = labels[labels["name"] != result.common_class]
    if not cases["positives"].any():
        return Answer("These rows can show false alarms, but not what the model finds.", points)
    status = _status(labels)
    for heading in ("not above chance", "too few to tell", "no cases to find"):
        if names := labels["name"][status == heading].tolist():
            points[heading.capitalize()] = f"{listed(names, MOST_NAMED)}."
    if "policy" in labels:
        points |= policy_points(labels, bool(result.alert_rule and result.alert_rule.cooldown))
    f1 = with_interval(result.scores["macro_f1"], *result.intervals.loc["macro_f1"])
    title = "macro-F1" if len(labels) > 1 else "F1"
    score = f"Its {title} on these rows is {f1}."
    if fall:
        return Answer(fall, {"Overall": score} | points, warning=True)
    if result.declines is not None:
        points["Since training"] = "No label is clearly worse than it was on held-out rows."
    return Answer(score, points)


def _preface(result: Evaluation) -> Block:
    if result.training_rows:
        return Warnings(result.notes[:1])
    return Text(interval_meaning(result.resampled))


def _status(labels: pd.DataFrame) -> pd.Series:
    return labels["status"].where(labels["positives"] > 0, "no cases to find")


def _labels(labels: pd.DataFrame) -> Table:
    records = labels.assign(status=_status(labels)).to_dict("records")
    columns = {"label": labels["name"], "positives": labels["positives"].map(count_text)}
    if "threshold" in labels:
        columns["threshold"] = [threshold_text(label) for label in records]
    titles = [title for title, _ in ESTIMATES.values()]
    columns |= dict(zip(titles, zip(*map(with_intervals, records), strict=True), strict=True))
    for title, name in (("F1", "f1"), ("AUC", "auc")):
        columns[title] = [number(value, ".2f") for value in labels[name]]
    left = [0]
    if any(said := [cautions(label) for label in records]):
        left.append(len(columns))
        columns["caution"] = said
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return Table("Each label", list(columns), rows, left=left, searchable=True)


def _overall(result: Evaluation) -> Table:
    names = result.labels["name"].tolist()

    def covered(metric: str) -> str:
        kept = set(result.covers.get(metric, names))
        left_out = [name for name in names if name not in kept]
        return f"all but {listed(left_out, 4)}" if left_out else "all"

    rows = [
        [METRIC_TITLES[name], with_interval(value, *result.intervals.loc[name]), covered(name)]
        for name, value in result.scores.items()
        if pd.notna(value)
    ]
    headings = [f"on {counted(result.rows, 'row')}", "value", "labels covered"]
    return Table("All labels", headings, rows, left=(0, 2))


def _calibration(result: Evaluation) -> Iterator[Block]:
    bands = result.calibration
    if bands is None:
        yield Text("This model's scores are not probabilities, so they have no calibration.")
        return
    yield Text(f"In a calibrated model, the observed rate matches the predicted one. {_fit(bands)}")
    caption = "Each mark is a band of probability. Lines are 95% intervals."
    yield Figure("Observed against predicted", caption, partial(_draw_calibration, bands))
    rows = [
        [
            f"{band['from']:g} to {band['to']:g}",
            count_text(band["rows"]),
            number(band["predicted"]),
            with_interval(band["observed"], band["observed_low"], band["observed_high"]),
        ]
        for band in bands.to_dict("records")
    ]
    title = "Each band of probability" + ", over all labels" * (len(result.labels) > 1)
    yield Table(title, ["probability", "predictions", "predicted rate", "observed rate"], rows)


def _fit(bands: pd.DataFrame) -> str:
    """Say in which bands the predicted rate lies outside the observed one's interval."""
    misses = {
        "too low": bands["predicted"] < bands["observed_low"],
        "too high": bands["predicted"] > bands["observed_high"],
    }
    found = [f"{side} in {counted(m.sum(), 'band')}" for side, m in misses.items() if m.any()]
    if not found:
        return "These rows show no clear mismatch."
    return f"Here the probabilities are clearly {' and '.join(found)}, so use them only to rank."


def _draw_calibration(bands: pd.DataFrame, ax: "Axes") -> None:
    from skewless.report.figures import style

    style.prepared(ax).plot([0, 1], [0, 1], ":", color=style.GREY)
    ax.vlines(bands["predicted"], bands["observed_low"], bands["observed_high"], style.BLUE)
    ax.plot(bands["predicted"], bands["observed"], "o", color=style.BLUE)
    ax.set(xlabel="predicted probability", ylabel="observed share of positives")
