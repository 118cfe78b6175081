"""`read`: from files or a frame to a `Dataset`, fitting its schema on the way."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from skewless.columns.identifier import Identifier
from skewless.columns.kinds import resolve_kinds
from skewless.columns.number import Number
from skewless.columns.parsing import fit_columns
from skewless.core.arrays.weights import check_row_weights
from skewless.core.errors import InputError
from skewless.core.locations import Database, Location
from skewless.core.parallel.cluster import Scheduler
from skewless.core.parallel.threads import thread_limit
from skewless.core.types import PathLike
from skewless.core.words import listed
from skewless.data.dataset import Dataset, Origin, means_scaffolds, with_embedding, with_smiles
from skewless.data.events import Events, find_events, with_history, with_horizon
from skewless.data.large import Reader
from skewless.data.related import Loaded
from skewless.data.scanning import LargeTable
from skewless.data.schema import Layout, TableSchema
from skewless.data.tags import with_listed_tags, with_tag_column
from skewless.data.weights import read_weights
from skewless.io.formats.file import Hints
from skewless.io.formats.registry import check_options
from skewless.io.loading import (
    join_source,
    load_table,
    name_of,
    names_sheet,
    paths_of,
    with_unmatched_unknown,
)
from skewless.io.related import related_files, related_sources
from skewless.io.shapes import long
from skewless.io.shapes.batches import each_row_once, is_unreviewed
from skewless.io.shapes.nested import Nesting, open_nested, open_records
from skewless.io.shapes.transpose import (
    SAMPLE,
    TRANSPOSING,
    has_row_of_classes,
    names_a_row,
    transposed,
)
from skewless.labels.styles import fit_labels, label_advice, unknown_values
from skewless.labels.tag_list import TagList, read_tag_list
from skewless.stats.weighted_sample import MaxRows, check_max_rows
from skewless.table.cells import cell_text
from skewless.table.names import (
    MissingColumnError,
    Names,
    name_key,
    resolve,
    resolve_one,
    typed_names,
)
from skewless.table.options import ReadOptions, Source
from skewless.table.raw import RawTable

_LABEL_ARGUMENTS = ("label_style", "tag_separator", "positive", "unknown", "blank_labels")

#: With any of these arguments, a table is read whole.
_WHOLE = ("entity", "related", "horizon", "corrections", "join", "one_row_per", "transpose")


def read(
    source: Source,
    labels: Names = None,
    drop: Names = None,
    *,
    groups: str | None = None,
    weight_column: str | None = None,
    time_column: str | None = None,
    label_delay: str | float | None = None,
    entity: Names = None,
    outcomes: Names = None,
    windows: str | Sequence[str | float] | None = None,
    related: Any = None,
    horizon: str | float | None = None,
    kinds: Mapping[str, str] | None = None,
    smiles: Names = None,
    embed: bool = False,
    embedding_model: PathLike | None = None,
    tags: TagList | None = None,
    label_style: str | None = None,
    tag_separator: str | None = None,
    positive: str | float | None = None,
    unknown: str | float | Sequence[str | float] | None = None,
    blank_labels: str | None = None,
    corrections: Source = None,
    join: Source = None,
    on: Names = None,
    one_row_per: Names = None,
    transpose: bool = False,
    no_header: bool = False,
    sheet: str | None = None,
    table: str | None = None,
    query: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
    rows_needed: MaxRows | None = None,
    scheduler: Scheduler = None,
    n_jobs: int | None = None,
) -> Dataset:
    """Read a table and its labels from a file, a database or a frame.

    The formats are CSV and its relatives, Excel, Parquet, Feather, JSON, JSON Lines, SAS, SPSS,
    Stata, ARFF, KEEL, LIBSVM, fastText and MATLAB. Any may be compressed. The databases are SQLite,
    and with the extra [databases], PostgreSQL and DuckDB.

    Parameters
    ----------
    source : path, URL, list of those, frame, or object with an Arrow stream
        A database is its file or its postgresql:// URL, and "-" is standard input. Here and in
        other arguments, "#NAME" or "#SELECT ..." after a database chooses a table or a query.
        Several files are stacked, and so are the Parquet files of a folder. A row that several
        of the named files have is taken once, with its last labels.
    labels, drop : list of str, or one str with commas
        The label columns, and the columns to leave out: names, globs, "first:N" or "last:N".
        ARFF, KEEL, LIBSVM, fastText and MATLAB files name their own labels.
    groups : str, optional
        The column whose equal values mark rows that belong together. If no column has that name,
        "scaffold" groups the molecules of `smiles` by their Bemis–Murcko scaffold.
    weight_column : str, optional
        The column that says how much each row counts in fitting, thresholds and measures. It is no
        feature. Without it, an ARFF file's own row weights are used.
    time_column : str, optional
        The column of dates or numbers that orders the rows, so that models are tested on later
        rows than they learnt from.
    label_delay : str or number, optional
        How long a label takes to be known, such as "7d"; a number if the time is a number.
        That gap is left before each test period.
    entity : list of str, or one str with commas
        The columns, such as a card and a terminal, whose earlier rows give each row its history
        features. It needs `time_column`. Past labels are used only with `label_delay`, once that
        has passed.
    outcomes : list of str, or one str with commas
        Columns of numbers that become known with the label. Only their past is learnt from.
    windows : list of durations, or one str with commas
        How far back history looks, such as "1d,7d,30d". By default it follows the data's rhythm.
    related : list of paths, frames or dicts
        Other tables, such as an error log, whose earlier rows give each row more features. A
        table's key and time are found by their names. To state them, write
        "FILE:key=NAME:time=NAME", or a dict with "table" and any of "key" ("own=other" if the two
        tables name it differently), "time" ("none" if it has none), "drop" and "name".
    horizon : str or number, optional
        Predict whether an event happens within this time, such as "30d". `labels` then marks the
        events: it names columns, of this table or of a related one, or a related table in which
        each row is an event. A row whose entity was not watched that long has an unknown label.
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
    tags : path, list of str, or dict, optional
        The names of the tags, each with an optional description: in a file, "name: description"
        on each line. On text, the default method learns from their words, and can then predict a
        tag that no row has yet. Without `labels`, the rows need have no labels at all.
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
        mark or a blank, and among tags, where it means none.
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
    table, query : str, optional
        What to read from the database of `source`: a table or a view, as NAME or SCHEMA.NAME, or
        one SELECT. A database that has only one table needs neither.
    decimal : {"point", "comma"}, optional
    dates : {"day-first", "month-first"}, optional
        Needed only where the file is ambiguous.
    date_format : str, optional
        A `strptime` pattern such as "%Y%j", for dates in a format that is not recognised.
    encoding : str, optional
        Needed for text other than UTF-8, UTF-16 and Windows-1252.
    rows_needed : int, "auto" or "all", optional
        The `max_rows` that `train` or `compare` will get. Unless it is "all", a CSV, JSON Lines or
        Parquet file, a Parquet folder or a query of millions of rows is read a chunk at a time, and
        only a weighted sample is kept. By default, that is done only past the limits on size.
    scheduler : Dask Client or address, optional
        The cluster that reads the parts of a Parquet folder, if a sample is drawn from it.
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
    arguments: dict[str, Any] = dict(
        locals(), kinds=with_smiles(kinds, smiles), on=_with_commas(on)
    )
    stated = arguments.keys() & {own.name for own in fields(ReadOptions)}
    options = ReadOptions(**{name: arguments[name] for name in stated})
    if not entity and (outcomes or (windows and related is None)):
        raise InputError(
            f"`{'outcomes' if outcomes else 'windows'}` has no effect without `entity`."
        )
    if on and join is None:
        raise InputError("`on` is the key of a second table, so name that table in `join`.")
    check_max_rows("auto" if rows_needed is None else rows_needed)
    with thread_limit(n_jobs):
        tables = [Loaded(one, one.load(options)) for one in related_sources(related)]
        if _can_sample(source, options, arguments):
            data, events = _reader(source, options, arguments).read(rows_needed, scheduler), None
        else:
            data, events = _read(source, options, arguments, tables)
    if means_scaffolds(groups, data.table.names):
        data = data.with_scaffold_groups()
    if label_delay is not None:
        data = data.with_label_delay(label_delay)
    if time_column:
        data = data.with_time(resolve_one(time_column, data.table.names))
    names = data.table.names
    entities = resolve(entity, names)
    if horizon is not None:
        data = with_horizon(data, horizon, entities, events)
    data = data.with_corrections(corrections)
    if not entities and not tables:
        return data
    spans = windows.split(",") if isinstance(windows, str) else list(windows or ())
    return with_history(data, entities, resolve(outcomes, names), spans, tables)


def _can_sample(source: Source, options: ReadOptions, given: dict[str, Any]) -> bool:
    """Whether it is one labelled table, whose rows each stand alone."""
    needs_every_row = any(given[name] is not None and given[name] is not False for name in _WHOLE)
    return len(paths_of(source, options)) == 1 and bool(given["labels"]) and not needs_every_row


def _reader(source: Source, options: ReadOptions, given: dict[str, Any]) -> Reader:
    (location,) = paths_of(source, options)
    return Reader(
        LargeTable(location, options, _hints(options, given)),
        lambda rows: _read(source, options, given, [], rows)[0],
        lambda chunk: resolve(given["labels"], chunk.table.names),
    )


def _typed_names(given: dict[str, Any]) -> list[str]:
    """Return the names of columns in the arguments."""
    naming = ["labels", "drop", "groups", "weight_column", "time_column", "entity", "outcomes"]
    naming += ["on", "one_row_per"]
    patterns = [*map(given.get, naming), *given["kinds"]]
    return [one for names in patterns for one in typed_names(names)]


def _hints(options: ReadOptions, given: dict[str, Any]) -> Hints:
    return Hints(
        names=[] if options.transpose or options.no_header else _typed_names(given),
        find_labels=not given["labels"],
        all_text=bool(given["kinds"] or options.decimal or options.transpose or options.on),
    )


def _read(
    source: Source,
    options: ReadOptions,
    given: dict[str, Any],
    related: list[Loaded],
    rows: RawTable | None = None,
) -> tuple[Dataset, Events | None]:
    """Load and reshape the table, pick its columns, and fit the codec and the column types.

    `rows` are some of the table's, to take in place of all.
    """
    paths = paths_of(source, options)
    name = name_of(paths[0]) if paths else "data"
    typed = _typed_names(given)
    raw, layout, drop = _load(source if rows is None else rows, options, given, typed)
    raw, nesting = open_records(raw, raw.table.names, Nesting(), typed)

    if given["tags"] is not None and not given["labels"] and not raw.labels:
        raw = with_tag_column(raw)
    stated = {name: given[name] for name in _LABEL_ARGUMENTS}
    events = find_events(raw, related, given["labels"], stated) if given["horizon"] else None
    if events:  # `with_horizon` fills these columns in
        blanks = pd.DataFrame(0, range(len(raw.table)), events.labels)
        raw, stated = replace(raw, table=raw.table.hstack(blanks)), {}
    columns = events.labels if events else label_columns(given["labels"], raw, name)
    group = _group_column(given["groups"], raw)
    keys = [group] if group else []
    kinds = resolve_kinds(given["kinds"], raw.table.names)
    kinds |= dict.fromkeys(_find_columns(given["outcomes"], raw), Number.kind)
    kinds |= dict.fromkeys(_find_columns(given["entity"], raw), Identifier.kind)
    weight = _weight_column(given["weight_column"], raw, columns)
    unlearnt = [*keys, *filter(None, [weight])]
    features, raw = _feature_columns(raw, columns, [*_find_columns(drop, raw), *unlearnt], kinds)
    raw = with_unmatched_unknown(raw, columns, options.blank_labels == "no")
    if item_key := _find_columns(options.one_row_per, raw):
        raw = long.one_row_per(raw, item_key, [*features, *unlearnt])
    elif len(paths) > 1 and not options.transpose:
        raw = each_row_once(raw, [*features, *keys], columns)
    labels = fit_labels(raw, columns, **stated)
    if given["tags"] is not None:
        tags = read_tag_list(given["tags"])
        labels = with_listed_tags(labels, tags, is_unreviewed(raw.table, columns))

    raw, features, nesting = open_nested(raw, features, kinds, nesting)
    if not features:
        raise InputError(f"Every column of {name} is a label or is dropped, so no feature is left.")
    described = {*features, *(() if labels.codec.has_column_each else columns)}
    others = [column for column in raw.table.names if column not in described]
    fitted = fit_columns(raw, features, others, nesting.of_parts(raw.kinds | kinds), options)
    notes = [*raw.notes, *labels.notes, *fitted.notes]
    if not (given["groups"] or given["entity"] or item_key):
        candidates = [name for name in raw.table.names if name not in {*columns, *raw.left_out}]
        notes += long.long_table_notes(fitted.parsed, candidates, features)

    keys += [SAMPLE] if options.transpose else []
    ids = {name for name, own in fitted.types.items() if isinstance(own, Identifier)}
    ids = {*ids.difference(columns), *keys, *item_key}
    parsed = fitted.parsed.select(features)
    is_sheet = names_sheet(options.join, raw)
    schema = TableSchema(
        with_embedding(
            {name: fitted.types[name] for name in features},
            given["embed"],
            given["embedding_model"],
        ),
        labels.codec,
        replace(
            options,
            join=str(options.join) if is_sheet else None,
            one_row_per=item_key or None,
            table=None,
            query=None,
            related=related_sources(options.related) or None,  # with no password in their text
        ),
        replace(layout, feature_names=features, levels=parsed.levels, nesting=nesting),
        [name for name in raw.table.names if name in ids],
        group,
        weight_column=weight,
    )
    joined = [] if is_sheet else paths_of(options.join)
    other_paths: list[Location] = [*joined, *_tags_file(given), *related_files(given["related"])]
    is_relabelled = raw.long is not None or raw.unlabelled is not None
    arguments = _as_flags(given | {"decimal": options.decimal})
    origin = Origin(paths, other_paths, arguments, notes, labels.blanks, is_relabelled, keys)
    data = Dataset._assemble(fitted.written, parsed, labels.frame, schema, origin, name)
    if weight or raw.weights is not None:
        weights = read_weights(raw, weight, options) if weight else raw.weights
        data.sample_weight = check_row_weights(weights, len(data))
    if group:
        if (blank := pd.isna(fitted.parsed.column(group))).any():
            raise raw.error(blank.argmax(), f"the group in {group!r} is blank.", group)
        data.groups = data.table.column(group).to_numpy()
    return data, events


def _load(
    source: Source, options: ReadOptions, given: dict[str, Any], typed: list[str]
) -> tuple[RawTable, Layout, Names]:
    """Return the table, how its file was laid out, and what is still to be dropped."""
    hints = _hints(options, given)
    raw = load_table(source, options, hints, given["labels"])
    layout = Layout([], format=raw.format or None, file_columns=raw.table.names)
    drop = given["drop"]
    if options.transpose:
        dropped_first, drop = _split_drop(drop, raw.table.names)
        raw = transposed(raw, dropped_first, options)
        layout = replace(layout, dropped_first=dropped_first)
    if options.join is not None:
        raw = join_source(raw, source, options, replace(hints, names=typed))
    check_options(raw, options)
    return raw, layout, drop


def _split_drop(drop: Names, names: list[str]) -> tuple[list[str], Names]:
    """Return the columns to drop before transposing, such as descriptions, and the rest."""
    patterns = typed_names(drop)[1:] if isinstance(drop, str) else typed_names(drop)
    columns = {name_key(name): name for name in names}
    before = [columns[name_key(name)] for name in patterns if name_key(name) in columns]
    after = [name for name in patterns if name_key(name) not in columns]
    return before, after if before else drop


def _group_column(groups: str | None, raw: RawTable) -> str | None:
    if not groups or means_scaffolds(groups, raw.table.names):
        return None
    return resolve_one(groups, raw.table.names, raw.sheet_columns)


def _weight_column(weight_column: str | None, raw: RawTable, labels: list[str]) -> str | None:
    column = resolve_one(weight_column, raw.table.names) if weight_column else None
    if column in labels:
        raise InputError(f"{column!r} is a label, so it cannot be the `weight_column`.")
    return column


def _find_columns(patterns: Names, raw: RawTable) -> list[str]:
    """Return the columns that a user means, or say where else in the file such a name is."""
    try:
        return resolve(patterns, raw.table.names, raw.sheet_columns)
    except MissingColumnError as error:
        start = f"There is no column {error.name!r}"
        elsewhere = {name_key(name): other for name, other in raw.elsewhere.items()}
        if other := elsewhere.get(name_key(error.name)):
            raise InputError(
                f"{start} beside the features: the sheet {other!r} has other rows, or has them in "
                f'another order; match them by a key with `join="{other}"` and `on`.'
            ) from None
        if names_a_row(raw.table, error.name):
            raise InputError(f"{start}, but a row has that name; {TRANSPOSING}") from None
        if error.name.isdecimal() and "1" not in raw.table.names:
            raise InputError(
                f"{start}; name one of {listed(raw.table.names)}, or if that first row is data, "
                "say `no_header=True` to number the columns from 1."
            ) from None
        raise


def label_columns(labels: Names, raw: RawTable, name: str) -> list[str]:
    """Return the columns that the user names as labels, or else those that the file names."""
    columns = _find_columns(labels, raw) or raw.labels
    if has_row_of_classes(raw.table):
        raise InputError(
            f"{name} has a row of words among its rows of numbers; remove it if it holds units, "
            f"or {TRANSPOSING}"
        )
    if not columns:
        raise InputError(f"Name the labels of {name} with `labels`; {label_advice(raw.table)}")
    return columns


def _feature_columns(
    raw: RawTable, labels: list[str], others: Collection[str], with_kinds: Collection[str]
) -> tuple[list[str], RawTable]:
    """Return the features: all but the labels, `others`, and what the file itself leaves out."""
    excluded = {*labels, *others, *(name for names in raw.sheet_columns.values() for name in names)}
    left_out = raw.left_out | set(raw.labels if raw.left_out else ())
    joined = raw.joined[0].table.names if raw.joined else []
    # What else stands beside the labels, such as who gave them, is seldom known beforehand.
    if set(joined) & set(labels):
        spare = [name for name in joined if name not in excluded and name not in with_kinds]
        left_out |= set(spare)
        if spare:
            raw = raw.noting(
                f"The columns beside the joined labels are not learnt from: {listed(spare)}; to "
                "learn from one, name it in `kinds`."
            )
    excluded |= left_out.difference(with_kinds)
    features = [name for name in raw.table.names if name not in excluded]
    return features, replace(raw, left_out=left_out)


def _as_flags(given: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments as flags would give them, with None for those at their default."""
    joined = paths_of(given["join"])
    arguments = given | {
        "embedding_model": given["embedding_model"] and os.fspath(given["embedding_model"]),
        "tag_separator": "space" if given["tag_separator"] == " " else given["tag_separator"],
        "positive": None if given["positive"] is None else cell_text(given["positive"]),
        "unknown": ",".join(unknown_values(given["unknown"])) or None,
        "corrections": list(map(str, paths_of(given["corrections"]))) or None,
        "tags": next(map(os.fspath, _tags_file(given)), None),
        "join": _as_argument(joined[0]) if joined else None,
        "related": [one.as_text() for one in related_sources(given["related"])] or None,
    }
    arguments |= {name: _with_commas(given[name]) for name in ("entity", "outcomes", "windows")}
    left_out = ("source", "table", "query", "smiles", "rows_needed", "scheduler", "n_jobs")
    return {n: None if v is False else v for n, v in arguments.items() if n not in left_out}


def _as_argument(path: Location) -> str | Database:
    """Return text, or else a database that can be read again and prints without its password."""
    return path if isinstance(path, Database) else str(path)


def _tags_file(given: dict[str, Any]) -> list[Path]:
    """Return the file that `tags` names, if it is not a list of names."""
    return [Path(given["tags"])] if isinstance(given["tags"], str | os.PathLike) else []


def _with_commas(names: Names) -> str | None:
    return names if names is None or isinstance(names, str) else ",".join(typed_names(names))
