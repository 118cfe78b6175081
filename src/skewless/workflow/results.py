"""What the results of `profile`, `compare` and `select` share: a page, and how they were made."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import skewless


@dataclass(frozen=True)
class Call:
    """A workflow's call in Python, and its seed."""

    text: str
    seed: int | None

    @classmethod
    def of(cls, function: Callable[..., object], given: Mapping[str, Any]) -> Self:
        """Spell out the arguments that are not at their defaults."""
        _, *parameters = inspect.signature(function).parameters.values()
        changed = [
            f", {p.name}={given[p.name]!r}"
            for p in parameters
            if p.name not in ("progress", "scheduler") and repr(given[p.name]) != repr(p.default)
        ]
        return cls(f"sk.{function.__name__}(data{''.join(changed)})", given.get("random_state", 0))


class Reportable:
    """A result that `Report` can show."""

    def to_html(self) -> str:
        """Return one self-contained page."""
        return skewless.Report(self).to_html()

    def _repr_html_(self) -> str:
        return skewless.Report(self)._repr_html_()
