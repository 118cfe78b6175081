"""`suggest`: which rows of a pool are worth labelling next?"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.utils.extmath import row_norms

from skewless.columns.base import ColumnType
from skewless.columns.encoder import TableEncoder
from skewless.columns.text import TextEncoder
from skewless.core import limits
from skewless.core.arrays.checks import check_count, to_dense
from skewless.core.errors import InputError
from skewless.core.json_values import json_values
from skewless.core.locations import Location
from skewless.core.parallel.threads import serial_blas, thread_limit
from skewless.core.progress import Progress, no_progress
from skewless.core.types import Array, Matrix, PathLike
from skewless.core.words import counted, listed
from skewless.data.dataset import Dataset
from skewless.data.schema import NewRows, TableSchema, stated_options
from skewless.io.loading import paths_of
from skewless.io.output.tables import check_table_output, write_table
from skewless.io.shapes.batches import GUESSES
from skewless.model.model import Model
from skewless.model.provenance import count_training_rows, row_hashes
from skewless.table.options import ReadOptions, Source
from skewless.table.table import Table
from skewless.workflow.resample.run import find_label
from skewless.workflow.results import Call, Reportable
from skewless.workflow.review import as_training_rows, without_nesting
from skewless.workflow.rounds import is_here, next_command, training_files, training_hashes

#: Each chosen row scales another's merit by their dissimilarity to this power.
DIVERSITY = 0.2
#: A text's merit is scaled by the gain from its words to this power.
COVERAGE = 0.5
#: The gain of a text whose words are all well known. It lets words matter less as training grows.
_LEAST_GAIN = 3e-4
#: What is left of the merit of a row with no features, or of a chosen row's copy, in logs.
_USELESS = -50.0


class _Similarity:
    """From 0 to 1: the cosine of sparse rows, or a Gaussian of the distance between dense ones."""

    def __init__(self, X: Matrix) -> None:
        self.X = normalize(X) if sparse.issparse(X) else StandardScaler().fit_transform(X)
        self.squares = row_norms(self.X, squared=True)

    def to(self, row: int) -> Array:
        products = self.X @ to_dense(self.X[[row]]).ravel()
        if sparse.issparse(self.X):
            return products if self.squares[row] else self.squares == 0  # blanks are alike
        distances = self.squares + self.squares[row] - 2 * products
        return np.exp(-2 * distances / self.X.shape[1])


class _Vocabulary:
    """The words of a column of text, and how often the labelled and chosen rows have each."""

    def __init__(self, X: Matrix, terms: list[str], trained: TextEncoder | None) -> None:
        self.has_word = sparse.csr_matrix(X > 0, dtype=float)
        self.shares = np.asarray(self.has_word.mean(axis=0)).ravel()
        self.counts = np.zeros(len(terms))
        if trained is not None and trained.terms:
            # Inverse document frequencies give the counts, if the rarest term is in two rows.
            counts = 3 * np.exp(trained.idf.max() - trained.idf) - 1
            self.counts += [0 if at is None else counts[at] for at in trained.find(terms)]

    def gains(self) -> Array:
        """Return how much each row has of words that are common in the pool but seldom labelled."""
        return self.has_word @ (self.shares / (1 + self.counts) ** 2)

    def add(self, row: int) -> None:
        self.counts[self.has_word[row].indices] += 1


@dataclass
class _Pool:
    """Unlabelled rows, as `TableEncoder.fit` takes them."""

    features: Table
    types: dict[str, ColumnType]
    learnt_columns: list[str]


@dataclass(eq=False)
class Novelty:
    """The state of a batch: which rows it has made redundant, and which words it has covered."""

    similarities: list[_Similarity]
    vocabularies: list[_Vocabulary]
    log_discounts: Array

    @classmethod
    def of(cls, model: Model, table: Table, *, hunting: bool) -> Self:
        """Describe candidate rows. They are encoded afresh, since training lacks some words."""
        encoders = TableEncoder.fit(
            _Pool(table, model.schema.columns, model.feature_names)
        ).encoders
        trained = {e.columns[0]: e for e in model.encoding.encoders if isinstance(e, TextEncoder)}
        similarities = []
        vocabularies = []
        for encoder in encoders:
            if isinstance(encoder, TextEncoder) and encoder.terms:
                X = encoder.transform(table)
                similarities.append(_Similarity(X))
                vocabularies.append(_Vocabulary(X, encoder.terms, trained.get(encoder.columns[0])))
        others = [e for e in encoders if not isinstance(e, TextEncoder) and e.feature_names()]
        if others:
            similarities.append(_Similarity(TableEncoder(others).transform(table)))
        is_blank = np.ones(len(table), bool)
        for similarity in similarities:
            is_blank &= sparse.issparse(similarity.X) & (similarity.squares == 0)
        return cls(similarities, [] if hunting else vocabularies, is_blank * _USELESS)

    def log_factors(self) -> Array:
        """Return the logarithm of what each row's merit is scaled by."""
        gains = sum(vocabulary.gains() for vocabulary in self.vocabularies)
        return self.log_discounts + COVERAGE * np.log(gains + _LEAST_GAIN)

    def add(self, row: int) -> None:
        """Take note of a chosen row."""
        for vocabulary in self.vocabularies:
            vocabulary.add(row)
        if self.similarities:
            unlike = 1 - np.prod([similarity.to(row) for similarity in self.similarities], axis=0)
            discounts = DIVERSITY * np.log(np.clip(unlike, 1e-9, 1))
            self.log_discounts += np.where(unlike < 1e-9, _USELESS, discounts)


#: A batch is chosen from at least this many rows of a large pool, and five for each that is wanted.
SHORTLIST = 10_000
#: A label's worth is measured against that of its best rows: this many.
_BEST_ROWS = 10
#: Added to each label's positives, so that one with next to none does not take the whole batch.
_PRIOR_POSITIVES = 2
_TINY = 1e-9
_NOISE = "not above chance"


def worth_by_label(probabilities: Array, hunted: int | None) -> Array:
    """Return what each row is worth to each label: about 1 for the label's most uncertain rows.

    In a hunt it is the probability of the `hunted` label, and nothing for the others.
    """
    if hunted is not None:
        worth = np.zeros_like(probabilities)
        worth[:, hunted] = np.maximum(probabilities[:, hunted], _TINY)
        return worth
    uncertainty = probabilities * (1 - probabilities)
    best = min(_BEST_ROWS, len(uncertainty))
    usual = np.partition(uncertainty, -best, axis=0)[-best:].mean(axis=0)
    return uncertainty / (usual + _TINY)


def shortlist(worth: Array, n: int, random: np.random.Generator) -> Array:
    """Return the rows to choose from, in random order: half each label's best, and half any."""
    size = max(SHORTLIST, 5 * n)
    shuffled = random.permutation(len(worth))
    if len(worth) <= size:
        return shuffled
    labels = np.flatnonzero(worth.any(axis=0))
    each = max(1, size // (2 * max(len(labels), 1)))
    is_best = np.zeros(len(worth), bool)
    for label in labels:
        is_best[np.argpartition(worth[:, label], -each)[-each:]] = True
    first = np.argsort(~is_best[shuffled], kind="stable")[:size]
    return shuffled[np.sort(first)]


def largest_shares(statuses: Array) -> Array:
    """Return the most of a batch that each label may get, given what held-out rows say of it.

    A model is unsure of a label that is noise, and more rows will not change that. So a label that
    is not above chance gets half of an equal share, and one that is too rare to tell gets a
    quarter of the batch, or an equal share if that is more.
    """
    equal = 1 / len(statuses)
    cases = [statuses == _NOISE, statuses == "too few to tell"]
    return np.select(cases, [equal / 2, max(equal, 0.25)], 1)


def choose_batch(
    worth: Array, positives: Array, shares: Array, novelty: Novelty, n: int, progress: Progress
) -> tuple[Array, Array]:
    """Return the chosen rows in order, and the label that each was chiefly chosen for.

    A label weighs the inverse square of its `positives`, to which each chosen row adds its worth.
    So the batch serves the rarest labels first, and then spreads to the others. A label that has
    had its share of the batch, given in `shares`, gets more only if no other label wants any.
    """
    counts = np.nan_to_num(positives) + _PRIOR_POSITIVES
    n = min(n, len(worth))
    chosen = np.empty(n, int)
    aims = np.empty(n, int)
    quotas = np.ceil(shares * n)
    for step in range(n):
        progress(step, n, "Choosing rows")
        weights = (counts.min() / counts) ** 2 * np.where(quotas > 0, 1, _TINY)
        merit = np.log(worth @ weights + _TINY**2) + novelty.log_factors()
        merit[chosen[:step]] = -np.inf
        row = int(merit.argmax())
        chosen[step] = row
        aims[step] = (worth[row] * weights).argmax()
        quotas[aims[step]] -= 1
        counts += worth[row]
        novelty.add(row)
    return chosen, aims


def unlabelled_rows(pool: NewRows) -> tuple[Array, list[str]]:
    """Mark the rows whose labels are unknown, or all of them if no row's are."""
    unknown = np.ones(len(pool), bool)
    with suppress(InputError):  # a pool usually has no labels at all
        Y = pool.labels()[0]
        is_open = Y.isna().any(axis=1).to_numpy()
        if is_open.any() and not is_open.all():
            n_labelled = counted(int((~is_open).sum()), "row")
            return is_open, [f"Left out: {n_labelled} with labels already."]
        if (Y == 1).any(axis=None):
            return unknown, ["The pool has labels of its own, which are ignored and replaced."]
    return unknown, []


def partly_labelled_rows(pool: NewRows) -> Array:
    """Mark the rows that have some of their labels, and lack others."""
    with suppress(InputError):
        is_unknown = pool.labels()[0].isna().to_numpy()
        return is_unknown.any(axis=1) & ~is_unknown.all(axis=1)
    return np.zeros(len(pool), bool)


def skipped_rows(schema: TableSchema, table: Table, skip: Source, options: ReadOptions) -> Array:
    """Mark the rows of `table` that equal one in `skip`, in all the columns that the model uses."""
    sources: Sequence[Source] = paths_of(skip) or [skip]
    options = replace(options, table=None, query=None)  # those are the pool's
    keys = [row_hashes(schema.read(source, options).features) for source in sources]
    return np.isin(row_hashes(table), np.concatenate(keys))


def without_training_rows(
    model: Model, pool: NewRows, is_open: Array, folders: list[Path]
) -> tuple[Array, list[str]]:
    """Unmark the rows that the model was trained on, or refuse a pool in which they are hidden."""
    hashes = training_hashes(model, folders)
    if hashes is not None:
        # Where most rows have a copy, a row that equals a training row is seldom that row.
        if 2 * pd.Index(hashes).duplicated(keep=False).sum() > len(hashes):
            return is_open, []
        is_trained = is_open & np.isin(row_hashes(pool.features), hashes)
        note = f"Left out: {counted(int(is_trained.sum()), 'row')} that the model was trained on."
        return is_open & ~is_trained, [note] if is_trained.any() else []

    rows = np.flatnonzero(is_open)
    groups = None if pool.groups is None else pool.groups[rows]
    if len(rows) and (n := count_training_rows(model.provenance, pool.features.take(rows), groups)):
        raise InputError(
            f"The model was trained on about {counted(n, 'row')} of the pool, but it does not hold "
            "them, and its training files were not found; name those files in `skip`."
        )
    return is_open, []


@dataclass(frozen=True, eq=False)
class Suggestion(Reportable):
    """The rows of a pool to label next, most useful first.

    Attributes
    ----------
    picks : DataFrame
        For each, its `row` in the pool (counted from 1), the `label` that it was chiefly chosen
        for, the model's `score` for that label, and the list of `suggested` labels.
    labels : DataFrame
        A row per label: its `name`, its `positives` in training, the rows `chosen_for` it, and
        the rows on which it is `suggested`.
    pool_rows : int
    notes : list of str
    about : dict
        The names of the model and of the pool.
    """

    picks: pd.DataFrame = field(repr=False)
    labels: pd.DataFrame = field(repr=False)
    pool_rows: int
    notes: list[str]
    about: dict[str, str]
    call: Call = field(repr=False)
    _table: Table = field(repr=False)
    _model: Model = field(repr=False)
    _inputs: list[Location] = field(repr=False)

    @property
    def _schema(self) -> TableSchema:
        return self._model.schema

    @property
    def training_files(self) -> list[str]:
        """The files that the model learnt from, if it knows of any."""
        return [str(path) for path in training_files(self._model, self._folders)]

    @property
    def _folders(self) -> list[Path]:
        return [Path(path).parent for path in self._inputs[:1]]

    def next_command(self, batch_file: PathLike) -> str:
        """Return the command that trains on the earlier rows and on this batch, once labelled."""
        return next_command(self._model, str(batch_file), self._folders)

    def to_frame(self) -> pd.DataFrame:
        """Return the rows in the training table's columns, with "?" in place of their labels.

        A row is learnt from only once a person has replaced that. The model's guesses are in a
        last column, "skewless_suggested", which `read` ignores.
        """
        return self._with_guesses().frame().reset_index(drop=True)

    def _with_guesses(self) -> Table:
        names = np.array(self._schema.codec.names)
        flags = np.array([np.isin(names, guessed) for guessed in self.picks["suggested"]])
        return self._table.hstack(pd.DataFrame({GUESSES: self._schema.codec.tag_cells(flags)}))

    def save(self, path: PathLike) -> None:
        """Write those rows, to be labelled and then stacked with the training file.

        The name ends in .csv, .tsv, .xlsx, .parquet, .jsonl or .arff. Only ARFF stays sparse.
        It has no column of guesses, and nor has a file without a header.
        """
        schema = self._schema
        path = check_table_output(path, [*self._inputs, *self.training_files])
        labels = schema.codec.names if schema.codec.has_column_each else []
        if Path(path).suffix.lower() == ".arff":
            kept = self._table.select([name for name in self._table.names if name not in labels])
            table = kept.hstack(pd.DataFrame(np.nan, range(len(kept)), labels))
            write_table(table.select(self._table.names), path, labels)
        elif schema.options.no_header:
            write_table(self._table, path, header=False)
        else:
            write_table(self._with_guesses(), path)

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the rows' own cells, as strict JSON values."""
        parts = {"picks": self.picks, "labels": self.labels, "notes": self.notes}
        return json_values({"pool_rows": self.pool_rows} | parts)


#: The time to choose a batch grows with the square of its size.
MOST_ROWS = 10_000
_TYPICAL_LOG_ODDS = 6


def suggest(
    model: Model,
    pool: Source | Dataset,
    n: int = 100,
    *,
    label: str | None = None,
    skip: Source = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: Progress = no_progress,
    **reading: Any,
) -> Suggestion:
    """Choose the unlabelled rows that should help the rare labels most.

    They are rows on which the model is uncertain, spread over the labels with the rare ones first,
    and unlike each other. A text also counts for the common words that training seldom saw.

    Parameters
    ----------
    model : Model
        With no labels yet, train one on the pool itself: `train(read(pool, tags="tags.txt"))`.
    pool : path, frame or Dataset
        Rows with the model's columns. If only some have unknown labels, it chooses among those.
    n : int, default=100
        How many to choose, at most 10,000.
    label : str, optional
        Hunt for this label: choose varied rows that are likely to have it.
    skip : path, list of paths, or frame, optional
        Rows not to choose again, such as earlier batches. They are matched by their features.
        The training rows are left out anyway, if the model's training files are where they were,
        or beside the pool or the model.
    random_state : int or None, default=0
    n_jobs : int, optional
        Threads; all cores by default.
    progress : callable, optional
        Called with the steps done, the steps in all, and what is being worked on.
    **reading
        The arguments of `read` in which a new file may differ, such as `sheet` and `decimal`.

    Returns
    -------
    Suggestion
        Its `to_frame` and `save` give the rows, for a person to label.

    Examples
    --------
    >>> import skewless as sk
    >>> labelled = sk.make_sample(200)
    >>> model = sk.train(sk.read(labelled, labels="faults"), "plain")
    >>> pool = sk.make_sample(500, random_state=1).drop(columns="faults")
    >>> batch = sk.suggest(model, pool, n=20).to_frame()
    >>> len(batch), set(batch["faults"]), batch.columns[-1]
    (20, {'?'}, 'skewless_suggested')
    """
    call = Call.of(suggest, locals())
    if not isinstance(model, Model):
        raise InputError(f"Expected a Model, from train or load, not {type(model).__name__}.")
    check_count("`n`", n)
    limits.check_limit(n, MOST_ROWS, "rows to suggest", "label a batch, train, and ask again")
    names = model.label_names
    hunted = None if label is None else names.index(find_label(str(label), names))
    schema = model.schema
    how = stated_options(reading)
    read = schema.read(pool, how)
    table = read.features
    is_open, notes = unlabelled_rows(read)
    notes += read.notes
    if skip is not None:
        is_skipped = is_open & skipped_rows(schema, table, skip, how)
        notes.append(f"Left out: {counted(int(is_skipped.sum()), 'row')} that `skip` has too.")
        is_open = is_open & ~is_skipped
    inputs = pool.origin.inputs if isinstance(pool, Dataset) else paths_of(pool, how)
    folders = [Path(path).parent for path in inputs[:1]]
    # A training row that still lacks some labels is worth offering for those.
    is_partial = is_open & partly_labelled_rows(read)
    is_new, training_notes = without_training_rows(model, read, is_open & ~is_partial, folders)
    is_open = is_new | is_partial
    notes += training_notes
    if skip is None and (lost := [p for p in training_files(model, folders) if not is_here(p)]):
        notes.append(
            f"The model learnt from {listed(map(str, lost))}, which is not here. If the pool has "
            "some of its rows, name it in `skip`."
        )
    rows = np.flatnonzero(is_open)
    if len(rows) == 0:
        raise InputError("No row of the pool is left to label.")
    if len(rows) < n:
        notes.append(f"The pool has only {counted(len(rows), 'row')} to choose from.")

    positives, statuses = _evidence(model)
    shares = largest_shares(statuses) if hunted is None else np.ones(len(names))
    with thread_limit(n_jobs):
        scores = _scores(model, table.take(rows), progress)
        worth = worth_by_label(_probabilities(model, scores), hunted)
        candidates = shortlist(worth, n, np.random.default_rng(random_state))
        with serial_blas():
            novelty = Novelty.of(model, table.take(rows[candidates]), hunting=hunted is not None)
            chosen, aims = choose_batch(worth[candidates], positives, shares, novelty, n, progress)
    scores = scores[candidates[chosen]]
    rows = rows[candidates[chosen]]
    predicted = model.decide(scores)

    raw = without_nesting(schema).load(pool, how) if schema.layout.nesting.columns else read.raw
    laid_out, layout_notes = as_training_rows(schema, raw.table.take(rows))
    unseen = [name for at, name in enumerate(names) if positives[at] == 0 and hunted in (None, at)]
    if by_name := [name for name in unseen if name in model.rule.name_only_labels]:
        notes.append(f"No example yet of {listed(by_name)}: sought and guessed by name alone.")
    if unseen := [name for name in unseen if name not in by_name]:
        notes.append(f"Training had no row with {listed(unseen)}, so the model cannot seek one.")
    noise = [name for name, status in zip(names, statuses, strict=True) if status == _NOISE]
    if noise and hunted is None and len(noise) < len(names):
        notes.append(
            f"Few rows are spent on {listed(noise)}, where the model is no better than chance."
        )
    picks = {
        "row": rows + 1,
        "label": np.array(names, object)[aims],
        "score": scores[np.arange(len(rows)), aims],
        "suggested": [[names[at] for at in np.flatnonzero(row)] for row in predicted],
    }
    labels = {
        "name": names,
        "positives": pd.array(positives, "Int64"),
        "chosen_for": np.bincount(aims, minlength=len(names)),
        "suggested": predicted.sum(axis=0),
    }
    return Suggestion(
        pd.DataFrame(picks),
        pd.DataFrame(labels),
        len(table),
        notes + layout_notes,
        {"Model": model.title, "File": read.name},
        call,
        laid_out,
        model,
        inputs + paths_of(skip),
    )


def _scores(model: Model, table: Table, progress: Progress) -> Array:
    batches = []
    done = 0
    for scores in model.score_batches(table):
        batches.append(scores)
        done += len(scores)
        progress(done, len(table), "Scoring the pool")
    return np.vstack(batches)


def _probabilities(model: Model, scores: Array) -> Array:
    """Return rough probabilities. Margins have no unit, so a typical one counts as nearly sure."""
    if model.rule.scale.total:
        return np.clip(scores, 0, 1)
    typical = np.median(np.abs(scores), axis=0) + 1e-12
    return expit(_TYPICAL_LOG_ODDS * scores / typical)


def _evidence(model: Model) -> tuple[Array, Array]:
    """Return each label's positives in training and its `status`; NaN if the file does not say."""
    labels = model.to_frame().reindex(columns=["name_only", "positives", "status"])
    positives = labels["positives"].mask(labels["name_only"], 0)
    return positives.to_numpy(float), labels["status"].to_numpy(object)
