"""The flags that say what thresholds are tuned for."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from skewless.core.errors import InputError


@dataclass
class PolicyFlags:
    """What each label's threshold is for."""

    policy: Annotated[
        list[str] | None,
        Option(
            metavar="[LABEL:]POLICY",
            help='f1, "precision>=0.8", "recall>=0.9", cost=20, "rate<=0.01", balanced, a number '
            "or off. Repeat it for single labels.",
        ),
    ] = None
    confidence: Annotated[
        float | None,
        Option(
            metavar="C", help="Make a bound hold on new rows with this probability, such as 0.9."
        ),
    ] = None
    min_precision: Annotated[
        float | None, Option(metavar="P", help='The same as --policy "precision>=P".')
    ] = None
    min_recall: Annotated[
        float | None, Option(metavar="R", help='The same as --policy "recall>=R".')
    ] = None

    def arguments(self, default: str | None, *, tune: bool | None = None) -> dict[str, Any]:
        """Return `threshold` and `confidence`. `tune` is the value of --tune-thresholds."""
        policies = list(self.policy or ())
        floors = {"precision": self.min_precision, "recall": self.min_recall}
        for measure, floor in floors.items():
            if floor is not None and not 0 < floor <= 1:
                raise InputError(f"--min-{measure} must be above 0 and at most 1, not {floor:g}.")
            policies += [] if floor is None else [f"{measure}>={floor:g}"]
        if None not in floors.values() or (policies and tune is False):
            raise InputError(
                "Choose one of --min-precision, --min-recall, --policy and --no-tune-thresholds."
            )
        threshold = None if tune is False else policies or default
        return {"threshold": threshold, "confidence": self.confidence}
