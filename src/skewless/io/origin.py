"""Where a data set came from, and how it was read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skewless.io.labels.rules import LabelRules
from skewless.io.nested import Nesting


@dataclass(frozen=True)
class Layout:
    """How a file became a table with a row per item. Each field is empty where it does not apply.

    Attributes
    ----------
    format, sheet : str
        The file's name in the table of formats, and its sheet if it is a workbook.
    columns : list of str
        The columns of the file, in order.
    no_header, transpose : bool
    dropped_first : list of str
        Columns of the file that were dropped before it was transposed.
    join_sheet : str
        The sheet of the same workbook that was joined.
    on : str
        The key of a join, as the user gave it.
    item_key : list of str
        The columns that tell which rows are one item.
    """

    format: str = ""
    sheet: str = ""
    columns: list[str] = field(default_factory=list)
    no_header: bool = False
    transpose: bool = False
    dropped_first: list[str] = field(default_factory=list)
    join_sheet: str = ""
    on: str = ""
    item_key: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Origin:
    """Where a data set came from, and how its labels stood there."""

    label_columns: list[str]
    #: "class" if each row has exactly one label, "columns" if each label has a column, or "tags".
    label_style: str = "columns"
    blank_tags: str = "none"
    blank_labels: int = 0
    group_column: str | None = None
    #: The files of the table itself, without a joined one.
    paths: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: The arguments of `read` that may differ for another file with the same columns.
    spelling: dict[str, Any] = field(default_factory=dict)
    #: All the arguments that `read` was given, to spell a command that reads it alike.
    arguments: dict[str, Any] = field(default_factory=dict)
    #: Whether the label columns no longer spell Y, as when some labels were taken out.
    relabelled: bool = False
    #: How the label columns were read, or None if the labels were handed over in Python.
    label_rules: LabelRules | None = None
    layout: Layout = field(default_factory=Layout)
    nesting: Nesting = field(default_factory=Nesting)
    #: Columns that name the rows and are not in X, such as the samples of a transposed file.
    id_columns: list[str] = field(default_factory=list)
    joined_paths: list[Path] = field(default_factory=list)

    @property
    def inputs(self) -> list[Path]:
        """Every file that was read, and that no output may replace."""
        return self.paths + self.joined_paths
