"""What a threshold is for, as users write it."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Self, TypeAlias

from skewless.core.durations import Duration, parse_duration
from skewless.core.errors import InputError
from skewless.core.words import suggestion

#: A policy, a list in which "LABEL:policy" names one label, or a dict by label with "*" for the
#: rest. None leaves each score's default threshold.
Threshold: TypeAlias = str | float | Sequence[str | float] | Mapping[str, str | float] | None

_OPERATORS = {"precision": ">=", "recall": ">=", "rate": "<=", "cost": "="}
_WITH_VALUE = re.compile(r"([a-z]+)([<>]?=)(.+?)(%?)")
_TOP = re.compile(r"top=([1-9]\d{0,8})/(.+)")


@dataclass(frozen=True)
class ThresholdPolicy:
    """One label's goal: "f1", "balanced", "money", "off", "fixed", "top" or one of `_OPERATORS`.

    The `value` of "top" is the number of alerts in each `period`, such as "day".
    """

    goal: str
    value: float = 0.0
    period: str = ""

    @classmethod
    def parse(cls, given: object) -> Self:
        """Read a policy such as "f1", "precision>=0.8" or 0.3."""
        text = "".join(str(given).lower().split()).replace("≥", ">=").replace("≤", "<=")
        if text in ("f1", "balanced", "money", "off"):
            return cls(text)
        if text.startswith("top"):
            if (top := _TOP.fullmatch(text)) and _period_length(top[2]):
                return cls("top", int(top[1]), top[2])
            raise InputError(
                "`threshold` must give top a number of alerts and a period, as in top=20/day, "
                f"top=5/hour, top=50/week, or top=5/100 if the time is a number; not {given!r}."
            )
        if math.isfinite(value := _number(text)):
            return cls("fixed", value)
        match = _WITH_VALUE.fullmatch(text)
        if match and _OPERATORS.get(match[1]) == match[2]:
            value = _number(match[3]) / (100 if match[4] else 1)
            if 0 < value <= (1e12 if match[1] == "cost" else 1):
                return cls(match[1], value)
        raise InputError(
            "`threshold` must be f1, precision>=0.8, recall>=0.9, cost=20, rate<=0.01, balanced, "
            f"top=20/day, a number or off, with any share above 0 and at most 1, not {given!r}."
        )

    @property
    def is_promise(self) -> bool:
        """Whether it sets a bound that a confidence can apply to."""
        return self.goal in ("precision", "recall", "rate")

    @property
    def has_threshold(self) -> bool:
        """Whether a threshold can meet it. The others need each row's time or amount."""
        return self.goal not in ("top", "money")

    @property
    def is_tuned(self) -> bool:
        """Whether it sets a threshold that flags rows."""
        return self.has_threshold and self.goal != "off"

    @property
    def period_length(self) -> Duration:
        """The length of the `period`."""
        return _period_length(self.period)

    def __str__(self) -> str:
        value = repr(self.value).removesuffix(".0")
        if self.goal == "top":
            return f"top={value}/{self.period}"
        if self.goal in _OPERATORS:
            return f"{self.goal}{_OPERATORS[self.goal]}{value}"
        return value if self.goal == "fixed" else self.goal


BEST_F1 = ThresholdPolicy("f1")
MONEY = ThresholdPolicy("money")


def _period_length(period: str) -> Duration:
    """Read a period such as "day", "12h" or "100". Anything else has the length 0."""
    try:
        return parse_duration("threshold", f"1{period}" if period.isalpha() else period)
    except InputError:
        return 0.0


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
        return any(policy.is_promise for policy in self.all)

    @property
    def needs_events(self) -> bool:
        """Whether any label goes by its rows' times or amounts, and not by a threshold."""
        return not all(policy.has_threshold for policy in self.all)

    @property
    def all(self) -> list[ThresholdPolicy]:
        """The default, and the policy of each label that is named."""
        return [self.default, *self.by_label.values()]

    def replacing(self, old: ThresholdPolicy, new: ThresholdPolicy) -> Self:
        """Return the policies with one in the place of another."""
        by_label = {label: new if own == old else own for label, own in self.by_label.items()}
        return replace(
            self, default=new if self.default == old else self.default, by_label=by_label
        )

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
