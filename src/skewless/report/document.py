"""`Document`: what is said about a result, whether on a terminal, in a page or in an export.

Sentences name Python arguments in backticks, which become flags for a reader who used the
command line. All text is plain: each renderer escapes it in its own way.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

from skewless.core.flags import with_flags

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from skewless.data.dataset import Dataset
    from skewless.workflow.results import Call
    from skewless.workflow.review import Review

Medium: TypeAlias = Literal["terminal", "page", "export"]


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: str


@dataclass(frozen=True)
class Warnings:
    """Sentences that the reader must not miss."""

    sentences: Sequence[str]


@dataclass(frozen=True)
class Command:
    """A command or a line of Python to run, after a sentence that says what for."""

    purpose: str
    text: str


@dataclass(frozen=True)
class Answer:
    """What a result comes down to: a headline, sentences under short headings, and a next step.

    Put it first. A terminal prints it last, just above the prompt. A `warning` is bad news, and
    is drawn in the colour of warnings.
    """

    headline: str
    points: Mapping[str, str] = field(default_factory=dict)
    command: Command | None = None
    warning: bool = False


@dataclass(frozen=True)
class Table:
    """Rows of text under headings. The first column names the row.

    Attributes
    ----------
    left : positions of the columns that hold words rather than numbers
    strong : the (row, column) positions that stand out
    searchable : whether a page gives it a search box and a scroll bar, as a list of labels needs
    brief : the most rows that a terminal prints. A page and an export have them all.
    urgent : the positions of the rows that need attention, most of all the first. If not all rows
        fit, a terminal prints only these.
    """

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: Collection[int] = (0,)
    strong: Collection[tuple[int, int]] = ()
    searchable: bool = False
    brief: int | None = None
    urgent: Sequence[int] | None = None


@dataclass(frozen=True)
class Figure:
    """A plot, which only a page draws. `height` is in rows of a bar chart."""

    title: str
    caption: str
    draw: Callable[["Axes"], object]
    height: float = 9


@dataclass(frozen=True)
class LabelPicker:
    """The JSON values from which a page's script draws the label that the reader chooses."""

    data: dict[str, Any]


@dataclass(frozen=True)
class Queue:
    """Rows that the reader of a page decides one at a time, and then saves as a file.

    Attributes
    ----------
    guide : how to decide a row
    accept, reject : the words on the two buttons
    """

    review: "Review"
    guide: str
    accept: str
    reject: str


@dataclass(frozen=True)
class PageOnly:
    """Blocks that are made only for a page, and for Markdown and LaTeX too if `exported`.

    Import figures and ask for anything slow inside `make`, so that a terminal pays for neither.
    """

    make: Callable[[], Iterable["Block"]]
    exported: bool = False


@dataclass(frozen=True)
class Section:
    """Blocks under a heading. A page shows a `folded` one as a single line until it is opened."""

    title: str
    blocks: Sequence["Block"]
    subtitle: str = ""
    folded: bool = False


Block: TypeAlias = (
    Text | Warnings | Command | Answer | Table | Figure | LabelPicker | Queue | PageOnly | Section
)


@dataclass(frozen=True)
class Document:
    """Everything that is said about one result.

    Attributes
    ----------
    kind : the sort of result, such as "profile"
    title, subtitle : what it is about, such as a data set's name and its shape
    notes : remarks that go last, and to standard error on a terminal
    call, data : what it was made by and from, so that a page can say how to repeat it
    frames : returns the unrounded figures for a CSV file, by the name of their table
    about : the model and the file that it is about, under headings such as "Model"
    holds_rows : whether its page shows rows of the user's data, which it then says at the top
    """

    kind: str
    title: str
    subtitle: str
    blocks: Sequence[Block]
    notes: Sequence[str] = ()
    call: "Call | None" = None
    data: Sequence["Dataset"] = ()
    frames: Callable[[], Mapping[str, "pd.DataFrame"]] | None = None
    about: Mapping[str, str] = field(default_factory=dict)
    holds_rows: bool = False

    def for_medium(self, medium: Medium, *, flags: bool) -> Self:
        """Return just what one medium shows, with Python arguments reworded as flags if `flags`."""
        reword = with_flags if flags else str
        blocks = list(_shown(self.blocks, medium, reword))
        return replace(self, blocks=blocks, notes=[reword(note) for note in self.notes])


def _shown(
    blocks: Iterable[Block], medium: Medium, reword: Callable[[str], str]
) -> Iterator[Block]:
    for block in blocks:
        match block:
            case PageOnly():
                if medium == "page" or (medium == "export" and block.exported):
                    yield from _shown(block.make(), medium, reword)
            case Figure() | LabelPicker() | Queue():
                if medium == "page":
                    yield block
            case Section():
                if inner := list(_shown(block.blocks, medium, reword)):
                    yield replace(block, blocks=inner)
            case Text():
                yield Text(reword(block.text))
            case Warnings():
                if block.sentences:
                    yield Warnings([reword(sentence) for sentence in block.sentences])
            case Answer():
                points = {heading: reword(text) for heading, text in block.points.items()}
                yield replace(block, points=points)
            case _:
                yield block


def whole_row(row: int, width: int) -> set[tuple[int, int]]:
    """Return the positions that make one row of a `Table` stand out."""
    return {(row, column) for column in range(width)}
