"""A model: how good each label was on held-out rows, and where it came from."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import pandas as pd

from skewless.core.types import Array
from skewless.core.words import count_text, counted, listed
from skewless.metrics.estimates import reported_labels
from skewless.model.model import Model
from skewless.model.summary import embedding_model
from skewless.report.document import Answer, Block, Document, Section, Table, Text
from skewless.report.documents.alert_figures import alert_points, alert_tables, rule_in_words
from skewless.report.documents.estimates import (
    ESTIMATES,
    MOST_NAMED,
    cautions,
    falls_short,
    in_counts,
    interval_meaning,
    period_table,
    why_short,
    with_intervals,
)
from skewless.report.words import horizon_in_words, number
from skewless.thresholds.policy import ThresholdPolicy

_MISSING = "not recorded"
#: Of more labels than this, a terminal lists only those that need attention, and at most so many.
_BRIEF = 30

_HELD = {
    "rows": "up to {:,} training rows, scaled, from which their values can be worked out",
    "labelled_rows": "the labels of up to {:,} of those rows",
    "averaged_rows": "{:,} means of a few training rows each",
    "centres": "{:,} made-up centres for kernels, each from a mean of many training rows",
    "median_rows": "{:,} rows of medians, each of many training rows",
    "mixed_rows": "{:,} made-up rows, each a mix of real values from five rows with one label",
    "example_rows": "{:,} made-up rows, each the mean of five similar rows with one label",
    "categories": "{:,} names of categories",
    "terms": "{:,} words or parts of words, with how often each occurs",
    "substructures": "{:,} substructures of molecules, with how often each occurs",
    "hashes": "{:,} hashes of rare values or IDs, against which a guess can be checked",
    "statistics": "{:,} rates of a label, each among two or more rows with one value or ID",
    "quantiles": "{:,} quantiles of columns of numbers",
}
_SKETCH = (
    "a noisy sketch of row hashes, which tells whether many rows were training rows but not "
    "whether one was"
)


def document(model: Model, *, provenance: bool = True) -> Document:
    """Describe a model's labels, and if asked its origin and what it holds."""
    labels = model.to_frame()
    policy = "; ".join(model.threshold) if isinstance(model.threshold, list) else model.threshold
    promise = f", with {model.confidence:.0%} confidence" if model.confidence else ""
    headline = f"{model.method}, with thresholds tuned for {policy or 'nothing'}{promise}."
    if model.rule.alerts and model.rule.alerts.ranked_labels:
        headline = f"{model.method}, with the policy {policy}{promise}."
    blocks: list[Block] = [Text(sentence)] if (sentence := model.split.get("sentence")) else []
    blocks += [Answer(headline, _points(model, labels)), *_measures(model, labels)]
    if provenance:
        blocks.append(Section("Where it came from", [_origin(model), Text(_held(model))]))
    shape = f"{counted(len(model.feature_names), 'column')}, {counted(len(labels), 'label')}"
    frames = {"labels": labels} | ({} if model.alerts is None else {"alerts": model.alerts})
    about = {"Model": model.title}
    return Document(
        "model", "The model", shape, blocks, model.notes, frames=lambda: frames, about=about
    )


def _points(model: Model, labels: pd.DataFrame) -> dict[str, str]:
    points = {}
    if model.rule.alerts:
        points["The rule"] = rule_in_words(model.rule.alerts)
    if model.rule.held_out is not None and not model.rule.is_measured:
        points["Not measured"] = (
            "This rule's alerts have not been measured, since a model keeps none of its rows. To "
            "measure them, give labelled rows to retune or to evaluate."
        )
    if model.rule.is_measured:
        points["In counts"] = _in_counts(model, labels)
    if (seen := model.rule.seen_frame()) is not None:
        points[f"On {model.split['tested_on']}"] = points.pop("In counts")
        points[f"On {model.split['also_tested_on']}"] = _in_counts(model, seen)
    points |= alert_points(model.alerts)
    for policy, missed in labels[~labels["reached"]].groupby("policy", sort=False):
        points[f"Cannot reach {policy}"] = _missed(missed)
    if model.rule.held_out is not None and (short := _fell_short(labels)):
        cause = why_short(bool(model.rule.alerts and model.rule.alerts.cooldown))
        points["Short of the policy"] = f"{'; '.join(short[:MOST_NAMED])}. {cause}"
    if model.rule.held_out is None or (model.rule.exclusive and len(labels) > 2):
        return points
    is_on = ~labels["off"] & ~labels["name_only"] & _is_reported(model, labels)
    reasons = {
        "not above chance": "No better than chance",
        "too few to tell": "Too few positives to tell",
    }
    where = "" if seen is None else f" on {model.split['tested_on']}"
    for status, heading in reasons.items():
        if names := labels["name"][is_on & (labels["status"] == status)].tolist():
            advice = (
                f'; turn a label off with `threshold="{names[0]}:off"`' if is_on.sum() > 1 else ""
            )
            advice = " there" if where else advice
            noise = f"{listed(names, MOST_NAMED)}. Any alerts may be noise{advice}."
            points[heading + where] = noise
    return points


def _fell_short(labels: pd.DataFrame) -> list[str]:
    """Name the labels whose cross-fitted precision or recall is well under the policy's floor."""
    short = []
    for label in _records(labels[labels["reached"]]):
        if falls_short(label):
            policy = ThresholdPolicy.parse(label["policy"])
            value = f"{label[policy.goal]:.2f}"
            short.append(f"{listed([label['name']])} has {policy.goal} {value} on held-out rows")
    return short


def _in_counts(model: Model, labels: pd.DataFrame) -> str:
    """Count the false alarms that go with the printed precision, which may be restated."""
    flagged = (labels["true_positives"] / labels["precision"]).fillna(labels["flagged"])
    return in_counts(labels.assign(flagged=flagged), model.rule.exclusive)


def _rarer_labels(labels: pd.DataFrame) -> list[Block]:
    """Name the labels whose precision is restated at their latest rate."""
    if "latest_rate" not in labels or labels["latest_rate"].isna().all():
        return []
    changes = [
        f"{listed([label['name']])} has become rarer ({label['positives'] / label['rows']:.2%} of "
        f"these rows, {label['latest_rate']:.2%} of the latest)."
        for label in _records(labels.dropna(subset="latest_rate")[:MOST_NAMED])
    ]
    return [Text(f"{' '.join(changes)} So precision and PR-AUC are given at the latest rate.")]


def _missed(labels: pd.DataFrame) -> str:
    """Say what became of the labels that miss one policy."""
    names = listed(labels["name"], _BRIEF)
    if not labels["off"].all():
        return f"{names}: too few positives to meet it."
    if "reachable" not in labels or labels["reachable"].isna().all():
        return f"Nothing is flagged for {names}."
    reachable = [
        f"{listed([name])} {f'{floor:.2f}' if floor else 'none'}"
        for name, floor in zip(labels["name"], labels["reachable"], strict=True)
    ]
    if len(reachable) > _BRIEF:
        reachable[_BRIEF:] = [f"and {len(reachable) - _BRIEF:,} more"]
    return f"Nothing is flagged for these labels. The most they can reach: {', '.join(reachable)}."


def _is_reported(model: Model, labels: pd.DataFrame) -> Array:
    """Mark the labels to show. Of two classes: the rare one, and the one that has the policy."""
    is_reported = reported_labels(labels["positives"], exclusive=model.rule.exclusive)
    return is_reported | (labels["policy"] != "none").to_numpy()


def _measures(model: Model, labels: pd.DataFrame) -> list[Block]:
    """Show each label's threshold and held-out measures, and then any by entity or by period."""
    headings = ["label", "policy", "threshold"]
    rows = [[label["name"], label["policy"], _threshold(label)] for label in _records(labels)]
    if model.rule.held_out is None:
        table = Table("Each label", headings, rows, (0, 1), searchable=True, brief=_BRIEF)
        if labels["name_only"].all():
            return [Text("No row has a label yet, so nothing is measured."), table]
        return [Text(f"Held-out scores are {_MISSING}."), table]
    is_shown = _is_reported(model, labels)
    measures = ["positives", *(title for title, _ in ESTIMATES.values())]
    rows = [row + _estimates(label) for row, label in zip(rows, _records(labels), strict=True)]
    lead = (
        f"Measured on {model.split.get('tested_on', 'held-out rows')}. "
        f"{interval_meaning(model.split.get('kind') or 'random')}"
    )
    if model.rule.held_out.n_blocks == 1:
        lead += " This file's release chose the thresholds on the same rows, so they flatter it."
    shown = list(compress(rows, is_shown))
    headings += measures
    words = [0, 1]
    records = _records(labels[is_shown].assign(unreached=~labels["reached"]))
    if any(said := [cautions(label) for label in records]):
        words.append(len(headings))
        headings.append("caution")
        shown = [[*row, caution] for row, caution in zip(shown, said, strict=True)]
    # A label that is not learnt matters the more, the more positives it has.
    by_positives = sorted(range(len(records)), key=lambda at: -records[at]["positives"])
    urgent = [at for at in by_positives if said[at]]
    blocks: list[Block] = [
        Text(lead),
        Table("Each label", headings, shown, words, searchable=True, brief=_BRIEF, urgent=urgent),
        *_rarer_labels(labels[is_shown]),
    ]
    blocks += alert_tables(model.alerts)
    if (seen := model.rule.seen_frame()) is not None:
        rows = [[label["name"], *_estimates(label)] for label in _records(seen[is_shown])]
        title = f"On {model.split['also_tested_on']}"
        blocks.append(Table(title, ["label", *measures], rows, brief=_BRIEF, urgent=urgent))
    if on_seen := model.rule.seen_backtest:
        figures = model.alerter.reader.frame(on_seen.figures)
        blocks += alert_tables(figures, f"On {model.split['also_tested_on']}: ")
    if (periods := model.rule.period_frame()) is not None:
        blocks.append(period_table(periods))
    return blocks


def _records(labels: pd.DataFrame) -> list[dict[str, Any]]:
    return labels.to_dict("records")


def _threshold(label: Mapping[str, Any]) -> str:
    return "off" if label["off"] else number(max(label["threshold"], -1e9), ".3g")


def _estimates(label: Mapping[str, Any]) -> list[str]:
    return [count_text(label["positives"]), *with_intervals(label)]


def _origin(model: Model) -> Table:
    facts = dict.fromkeys(("version", "date", "seed", "data", "SHA-256 of the data"), _MISSING)
    if (made := model.provenance) is not None:
        data = f"{made.dataset}, {counted(made.rows, 'row')}"
        values = (f"Skewless {made.version}", made.date, str(made.seed), data, made.data_sha256)
        facts = dict(zip(facts, values, strict=True)) | {"call": made.call}
    facts["summaries for checks"] = _MISSING if model.reference is None else "recorded"
    if embedding := embedding_model(model.encoding):
        source = f"revision {embedding.revision}" if embedding.revision else embedding.folder
        facts["embedding model"] = f"{embedding.name} ({source})"
        facts["SHA-256 of that model"] = embedding.sha256
    columns: dict[str, list[str]] = {}
    for name, own in model.schema.given_columns.items():
        columns.setdefault(f"{own.kind} columns", []).append(name)
    if history := model.schema.history:
        columns["history features"] = history.names
        columns["columns that they are made from"] = history.sources.needed
        columns |= {f"columns of {one.name}": one.needed for one in history.related if one.features}
    if model.schema.horizon:
        facts["predicts"] = horizon_in_words(model.schema)
    facts |= {heading: listed(names, 50) for heading, names in columns.items()}
    return Table("", ["fact", "value"], list(facts.items()), left=(0, 1))


def _held(model: Model) -> str:
    counts = model.to_dict()["holds"]
    held = [_HELD[name].format(count) for name, count in counts.items() if count]
    always = "the names of columns and labels, and summaries such as each column's range"
    if model.reference is not None:
        always += ", its missing values and the number of rows in each category"
    if model.provenance is not None and model.provenance.sketch is not None:
        held.append(_SKETCH)
    return f"Before you pass this file on: it holds {'; '.join([*held, always])}."
