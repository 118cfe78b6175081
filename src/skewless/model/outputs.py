"""The columns of a prediction. Rows in memory, files and folders all get them from here."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd

from skewless.core.arrays.checks import check_choice, check_count
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.data.schema import TableSchema, stated_options
from skewless.inspection.explainer import Account
from skewless.labels.codec import LabelCodec
from skewless.table.cells import TEXT
from skewless.table.names import Names, resolve
from skewless.table.options import ReadOptions, Source
from skewless.thresholds.alerts import AlertRule

#: A 0/1 column for each label; one column of tags as text; or tags, scores and reasons as data.
FORMATS = ("columns", "tags", "records")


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
    past_alerts: Source = None

    def __post_init__(self) -> None:
        check_choice("`format`", self.format, FORMATS)
        if self.why is not None:
            check_count("`why`", self.why)
        if self.top_k is not None:
            check_count("`top_k`", self.top_k)
            if self.at_least_one:
                raise InputError("`at_least_one=True` has no effect beside `top_k`; give one.")

    def check_rule(self, alerts: AlertRule | None) -> None:
        """Refuse the arguments that clash with a model's alert rule, or that need one."""
        if alerts and (self.top_k or self.at_least_one):
            raise InputError(
                "`top_k` and `at_least_one=True` would overrule this model's alert rule; leave "
                "them out, or retune the model."
            )
        if self.past_alerts is not None and not (alerts and alerts.spans_rows):
            raise InputError("`past_alerts` has no effect without a cooldown or a top policy.")

    @classmethod
    def split(cls, arguments: Mapping[str, Any]) -> tuple[Self, ReadOptions]:
        """Sort the arguments of `Model.predict` into these and those that say how to read."""
        own = {field.name for field in fields(cls)}
        outputs = cls(**{name: value for name, value in arguments.items() if name in own})
        return outputs, stated_options({n: value for n, value in arguments.items() if n not in own})

    def names(self, codec: LabelCodec) -> list[str]:
        """Name the columns that `answers` gives."""
        if self.format == "records":
            return ["tags", "scores", "why"] if self.why else ["tags", "scores"]
        labels = codec.names
        names = [codec.tag_column] if self.format == "tags" else labels
        score_names = [f"{name}_score" for name in labels if self.scores]
        return names + score_names + [f"{name}_why" for name in labels if self.why]

    def carried(self, schema: TableSchema, present: list[str]) -> list[str]:
        """Return those of the `present` columns that are copied to the front of the answer."""
        carried = [name for name in schema.ids if self.ids and name in present]
        carried = list(dict.fromkeys(carried + resolve(self.carry, present)))
        uses = Counter(carried + self.names(schema.codec))
        if clashing := sorted(name for name, count in uses.items() if count > 1):
            raise InputError(f"The output would have two columns named {listed(clashing)}.")
        return carried

    def answers(
        self, codec: LabelCodec, scores: Array, flags: Array, accounts: list[dict[int, Account]]
    ) -> pd.DataFrame:
        """Return what is said of some rows, given their scores, 0/1 labels and reasons."""
        if self.format == "records":
            return self._records(codec.values, scores, flags, accounts)
        if self.format == "tags":
            parts = [pd.DataFrame({codec.tag_column: pd.array(codec.tag_cells(flags), TEXT)})]
        else:
            parts = [_frame(flags, tuple(codec.names))]
        if self.scores:
            parts.append(_frame(scores, tuple(f"{name}_score" for name in codec.names)))
        if self.why:
            texts = np.full(flags.shape, "", object)
            for row, own in enumerate(accounts):
                texts[row, list(own)] = [account.text for account in own.values()]
            names = [f"{name}_why" for name in codec.names]
            parts.append(pd.DataFrame(texts, columns=names, dtype=TEXT))
        return parts[0] if len(parts) == 1 else pd.concat(parts, axis=1)

    def _records(
        self, names: list[str], scores: Array, flags: Array, accounts: list[dict[int, Account]]
    ) -> pd.DataFrame:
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
                {names[label]: account.fields for label, account in own.items()} for own in accounts
            ]
        return pd.DataFrame(columns)


class ScoresAlone(Outputs):
    """The answer of `Model.predict_scores`."""

    def answers(
        self, codec: LabelCodec, scores: Array, flags: Array, accounts: list[dict[int, Account]]
    ) -> pd.DataFrame:
        return _frame(scores, tuple(codec.names))


def _frame(values: Array, names: tuple[str, ...]) -> pd.DataFrame:
    return pd.DataFrame(values, columns=_index(names).view(), copy=False)


@lru_cache(maxsize=64)
def _index(names: tuple[str, ...]) -> pd.Index:
    """Making an index of names takes longer than making the rest of a one-row frame."""
    return pd.Index(list(names))
