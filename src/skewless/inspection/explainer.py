"""`ModelExplainer`: a model's contributions, and the reasons that they give for a prediction."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from skewless.columns.base import FeatureGroup, Reason
from skewless.columns.category import CategoryGroup
from skewless.columns.encoder import TableEncoder
from skewless.columns.rare import is_hashed
from skewless.columns.target import TargetEncoder
from skewless.columns.text import TermGroup, TextEncoder, WordFormEncoder
from skewless.core.arrays.checks import to_dense
from skewless.core.errors import InputError
from skewless.core.parallel.threads import spans
from skewless.core.types import Array, Matrix
from skewless.history.features import Feature
from skewless.inspection.background import Background
from skewless.io.shapes.nested import Nesting
from skewless.predictors.base import Predictor
from skewless.predictors.contributions.explainer import Contributions, Explainer
from skewless.table.cells import cell_text
from skewless.table.table import Table

#: A contribution under this share of a row's largest one is no reason.
LEAST_SHARE = 0.01
#: Decimals that are kept. Far later ones depend on which rows were worked on together.
_DECIMALS = 6
#: Scores whose contributions are held at once.
_BATCH = 1024


class Account(NamedTuple):
    """Why one row got one label's score: as data, and as a line of text.

    In `fields`, the `baseline`, the contributions of the `reasons` and the `rest` add up to the
    `total`, which is the score on the stated `scale`.
    """

    fields: dict[str, Any]
    text: str


class ModelExplainer(Explainer):
    """An `Explainer` that knows what a model's features stand for.

    Attributes
    ----------
    groups : list of FeatureGroup
        What each column of contributions belongs to.
    background : Background
    terciles : array of shape (2, features)
    word_forms : WordForms
    """

    def __init__(
        self,
        encoding: TableEncoder,
        predictor: Predictor,
        background: Background | None,
        nesting: Nesting,
        history_features: Mapping[str, Feature],
    ) -> None:
        if not encoding.encoders:
            raise InputError(
                "This model cannot be explained, because its pipeline encodes the columns itself; "
                "train on the classifier alone."
            )
        self._encoding = encoding
        self._history_features = history_features
        self.background = background or Background.without_table(encoding, predictor)
        self.groups = _feature_groups(encoding, self.background.spellings, nesting)
        self.terciles = self.background.terciles.toarray()
        self.word_forms = WordForms(encoding, group_of_feature(self.groups))
        super().__init__(predictor, self.background.rows, self.word_forms.players)

    def explain(
        self, X: Matrix, rows: Array, outputs: Array, table: Table | None = None
    ) -> Contributions:
        """Explain some scores. The `table` that X encodes tells which words its hashes are."""
        values, totals = super().explain(X, rows, outputs)
        return Contributions(self.word_forms.credit(values, X[rows], table), totals)

    def with_names_from(self, table: Table, X: Matrix) -> Self:
        """Return a copy that spells out the hashed words and categories that some rows have."""
        cells_of = cache(lambda name: table.column(name).tolist())
        row_with = {feature: row for row, feature in zip(*X.nonzero(), strict=True)}

        def named(group: FeatureGroup) -> FeatureGroup:
            if isinstance(group, CategoryGroup):
                names = [
                    cell_text(cells_of(group.column)[row_with[feature]]).strip()
                    if is_hashed(name) and feature in row_with
                    else name
                    for name, feature in zip(group.names, group.features, strict=True)
                ]
                return replace(group, names=names)
            if isinstance(group, TermGroup) and group.features[0] in row_with:
                cell = cells_of(group.column)[row_with[group.features[0]]]
                return replace(group, word=group.word_in(cell))
            return group

        other = copy(self)
        other.groups = list(map(named, self.groups))
        return other

    def accounts(self, table: Table, flagged: Array, most: int) -> list[dict[int, Account]]:
        """Return, for each parsed row, an account of each label that is flagged."""
        accounts: list[dict[int, Account]] = [{} for _ in range(len(table))]
        all_rows, all_labels = np.nonzero(flagged)
        for batch in spans(len(all_rows), _BATCH):
            rows, positions = np.unique(all_rows[batch], return_inverse=True)
            own_table = table.take(rows)
            X = self._encoding.transform(own_table)
            labels = all_labels[batch].tolist()
            values, totals = self.explain(X, positions, all_labels[batch], own_table)
            of_rows = self.reasons(own_table, X, positions, labels, values, most)
            for at, reasons in enumerate(of_rows):
                account = self._account(labels[at], reasons, totals[at])
                accounts[rows[positions[at]]][labels[at]] = account
        return accounts

    def reasons(
        self,
        table: Table,
        X: Matrix,
        rows: Array,
        labels: list[int],
        contributions: Matrix,
        most: int,
    ) -> Iterator[list[Reason]]:
        """Yield the strongest reasons for some `rows` and `labels` of a table with features X."""
        columns = set(table.names)
        cells_of = cache(lambda name: table.column(name).tolist())
        for at, row in enumerate(rows):
            encoded = to_dense(X[row]).ravel()
            reasons = []
            for number, contribution in _largest(contributions[at], most):
                group = self.groups[number].for_label(labels[at])
                cell = cells_of(group.column)[row] if group.column in columns else None
                own = group.features
                comparison = None
                if (made := self._history_features.get(group.column)) and isinstance(cell, float):
                    cell, comparison = float(f"{cell:.4g}"), made.in_words(cell)
                fields, phrase = group.reason(cell, encoded[own], self.terciles[:, own])
                fields = {"column": group.column, **fields, "contribution": contribution}
                reasons.append(Reason(fields, comparison or phrase))
            yield reasons

    def _account(self, label: int, reasons: list[Reason], total: float) -> Account:
        baseline = _rounded(self.baseline[label])
        total = _rounded(total)
        rest = total - baseline - sum(reason.fields["contribution"] for reason in reasons)
        fields = {"scale": self.scale, "baseline": baseline, "reasons": [r.fields for r in reasons]}
        return Account(fields | {"rest": _rounded(rest), "total": total}, in_words(reasons))


def in_words(reasons: list[Reason]) -> str:
    """Join a row's reasons into one line."""
    text = "; ".join(reason.phrase for reason in reasons)
    return text or "no column raises this score above the usual"


def _feature_groups(
    encoding: TableEncoder, spellings: Mapping[str, Mapping[str, str]], nesting: Nesting
) -> list[FeatureGroup]:
    """Gather every encoder's groups.

    The parts of a vector become one, and so do a text's word forms, and a column's target
    statistics with its other features.
    """
    targets = [one for one in encoding.encoders if isinstance(one, TargetEncoder)]
    with_statistics = {one.columns[0]: one.groups({})[0] for one in targets}
    vector_of = {part: name for name in nesting.vectors for part in nesting.parts(name)}
    groups: dict[tuple[object, ...], FeatureGroup] = {}
    start = 0
    for encoder in encoding.encoders:
        for own in encoder.groups(spellings.get(encoder.columns[0], {})):
            if own.column in vector_of:
                own = FeatureGroup(vector_of[own.column], own.features)
            elif own.column in with_statistics and own.word is None:
                own = replace(with_statistics[own.column], features=own.features)
            # A word of the vocabulary and the same keyword are one reason.
            group = groups.setdefault(
                (own.word or type(own), own.column), replace(own, features=[])
            )
            group.features.extend(start + feature for feature in own.features)
        start += len(encoder.sources())
    return list(groups.values())


def group_of_feature(groups: list[FeatureGroup]) -> Array:
    """Return the position in `groups` of each feature's group."""
    numbers = np.empty(sum(len(group.features) for group in groups), np.int64)
    for number, group in enumerate(groups):
        numbers[group.features] = number
    return numbers


def _largest(contributions: Matrix, most: int) -> list[tuple[int, float]]:
    """Return the groups that raise a score most, from its CSR row, with their contributions."""
    groups = contributions.indices
    values = contributions.data.round(_DECIMALS)
    order = np.lexsort((groups, -values))[:most]
    order = order[values[order] > LEAST_SHARE * values.max(initial=0)]
    return list(zip(groups[order].tolist(), values[order].tolist(), strict=True))


def _rounded(value: float) -> float:
    return round(float(value), _DECIMALS) + 0.0  # never -0.0


class WordForms:
    """Shares each form's contribution equally between those of the row's words that it is part of.

    What belongs to no known word, such as a typo or a question mark, stays with its own group.

    Attributes
    ----------
    players : int array
        What gets a contribution at first: a feature's group, or each form by itself.
    """

    def __init__(self, encoding: TableEncoder, groups: Array) -> None:
        widths = [len(encoder.sources()) for encoder in encoding.encoders]
        is_form = np.repeat([isinstance(e, WordFormEncoder) for e in encoding.encoders], widths)
        self._n_groups = groups.max() + 1
        self._forms = np.flatnonzero(is_form)
        self.players = groups.copy()
        self.players[is_form] = self._n_groups + np.arange(len(self._forms))
        features = np.arange(len(groups))
        self._group_of = sparse.csr_matrix((np.ones(len(groups)), (features, groups)))
        self._encoding = encoding
        self._widths = widths
        self._forms_of_word = self._links(None)

    def _links(self, table: Table | None) -> Matrix:
        pairs = list(_parts(self._encoding, self._widths, table))
        words, forms = np.array(pairs, int).reshape(-1, 2).T
        links = sparse.csr_matrix((np.ones(len(words)), (words, forms)), (len(self.players),) * 2)
        return (links[:, self._forms] > 0).astype(float)

    def credit(self, values: Matrix, X: Matrix, table: Table | None = None) -> Matrix:
        """Turn the players' contributions to the rows X into those of the groups."""
        if len(self._forms) == 0:
            return values
        forms_of_word = self._forms_of_word
        if table is not None:
            forms_of_word = forms_of_word + self._links(table)
        of_forms = values[:, self._n_groups :]
        is_present = sparse.csr_matrix(X != 0, dtype=float)
        n_words = is_present @ forms_of_word
        shares = of_forms.multiply(n_words.power(-1))
        of_words = (shares @ forms_of_word.T).multiply(is_present)
        unclaimed = of_forms - of_forms.multiply(n_words > 0)
        credited = of_words @ self._group_of + unclaimed @ self._group_of[self._forms]
        return sparse.csr_matrix(values[:, : self._n_groups] + credited)


def _parts(
    encoding: TableEncoder, widths: list[int], table: Table | None
) -> Iterator[tuple[int, int]]:
    """Yield the features of a word and of a form, wherever the one has a part in the other.

    The words are those that the model spells out, or else the hashed ones that `table` has.
    """
    placed = list(zip(encoding.encoders, np.cumsum([0, *widths[:-1]]).tolist(), strict=True))
    texts = {one.columns[0]: (one, start) for one, start in placed if one.kind == "text"}
    for forms, first_form in placed:
        if isinstance(forms, WordFormEncoder) and forms.columns[0] in texts:
            words, first_word = texts[forms.columns[0]]
            assert isinstance(words, TextEncoder)
            positions = words.positions if table is None else words.hashed_terms_in(table)
            for word, form in forms.parts(positions) if positions else ():
                yield first_word + word, first_form + form
