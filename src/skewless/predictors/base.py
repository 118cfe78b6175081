"""`Predictor`, the base of every fitted model that a model file can hold."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array, Matrix

#: Rows that one thread scores at a time.
BATCH_ROWS = 2048


@dataclass(frozen=True, eq=False)
class Predictor(ABC):
    """A function from features to scores, whose fields are all that a model file keeps of it.

    So the fields must include every constant that `scores` needs, and a released kind must never
    change its formula.
    """

    kind: ClassVar[str]

    @abstractmethod
    def scores(self, X: Matrix) -> Array:
        """Return a rows × outputs array."""

    @abstractmethod
    def count_outputs(self, n_features: int) -> int:
        """Return the number of outputs, or raise ValueError if its arrays do not fit together.

        A predictor from a file must pass this first, since compiled kernels trust their indices.
        """

    @property
    def is_plain(self) -> bool:
        """Whether it is made of arrays alone, with no other library's estimator inside."""
        return True

    def to_plain(self) -> "Predictor":
        """Return an equal predictor that is made of arrays alone, or raise InputError."""
        return self

    def __getstate__(self) -> dict[str, object]:
        """Leave out whatever it has cached."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def scores_in_batches(self, X: Matrix, n_jobs: int | None = None) -> Array:
        """Return `scores`, sharing the rows between threads where that is safe."""
        if not self.is_plain:
            return self.scores(X)
        batches = spans(X.shape[0], BATCH_ROWS)
        return np.vstack(map_threads(lambda rows: self.scores(X[rows]), batches, n_jobs))


def require(condition: object, what: str) -> None:
    """Refuse arrays that do not fit together."""
    if not condition:
        raise ValueError(f"{what} do not fit together")


def are_indices(values: Array, low: Array | int, high: Array | int) -> bool:
    """Whether `values` is a 1-D array of integers from `low` up to but not including `high`."""
    is_vector = values.ndim == 1 and values.dtype.kind == "i"
    return is_vector and bool(((low <= values) & (values < high)).all())
