"""A trained model: from raw rows to predicted labels."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from skewless.core import limits
from skewless.core.checks import check_count
from skewless.core.errors import InputError
from skewless.core.threads import spans
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.encoding.kinds import ENCODERS
from skewless.encoding.table import TableEncoder
from skewless.io.columns import Columns
from skewless.io.dataset import Dataset
from skewless.io.files import PathLike
from skewless.io.names import Names, resolve
from skewless.io.reading import Source
from skewless.io.sheet import Sheet
from skewless.model import archive
from skewless.model.schema import Schema, Spelling
from skewless.model.scorers import Scorer, build_scorer

#: Features or scores held at once while predicting.
BATCH_CELLS = 5_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `train` returns and `load` opens.

    New rows may be a frame, a path or a `Dataset`, whose columns are matched by name, or a bare
    matrix laid out as the training X was. Methods also take `read`'s arguments `sheet`,
    `decimal`, `dates` and `encoding`.

    Attributes
    ----------
    method : str
    threshold : str or None
        What the thresholds were tuned for.
    thresholds : array of shape (labels,)
    unreached_labels : list of str
        The labels that missed the floor on precision or recall in training.
    """

    method: str
    threshold: str | None
    thresholds: Array
    unreached_labels: list[str]
    schema: Schema
    encoding: TableEncoder
    scorer: Scorer
    notes: list[str] = field(default_factory=list)

    @property
    def label_names(self) -> list[str]:
        """The labels, in the order of the outputs."""
        return self.schema.label_names

    @property
    def feature_names(self) -> list[str]:
        """The columns that new rows must have."""
        return list(self.schema.kinds)

    def predict_scores(self, source: Source | Dataset, **spelling: Any) -> pd.DataFrame:
        """Return a score for each row and label. Above its threshold, the label is predicted.

        The scores of "auto" are probabilities, and those of a linear method are margins.
        """
        how = Spelling(**spelling)
        scores = np.vstack(list(self.score_batches(self.schema.load(source, how), how)))
        return _indexed_as(source, pd.DataFrame(scores, columns=self.label_names))

    def predict(
        self,
        source: Source | Dataset,
        *,
        top_k: int | None = None,
        at_least_one: bool = False,
        scores: bool = False,
        ids: bool = False,
        carry: Names = None,
        **spelling: Any,
    ) -> pd.DataFrame:
        """Return a 0/1 column for each label, named after it.

        Parameters
        ----------
        top_k : int, optional
            Give each row its k highest-scoring labels, whatever the thresholds say.
        at_least_one : bool, default=False
            Give a row that has no label its highest-scoring one.
        scores : bool, default=False
            Add a column "<label>_score" for each label.
        ids : bool, default=False
            Put the columns that were IDs in training first.
        carry : list of str, optional
            More columns to put first.
        """
        if top_k is not None:
            check_count("top_k", top_k)
        how = Spelling(**spelling)
        sheet = self.schema.load(source, how)
        carried = [name for name in self.schema.ids if ids and name in sheet.table.names]
        carried = list(dict.fromkeys(carried + resolve(carry, sheet.table.names)))
        names = self.label_names + [f"{name}_score" for name in self.label_names if scores]
        if len(set(carried + names)) < len(carried + names):
            clashing = sorted({name for name in names if (carried + names).count(name) > 1})
            raise InputError(f"The output would have two columns named {listed(clashing)}.")

        def predict_batch(batch: Array) -> pd.DataFrame:
            parts = [self.decide(batch, top_k, at_least_one), *([batch] if scores else [])]
            return pd.concat(map(pd.DataFrame, parts), axis=1)

        found = pd.concat(map(predict_batch, self.score_batches(sheet, how)), ignore_index=True)
        front = sheet.table.select(carried).frame()
        return _indexed_as(source, pd.concat([front, found.set_axis(names, axis=1)], axis=1))

    def score_batches(self, sheet: Sheet, spelling: Spelling) -> Iterator[Array]:
        """Yield the scores of a few rows at a time, so that their features are never all held."""
        table: Columns = self.schema.features(sheet, spelling)
        if len(table) == 0:
            raise InputError("There are no rows to predict.")
        limits.check_limit(len(table) * len(self.thresholds), limits.CELLS, "predictions")
        size = max(1000, BATCH_CELLS // max(len(self.thresholds), len(table.names), 250))
        for rows in spans(len(table), size):
            X = self.encoding.transform(table.take(np.arange(rows.start, rows.stop)))
            yield self.scorer.scores(X)

    def decide(self, scores: Array, top_k: int | None = None, at_least_one: bool = False) -> Array:
        """Turn scores into 0 and 1. Of the classes of a class column, exactly one is chosen."""
        if top_k is None and self.schema.label_style == "class":
            scores = scores - self.thresholds
            top_k = 1
        if top_k is not None:
            chosen = np.zeros(scores.shape, np.int32)
            np.put_along_axis(chosen, np.argsort(-scores, kind="stable")[:, :top_k], 1, axis=1)
            return chosen
        chosen = (scores - self.thresholds > 0).astype(np.int32)
        if at_least_one:
            empty = np.flatnonzero(~chosen.any(axis=1))
            chosen[empty, scores[empty].argmax(axis=1)] = 1
        return chosen

    def to_dict(self) -> dict[str, Any]:
        """Describe the model in JSON values."""
        labels = [
            {"name": name, "threshold": float(cut), "reached": name not in self.unreached_labels}
            for name, cut in zip(self.label_names, self.thresholds, strict=True)
        ]
        about = {"method": self.method, "threshold": self.threshold, "columns": self.schema.kinds}
        return about | {"labels": labels, "notes": self.notes}

    def save(self, path: PathLike) -> None:
        """Write the model, atomically, as a zip of JSON and arrays."""
        archive.write(path, vars(self) | {"encoding": self.encoding.encoders})

    def __repr__(self) -> str:
        shape = f"{len(self.feature_names)} columns, {len(self.label_names)} labels"
        return f"<Model {self.method!r}: {shape}>"


def load(path: PathLike) -> Model:
    """Open a saved model. No code in the file is run.

    Raises
    ------
    InputError
        If the file is not a model, is damaged, or comes from a newer release.
    """
    state = archive.read(path)
    try:
        encoders = [archive.build_one_of(ENCODERS.values(), part) for part in state["encoding"]]
        parts = {
            "schema": archive.build(Schema, state["schema"]),
            "scorer": build_scorer(state["scorer"]),
        }
        model = archive.build(Model, state | parts | {"encoding": TableEncoder(encoders)})
        _check_shapes(model)
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        raise archive.damaged(path, error) from None
    return model


def _check_shapes(model: Model) -> None:
    n_labels = len(model.label_names)
    width = len(model.encoding.sources())
    expected: list[tuple[Array, tuple[int, ...]]] = [(model.thresholds, (n_labels,))]
    for part in model.encoding.encoders:
        arrays = [value for value in vars(part).values() if isinstance(value, np.ndarray)]
        expected += [(array, (len(part.sources()),)) for array in arrays]
        if not part.columns or any(model.schema.kinds[name] != part.kind for name in part.columns):
            raise InputError("its encoders do not match its columns")
    if not model.scorer.fits(width, n_labels) or any(
        array.shape != shape for array, shape in expected
    ):
        raise InputError("its arrays do not fit together")


def _indexed_as(source: Any, frame: pd.DataFrame) -> pd.DataFrame:
    has_same_rows = isinstance(source, pd.DataFrame) and len(source) == len(frame)
    return frame.set_axis(source.index) if has_same_rows else frame
