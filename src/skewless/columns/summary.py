"""What a model keeps of its training columns, and the findings when new rows differ from it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from skewless.stats.shares import Share, rise
from skewless.table.table import Table

#: The findings that a warning quotes. It counts the rest.
_MOST_TOLD = 10


@dataclass(frozen=True)
class Finding:
    """One difference, with what was expected and what was seen.

    Attributes
    ----------
    column : str or None
        None for a finding about the whole table.
    kind : str
        "scale", "range", "stuck", "gaps", "unseen", "vocabulary", "unparsed", "chemistry", "shift"
        or "alert_rate". The kind "gaps" is about missing values.
    message : str
    size : float
        Cohen's h between the expected share of rows and the share that was seen, from 0 to π.
    """

    column: str | None
    kind: str
    message: str
    size: float

    def to_dict(self) -> dict[str, str | None]:
        """Return its column, kind and message."""
        return {"column": self.column, "kind": self.kind, "message": self.message}


class InputWarning(UserWarning):
    """The rows that were predicted are unlike those that the model was trained on.

    To refuse such rows, call `warnings.simplefilter("error", sk.InputWarning)`.

    Parameters
    ----------
    findings : list
        As `Model.check` gives them, each with a `column`, a `kind` and a `message`.

    Examples
    --------
    >>> import warnings
    >>> import skewless as sk
    >>> rows = sk.make_sample(300)
    >>> model = sk.train(sk.read(rows, labels="faults"), "plain")
    >>> with warnings.catch_warnings(record=True) as caught:
    ...     predicted = model.predict(rows.assign(hours=None))
    >>> caught[0].message.findings[0].kind
    'gaps'
    """

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__(findings)
        self.findings = list(findings)

    def sentences(self) -> list[str]:
        """Return the messages of the most serious findings, and a count of any others."""
        told = [finding.message for finding in self.findings[:_MOST_TOLD]]
        untold = len(self.findings) - len(told)
        return [*told, f"The check lists {untold:,} more."] if untold else told

    def __str__(self) -> str:
        return " ".join(self.sentences())


@dataclass(frozen=True, eq=False)
class Summary(ABC):
    """What a model file keeps of some training columns, to compare new rows with."""

    #: Its name in a model file.
    kind: ClassVar[str]

    @classmethod
    @abstractmethod
    def fit(cls, table: Table, encoder: Any) -> Self:
        """Summarise the training rows."""

    @abstractmethod
    def count(self, table: Table, encoder: Any) -> Any:
        """Return what matters of some new rows. The counts of two batches add up with `+`."""

    @abstractmethod
    def findings(self, counts: Any, encoder: Any, alpha: float) -> Iterator[Finding]:
        """Judge the counts. `alpha` is the chance of a false finding that each column may take."""

    @abstractmethod
    def is_consistent(self, encoder: Any) -> bool:
        """Whether it could have come from the rows that `encoder` was fitted on."""


def more_missing(column: str, seen: Share, expected: Share, alpha: float) -> Iterator[Finding]:
    """Yield a finding if a column is blank more often than it was."""
    if seen.count and (size := float(rise(seen, expected, alpha))):
        message = f"{column!r} is blank in {seen} of these rows, against {expected} in training."
        yield Finding(column, "gaps", message, size)
