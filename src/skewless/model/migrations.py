"""Bringing the saved values of an older format up to the current one.

The numbers here were constants of the code that wrote those files. They must never change.
"""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypeAlias

import numpy as np

from skewless.columns.category import Category

Saved: TypeAlias = dict[str, Any]

#: For each encoder, the group that held its summary before format 5, and that summary's kind.
_SUMMARIES = {
    "number": ("numbers", "number"),
    "category": ("categories", "category"),
    "date": ("dates", "date"),
    "text": ("texts", "text"),
    "ngrams": ("texts", "text"),
    "fingerprint": ("molecules", "molecule"),
}


def migrate(model: Saved, version: int) -> Saved:
    """Apply each later format's migration in turn. Versions 2 and 4 only added new kinds."""
    for target, migration in _MIGRATIONS.items():
        if target > version:
            model = migration(model)
    return model


def _to_version_3(model: Saved) -> Saved:
    """A scorer becomes a predictor, and constants move from the code into the file."""
    scorer = model.pop("scorer")
    tokens = {
        "text": {"lowercase": True, "shortest": 2, "longest": 0},
        "ngrams": {"lowercase": False, "shortest": 1, "longest": 4},
    }
    encoders = [encoder | tokens.get(encoder["kind"], {}) for encoder in model["encoding"]]
    is_blend = scorer["kind"] == "blend"
    return model | {
        "encoding": {"encoders": encoders},
        "predictor": _blend(scorer) if is_blend else scorer,
        "scale": {"default": 0.5 if is_blend else 0.0, "f1_rule": "guarded"},
    }


def _blend(blend: Saved) -> Saved:
    rates = blend["rates"]
    co_occurrence = {"kind": "co_occurrence", "rates": rates, "conditional": blend["together"]}
    co_occurrence |= {"shrinkage": 0.05, "prior": 0.01, "floor": 1e-9}
    members = [_member(member, np.clip(rates, 1e-9, 1 - 1e-9)) for member in blend["members"]]
    predictor = {"kind": "blend", "members": members, "co_occurrence": co_occurrence}
    predictor |= {"first": blend["first"], "second": blend["second"]}
    if not blend["exclusive"]:
        return predictor
    if len(rates) == 1 and rates[0] < 1:
        both_classes = _linear(np.array([[-1.0], [1.0]])) | {"intercept": np.array([1.0, 0.0])}
        return _steps(predictor, both_classes)
    return _steps(predictor, {"kind": "link", "function": "sum_to_one"})


def _member(member: Saved, rates: Any) -> Saved:
    if member["kind"] == "forest":
        return _steps(_trees(member), {"kind": "vote_log_odds", "rates": rates, "smoothing": 0.03})
    if member["kind"] == "kernel":
        regression = {name: member[name] for name in ("kind", "shape", "centres", "coef")}
        regression["bandwidth"] = member["reach"]
    else:
        regression = _linear(member["coef"].T)
    log_odds = {"kind": "residual_log_odds", "rates": rates, "smoothing": 0.2}
    return _steps({"kind": "scaler", **member["view"]}, regression, log_odds)


def _trees(forest: Saved) -> Saved:
    """A node's left child used to be the next node."""
    features = forest["columns"]
    left = np.where(features < 0, 0, np.arange(1, len(features) + 1)).astype(np.int32)
    nodes = {"features": features, "thresholds": forest["cuts"], "left": left}
    nodes |= {"right": forest["children"], "roots": forest["roots"]}
    return {"kind": "trees", "leaves": forest["leaves"], "average": True} | nodes


def _linear(coef: Any) -> Saved:
    return {"kind": "linear", "coef": coef, "intercept": np.zeros(coef.shape[0])}


def _steps(*members: Saved) -> Saved:
    return {"kind": "steps", "members": list(members)}


def _to_version_5(model: Saved) -> Saved:
    """Thresholds move into a decision rule, and the schema gets column types and a label codec."""
    encoders = model["encoding"]["encoders"]
    model["rule"] = _rule(model)
    model["schema"] = _schema(model["schema"], encoders)
    if baseline := model.pop("baseline", None):
        columns = [_summary(baseline, encoder) for encoder in encoders]
        model["reference"] = {"columns": columns, "scores": baseline["scores"]}
    return model


def _schema(old: Saved, encoders: list[Saved]) -> Saved:
    """Group the flat fields of the schema. Formats 1 and 2 have only the first few of them."""
    categories = {one["columns"][0]: one["categories"] for one in encoders if "categories" in one}
    stated = {
        name: old.get(name) or None for name in ("sheet", "encoding", "on", "decimal", "dates")
    }
    options = stated | {name: old.get(name, False) for name in ("no_header", "transpose")}
    options |= {"join": old.get("join_sheet") or None, "one_row_per": old.get("item_key") or None}
    options["blank_labels"] = old.get("blank_labels") or None
    layout = {name: old[name] for name in ("feature_names", "levels")}
    layout |= {name: old.get(name, []) for name in ("file_columns", "dropped_first")}
    layout["format"] = old.get("file_format") or None
    layout["nesting"] = {name: old.get(name, {}) for name in ("records", "vectors", "lists")}
    columns = {
        name: _column_type(kind, stated, categories.get(name, []))
        for name, kind in old["kinds"].items()
    }
    parts = {"columns": columns, "codec": _codec(old), "options": options, "layout": layout}
    return parts | {"ids": old["ids"]}


def _column_type(kind: str, stated: Saved, categories: list[str]) -> Saved:
    """These files recorded a decimal mark or an order of dates only if the user had stated it."""
    if kind == "number":
        mark = stated["decimal"] or ""
        return {"kind": kind, "format": {".": "point", ",": "comma"}.get(mark, mark)}
    if kind == "date":
        return {"kind": kind, "format": stated["dates"] or ""}
    if kind == "category":
        return {"kind": kind} | asdict(Category.of_keys(categories))
    return {"kind": kind} | ({"has_null_words": False} if kind in ("text", "ngrams") else {})


def _codec(old: Saved) -> Saved:
    style = old.get("written_as") or old["label_style"]
    blank_tags = "unknown" if old["blank_tags"] == "unknown" else None
    codec = {
        "kind": style,
        "columns": old["label_columns"],
        "names": old["label_names"],
        "exclusive": old["label_style"] == "class",
        "unknown": old.get("unknown", []),
        "blank_labels": old.get("blank_labels") or blank_tags,
        "positive": old.get("positive") or None,
        "normalise": old.get("normalise", False),
    }
    if style == "columns":
        codec["marked_columns"] = old.get("marked_columns", [])
        codec["minus_one_is_no"] = old.get("minus_one_is_no", False)
    elif style == "tags":
        codec["separator"] = old.get("tag_separator", "")
        codec["punctuation"] = old.get("punctuation")
        codec["by_position"] = old.get("by_position", False)
    return codec


def _summary(baseline: Saved, encoder: Saved) -> Saved | None:
    """Find an encoder's summary. They were kept in a group for each kind, by column."""
    group, kind = _SUMMARIES.get(encoder["kind"], ("", ""))
    summary = baseline.get(group, {}).get(encoder["columns"][0])
    if summary is None:
        return None
    counts = summary["training"] if kind == "number" else summary
    if "gaps" in counts:
        counts["missing"] = counts.pop("gaps")
    return summary | {"kind": kind}


def _rule(model: Saved) -> Saved:
    """Take the rule's fields out of the model."""
    names = ("scale", "thresholds", "confidence", "unreached_labels", "held_out")
    rule = {name: model.pop(name) for name in names if name in model}
    rule["policy"] = model.pop("threshold")
    rule["labels"] = model["schema"]["label_names"]
    rule["exclusive"] = model["schema"]["label_style"] == "class"
    if rule.get("held_out"):
        rule["held_out"] = _held_out(rule, model["method"])
    return rule


def _held_out(rule: Saved, method: str) -> Saved:
    """Counts are kept by block, and all of an older file's rows are in one."""
    held_out = rule["held_out"]
    points = [np.array([c["thresholds"], c["flagged"], c["hits"]]) for c in held_out["curves"]]
    class_counts = {}
    if held_out.get("hits") is not None:  # the exact counts at the model's own thresholds
        exact = np.array([rule["thresholds"], held_out["flagged"], held_out["hits"]])
        if held_out["exclusive"] and len(points) > 2:
            class_counts["none" if rule["policy"] is None else "f1"] = exact[1:, None].astype(int)
        else:
            points = list(map(_with_point, points, exact.T))
    curves = [
        {
            "thresholds": thresholds,
            "lowest_scores": np.nextafter(thresholds, np.inf),
            "block_flagged": flagged[None].astype(int),
            "block_true_positives": true_positives[None].astype(int),
        }
        for thresholds, flagged, true_positives in points
    ]
    return {name: held_out[name] for name in ("f1_thresholds", "scale", "exclusive")} | {
        "curves": curves,
        "design_effects": np.ones((len(curves), 5)),
        "class_counts": class_counts,
        "backs_promises": method.partition(":")[0] in ("auto", "boosting"),
    }


def _with_point(points: Any, point: Any) -> Any:
    """Insert a threshold and its counts into a curve, unless it flags nothing."""
    return np.insert(points, np.sum(points[0] >= point[0]), point, axis=1) if point[1] else points


_MIGRATIONS: dict[int, Callable[[Saved], Saved]] = {3: _to_version_3, 5: _to_version_5}
