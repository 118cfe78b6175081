"""Tags in lists and objects, as programs and annotation tools export them."""

import re
from typing import Any, TypeAlias

from skewless.io.labels.yes_no import Answer, answer_in
from skewless.table.literals import NUMBER

#: Each tag that a cell names, with its weight. A weight of 0 means that the row lacks the tag.
Weights: TypeAlias = dict[str, float]

#: Keys under which an object holds its tags. Label Studio also has "rectanglelabels" and others.
_HOLDERS = ("choices", "taxonomy", "result", "accept", "labels", "tags", "cats", "value")
_NAMES = ["name", "label", "tag", "tag_name", "label_name", "display_name", "class", "category"]
_NAMES += ["title", "text", "value", "description"]
_FLAGS = ("value", "present", "selected", "checked", "score", "weight", "confidence")


def tags_in(value: Any) -> Weights:
    """Return the tags of a parsed cell, or raise ValueError if its shape names none.

    >>> tags_in([{"id": "1", "name": "leak"}]), tags_in({"leak": "True", "rust": "0"})
    ({'leak': 1.0}, {'leak': 1.0, 'rust': 0.0})
    """
    if isinstance(value, str):
        return {value.strip(): 1.0} if value.strip() else {}
    if isinstance(value, dict):
        return _object_tags(value, in_list=False)
    weights: Weights = {}
    for item in value:
        for tag, weight in _item_tags(item).items():
            weights[tag] = max(weight, weights.get(tag, weight))
    return weights


def _item_tags(item: Any) -> Weights:
    if isinstance(item, dict):
        return _object_tags(item, in_list=True)
    if isinstance(item, list) and all(isinstance(part, str) for part in item):
        weights = [_weight(part) for part in item]
        if len(item) == 2 and weights[0] is None and weights[1] is not None:
            return {item[0]: weights[1]}  # a pair of a Parquet map, or of a Counter
        if len(item) == 3 and item[0].isdecimal() and item[1].isdecimal():
            return tags_in(item[2])  # doccano's [start, end, label]
    return tags_in(item)


def _object_tags(fields: dict[str, Any], *, in_list: bool) -> Weights:
    by_key = {key.lower(): value for key, value in fields.items()}
    if isinstance(by_key.get("taxonomy"), list):
        paths = by_key["taxonomy"]
        return {" > ".join(tags_in(path)): 1.0 for path in paths}
    holders = [key for key in by_key if key in _HOLDERS or key.endswith("labels")]
    for key in holders:
        if isinstance(by_key[key], list | dict):
            return tags_in(by_key[key])

    weights = {key: _weight(value) for key, value in fields.items()}
    is_flags = None not in weights.values()
    name_key = next((key for key in _NAMES if isinstance(by_key.get(key), str)), None)
    if name_key and (in_list or not is_flags):
        flags = [_weight(by_key[key]) for key in _FLAGS if by_key.get(key) and key != name_key]
        weight = next((flag for flag in flags if flag is not None), 1.0)
        return dict.fromkeys(tags_in(by_key[name_key]), weight)
    if is_flags:
        return {key: weight or 0.0 for key, weight in weights.items()}
    are_names = all(isinstance(v, str) and weights[key] is None for key, v in fields.items())
    if len(fields) == 1 or (are_names and not in_list):
        return tags_in(list(fields.values()))  # {"genres": [...]}, or {"/m/07": "Drama", ...}
    raise ValueError("no field names a tag")


def _weight(value: Any) -> float | None:
    """Return a flag or a weight as a number, or None if the value is neither."""
    if not isinstance(value, str):
        return None
    if re.fullmatch(NUMBER, value):
        return float(value)
    return {Answer.YES: 1.0, Answer.NO: 0.0, Answer.BLANK: 0.0}.get(answer_in(value))
