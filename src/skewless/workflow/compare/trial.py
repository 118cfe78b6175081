"""Running every treatment on one split. Everything here learns from the training rows alone."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from time import perf_counter
from typing import NamedTuple, TypeVar

import numpy as np
from sklearn.frozen import FrozenEstimator

from skewless.classify.base import LabelClassifier
from skewless.core.checks import draw_seeds
from skewless.core.types import Array, Matrix
from skewless.encoding.table import TableEncoder
from skewless.io.columns import Columns
from skewless.io.dataset import Dataset
from skewless.methods.spec import Method, Setup
from skewless.metrics.prediction import predict_labels
from skewless.model.column_ranking import ColumnRanking, Size, rank_columns, size_name
from skewless.model.filters import commonest_columns
from skewless.neighbors.natural import NaturalNeighbors
from skewless.selection.ensemble import EnsembleSelector
from skewless.selection.sizes import count_to_keep
from skewless.workflow.common import warnings_as_notes

Result = TypeVar("Result")

#: The methods whose kernels this process has loaded.
_warm: set[str] = set()


@dataclass(frozen=True)
class Outcome:
    """One treatment's answers for the test rows. `seconds` includes all work that it shared."""

    method: str
    predicted: Array
    scores: Array
    thresholds: Array
    seconds: float
    columns: int
    isolated_share: float
    chosen: str = ""
    notes: list[str] = field(default_factory=list)


class Failure(NamedTuple):
    """Why a treatment gave no answers."""

    method: str
    cause: str


class Treatment(NamedTuple):
    """A method on all columns, or on `size` of them as one `chooser` ranks them."""

    method: str
    chooser: str = ""
    size: Size | None = None

    @property
    def name(self) -> str:
        """What results call it."""
        return self.method + (
            "" if self.size is None else f"+{self.chooser}-{size_name(self.size)}"
        )


@dataclass(frozen=True)
class Trial:
    """The treatments to compare: each method, on all columns and on each selection."""

    methods: dict[str, Method]
    setup: Setup
    sizes: list[Size]
    selector: EnsembleSelector
    top_columns: int | None

    def treatments(self) -> list[Treatment]:
        """List the treatments, with those on the same columns side by side."""
        choosers = (self.selector.aggregator, "anova", "random")
        selections = [("", None), *((by, size) for size in self.sizes for by in choosers)]
        return [Treatment(name, *selection) for selection in selections for name in self.methods]

    def run(
        self, train: Dataset, test: Columns, seed: int, wanted: Collection[Treatment]
    ) -> Iterator[Outcome | Failure]:
        """Yield the outcome of each wanted treatment, in order."""
        self._warm_up(wanted)
        if self.top_columns is not None:
            train = commonest_columns(train, self.top_columns)
        rank = cache(partial(self._rank, train))
        stage = None
        selection = None
        for treatment in wanted:
            if stage is None or treatment[1:] != selection:
                selection = treatment[1:]
                stage = _Stage(train, test, *self._select(treatment, train, rank, seed), self.setup)
            try:
                yield stage.run(treatment.name, self.methods[treatment.method], seed)
            except Exception as error:  # a user's own estimator can raise anything
                kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
                yield Failure(treatment.name, f"{kind}{error}")

    def _warm_up(self, wanted: Collection[Treatment]) -> None:
        """Load or compile the kernels, so that no method's time includes that."""
        X = np.random.default_rng(0).random((40, 4))
        data = Dataset(X, X[:, :2] > [0.6, 0.8])
        for method in (self.methods[treatment.method] for treatment in wanted):
            if not method.foreign and method.about not in _warm:
                _warm.add(method.about)
                with suppress(ValueError), warnings_as_notes([]):
                    bare = replace(method, settings={"threshold": None}, grid={})
                    bare.fit(X, data.target(), None, self.setup, 0).predict(X)
        if self.sizes and "selection" not in _warm:
            _warm.add("selection")
            rank_columns(data, EnsembleSelector(), 1)

    def _rank(self, train: Dataset, how: str) -> tuple[ColumnRanking, float]:
        if how == "anova":
            selector = EnsembleSelector(filters=["anova_f"], n_jobs=self.setup.n_jobs)
            return _timed(lambda: rank_columns(train, selector, 1))
        # One ranking serves every fixed size.
        width = len(train.learnt_columns)
        counts = (count_to_keep(size, width) for size in self.sizes if size != "auto")
        return _timed(
            lambda: rank_columns(train, self.selector, how if how == "auto" else max(counts))
        )

    def _select(
        self,
        treatment: Treatment,
        train: Dataset,
        rank: Callable[[str], tuple[ColumnRanking, float]],
        seed: int,
    ) -> tuple[list[str], float]:
        """Return a treatment's columns, and the seconds that choosing them took."""
        columns = train.learnt_columns
        (_, chooser, size) = treatment
        if size is None:
            return columns, 0.0
        count = rank("auto")[0].kept if size == "auto" else count_to_keep(size, len(columns))
        if chooser == "random":
            shuffled = np.random.default_rng(draw_seeds(seed, 1)).permutation(len(columns))
            return [columns[at] for at in sorted(shuffled[:count])], 0.0
        how = "anova" if chooser == "anova" else "auto" if size == "auto" else "fixed"
        ranking, seconds = rank(how)
        return ranking.best(count, train), seconds


class _Stage:
    """One split on one set of columns. Its methods share the encoding and the neighbour search."""

    def __init__(
        self, train: Dataset, test: Columns, columns: list[str], seconds: float, setup: Setup
    ) -> None:
        def encode() -> tuple[Matrix, Matrix]:
            encoding = TableEncoder.fit(train, columns)
            return encoding.transform(train.features), encoding.transform(test)

        (self._X, self._X_test), encoding = _timed(encode)
        self._target = train.target()
        self._groups = train.groups
        self._setup = setup
        self._width = len(columns)
        self._seconds = seconds + encoding
        search = NaturalNeighbors(algorithm=setup.algorithm, n_jobs=setup.n_jobs)
        self._search = cache(partial(_timed, partial(search.fit, self._X)))

    def run(self, name: str, method: Method, seed: int) -> Outcome:
        search, searching = self._search() if method.shares_search else (None, 0.0)
        given = (self._X, self._target, self._groups, self._setup, seed)
        notes = list[str]()
        start = perf_counter()
        with warnings_as_notes(notes):
            tuned = method.tuned(*given)
            model = tuned.fit(*given, search and FrozenEstimator(search))
            predicted, scores = predict_labels(model, self._X_test, self._target)
        seconds = perf_counter() - start + self._seconds + searching
        # Two classes share one threshold, which is on the second's score.
        cuts = np.full(scores.shape[1], np.nan)
        width = len(self._target.names)
        if isinstance(model, LabelClassifier) and len(model.thresholds_) == width:
            cuts[-width:] = model.thresholds_
        return Outcome(
            name,
            predicted,
            scores,
            cuts,
            seconds,
            self._width,
            search.isolated_share_ if search else np.nan,
            ":".join(f"{key}={tuned.settings[key]}" for key in method.grid),
            notes,
        )


def _timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start = perf_counter()
    return work(), perf_counter() - start
