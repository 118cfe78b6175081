"""The columns of a prediction. Rows in memory, files and folders all get them from here."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from skewless.core.arrays.checks import check_choice, check_count
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.data.schema import ReadOptions
from skewless.inspection.drift import BatchStats
from skewless.inspection.explainer import spell_reasons
from skewless.model.scoring import check_size, scored_batches
from skewless.model.tag_spelling import spell_tags, tag_column, tag_names
from skewless.table.cells import TEXT
from skewless.table.names import Names, resolve
from skewless.table.raw import RawTable
from skewless.table.table import Table

if TYPE_CHECKING:
    from skewless.model.model import Model

#: A 0/1 column for each label; one column of tags as text; or tags, scores and reasons as data.
FORMATS = ("columns", "tags", "records")
#: Reasons are slow, so with them fewer rows make a batch, and progress can be shown.
_EXPLAINED_ROWS = 1000


class Predictions(NamedTuple):
    """The answers for some rows, how many of the rows got each label, and their tally."""

    frame: pd.DataFrame
    counts: Array
    tally: BatchStats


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
    why: int | None = None
    format: str = "columns"

    def __post_init__(self) -> None:
        check_choice("`format`", self.format, FORMATS)
        if self.why is not None:
            check_count("`why`", self.why)
        if self.top_k is not None:
            check_count("`top_k`", self.top_k)

    @classmethod
    def split(cls, arguments: Mapping[str, Any]) -> tuple[Self, ReadOptions]:
        """Sort the arguments of `Model.predict` into these and those that say how to read."""
        own = {field.name for field in fields(cls)}
        outputs = cls(**{name: value for name, value in arguments.items() if name in own})
        return outputs, ReadOptions(**{n: value for n, value in arguments.items() if n not in own})

    def names(self, model: "Model") -> list[str]:
        """Name the columns that `answers` gives."""
        if self.format == "records":
            return ["tags", "scores", "why"] if self.why else ["tags", "scores"]
        labels = model.label_names
        names = [tag_column(model.schema)] if self.format == "tags" else labels
        score_names = [f"{name}_score" for name in labels if self.scores]
        return names + score_names + [f"{name}_why" for name in labels if self.why]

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
        return not (self.ids or self.why) and self.carry is None and self.format == "columns"

    def answers(self, model: "Model", table: Table, scores: Array, flags: Array) -> pd.DataFrame:
        """Return what is said of some converted rows, given their scores and their 0/1 labels."""
        if self.format == "records":
            return self._records(model, table, scores, flags)
        frame = self.from_scores(model, scores)
        if self.format == "tags":
            frame = frame.drop(columns=model.label_names)
            tags = pd.array(spell_tags(model.schema, flags), TEXT)
            frame.insert(0, tag_column(model.schema), tags)
        if not self.why:
            return frame
        texts = np.full(flags.shape, "", object)
        for row, accounts in enumerate(model._explainer.reasons(table, flags, self.why)):
            texts[row, list(accounts)] = [spell_reasons(one) for one in accounts.values()]
        names = [f"{name}_why" for name in model.label_names]
        return pd.concat([frame, pd.DataFrame(texts, columns=names, dtype=TEXT)], axis=1)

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

    def _records(self, model: "Model", table: Table, scores: Array, flags: Array) -> pd.DataFrame:
        names = tag_names(model.schema)
        flagged = [np.flatnonzero(row).tolist() for row in flags]
        scored = [range(len(names))] * len(flags) if self.scores else flagged
        columns: dict[str, list[Any]] = {}
        columns["tags"] = [[names[label] for label in labels] for labels in flagged]
        columns["scores"] = [
            {names[label]: float(row[label]) for label in labels}
            for row, labels in zip(scores, scored, strict=True)
        ]
        if self.why:
            columns["why"] = [
                {names[label]: account for label, account in accounts.items()}
                for accounts in model._explainer.reasons(table, flags, self.why)
            ]
        return pd.DataFrame(columns)

    def batches(self, model: "Model", table: Table, front: pd.DataFrame) -> Iterator[Predictions]:
        """Yield the answers for a few rows at a time, after their `front`."""
        start = 0
        for batch, scores in scored_batches(model, table, _EXPLAINED_ROWS if self.why else None):
            flags = model.decide(scores, self.top_k, self.at_least_one)
            own_front = front.iloc[start : start + len(batch)].reset_index(drop=True)
            frame = pd.concat([own_front, self.answers(model, batch, scores, flags)], axis=1)
            yield Predictions(frame, flags.sum(axis=0), BatchStats.of(model, batch, scores))
            start += len(batch)

    def whole(self, model: "Model", sheet: RawTable, spelling: ReadOptions) -> Predictions:
        """Return the answers for all of a sheet in one frame."""
        front = sheet.table.select(self.carried(model, sheet.table.names)).frame()
        table = model.schema.features(sheet, spelling)
        check_size(model, table)
        frames = []
        counts = np.zeros(len(model.label_names), np.int64)
        tally = None
        for batch in self.batches(model, table, front):
            frames.append(batch.frame)
            counts += batch.counts
            tally = batch.tally + tally
        assert tally is not None
        return Predictions(pd.concat(frames, ignore_index=True), counts, tally)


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
