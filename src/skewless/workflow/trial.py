"""Running every treatment on one split. Everything here learns from the training rows alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np
from joblib import parallel_config
from sklearn.frozen import FrozenEstimator

from skewless.core.checks import draw_seeds
from skewless.core.types import Array
from skewless.io.columns import Columns
from skewless.io.dataset import Dataset
from skewless.metrics.prediction import predict_labels
from skewless.model.encoding import Encoding
from skewless.neighbors.natural import NaturalNeighbors
from skewless.selection.ensemble import EnsembleSelector
from skewless.selection.sizes import count_to_keep
from skewless.workflow.methods import Method
from skewless.workflow.ranking import ColumnRanking, Size, rank_columns, size_name


@dataclass(frozen=True)
class Outcome:
    """One treatment's answers for the test rows. `seconds` includes all work that it shared."""

    method: str
    predicted: Array
    scores: Array
    seconds: float
    columns: int
    isolated_share: float


@dataclass(frozen=True)
class Trial:
    """The treatments to compare: each method, on all columns and on each selection."""

    methods: dict[str, Method]
    classifier: str
    threshold: str | None
    sizes: list[Size]
    selector: EnsembleSelector
    n_jobs: int | None

    def __len__(self) -> int:
        return len(self.methods) * (1 + 3 * len(self.sizes))

    def warm_up(self) -> None:
        """Load or compile the kernels, so that no method's time includes that."""
        X = np.random.default_rng(0).random((40, 4))
        data = Dataset(X, X[:, :2] > 0.7)
        list(
            replace(self, sizes=[1] * bool(self.sizes), threshold=None).run(data, data.features, 0)
        )

    def run(self, train: Dataset, test: Columns, seed: int) -> Iterator[Outcome]:
        """Yield each treatment's outcome. Methods on the same columns share one search."""
        target = train.target()
        for suffix, columns, shared in self._selections(train, seed):
            start = perf_counter()
            encoding = Encoding.fit(train, columns)
            X, X_test = encoding.transform(train.features), encoding.transform(test)
            shared += perf_counter() - start
            search, searching = None, 0.0
            for name, method in self.methods.items():
                if method.searches and search is None:
                    start = perf_counter()
                    search = FrozenEstimator(NaturalNeighbors(n_jobs=self.n_jobs).fit(X))
                    searching = perf_counter() - start
                start = perf_counter()
                model = method.new_classifier(
                    self.classifier, seed, self.n_jobs, search, self.threshold
                )
                with parallel_config(backend="threading"):  # trees release the GIL
                    model.fit(X, target.unchecked(), groups=train.groups)
                predicted, scores = predict_labels(model, X_test, target)
                seconds = perf_counter() - start + shared + searching * method.searches
                isolated = search.isolated_share_ if search and method.searches else np.nan
                yield Outcome(name + suffix, predicted, scores, seconds, len(columns), isolated)

    def _selections(self, train: Dataset, seed: int) -> Iterator[tuple[str, list[str], float]]:
        """Yield a name's ending, the columns, and the seconds that choosing them took."""
        columns = train.learnt_columns
        yield "", columns, 0.0
        if not self.sizes:
            return

        def timed(selector: EnsembleSelector, size: Size) -> tuple[ColumnRanking, float]:
            start = perf_counter()
            return rank_columns(train, selector, size), perf_counter() - start

        # One ranking serves every fixed size.
        counts = {size: count_to_keep(size, len(columns)) for size in self.sizes if size != "auto"}
        rankings = (
            dict.fromkeys(counts, timed(self.selector, max(counts.values()))) if counts else {}
        )
        if "auto" in self.sizes:
            rankings["auto"] = timed(self.selector, "auto")
            counts["auto"] = rankings["auto"][0].kept
        anova = timed(EnsembleSelector(filters=["anova_f"], n_jobs=self.n_jobs), 1)
        shuffled = np.random.default_rng(draw_seeds(seed, 1)).permutation(len(columns))
        for size in self.sizes:
            count, ending = counts[size], size_name(size)
            for name, (ranking, seconds) in {
                self.selector.aggregator: rankings[size],
                "anova": anova,
            }.items():
                yield f"+{name}-{ending}", ranking.best(count, train), seconds
            yield f"+random-{ending}", [columns[at] for at in sorted(shuffled[:count])], 0.0
