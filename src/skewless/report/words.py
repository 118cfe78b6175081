"""How measures, numbers and users' text are written, wherever they are shown."""

import math
import re
from typing import TYPE_CHECKING

from skewless.core.durations import in_whole_units
from skewless.core.words import counted
from skewless.metrics.prediction import TUNED_METRICS

if TYPE_CHECKING:
    from skewless.data.dataset import Dataset
    from skewless.data.schema import TableSchema


METRIC_TITLES = {
    "macro_f1": "macro-F1",
    "macro_auc": "macro-AUC",
    "label_ranking_average_precision": "ranking AP",
    "ranking_loss": "ranking loss",
    "mulan_ranking_loss": "Mulan's loss",
    "micro_f1": "micro-F1",
    "macro_pr_auc": "macro PR-AUC",
    "balanced_accuracy": "balanced accuracy",
    "hamming_loss": "Hamming loss",
    "subset_accuracy": "subset accuracy",
    "row_f1": "per-row F1",
}
METRIC_TITLES |= {tuned: f"tuned {METRIC_TITLES[name]}" for tuned, name in TUNED_METRICS.items()}

LABEL_METRIC_TITLES = {
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "auc": "AUC",
    "pr_auc": "PR-AUC",
}

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: object) -> str:
    """Return text with any control character escaped."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def number(value: float, form: str = ".3f") -> str:
    """Format a number, or a dash where it is undefined."""
    return "-" if math.isnan(value) else format(value, form)


def titled(title: str, rest: str) -> str:
    """Join a title to what follows it, if anything does."""
    return f"{title}: {rest}" if rest else title


def horizon_in_words(schema: "TableSchema") -> str:
    """Say what the labels of a table with a horizon mean."""
    assert schema.horizon is not None
    assert schema.time_type is not None
    length = schema.horizon.length
    is_date = schema.time_type.kind == "date"
    span = counted(*in_whole_units(length)) if is_date else f"{length:g} of {schema.time_column!r}"
    return f"whether the event happens within {span}"


def shape_of(data: "Dataset") -> str:
    """Count a data set's rows, features and labels."""
    rows = counted(len(data), "row")
    features = counted(len(data.learnt_columns), "feature")
    return f"{rows}, {features}, {counted(len(data.label_names), 'label')}"
