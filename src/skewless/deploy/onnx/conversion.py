"""A whole model as one graph: its inputs, features, scores and labels."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
import onnx

import skewless
from skewless.columns.base import ColumnEncoder
from skewless.columns.category import CategoryEncoder
from skewless.columns.date import DateEncoder
from skewless.columns.embeddings import EmbeddingEncoder
from skewless.columns.keywords import KeywordEncoder
from skewless.columns.molecule import DescriptorEncoder, FingerprintEncoder
from skewless.columns.number import NumberEncoder
from skewless.columns.target import TargetEncoder
from skewless.columns.text import NgramEncoder, SubwordEncoder, TextEncoder, WordPairEncoder
from skewless.core.errors import InputError
from skewless.core.json_values import json_values
from skewless.core.words import listed
from skewless.deploy.onnx import categories, numbers, predictors, text
from skewless.deploy.onnx.graph import Tensor, concatenate, where
from skewless.deploy.onnx.inputs import ROWS, Inputs
from skewless.model.model import Model

#: Every kind of encoder is in one of these two tables.
CONVERTERS: dict[type[ColumnEncoder], Callable[[Any, Inputs], Tensor]] = {
    NumberEncoder: numbers.number_features,
    DateEncoder: numbers.date_features,
    CategoryEncoder: categories.category_features,
    TargetEncoder: categories.target_features,
    TextEncoder: text.term_features,
    NgramEncoder: text.term_features,
    SubwordEncoder: text.subword_features,
    WordPairEncoder: text.word_pair_features,
    KeywordEncoder: text.keyword_features,
}
_MOLECULES = "the molecules in {}, which need RDKit; train with that column in `drop`"
REFUSED: dict[type[ColumnEncoder], str] = {
    EmbeddingEncoder: "the sentence embeddings of {}, whose tokenizer is no standard operator; "
    "train without `embed`",
    FingerprintEncoder: _MOLECULES,
    DescriptorEncoder: _MOLECULES,
}


def convert(model: Model) -> tuple[onnx.ModelProto, Inputs]:
    """Return the graph of a model and its inputs, or refuse a part that it cannot express."""
    if what := _not_covered(model):
        raise InputError(f"ONNX export does not cover {what}.")
    try:
        predictor = model.predictor.to_plain()
    except InputError as reason:
        raise InputError(f"This model predicts, but cannot be exported: {reason}.") from None
    inputs = Inputs(model)
    scores = predictors.scores(predictor, features(inputs))
    shape = (ROWS, len(model.label_names))
    proto = inputs.graph.to_model(
        {"scores": (scores, shape), "labels": (_labels(scores, inputs), shape)},
        producer_name="skewless",
        producer_version=skewless.__version__,
        doc_string=model.title,
    )
    about = {
        "inputs": [asdict(one) for one in inputs.by_column.values()],
        "labels": model.label_names,
        "thresholds": json_values(model.rule.deciding_thresholds.tolist()),
    }
    onnx.helper.set_model_props(proto, {name: json.dumps(value) for name, value in about.items()})
    return proto, inputs


def _not_covered(model: Model) -> str | None:
    if history := model.schema.history:
        return (
            f"history features, such as {history.names[0]!r}, which come from other rows; "
            "use the model's own file, or train without `entity`"
        )
    if (alerts := model.rule.alerts) and alerts.spans_rows:
        rule = "a cooldown" if alerts.cooldown else 'the policy "top"'
        return f"{rule}, whose alerts depend on other rows; retune the model without it"
    if not model.encoding.encoders:
        return "a pipeline of yours that encodes the columns itself"
    for encoder in model.encoding.encoders:
        if what := REFUSED.get(type(encoder)):
            return what.format(listed(encoder.columns))
    return None


def features(inputs: Inputs) -> Tensor:
    """Do what the model's `TableEncoder` does."""
    encoders = [encoder for encoder in inputs.model.encoding.encoders if encoder.sources()]
    return concatenate([CONVERTERS[type(one)](one, inputs) for one in encoders], axis=1)


def _labels(scores: Tensor, inputs: Inputs) -> Tensor:
    """Apply the thresholds, and the policy "money", which looks only at a row's own amount."""
    rule = inputs.model.rule
    margins = scores - rule.thresholds
    flags = (predictors.mark_highest(margins) if rule.exclusive else margins > 0).astype("int32")
    if (alerts := rule.alerts) is None or alerts.cost_column is None:
        return flags
    amounts = inputs[alerts.cost_column].unsqueeze()
    losses = scores * where((amounts > 0) & (amounts < np.inf), amounts, 0)
    positions = np.arange(len(rule.labels))
    by_money = inputs.graph.constant(np.isin(positions, list(alerts.ranked_labels)))
    flags = where(by_money, (losses > alerts.alert_cost).astype("int32"), flags)
    if alerts.common_class is None:
        return flags
    is_common = inputs.graph.constant(positions == alerts.common_class)
    return where(is_common, flags.like(1) - flags.take([1, 0], axis=1), flags)
