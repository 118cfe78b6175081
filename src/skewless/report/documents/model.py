"""A model: how good each label was on held-out rows, and where it came from."""

import pandas as pd

from skewless.core.words import counted, listed
from skewless.model.model import Model
from skewless.model.summary import embedding_model
from skewless.report.document import Answer, Block, Document, Section, Table, Text
from skewless.report.documents.estimates import ESTIMATES, in_counts, with_intervals
from skewless.report.words import number

_MISSING = "not recorded"
_MOST_NAMED = 8

_HELD = {
    "rows": "up to {:,} training rows, scaled, from which their values can be worked out",
    "labelled_rows": "{:,} training rows, scaled, with their labels",
    "averaged_rows": "{:,} means of a few training rows each",
    "median_rows": "{:,} rows of medians, each of many training rows",
    "mixed_rows": "{:,} made-up rows, each a mix of real values from five rows with one label",
    "categories": "{:,} names of categories",
    "terms": "{:,} words or parts of words, with how often each occurs",
    "substructures": "{:,} substructures of molecules, with how often each occurs",
    "quantiles": "{:,} quantiles of columns of numbers, each a value from some training row",
}


def document(model: Model, *, provenance: bool = True) -> Document:
    """Describe a model's labels, and if asked its origin and what it holds."""
    labels = model.to_frame()
    policy = "; ".join(model.threshold) if isinstance(model.threshold, list) else model.threshold
    promise = f", with {model.confidence:.0%} confidence" if model.confidence else ""
    headline = f"{model.method}, with thresholds tuned for {policy or 'nothing'}{promise}."
    blocks: list[Block] = [Answer(headline, _points(model, labels)), *_labels(model, labels)]
    if provenance:
        blocks.append(Section("Where it came from", [_origin(model), Text(_held(model))]))
    shape = f"{counted(len(model.feature_names), 'column')}, {counted(len(labels), 'label')}"
    frames = {"labels": labels}
    return Document("model", "The model", shape, blocks, model.notes, frames=lambda: frames)


def _points(model: Model, labels: pd.DataFrame) -> dict[str, str]:
    points = {}
    if model.rule.held_out is not None:
        points["In counts"] = in_counts(labels, model.rule.held_out.exclusive)
        if model.confidence and model.rule.held_out.training is not None:
            points["The promise"] = (
                "It rests on linear models that had fewer rows than this one, and can fail more "
                "often than stated, above all on text. To make it exact, retune on labelled rows "
                "that were kept out of training."
            )
    for policy, missed in labels[~labels["reached"]].groupby("policy", sort=False):
        points[f"Cannot reach {policy}"] = _missed(missed)
    if model.rule.held_out is None or model.rule.held_out.exclusive:
        return points
    is_on = ~labels["off"]
    reasons = {"not above chance": "No better than chance", "too few to tell": "Too few to tell"}
    for status, heading in reasons.items():
        if names := labels["name"][is_on & (labels["status"] == status)].tolist():
            points[heading] = (
                f"{listed(names, _MOST_NAMED)}. Such alerts may be all noise; turn a label off "
                f'with `threshold="{names[0]}:off"`.'
            )
    return points


def _missed(labels: pd.DataFrame) -> str:
    """Say what became of the labels that miss one policy."""
    names = listed(labels["name"], len(labels))
    if not labels["off"].all():
        return f"{names}: too few positives to meet it."
    if "reachable" not in labels or labels["reachable"].isna().all():
        return f"Nothing is flagged for {names}."
    reachable = [
        f"{listed([name])} {f'{floor:.2f}' if floor else 'none'}"
        for name, floor in zip(labels["name"], labels["reachable"], strict=True)
    ]
    return (
        f"Nothing is flagged for these. The precision that each can reach: {', '.join(reachable)}."
    )


def _labels(model: Model, labels: pd.DataFrame) -> list[Block]:
    headings = ["label", "policy", "threshold"]
    rows = []
    for label in labels.to_dict("records"):
        threshold = "off" if label["off"] else number(max(label["threshold"], -1e9), ".3g")
        rows.append([label["name"], label["policy"], threshold])
        if model.rule.held_out is not None:
            rows[-1] += [f"{label['positives']:,}", *with_intervals(label)]
    lead = f"Held-out scores are {_MISSING}."
    if model.rule.held_out is not None:
        headings += ["positives", *(title for title, _ in ESTIMATES.values())]
        lead = (
            "Measures are on held-out rows, with 95% intervals. The thresholds were chosen on the "
            "same rows, so new rows may do a little worse."
        )
    return [Text(lead), Table("Each label", headings, rows, left=(0, 1), searchable=True)]


def _origin(model: Model) -> Table:
    facts = dict.fromkeys(("version", "date", "seed", "data", "SHA-256 of the data"), _MISSING)
    if (made := model.provenance) is not None:
        data = f"{made.dataset}, {counted(made.rows, 'row')}"
        values = (f"Skewless {made.version}", made.date, str(made.seed), data, made.data_sha256)
        facts = dict(zip(facts, values, strict=True)) | {"call": made.call}
    facts["summaries for checks"] = _MISSING if model.baseline is None else "recorded"
    if embedding := embedding_model(model.encoding):
        source = f"revision {embedding.revision}" if embedding.revision else embedding.folder
        facts["embedding model"] = f"{embedding.name} ({source})"
        facts["SHA-256 of that model"] = embedding.sha256
    columns: dict[str, list[str]] = {}
    for name, kind in model.schema.kinds.items():
        columns.setdefault(f"{kind} columns", []).append(name)
    facts |= {heading: listed(names, 50) for heading, names in columns.items()}
    return Table("", ["fact", "value"], list(facts.items()), left=(0, 1))


def _held(model: Model) -> str:
    counts = model.to_dict()["holds"]
    held = [_HELD[name].format(count) for name, count in counts.items() if count]
    always = "the names of columns and labels, and summaries such as each column's range"
    if model.baseline is not None:
        always += ", its gaps and the number of rows in each category"
    return f"Before you pass this file on: it holds {'; '.join([*held, always])}."
