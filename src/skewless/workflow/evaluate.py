"""`evaluate`: how good is a saved model on new labelled rows?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skewless.core.json_values import json_values
from skewless.core.words import counted, listed
from skewless.io.dataset import Dataset
from skewless.io.reading import Source
from skewless.metrics.prediction import Scores, measure
from skewless.model.model import Model
from skewless.model.schema import Spelling
from skewless.workflow.results import Reportable


@dataclass(frozen=True, eq=False)
class Evaluation(Reportable):
    """A model's `scores` on some rows, overall and per label."""

    rows: int
    scores: Scores
    notes: list[str]

    def to_frame(self) -> pd.DataFrame:
        """Return a row per label."""
        return self.scores.per_label.rename_axis("name").reset_index()

    def to_dict(self) -> dict[str, Any]:
        """Return everything as strict JSON values."""
        parts = {"scores": self.scores, "labels": self.to_frame(), "notes": self.notes}
        return json_values({"rows": self.rows} | parts)


def evaluate(model: Model, source: Source | Dataset, **spelling: Any) -> Evaluation:
    """Score a model on a path, a frame or a `Dataset` that has the labels it was trained on.

    It also takes `read`'s arguments `sheet`, `decimal`, `dates` and `encoding`.
    """
    how = Spelling(**spelling)
    sheet = model.schema.load(source, how)
    truth, unseen = model.schema.labels(source, sheet)
    scores = np.vstack(list(model.score_batches(sheet, how)))
    result = measure(truth.to_numpy(), model.decide(scores), scores, model.label_names)
    notes = [f"Labels that the model never saw are not scored: {listed(unseen)}."] if unseen else []
    if unknown := int(truth.isna().sum(axis=None)):
        notes.append(f"Not scored: {counted(unknown, 'unknown label')}.")
    notes += [f"{key} leaves out {listed(out)}." for key, out in result.left_out.items() if out]
    return Evaluation(len(truth), result, notes)
