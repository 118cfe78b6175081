"""`profile`: how skewed is this table, and what is wrong with it?

It describes the columns, each label's overlap with its other class, the entities and the time.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.utils.extmath import randomized_svd, row_norms

from skewless.columns.encoder import TableEncoder
from skewless.core import limits
from skewless.core.arrays.checks import check_count, column_ranges, to_dense
from skewless.core.arrays.targets import text_key
from skewless.core.json_values import json_values
from skewless.core.parallel.threads import serial_blas
from skewless.core.types import Array, Matrix
from skewless.core.words import counted, listed
from skewless.data.dataset import Dataset
from skewless.inspection.leaks import find_leaks
from skewless.methods.search import settle_algorithm
from skewless.metrics.imbalance import label_imbalance, table_imbalance
from skewless.neighbors.featureless import featureless_rows
from skewless.neighbors.knn import NearestRows
from skewless.neighbors.natural import MANY_ISOLATED, NaturalNeighbors
from skewless.sampling.nanuml import NaNUML
from skewless.splitting.splitter import Splitter
from skewless.table.cells import as_text
from skewless.table.table import Table
from skewless.workflow.commands import command
from skewless.workflow.common import check_labelled, copy_sets
from skewless.workflow.results import Call, Reportable
from skewless.workflow.split import SplitSummary, choose_split
from skewless.workflow.weights import unused_weights_notes

#: A column is mostly blank above this share of blank cells.
MOSTLY_BLANK = 0.5
_NAMED = 8

#: Accents, and punctuation that is no sign or decimal mark. "A+", "A-" and "1.5" keep theirs.
_DECORATION = re.compile(
    r"[\u0300-\u036f]|[\s_'’`\"!?()&]|(?<!\d)[.,/:;]|[.,/:;](?!\d)|(?<=\D)[-–—](?=.)"
)


class _Summary(NamedTuple):
    """`digest` is equal for two columns if their values are."""

    blank: int
    distinct: int
    digest: bytes


def describe_columns(data: Dataset) -> pd.DataFrame:
    """Return a row per feature: its kind, blank share, distinct values and any problem."""
    table = data.features
    summaries = _sparse_summaries(table) if table.is_sparse else _dense_summaries(table)
    originals: dict[bytes, str] = {}
    rows = []
    for name, summary in zip(table.names, summaries, strict=True):
        original = originals.setdefault(summary.digest, name)
        share = summary.blank / len(table)
        problem = None
        if summary.distinct == 0:
            problem = "empty"
        elif summary.distinct == 1 and summary.blank == 0:
            problem = "constant"
        elif original != name:
            problem = "copy"
        elif share > MOSTLY_BLANK:
            problem = "mostly blank"
        copy_of = original if problem == "copy" else None
        rows.append((name, data.kinds[name], share, summary.distinct, problem, copy_of))
    headings = ["name", "kind", "blank_share", "distinct", "problem", "copy_of"]
    return pd.DataFrame(rows, columns=headings)


def _digest(*arrays: Array) -> bytes:
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).digest()


def _dense_summaries(table: Table) -> Iterable[_Summary]:
    for name, column in table.values.items():
        if name in table.numeric:
            values = column.to_numpy(np.float64, na_value=np.nan)
            blank = np.isnan(values)
        else:
            codes, cells = pd.factorize(column, use_na_sentinel=False)
            text = as_text(pd.Series(cells))
            values = pd.util.hash_array(text.to_numpy(object))[codes]
            blank = (text == "").to_numpy()[codes]
        known = values[~blank]
        yield _Summary(int(blank.sum()), len(pd.unique(known)), _digest(blank, known))


def _sparse_summaries(table: Table) -> Iterable[_Summary]:
    by_column = table.values.tocsc()
    for start, stop in zip(by_column.indptr[:-1], by_column.indptr[1:], strict=True):
        values = by_column.data[start:stop]
        blank = np.isnan(values)
        distinct = len(np.unique(values[~blank])) + int(stop - start < len(table))
        yield _Summary(int(blank.sum()), distinct, _digest(by_column.indices[start:stop], values))


def blank_rows(data: Dataset) -> Array:
    """Mark the rows in which every column that is learnt from is blank."""
    table = data.features.select(data.learnt_columns)
    if table.is_sparse:
        return np.zeros(len(table), bool)
    return table.values.isna().all(axis=1).to_numpy()


def column_warnings(columns: pd.DataFrame) -> list[str]:
    """Word the problems that `describe_columns` names."""
    openings = {
        "empty": "Empty columns",
        "constant": "Columns with the same value in every row",
        "mostly blank": "Columns that are blank in most rows",
    }
    warnings = [
        f"{opening}: {listed(names, _NAMED)}."
        for problem, opening in openings.items()
        if len(names := columns["name"][columns["problem"] == problem])
    ]
    copies = columns[columns["problem"] == "copy"]
    pairs = [f"{row.name!r} of {row.copy_of!r}" for row in copies[:_NAMED].itertuples()]
    if pairs:
        more = f" and {len(copies) - _NAMED:,} more" if len(copies) > _NAMED else ""
        warnings.append(f"Columns that are copies of another: {', '.join(pairs)}{more}.")
    return warnings


def spelling_warnings(data: Dataset) -> list[str]:
    """Name the categories and labels that differ only by letter case, accents or punctuation."""
    places = {
        f"Values of {name!r}": as_text(data.features.column(name).drop_duplicates()).unique()
        for name in data.learnt_columns
        if data.kinds[name] == "category"
    }
    if not data.codec.has_column_each:
        places["Labels"] = data.label_names
    warnings = []
    for place, values in places.items():
        if merged := _alike(values, [text_key(value) for value in values]):
            warnings.append(
                f"{place} differ only in letter case, spacing or Unicode form, and are read as "
                f"one: {merged}."
            )
        distinct = list({text_key(value): value for value in values}.values())
        if apart := _alike(distinct, [_undecorated(value) for value in distinct]):
            warnings.append(
                f"{place} differ only in punctuation or accents, and are kept apart: {apart}; "
                "correct them if they mean the same."
            )
    return warnings[: 2 * _NAMED]


def _undecorated(value: str) -> str:
    return _DECORATION.sub("", unicodedata.normalize("NFD", text_key(value)))


def _alike(values: Iterable[str], keys: list[str]) -> str:
    """List the first few sets of values that share a key."""
    by_key: dict[str, list[str]] = {}
    for value, key in zip(values, keys, strict=True):
        by_key.setdefault(key, []).append(value)
    sets = [listed(alike) for key, alike in by_key.items() if key and len(alike) > 1]
    return "; ".join(sets[:3]) + (f"; and {len(sets) - 3:,} more" if len(sets) > 3 else "")


# Overlap: the other class's share of the neighbours of a label's rarer rows.


#: An estimate looks at about this many rows in all, and at between these many for each label.
_ALL_QUERIES = 1500
_LABEL_QUERIES = (20, 300)
#: In an estimate, two rows are neighbours when each is among this many nearest of the other.
N_NEAREST = 10


def natural_overlap(search: NaturalNeighbors, Y: Array) -> Array:
    """Return each label's overlap among the natural neighbours of all rows."""
    rarer = _rarer_class(Y)
    own = search.count(rarer == Y)
    other = search.count(1 - rarer == Y)
    rows, labels = np.nonzero((rarer == Y) & (own + other > 0))
    shares = pd.Series(other[rows, labels] / (own[rows, labels] + other[rows, labels]))
    return shares.groupby(labels).mean().reindex(range(Y.shape[1])).to_numpy()


def queries_per_label(n_labels: int) -> int:
    """Return the most rows of one label that `estimated_overlap` looks at."""
    return int(np.clip(_ALL_QUERIES // n_labels, *_LABEL_QUERIES))


def estimated_overlap(X: Matrix, Y: Array, shuffled: Array, n_jobs: int | None) -> Array:
    """Return each label's overlap among the mutual neighbours of some of its rarer rows.

    Within a sample a rare label's rows would lose each other, and seem to lie among the other
    class. So their neighbours are sought in the whole table, which takes time in step with it.

    `shuffled` is the rows that may be used, in random order, which also breaks ties of distance.
    """
    overlap = np.full(Y.shape[1], np.nan)
    rarer = _rarer_class(Y)
    Y = Y[shuffled]
    most = queries_per_label(Y.shape[1])
    chosen = [np.flatnonzero(y == value)[:most] for y, value in zip(Y.T, rarer, strict=True)]
    queries = np.unique(np.concatenate(chosen))
    if len(queries) == 0 or len(Y) <= N_NEAREST:
        return overlap
    nearest, is_mutual = _mutual_neighbors(X[shuffled], queries, n_jobs)
    for label, rows in enumerate(chosen):
        places = np.searchsorted(queries, rows)
        classes = np.where(is_mutual[places], Y[nearest[places], label], np.nan)
        known = np.count_nonzero(~np.isnan(classes), axis=1)
        other = np.count_nonzero(classes == 1 - rarer[label], axis=1)
        if known.any():
            overlap[label] = np.mean(other[known > 0] / known[known > 0])
    return overlap


def _mutual_neighbors(X: Matrix, queries: Array, n_jobs: int | None) -> tuple[Array, Array]:
    """Return the rows nearest to each of some rows, and which of them have it as near in turn."""
    search = NearestRows(X, N_NEAREST + 1, "exact", n_jobs)  # each row also finds itself
    nearest = search(X[queries])
    others, places = np.unique(nearest.ravel(), return_inverse=True)
    radii = row_norms(X[others] - X[search(X[others])[:, -1]])
    distances = row_norms(X[nearest.ravel()] - X[queries.repeat(N_NEAREST + 1)])
    is_within = (distances <= radii[places] * (1 + 1e-6)).reshape(nearest.shape)
    return nearest, is_within & (nearest != queries[:, None])


def _rarer_class(Y: Array) -> Array:
    return ((Y == 1).sum(axis=0) <= (Y == 0).sum(axis=0)).astype(int)


# The data behind the pictures of a table: which labels go together, and what NaNUML removes.


ROLES = ("kept", "protected", "removed", "minority", "unknown")
_PROJECTED_COLUMNS = 2000
#: Labels that share fewer rows than this are not said to go together.
_FEWEST_TOGETHER = 3


@dataclass(frozen=True, eq=False)
class Undersampling:
    """What NaNUML does to each label of a whole table.

    Attributes
    ----------
    points : array of shape (shown rows, 2)
        The first two principal components of a sample that favours the rare labels' rows.
    roles : DataFrame, shown rows × labels
        Positions in `ROLES`. "minority" is the positive rows, however many they are.
    counts : DataFrame, labels × `ROLES`
        Over all rows, with the share of the removals that the neighbour counts `decided`.
    """

    alpha: float
    points: Array
    roles: pd.DataFrame
    counts: pd.DataFrame


def undersampling(
    X: Matrix, Y: pd.DataFrame, search: NaturalNeighbors, alpha: float, most_rows: int
) -> Undersampling:
    """Run NaNUML on all rows, and lay some of them out in a plane."""
    values = Y.to_numpy(np.float32)
    sampler = NaNUML(alpha, neighbors=FrozenEstimator(search), random_state=0).fit(X, values)
    marks = [np.isnan(values), values == 1, ~sampler.sample_mask_, sampler.protected_mask_]
    roles = np.select(marks, np.array([4, 3, 2, 1], np.int8), np.int8(0))
    counts = pd.DataFrame({name: (roles == at).sum(axis=0) for at, name in enumerate(ROLES)})
    counts = counts.assign(decided=sampler.decided_share_).set_axis(Y.columns)

    # A third of the draw goes to the labels in equal parts, so that rare ones can be seen.
    positive = values == 1
    favour = positive @ (1 / np.maximum(positive.sum(axis=0), 1)).astype(np.float32)
    probabilities = 2 / len(Y) + favour / max(favour.sum(), 1)
    # The smallest of these exponential keys are a weighted sample without replacement.
    keys = np.random.default_rng(0).exponential(size=len(Y)) / probabilities
    rows = np.sort(np.argsort(keys)[:most_rows])
    return Undersampling(
        alpha, _project(X[rows]), pd.DataFrame(roles[rows], None, Y.columns), counts
    )


def _project(X: Matrix) -> Array:
    """Return two principal components, each scaled to run from 0 to 1."""
    busiest = np.argsort(-np.asarray(abs(X).sum(axis=0)).ravel())[:_PROJECTED_COLUMNS]
    values = to_dense(X[:, busiest])
    # Within [0, 1] a measurement varies less than a flag, and one category would fill the picture.
    measured = (values % 1 != 0).mean(axis=0) > 0.5
    values = values / np.where(measured, np.maximum(values.std(axis=0), 1e-12), 1)
    with serial_blas():
        components = randomized_svd(values - values.mean(axis=0), 2, random_state=0)[0]
    points = np.pad(components, ((0, 0), (0, 2 - components.shape[1])))
    low, high = column_ranges(points)
    return np.divide(points - low, high - low, out=np.full_like(points, 0.5), where=high > low)


def co_occurrence(Y: pd.DataFrame, most: int) -> pd.DataFrame:
    """Return, for the commonest labels, the share of each one's rows that have each other."""
    commonest = (Y == 1).sum().nlargest(most).index
    return _shared_rows(Y[commonest], Y[commonest])


def rare_co_occurrence(Y: pd.DataFrame, most: int) -> pd.DataFrame:
    """Return the same for the rarest labels that occur, against the labels most often with them.

    Both are in order from the rarest. A label's share with itself is NaN.
    """
    counts = (Y == 1).sum().sort_values(kind="stable")
    occurring = counts.index[counts > 0]
    shares = _shared_rows(Y[occurring[:most]], Y[occurring])
    shares = shares.mask(np.eye(len(shares), len(occurring), dtype=bool))
    if len(occurring) <= most:
        return shares
    strongest = shares.max().nlargest(most)
    if strongest.any():
        strongest = strongest[strongest > 0]
    return shares.loc[:, occurring.isin(strongest.index)]


def _shared_rows(labels: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Return the share of each label's rows that have each of the others."""
    positive = sparse.csr_array(labels.to_numpy(np.float32) == 1, dtype=float)
    other_positive = sparse.csr_array(others.to_numpy(np.float32) == 1, dtype=float)
    together = (positive.T @ other_positive).toarray()
    shares = together / np.maximum(positive.sum(axis=0), 1)[:, None]
    return pd.DataFrame(shares, labels.columns, others.columns)


def label_pairs(Y: pd.DataFrame, most: int) -> pd.DataFrame:
    """Return the pairs of labels that share the most rows beyond what chance would give.

    Of each pair, `label` is the rarer. `rows` have both, which is a `share` of its rows and `lift`
    times as many as if the two were independent. Only rows that know both labels count.
    """
    values = Y.to_numpy(np.float32)
    positive = sparse.csr_array(values == 1, dtype=float)
    unknown = sparse.csr_array(np.isnan(values), dtype=float)
    together = sparse.triu(positive.T @ positive, 1).tocoo()
    first, second = together.row, together.col
    if len(first) == 0:
        return pd.DataFrame(columns=["label", "other", "rows", "share", "lift"])
    totals, n_unknown = positive.sum(axis=0), unknown.sum(axis=0)
    hidden = positive.T @ unknown
    first_rows = totals[first] - hidden[first, second]
    second_rows = totals[second] - hidden[second, first]
    known = len(Y) - n_unknown[first] - n_unknown[second] + (unknown.T @ unknown)[first, second]
    expected = first_rows * second_rows / known
    is_rarer = first_rows <= second_rows
    pairs = pd.DataFrame(
        {
            "label": Y.columns[np.where(is_rarer, first, second)],
            "other": Y.columns[np.where(is_rarer, second, first)],
            "rows": together.data.astype(int),
            "share": together.data / np.minimum(first_rows, second_rows),
            "lift": together.data / expected,
        }
    )
    # Pearson's residual ranks a pair by both the size and the certainty of its excess.
    residuals = pd.Series((together.data - expected) / np.sqrt(expected))
    residuals = residuals[(residuals > 0) & (pairs["rows"] >= _FEWEST_TOGETHER)]
    return pairs.loc[residuals.nlargest(most).index].reset_index(drop=True)


def random_overlap(labels: pd.DataFrame) -> pd.Series:
    """Return each label's overlap if its classes were mixed at random: the larger one's share."""
    return 1 - 1 / (1 + labels["imbalance_ratio"])


class Entities(NamedTuple):
    """A table's entities: how many, their rows, and how many have a positive row."""

    column: str | None
    number: int
    median_rows: float
    most_rows: int
    with_positives: int


class TimeSpan(NamedTuple):
    """A table's time: its first and last values, and whether it starts again for each entity."""

    column: str
    first: str
    last: str
    restarts: bool


def describe_entities(data: Dataset) -> Entities | None:
    """Count the entities, if the table has any. A positive row has any label's rarer value."""
    if data.groups is None:
        return None
    Y = data.target().matrix
    codes = pd.factorize(data.groups, use_na_sentinel=False)[0]
    sizes = np.bincount(codes)
    with_positives = len(np.unique(codes[(_rarer_class(Y) == Y).any(axis=1)]))
    median = float(np.median(sizes))
    return Entities(data.group_column, len(sizes), median, int(sizes.max()), with_positives)


def describe_time(data: Dataset, split: SplitSummary) -> TimeSpan | None:
    """Give the first and the last time, if the table has a time."""
    if data.time is None or data.time_column is None:
        return None
    ends = pd.Series([data.time.min(), data.time.max()])
    is_date = ends.dtype.kind == "M"
    first, last = ends.dt.floor("s").astype(str) if is_date else ends.map("{:.15g}".format)
    return TimeSpan(data.time_column, first, last, split.time_restarts)


def describe_periods(data: Dataset) -> pd.DataFrame:
    """Count each period's rows, and its positives: the rows with any label's rarer value."""
    Y = data.target().matrix
    is_positive = (_rarer_class(Y) == Y).any(axis=1)
    periods = Splitter(time=data.time).periods()
    counts = [(name, len(rows), int(is_positive[rows].sum())) for name, rows in periods]
    return pd.DataFrame(counts, columns=["period", "rows", "positives"])


#: A label with fewer rows than this in its smaller class is too rare to learn.
TOO_RARE = 10


@dataclass(frozen=True, eq=False)
class Profile(Reportable):
    """How skewed a table is, how it was read, and what is wrong with it.

    Attributes
    ----------
    summary : dict
        The shape (rows, features); with several labels, the multi-label measures (cardinality,
        density, labelsets, mean_ir, max_ir, cvir, scumble); the counts copied_rows,
        conflicting_rows and featureless_rows; and of the natural neighbours, beta, lambda and
        isolated_share.
    split : SplitSummary
        How `compare` and `train` will hold out rows.
    entities : named tuple or None
        The entity `column`, the `number` of entities, their `median_rows` and `most_rows`, and how
        many are `with_positives`.
    time : named tuple or None
        The time `column`, its `first` and `last` values, and whether it `restarts` for each entity.
    periods : DataFrame
        The `rows` and `positives` of each `period`; empty if there is no time.
    labels : DataFrame
        A row per label. `overlap` is the share of the other class among the natural neighbours
        of the rarer class's rows, averaged over those rows.
    kinds : dict
        How each column was read.
    columns : DataFrame
        A row per feature column: its `name`, `kind`, `blank_share` and number of `distinct`
        values. Its `problem` may be "empty", "constant", "mostly blank" or "copy", and a copy
        names its original in `copy_of`.
    leaks : dict
        The labels that each suspect column gives away.
    warnings : list of str
    too_rare : list of str
        The labels that have too few rows in one class to be learnt.

    Examples
    --------
    >>> import skewless as sk
    >>> table = sk.make_sample(200).assign(plant="A")
    >>> columns = sk.profile(sk.read(table, labels="faults")).columns
    >>> columns.dropna(subset="problem")[["name", "problem"]].to_numpy().tolist()
    [['plant', 'constant']]
    """

    summary: dict[str, Any]
    labels: pd.DataFrame
    kinds: dict[str, str]
    leaks: dict[str, list[str]]
    warnings: list[str]
    data: Dataset = field(repr=False)
    neighbors: NaturalNeighbors | None = field(repr=False)
    searched_rows: Array | slice = field(repr=False)
    call: Call = field(repr=False)
    columns: pd.DataFrame = field(repr=False)
    split: SplitSummary = field(repr=False)
    split_argument: str = field(repr=False)

    @property
    def entities(self) -> Entities | None:
        """The entities that rows belong to, if they do."""
        return describe_entities(self.data)

    @property
    def time(self) -> TimeSpan | None:
        """The span of time that the rows cover, if they have a time."""
        return describe_time(self.data, self.split)

    @property
    def periods(self) -> pd.DataFrame:
        """The rows and the positive rows of each period."""
        return describe_periods(self.data)

    @property
    def too_rare(self) -> list[str]:
        """The labels that have too few rows in one class to be learnt."""
        return too_rare_labels(self.labels)

    def co_occurrence(self, most: int = 15) -> pd.DataFrame:
        """Return, for the commonest labels, the share of each row's rows that have each column."""
        return co_occurrence(self.data.Y, most)

    def label_pairs(self, most: int = 50) -> pd.DataFrame:
        """Return the pairs of labels that go together most, beyond chance.

        So many `rows` have both `label` and `other`. That is a `share` of the rows of `label`,
        which is the rarer, and `lift` times as many as if the two were independent.
        """
        return label_pairs(self.data.Y, most)

    @property
    def command(self) -> str | None:
        """What compares methods on the table, without any leaks; None if no column is left."""
        if not set(self.data.learnt_columns) - set(self.leaks):
            return None
        flags: dict[str, Any] = {
            "split": None if self.split_argument == "auto" else self.split_argument
        }
        python = "data"
        if leaks := list(self.leaks):
            dropped = self.data.origin.arguments.get("drop") or []
            flags["drop"] = [*([dropped] if isinstance(dropped, str) else dropped), *leaks]
            python += f".with_features([c for c in data.feature_names if c not in {leaks!r}])"
        python += f", split={flags['split']!r}" if flags["split"] else ""
        flags["report"] = "compare.html"
        return command("compare", self.data, flags, f"sk.compare({python})")

    def undersampling(self, alpha: float = 0.5, most_rows: int = 1500) -> Undersampling | None:
        """Return what NaNUML does to each label, or None if neighbours were not searched."""
        if self.neighbors is None:
            return None
        X = TableEncoder.fit(self.data).transform(self.data.features)
        rows = self.searched_rows
        return undersampling(X[rows], self.data.Y.iloc[rows], self.neighbors, alpha, most_rows)

    def to_frame(self) -> pd.DataFrame:
        """Return a row per label."""
        return self.labels.copy()

    def to_dict(self) -> dict[str, Any]:
        """Return everything as strict JSON values."""
        parts = {"labels": self.labels, "columns": self.kinds, "leaks": self.leaks}
        reading = {"column_details": self.columns, "notes": self.data.origin.notes}
        entities, time = self.entities, self.time
        parts |= {"entities": entities and entities._asdict(), "time": time and time._asdict()}
        parts |= {"periods": self.periods, "split": asdict(self.split)}
        parts |= {"label_pairs": self.label_pairs(), "command": self.command}
        return json_values(self.summary | parts | {"warnings": self.warnings} | reading)


def too_rare_labels(labels: pd.DataFrame) -> list[str]:
    """Return the labels with fewer than `TOO_RARE` rows in one class."""
    return labels["name"][labels[["positives", "negatives"]].min(axis=1) < TOO_RARE].tolist()


#: The search for natural neighbours compares all pairs of rows, so by default it gets this many.
SAMPLED_ROWS = 20_000
_LEAKS_NAMED = 8


def profile(
    data: Dataset,
    *,
    split: str = "auto",
    algorithm: str = "auto",
    sample: int | None = SAMPLED_ROWS,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Profile:
    """Measure a table's skew, and warn of what is wrong with its labels, rows and columns.

    It names labels that are too rare, columns that give a label away, columns that are empty,
    constant, mostly blank or copies, categories that are spelt in several ways, rows that have
    no features, and copied rows whose labels conflict.

    Parameters
    ----------
    data : Dataset
    split : {"auto", "entity", "time", "random"}, default="auto"
        As in `train`. With "random", entities and time are not looked for.
    algorithm : {"exact", "approximate", "auto"}, default="auto"
        How neighbours are found. "auto" is approximate if the sample has over 200,000 rows.
    sample : int or None, default=20000
        Search natural neighbours among at most this many random rows; None is all. On a larger
        table, overlap is estimated from up to 300 rarer rows of each label and their mutual
        neighbours among all rows. All else is measured on every row.
    random_state : int or None, default=0
        Seeds that sample. Nothing else here is random.
    n_jobs : int, optional
        Threads; all cores by default.

    Returns
    -------
    Profile

    Examples
    --------
    >>> import skewless as sk
    >>> result = sk.profile(sk.read(sk.make_sample(200), labels="faults"))
    >>> result.summary["rows"], result.kinds["site"]
    (200, 'category')
    """
    call = Call.of(profile, locals())
    check_labelled(data)
    weight_notes = unused_weights_notes(data, "profile")
    data, _, _, held_out = choose_split(data, split)
    rows: Array | slice = slice(None)
    if sample is not None:
        check_count("`sample`", sample)
    count = min(sample or len(data), len(data))
    algorithm, notes = settle_algorithm(algorithm, count)
    shuffled = np.random.default_rng(random_state).permutation(len(data))
    if count < len(data):
        rows = np.sort(shuffled[:count])
        notes.append(_sample_note(count, len(data.label_names)))
    Y = data.Y.to_numpy(np.float32)
    labels = label_imbalance(Y).assign(overlap=np.nan)
    labels.insert(0, "name", data.label_names)
    summary: dict[str, Any] = {"dataset": data.name, "rows": len(data)}
    summary["features"] = len(data.learnt_columns)
    if data.target().matrix.shape[1] > 1:
        summary |= table_imbalance(Y)
    summary |= dict.fromkeys(("copied_rows", "conflicting_rows", "featureless_rows"), 0)
    summary |= dict.fromkeys(("beta", "lambda", "isolated_share"), np.nan)

    search = None
    leaks: dict[str, list[str]] = {}
    if data.learnt_columns:
        encoding = TableEncoder.fit(data)
        X = encoding.transform(data.features)
        summary["copied_rows"], summary["conflicting_rows"] = _copies(data, Y)
        featureless = featureless_rows(X)
        summary["featureless_rows"] = int((featureless | blank_rows(data)).sum())
        leaks = find_leaks(data, X, encoding.sources(), n_jobs)
        if count <= limits.SEARCHED_ROWS or algorithm == "approximate":
            search = NaturalNeighbors(algorithm=algorithm, n_jobs=n_jobs).fit(X[rows])
            summary |= {"beta": search.beta_ or np.nan, "lambda": search.lambda_}
            summary["isolated_share"] = search.isolated_share_
            if count == len(data):
                labels["overlap"] = natural_overlap(search, Y)
            else:
                usable = shuffled[~featureless[shuffled]]
                labels["overlap"] = estimated_overlap(X, Y, usable, n_jobs)
    else:
        notes = [
            "No column can be learnt from, so only the labels are described. If a column was "
            "wrongly taken for an ID, say how to read it with `kinds`."
        ]
    columns = describe_columns(data)
    warnings = _warnings(summary, labels, leaks)
    warnings += column_warnings(columns) + spelling_warnings(data) + notes + weight_notes
    return Profile(
        summary,
        labels,
        data.kinds,
        leaks,
        warnings,
        data,
        search,
        rows,
        call,
        columns,
        held_out,
        split,
    )


def _copies(data: Dataset, Y: Array) -> tuple[int, int]:
    """Count the rows that repeat an earlier one, and the rows whose copies disagree on a label."""
    sets = copy_sets(data)
    sizes = np.bincount(sets)
    shared = sizes[sets] > 1
    by_set = pd.DataFrame(Y[shared]).groupby(sets[shared])
    disagree = (by_set.max() > by_set.min()).any(axis=1)
    return len(sets) - len(sizes), int(sizes[disagree.index[disagree]].sum())


def _sample_note(count: int, n_labels: int) -> str:
    return (
        f"β, λ and NaNUML's picture are of a random {count:,} of the rows; `sample` sets that "
        f"number. Overlap is estimated from up to {queries_per_label(n_labels)} rarer rows of each "
        "label, and their neighbours in the whole table."
    )


def _warnings(
    summary: dict[str, Any], labels: pd.DataFrame, leaks: dict[str, list[str]]
) -> list[str]:
    warnings = [
        f"The column {column!r} gives away {listed(leaks[column])}: drop it unless it is known "
        "before the labels are."
        for column in list(leaks)[:_LEAKS_NAMED]
    ]
    if more := list(leaks)[_LEAKS_NAMED:]:
        warnings.append(f"More columns give a label away: {listed(more, most=20)}.")
    if rare := too_rare_labels(labels):
        warnings.append(
            f"Too rare to learn, with under {TOO_RARE} rows in one class: {listed(rare, 12)}."
        )
    if conflicting := summary["conflicting_rows"]:
        warnings.append(f"{counted(conflicting, 'row')} are copies with conflicting labels.")
    if featureless := summary["featureless_rows"]:
        warnings.append(
            f"Rows with no features, such as a text that is empty or has only unique words: "
            f"{featureless:,}. Nothing can be learnt from them or predicted for them."
        )
    if (share := summary["isolated_share"]) > MANY_ISOLATED:
        warnings.append(f"{share:.0%} of the rows have no natural neighbour to guide NaNUML.")
    if np.isnan(share) and summary["features"]:
        warnings.append(f"Exact neighbours are not searched above {limits.SEARCHED_ROWS:,} rows.")
    return warnings
