"""What a threshold is for, as users write it."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Self, TypeAlias

from skewless.core.errors import InputError
from skewless.core.words import suggestion

#: A policy, a list in which "LABEL:policy" names one label, or a dict by label with "*" for the
#: rest. None leaves each score's default threshold.
Threshold: TypeAlias = str | float | Sequence[str | float] | Mapping[str, str | float] | None

_OPERATORS = {"precision": ">=", "recall": ">=", "rate": "<=", "cost": "="}
_WITH_VALUE = re.compile(r"([a-z]+)([<>]?=)(.+?)(%?)")


@dataclass(frozen=True)
class ThresholdPolicy:
    """One label's goal: "f1", "balanced", "off", or with a value "fixed" or one of `_OPERATORS`."""

    goal: str
    value: float = 0.0

    @classmethod
    def parse(cls, given: object) -> Self:
        """Read a policy such as "f1", "precision>=0.8" or 0.3."""
        text = "".join(str(given).lower().split()).replace("≥", ">=").replace("≤", "<=")
        if text in ("f1", "balanced", "off"):
            return cls(text)
        if math.isfinite(value := _number(text)):
            return cls("fixed", value)
        match = _WITH_VALUE.fullmatch(text)
        if match and _OPERATORS.get(match[1]) == match[2]:
            value = _number(match[3]) / (100 if match[4] else 1)
            if 0 < value <= (1e12 if match[1] == "cost" else 1):
                return cls(match[1], value)
        raise InputError(
            "`threshold` must be f1, precision>=0.8, recall>=0.9, cost=20, rate<=0.01, balanced, "
            f"a number or off, with any share above 0 and at most 1, not {given!r}."
        )

    @property
    def is_promise(self) -> bool:
        """Whether it sets a bound that a confidence can apply to."""
        return self.goal in ("precision", "recall", "rate")

    def __str__(self) -> str:
        value = repr(self.value).removesuffix(".0")
        if self.goal in _OPERATORS:
            return f"{self.goal}{_OPERATORS[self.goal]}{value}"
        return value if self.goal == "fixed" else self.goal


BEST_F1 = ThresholdPolicy("f1")


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


@dataclass(frozen=True)
class Policies:
    """A policy for every label: those `by_label`, and `default` for the rest.

    With a `confidence`, each bound holds on new rows with that probability.
    """

    default: ThresholdPolicy = BEST_F1
    by_label: dict[str, ThresholdPolicy] = field(default_factory=dict)
    confidence: float | None = None

    @classmethod
    def parse(cls, threshold: Threshold, confidence: float | None = None) -> Self | None:
        """Read a `threshold` argument. None stays None."""
        entries = [] if threshold is None else _entries(threshold)
        labels = [label for label, _ in entries]
        if repeated := next((label for label in labels if labels.count(label) > 1), None):
            whose = "all labels" if repeated == "*" else repr(repeated)
            raise InputError(f"`threshold` gives two policies for {whose}; keep one.")
        by_label = {label: ThresholdPolicy.parse(policy) for label, policy in entries}
        if confidence is not None:
            if not isinstance(confidence, Real) or not 0.5 <= confidence < 1:
                raise InputError(f"`confidence` must be from 0.5 to under 1, not {confidence!r}.")
            if not any(policy.is_promise for policy in by_label.values()):
                raise InputError(
                    '`confidence` needs a bound to promise, such as `threshold="precision>=0.8"`.'
                )
        if threshold is None:
            return None
        return cls(by_label.pop("*", BEST_F1), by_label, confidence)

    @property
    def has_promise(self) -> bool:
        """Whether any label has a bound that a confidence can apply to."""
        return any(policy.is_promise for policy in (self.default, *self.by_label.values()))

    def named(self, labels: Sequence[str]) -> dict[int, ThresholdPolicy]:
        """Return the policies in `by_label` by position. Letter case does not matter."""
        positions = {label.casefold(): at for at, label in enumerate(labels)}
        positions |= {label: at for at, label in enumerate(labels)}
        named = {}
        for label, policy in self.by_label.items():
            position = positions.get(label, positions.get(label.casefold()))
            if position is None:
                advice = suggestion(label, labels)
                raise InputError(f"`threshold` names {label!r}, which is no label; {advice}")
            named[position] = policy
        return named

    def format(self) -> str | list[str]:
        """Return the `threshold` argument that gives these policies."""
        named = [f"{label}:{policy}" for label, policy in self.by_label.items()]
        return [str(self.default), *named] if named else str(self.default)


def names_labels_only(threshold: Threshold) -> bool:
    """Whether a `threshold` argument gives no policy for the labels that it does not name."""
    return all(label != "*" for label, _ in _entries(threshold))


def _entries(threshold: Threshold) -> list[tuple[str, object]]:
    if isinstance(threshold, Mapping):
        return [(str(label), policy) for label, policy in threshold.items()]
    parts = threshold if isinstance(threshold, list | tuple) else [threshold]
    split = (str(part).rpartition(":") for part in parts)
    return [(label.strip() or "*", policy) for label, _, policy in split]
