"""From files, or a frame, to a Dataset."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from skewless.core.arrays.checks import check_choice
from skewless.core.errors import InputError
from skewless.data.dataset import Dataset
from skewless.io.cells import CellReader, own_values
from skewless.io.compression import plain_name
from skewless.io.corrections import with_corrections
from skewless.io.files import PathLike
from skewless.io.formats.file import FileOptions
from skewless.io.kinds import resolve_kinds
from skewless.io.labels.rules import STYLES, LabelRules, Labels, tag_separator, unknown_values
from skewless.io.labels.styles import read_labels, two_class_note
from skewless.io.loading import (
    Source,
    join_source,
    load_sheet,
    names_sheet,
    paths_of,
    with_unmatched_unknown,
)
from skewless.io.nested import Nesting, open_nested, open_records
from skewless.io.origin import Layout, Origin
from skewless.io.roles import feature_columns, find_columns, label_columns
from skewless.io.shapes.long import one_row_per, repeated_key_notes
from skewless.io.shapes.transpose import SAMPLE, transposed
from skewless.io.special_columns import (
    chosen_embedding,
    means_scaffolds,
    molecule_notes,
    scaffold_groups,
    with_smiles,
)
from skewless.table.cells import cell_text
from skewless.table.names import Names, name_key, resolve_one, typed_names
from skewless.table.raw import RawTable

# The steps of `read`, in order: load, reshape, pick the columns, read labels, convert cells.


@dataclass(frozen=True, eq=False)
class Request:
    """The arguments of `read`."""

    source: Source
    labels: Names
    drop: Names
    groups: str | None
    time_column: str | None
    label_delay: str | float | None
    kinds: Mapping[str, str] | None
    smiles: Names
    embed: bool
    embedding_model: PathLike | None
    label_style: str | None
    tag_separator: str | None
    positive: str | float | None
    unknown: str | float | Sequence[str | float] | None
    blank_labels: str | None
    blank_tags: str
    corrections: Source
    join: Source
    on: Names
    one_row_per: Names
    transpose: bool
    no_header: bool
    sheet: str | None
    decimal: str | None
    dates: str | None
    encoding: str | None
    n_jobs: int | None

    def __post_init__(self) -> None:
        check_choice("`label_style`", self.label_style, (None, *STYLES))
        check_choice("`blank_tags`", self.blank_tags, ("none", "unknown"))
        check_choice("`blank_labels`", self.blank_labels, (None, "no", "unknown"))
        if self.on and self.join is None:
            raise InputError("`on` is the key of a second table, so name that table in `join`.")
        if self.blank_labels == "no" and self.blank_tags == "unknown":
            raise InputError('`blank_labels="no"` contradicts `blank_tags="unknown"`; give one.')

    def read(self) -> Dataset:
        """Return the data set."""
        paths = paths_of(self.source)
        name = plain_name(paths[0]).stem if paths else "data"
        sheet, layout, drop = self._load()
        sheet, nesting = open_records(sheet, sheet.table.names, Nesting(), self._typed_names())

        columns = label_columns(self.labels, sheet, name)
        by_scaffold = means_scaffolds(self.groups, sheet.table.names)
        group = None
        if self.groups and not by_scaffold:
            group = resolve_one(self.groups, sheet.table.names, sheet.beside)
        kinds = resolve_kinds(self._kinds, sheet.table.names)
        others = [*find_columns(drop, sheet), *filter(None, [group])]
        features, sheet = feature_columns(sheet, columns, others, kinds)
        sheet = with_unmatched_unknown(sheet, columns, self.blank_labels == "no")
        if key := find_columns(self.one_row_per, sheet):
            sheet = one_row_per(sheet, key, [*features, *filter(None, [group])])
        labels = read_labels(sheet, columns, self._label_rules(sheet, columns))

        sheet, features, nesting = open_nested(sheet, features, kinds, nesting)
        if not features:
            raise InputError(
                f"Every column of {name} is a label or is dropped, so no feature is left."
            )
        kinds = nesting.of_parts(sheet.kinds | kinds)
        reader = CellReader.following(sheet, kinds, self.decimal, self.dates, self.n_jobs)
        typed = reader.read(features, skipped=columns if labels.rules.style != "columns" else ())
        if group and (blank := pd.isna(typed.column(group))).any():
            raise sheet.fault(blank.argmax(), f"the group in {group!r} is blank.", group)

        notes = [*sheet.notes, *labels.notes, *reader.notes(typed, features)]
        if not self.groups and not key:
            no_keys = {*columns, *sheet.left_out}
            candidates = [column for column in typed.names if column not in no_keys]
            notes += repeated_key_notes(typed, candidates, features)
        origin = replace(
            self._origin(sheet, columns, labels, notes),
            group_column=group,
            layout=replace(layout, item_key=key),
            nesting=nesting,
        )
        table = own_values(sheet.table, typed)
        data = Dataset.assemble(table, typed.select(features), labels.frame, kinds, origin, name)
        data.origin = replace(origin, notes=origin.notes + molecule_notes(data, sheet, kinds))
        data.embedding = chosen_embedding(data, self.embed, self.embedding_model)
        if by_scaffold:
            data.groups = scaffold_groups(data)
        if self.time_column:
            data = data.with_time(resolve_one(self.time_column, table.names), self.label_delay)
        elif self.label_delay is not None:
            raise InputError("`label_delay` is a span of time, so name the `time_column` too.")
        return with_corrections(data, self.corrections)

    @property
    def _kinds(self) -> dict[str, str]:
        return with_smiles(self.kinds, self.smiles)

    def _typed_names(self) -> list[str]:
        patterns = [self.labels, self.drop, self.groups, self.on, self.one_row_per]
        return [name for names in [*patterns, *self._kinds] for name in typed_names(names)]

    def _load(self) -> tuple[RawTable, Layout, Names]:
        """Return the sheet, how it came about, and what is still to be dropped."""
        options = FileOptions(
            hints=[] if self.transpose or self.no_header else self._typed_names(),
            sheet=self.sheet,
            encoding=self.encoding,
            no_header=self.no_header,
            transpose=self.transpose,
            find_labels=not self.labels,
            all_text=bool(self._kinds or self.decimal or self.transpose or self.on),
            n_jobs=self.n_jobs,
        )
        sheet = load_sheet(self.source, options, self.labels)
        layout = Layout(
            sheet.format, self.sheet or "", sheet.table.names, self.no_header, self.transpose
        )
        drop = self.drop
        if self.transpose:
            dropped_first, drop = self._split_drop(sheet.table.names)
            sheet = transposed(sheet, dropped_first, self.decimal)
            layout = replace(layout, dropped_first=dropped_first)
        if self.join is not None:
            on = _with_commas(self.on)
            join_sheet = str(self.join) if names_sheet(self.join, sheet) else ""
            layout = replace(layout, join_sheet=join_sheet, on=on or "")
            options = replace(options, hints=self._typed_names())
            sheet = join_source(sheet, self.source, self.join, on, options, bool(self.one_row_per))
        return sheet, layout, drop

    def _split_drop(self, names: list[str]) -> tuple[list[str], Names]:
        """Return the columns to drop before transposing, such as descriptions, and the rest."""
        typed = typed_names(self.drop)
        patterns = typed[1:] if isinstance(self.drop, str) else typed
        columns = {name_key(name): name for name in names}
        before = [columns[name_key(name)] for name in patterns if name_key(name) in columns]
        after = [name for name in patterns if name_key(name) not in columns]
        return before, after if before else self.drop

    def _label_rules(self, sheet: RawTable, names: list[str]) -> LabelRules:
        blank_tags = "unknown" if self.blank_labels == "unknown" else self.blank_tags
        rules = LabelRules(
            style=self.label_style,
            separator=tag_separator(self.tag_separator),
            unknown=unknown_values(self.unknown),
            blank_tags=blank_tags,
            blank_labels=self.blank_labels,
            positive=None if self.positive is None else cell_text(self.positive),
        )
        if names == sheet.labels and not self.label_style:
            rules = replace(
                rules, style=sheet.label_style, positive=rules.positive or sheet.positive
            )
        return rules

    def _origin(
        self, sheet: RawTable, columns: list[str], labels: Labels, notes: list[str]
    ) -> Origin:
        rules = labels.rules
        style = rules.style or "columns"
        blank_tags = "unknown" if rules.by_position else rules.blank_tags
        if style == "class" and (rules.positive or sheet.long or rules.blank_labels == "no"):
            style = "tags"
            blank_tags = rules.blank_tags if sheet.long or rules.blank_labels == "no" else "unknown"
        if style == "class" and labels.frame.shape[1] == 2:
            notes = [*notes, two_class_note(labels.frame, columns[0])]
        arguments = self._arguments()
        is_joined_file = self.join is not None and not names_sheet(self.join, sheet)
        return Origin(
            columns,
            style,
            blank_tags,
            labels.blanks,
            paths=paths_of(self.source),
            notes=notes,
            spelling={
                name: getattr(self, name) for name in ("decimal", "dates", "encoding", "join")
            },
            arguments=arguments,
            relabelled=sheet.long is not None or sheet.unlabelled is not None,
            label_rules=rules,
            id_columns=[SAMPLE] if self.transpose else [],
            joined_paths=paths_of(self.join) if is_joined_file else [],
        )

    def _arguments(self) -> dict[str, Any]:
        """Return the arguments as flags would give them, with None for those at their default."""
        arguments = {k: v for k, v in vars(self).items() if k not in ("source", "n_jobs")}
        joined = paths_of(self.join)
        return arguments | {
            "kinds": self._kinds,
            "smiles": None,
            "embed": self.embed or None,
            "embedding_model": self.embedding_model and os.fspath(self.embedding_model),
            "tag_separator": "space" if self.tag_separator == " " else self.tag_separator,
            "positive": None if self.positive is None else cell_text(self.positive),
            "unknown": ",".join(unknown_values(self.unknown)) or None,
            "blank_tags": None if self.blank_tags == "none" else self.blank_tags,
            "corrections": [os.fspath(path) for path in paths_of(self.corrections)] or None,
            "join": os.fspath(joined[0]) if joined else None,
            "transpose": self.transpose or None,
            "no_header": self.no_header or None,
            "decimal": {".": "point", ",": "comma"}.get(self.decimal or "", self.decimal),
        }


def _with_commas(names: Names) -> str | None:
    return names if names is None or isinstance(names, str) else ",".join(typed_names(names))


def read(
    source: Source,
    labels: Names = None,
    drop: Names = None,
    *,
    groups: str | None = None,
    time_column: str | None = None,
    label_delay: str | float | None = None,
    kinds: Mapping[str, str] | None = None,
    smiles: Names = None,
    embed: bool = False,
    embedding_model: PathLike | None = None,
    label_style: str | None = None,
    tag_separator: str | None = None,
    positive: str | float | None = None,
    unknown: str | float | Sequence[str | float] | None = None,
    blank_labels: str | None = None,
    blank_tags: str = "none",
    corrections: Source = None,
    join: Source = None,
    on: Names = None,
    one_row_per: Names = None,
    transpose: bool = False,
    no_header: bool = False,
    sheet: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
    n_jobs: int | None = None,
) -> Dataset:
    """Read a table and its labels from a file or a frame.

    The formats are CSV and its relatives, Excel, Parquet, Feather, JSON, JSON Lines, ARFF, KEEL,
    LIBSVM, fastText and MATLAB. Any may be compressed.

    Parameters
    ----------
    source : path, list of paths, or frame
        Several files are stacked, and so are the Parquet files of a folder.
    labels, drop : list of str, or one str with commas
        The label columns, and the columns to leave out: names, globs, "first:N" or "last:N".
        ARFF, KEEL, LIBSVM, fastText and MATLAB files name their own labels.
    groups : str, optional
        The column whose equal values mark rows that belong together. If no column has that name,
        "scaffold" groups the molecules of `smiles` by their Bemis–Murcko scaffold.
    time_column : str, optional
        The column of dates or numbers that orders the rows, so that models are tested on later
        rows than they learnt from.
    label_delay : str or number, optional
        How long a label takes to be known, such as "7d"; a number if `time_column` holds numbers.
        That gap is left before each test period.
    kinds : dict, optional
        Overrules the guess for some columns (names or globs), with "number", "category",
        "date", "text", "ngrams", "smiles" or "id".
    smiles : list of str, or one str with commas
        Columns of molecules as SMILES strings, to encode as fingerprints and descriptors. It
        needs the extra [chemistry].
    embed : bool, default=False
        Add a pretrained model's sentence embeddings to the features of each column of text. It
        needs the extra [text], and downloads the model once.
    embedding_model : str or path, optional
        A name on Hugging Face or a folder, in place of "Xenova/all-MiniLM-L6-v2". It implies
        `embed`.
    label_style : {"columns", "tags", "class"}, optional
        Overrules the guess at how the labels are written.
    tag_separator : str, optional
        The character between tags, or "space".
    positive : str or number, optional
        The one class that matters. It becomes the only label, and all other classes are "no".
    unknown : str, number or list, optional
        Label values that mean "unknown", such as -1.
    blank_labels : {"no", "unknown"}, optional
        What a blank label means. By default it is unknown, except in a column that holds only a
        mark or a blank, and among tags.
    blank_tags : {"none", "unknown"}, default="none"
        Whether a blank in a column of tags means no tags, or not labelled yet.
    corrections : path, list of paths, or frame, optional
        A reviewed copy of what `audit` lists, whose suggestions replace the given labels. Several
        are applied in turn. One that no longer matches the table is refused.
    join : path, name of a sheet, or frame, optional
        A second table, which usually holds the labels.
    on : str or list of str, optional
        The key that matches its rows, or "own=other" if the two tables name it differently.
    one_row_per : str or list of str, optional
        The key of a table that has a row for each item and label. Each item becomes one row.
    transpose : bool, default=False
        Whether each row is a feature, named in the first column, and each column a sample.
    no_header : bool, default=False
        Whether the first row is data. The columns are then named "1", "2" and so on.
    sheet : str, optional
        The sheet of a workbook that holds the features; by default the largest visible one.
    decimal : {"point", "comma"}, optional
    dates : {"day-first", "month-first"}, optional
        Needed only where the file is ambiguous.
    encoding : str, optional
        Needed for text other than UTF-8, UTF-16 and Windows-1252.
    n_jobs : int, optional
        Threads; all cores by default.

    Returns
    -------
    Dataset
        Its `kinds` say how each column was read, and `origin.notes` what else was assumed.

    Raises
    ------
    InputError
        If the file is malformed or ambiguous, with the line and the cause.

    Examples
    --------
    >>> import pandas as pd
    >>> import skewless as sk
    >>> table = pd.DataFrame({"load": [0.5, 0.9, 0.7], "faults": ["leak", "leak|rust", ""]})
    >>> sk.read(table, labels="faults").Y.to_dict("list")
    {'leak': [1, 1, 0], 'rust': [0, 1, 0]}
    """
    return Request(**locals()).read()
