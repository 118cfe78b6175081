"""Choosing how a data set's rows are held out, for every command that learns."""

from dataclasses import dataclass
from typing import NamedTuple

from skewless.core.errors import InputError
from skewless.core.words import listed
from skewless.data.dataset import Dataset
from skewless.splitting.splitter import Splitter

SPLITS = ("auto", "random", "entity", "time")


@dataclass(frozen=True)
class SplitSummary:
    """How rows were held out, and why.

    Attributes
    ----------
    kind : {"random", "entity", "time", "entity and time"}
    entity_column, time_column : str or None
        The columns that say whose each row is and when it happened, whether given or found.
    sentence : str
        What was done, with the argument that overrules it. Empty for plain random folds.
    tested_on : str
        The held-out rows in a few words, such as "later rows".
    also_tested_on : str or None
        The same for a second figure, where the model has two plausible uses.
    """

    kind: str = "random"
    entity_column: str | None = None
    time_column: str | None = None
    sentence: str = ""
    tested_on: str = "held-out rows"
    also_tested_on: str | None = None


class SplitChoice(NamedTuple):
    """A data set that knows its entities and its time, and how to hold out its rows.

    Figures, thresholds and promises rest on `splitter`. Where the model may also be used on
    entities that it has seen, `seen` is the splitter for that second, higher figure.
    """

    data: Dataset
    splitter: Splitter
    seen: Splitter | None
    summary: SplitSummary


def choose_split(data: Dataset, split: str = "auto") -> SplitChoice:
    """Work out whether rows are independent. The same table always gets the same answer."""
    if split not in SPLITS:
        raise InputError(f"`split` must be one of {listed(SPLITS)}, not {split!r}.")
    groups = None if split == "time" else data.groups
    time = None if split in ("random", "entity") else data.time
    splitter = Splitter(groups, time, data.label_delay)
    kinds = ["entity"] * (groups is not None) + ["time"] * (time is not None)
    kind = " and ".join(kinds) or "random"
    sentence = ""
    if time is not None:
        sentence = f'Folds go forward in {data.time_column!r}; `split="random"` shuffles the rows.'
    summary = SplitSummary(kind, data.group_column, data.time_column, sentence)
    return SplitChoice(data, splitter, None, summary)
