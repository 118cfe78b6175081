"""The columns of a prediction. Rows in memory, files and folders all get them from here."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from skewless.core.checks import check_count
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.io.columns import Columns
from skewless.io.names import Names, resolve
from skewless.io.sheet import Sheet
from skewless.model.checks.tally import Tally
from skewless.model.schema import Spelling
from skewless.model.scoring import check_size, scored_batches

if TYPE_CHECKING:
    from skewless.model.model import Model


@dataclass(frozen=True)
class Outputs:
    """The arguments of `Model.predict` that shape its answer.

    A new one is a field here, with its columns in `names` and `answers`.
    """

    top_k: int | None = None
    at_least_one: bool = False
    scores: bool = False
    ids: bool = False
    carry: Names = None

    def __post_init__(self) -> None:
        if self.top_k is not None:
            check_count("`top_k`", self.top_k)

    @classmethod
    def split(cls, arguments: Mapping[str, Any]) -> tuple[Self, Spelling]:
        """Sort the arguments of `Model.predict` into these and those that say how to read."""
        own = {field.name for field in fields(cls)}
        outputs = cls(**{name: value for name, value in arguments.items() if name in own})
        return outputs, Spelling(**{n: value for n, value in arguments.items() if n not in own})

    def names(self, model: "Model") -> list[str]:
        """Name the columns that `answers` gives."""
        return model.label_names + [f"{name}_score" for name in model.label_names if self.scores]

    def carried(self, model: "Model", present: list[str]) -> list[str]:
        """Return those of the `present` columns that are copied to the front of the answer."""
        carried = [name for name in model.schema.ids if self.ids and name in present]
        carried = list(dict.fromkeys(carried + resolve(self.carry, present)))
        uses = Counter(carried + self.names(model))
        if clashing := sorted(name for name, count in uses.items() if count > 1):
            raise InputError(f"The output would have two columns named {listed(clashing)}.")
        return carried

    @property
    def needs_only_scores(self) -> bool:
        """Whether `from_scores` gives the whole answer, so that one row may take a fast path."""
        return not self.ids and self.carry is None

    def answers(self, model: "Model", table: Columns, scores: Array) -> pd.DataFrame:
        """Return what is said of some converted rows, given their scores."""
        return self.from_scores(model, scores)

    def from_scores(self, model: "Model", scores: Array) -> pd.DataFrame:
        """Return the columns that follow from the scores alone."""
        chosen = model.decide(scores, self.top_k, self.at_least_one)
        if not self.scores:
            return _frame(chosen, tuple(model.label_names))
        score_names = tuple(f"{name}_score" for name in model.label_names)
        if not set(score_names).isdisjoint(model.label_names):
            self.carried(model, [])  # refuses them
        parts = [_frame(chosen, tuple(model.label_names)), _frame(scores, score_names)]
        return pd.concat(parts, axis=1)

    def counts(self, model: "Model", predicted: pd.DataFrame) -> pd.Series:
        """Return how many of the `predicted` rows got each label."""
        return predicted[model.label_names].sum()

    def batches(
        self, model: "Model", table: Columns, front: pd.DataFrame
    ) -> Iterator[tuple[pd.DataFrame, Tally]]:
        """Yield the answers for a few rows at a time after their `front`, and the rows' tally."""
        start = 0
        for batch, scores in scored_batches(model, table):
            own_front = front.iloc[start : start + len(batch)].reset_index(drop=True)
            predicted = pd.concat([own_front, self.answers(model, batch, scores)], axis=1)
            yield predicted, Tally.of(model, batch, scores)
            start += len(batch)

    def whole(self, model: "Model", sheet: Sheet, spelling: Spelling) -> tuple[pd.DataFrame, Tally]:
        """Return the answers for all of a sheet in one frame, and its tally."""
        front = sheet.table.select(self.carried(model, sheet.table.names)).frame()
        table = model.schema.features(sheet, spelling)
        check_size(model, table)
        frames = []
        tally = None
        for predicted, counted in self.batches(model, table, front):
            frames.append(predicted)
            tally = counted + tally
        assert tally is not None
        return pd.concat(frames, ignore_index=True), tally


class ScoresAlone(Outputs):
    """The answer of `Model.predict_scores`."""

    def from_scores(self, model: "Model", scores: Array) -> pd.DataFrame:
        return _frame(scores, tuple(model.label_names))


def _frame(values: Array, names: tuple[str, ...]) -> pd.DataFrame:
    return pd.DataFrame(values, columns=_index(names).view(), copy=False)


@lru_cache(maxsize=64)
def _index(names: tuple[str, ...]) -> pd.Index:
    """Making an index of names takes longer than making the rest of a one-row frame."""
    return pd.Index(list(names))
