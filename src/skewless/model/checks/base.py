"""What every summary of training columns does."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from skewless.model.checks.finding import Finding
from skewless.model.checks.shares import Share, rise
from skewless.table.table import Table


@dataclass(frozen=True, eq=False)
class Summary(ABC):
    """What a model file keeps of some training columns, to compare new rows with."""

    @abstractmethod
    def count(self, table: Table, encoder: Any) -> Any:
        """Return what matters of some new rows. The counts of two batches add up with `+`."""

    @abstractmethod
    def findings(self, counts: Any, encoder: Any, alpha: float) -> Iterator[Finding]:
        """Judge the counts. `alpha` is the chance of a false finding that each column may take."""

    @abstractmethod
    def is_consistent(self, encoder: Any) -> bool:
        """Whether it could have come from the rows that `encoder` was fitted on."""


def new_gaps(column: str, seen: Share, expected: Share, alpha: float) -> Iterator[Finding]:
    """Yield a finding if a column is blank more often than it was."""
    if size := float(rise(seen, expected, alpha)):
        message = f"{column!r} is blank in {seen} of these rows, against {expected} in training."
        yield Finding(column, "gaps", message, size)
