"""The first half of a pipeline: choosing labels and columns, and encoding the columns."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from skewless.columns.encoder import TableEncoder
from skewless.core.arrays.checks import check_choice
from skewless.core.arrays.layout import WORD_FORMS, FeatureLayout
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.errors import InputError
from skewless.core.types import Array, TableLike
from skewless.data.dataset import Dataset
from skewless.metrics.imbalance import label_imbalance
from skewless.model.column_ranking import ColumnRanking, Size, rank_columns
from skewless.model.concealing import conceal_encoders, without_rare_columns
from skewless.model.shared_work import SharedWork
from skewless.model.target_statistics import (
    TargetStatistics,
    needs_other_features,
    with_many_values,
)
from skewless.selection.ensemble import EnsembleSelector
from skewless.selection.sizes import count_to_keep
from skewless.splitting.splitter import Splitter
from skewless.table.table import Table

RANKINGS = ("selector", "anova", "random")
#: With more labels, a weight for each label and word form would make a model too large.
MOST_LABELS_FOR_WORD_FORMS = 500


class Features(NamedTuple):
    """The columns that were chosen, their encoder, and the training rows as it encodes them."""

    columns: list[str]
    encoder: TableEncoder
    X: TableLike

    def layout(self) -> FeatureLayout | None:
        """Describe the features, unless they are the user's own columns."""
        return self.encoder.layout() if self.encoder.encoders else None

    def without_word_forms(self) -> TableLike:
        """Return X without the features for subwords and word pairs."""
        layout = self.layout()
        if layout is None or not layout.has_kind(*WORD_FORMS).any():
            return self.X
        return self.X[:, ~layout.has_kind(*WORD_FORMS)]


@dataclass(frozen=True, eq=False)
class ColumnChoice:
    """How many columns to keep, and what ranks them.

    Attributes
    ----------
    size : count, share or "auto"
        "auto" is the count that `selector` chooses, whatever ranks the columns.
    rank_by : {"selector", "anova", "random"}
        The last two are the baselines that the selector must beat.
    """

    size: Size
    selector: EnsembleSelector
    rank_by: str = "selector"

    def __post_init__(self) -> None:
        check_choice("`rank_by`", self.rank_by, RANKINGS)

    def choose(
        self, data: Dataset, splitter: Splitter, seed: int, shared: SharedWork, fold: int | None
    ) -> list[str]:
        """Return the kept columns in the table's own order. `fold` names the rows in `shared`."""
        columns = data.learnt_columns

        def ranking(selector: EnsembleSelector, size: Size, name: str) -> ColumnRanking:
            return shared.get(
                ("ranking", fold, name, size), lambda: rank_columns(data, selector, size, splitter)
            )

        if self.size == "auto":
            count = ranking(self.selector, "auto", "selector").kept
        else:
            count = count_to_keep(self.size, len(columns))
        if self.rank_by == "random":
            shuffled = np.random.default_rng(draw_seeds(seed, 1)).permutation(len(columns))
            return [columns[at] for at in sorted(shuffled[:count])]
        selector = self.selector
        if self.rank_by == "anova":
            selector = EnsembleSelector(filters=["anova_f"], always_keep=selector.always_keep)
        elif self.size == "auto":
            return ranking(selector, "auto", "selector").best(count, data)
        # Unless columns are picked one by one, a single ranking serves every size.
        picks_in_turn = selector.strategy == "greedy" or selector.redundancy == "chosen"
        ranked = ranking(selector, count if picks_in_turn else 1, self.rank_by)
        return ranked.best(count, data)


@dataclass(frozen=True)
class RawColumns(TableEncoder):
    """Hands the columns as a frame to a user's pipeline that encodes them itself."""

    columns: list[str] = field(default_factory=list)

    def transform(self, table: Table) -> TableLike:
        return table.select(self.columns).frame()


def encode(
    data: Dataset,
    columns: list[str],
    splitter: Splitter,
    seed: int,
    *,
    word_forms: bool,
    table: Table,
    rows: Array | slice,
) -> Features:
    """Fit an encoder on some columns of `data`, and apply it to a `table` that has those `rows`.

    The target statistics of those rows are cross-fitted, on folds from `splitter`.
    """
    columns = without_rare_columns(data, columns)
    many_valued = with_many_values(data, columns)
    usual = [one for one in columns if one not in many_valued or needs_other_features(data, one)]
    encoder = TableEncoder.fit(data, usual)
    if word_forms and len(data.label_names) <= MOST_LABELS_FOR_WORD_FORMS:
        encoder = encoder.with_word_forms(data.features)
    encoders = conceal_encoders(encoder, data).encoders
    blocks = [one.transform(table) for one in encoders]
    for name in many_valued:
        statistics = TargetStatistics.of(data, name, splitter)
        encoders.append(statistics.encoder())
        blocks.append(encoders[-1].transform(table))
        blocks[-1][rows] = statistics.cross_fitted(seed)
    encoder = TableEncoder(encoders)
    return Features(columns, encoder, encoder.hstack(blocks, table))


def filter_labels(data: Dataset, min_positives: int | None, max_imbalance: float | None) -> Dataset:
    """Keep the labels with enough positives, and a ratio of classes under `max_imbalance`."""
    labels = label_imbalance(data.Y.to_numpy(np.float32))
    kept = labels["positives"] >= (min_positives or 0)
    if max_imbalance is not None:
        kept &= labels["imbalance_ratio"] < max_imbalance
    if not kept.any():
        raise InputError(f"No label of {data.name} passes `min_positives` and `max_imbalance`.")
    return data.with_labels(data.Y.columns[kept].tolist())


def commonest_columns(data: Dataset, count: int) -> Dataset:
    """Keep the columns that are most often neither zero nor blank, ties to the earlier."""
    if count < 1:
        raise InputError(f"`top_columns` must be at least 1, not {count}.")
    table = data.features.select(data.learnt_columns)
    chosen = np.sort(np.argsort(-table.count_nonzero(), kind="stable")[:count])
    return data.with_features([table.names[at] for at in chosen])
