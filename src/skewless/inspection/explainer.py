"""`ModelExplainer`: a model's contributions, and the reasons that they give for a prediction."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.columns.category import CategoryEncoder
from skewless.columns.encoder import TableEncoder
from skewless.columns.molecule import DescriptorEncoder, FingerprintEncoder
from skewless.columns.number import NumberEncoder
from skewless.columns.text import TextEncoder
from skewless.columns.word_forms import WordFormEncoder
from skewless.core.arrays.checks import to_dense
from skewless.core.errors import InputError
from skewless.core.parallel.threads import spans
from skewless.core.types import Array, Matrix
from skewless.inspection.background import Background
from skewless.io.nested import Nesting
from skewless.predictors.contributions.explainer import Contributions, Explainer
from skewless.table.cells import cell_text
from skewless.table.table import Table

if TYPE_CHECKING:
    from skewless.model.model import Model


# Crediting a text's subwords and word pairs to its words, which a reader knows.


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
        words, forms = np.array(list(_parts(encoding, widths)), int).reshape(-1, 2).T
        links = sparse.csr_matrix((np.ones(len(words)), (words, forms)), (len(groups),) * 2)
        self._forms_of_word = (links[:, self._forms] > 0).astype(float)

    def credit(self, values: Matrix, X: Matrix) -> Matrix:
        """Turn the players' contributions to the rows X into those of the groups."""
        if len(self._forms) == 0:
            return values
        of_forms = values[:, self._n_groups :]
        is_present = sparse.csr_matrix(X != 0, dtype=float)
        n_words = is_present @ self._forms_of_word
        shares = of_forms.multiply(n_words.power(-1))
        of_words = (shares @ self._forms_of_word.T).multiply(is_present)
        unclaimed = of_forms - of_forms.multiply(n_words > 0)
        credited = of_words @ self._group_of + unclaimed @ self._group_of[self._forms]
        return sparse.csr_matrix(values[:, : self._n_groups] + credited)


def _parts(encoding: TableEncoder, widths: list[int]) -> Iterator[tuple[int, int]]:
    """Yield the features of a word and of a form, wherever the one has a part in the other."""
    placed = list(zip(encoding.encoders, np.cumsum([0, *widths[:-1]]).tolist(), strict=True))
    texts = {one.columns[0]: (one, start) for one, start in placed if one.kind == "text"}
    for forms, first_form in placed:
        if isinstance(forms, WordFormEncoder) and forms.columns[0] in texts:
            words, first_word = texts[forms.columns[0]]
            assert isinstance(words, TextEncoder)
            for word, form in forms.parts(words):
                yield first_word + word, first_form + form


# The groups of features that each get one contribution: a user's column, or a word of a text.


class Group(NamedTuple):
    """Features that are explained together.

    Attributes
    ----------
    kind : str
        "word", "spelling", "descriptor", "embedding", "vector", or the kind of the column.
    word : str or None
        A text's term, or a molecule's substructure or descriptor. A substructure is a "word".
    features : list of int
    """

    column: str
    kind: str
    word: str | None
    features: list[int]


def feature_groups(encoding: TableEncoder, vectors: dict[str, int]) -> list[Group]:
    """Group a model's features. `vectors` has the length of each column of vectors."""
    nesting = Nesting(vectors=vectors)
    vector_of_part = {part: name for name in vectors for part in nesting.parts(name)}
    groups: dict[tuple[str, str, str | None], list[int]] = {}
    feature = 0
    for encoder in encoding.encoders:
        for position, column in enumerate(encoder.sources()):
            key: tuple[str, str, str | None] = (column, encoder.kind, None)
            if isinstance(encoder, WordFormEncoder):
                key = (column, "spelling", None)
            elif isinstance(encoder, TextEncoder):
                key = (column, "word", encoder.terms[position])
            elif isinstance(encoder, FingerprintEncoder):
                key = (column, "word", encoder.substructures[position])
            elif isinstance(encoder, DescriptorEncoder):
                key = (column, "descriptor", encoder.descriptors[position])
            elif column in vector_of_part:
                key = (vector_of_part[column], "vector", None)
            groups.setdefault(key, []).append(feature)
            feature += 1
    return [Group(*key, features) for key, features in groups.items()]


def group_of_feature(groups: list[Group]) -> Array:
    """Return the position in `groups` of each feature's group."""
    numbers = np.empty(sum(len(group.features) for group in groups), np.int64)
    for number, group in enumerate(groups):
        numbers[group.features] = number
    return numbers


#: A contribution under this share of a row's largest one is no reason.
LEAST_SHARE = 0.01
#: Decimals that are kept. Far later ones depend on which rows were worked on together.
_DECIMALS = 6
#: Encoded values that are this near count as equal.
_TIE = 1e-6
#: Scores whose contributions are held at once.
_BATCH = 1024


class ModelExplainer(Explainer):
    """An `Explainer` that knows what a model's features stand for.

    Attributes
    ----------
    groups : list of Group
        What each column of contributions belongs to.
    background : Background
    word_forms : WordForms
    """

    def __init__(self, model: "Model") -> None:
        if not model.encoding.encoders:
            raise InputError(
                "This model cannot be explained, because its pipeline encodes the columns itself; "
                "train on the classifier alone."
            )
        self._encoding = model.encoding
        self._encoders = {name: one for one in model.encoding.encoders for name in one.columns}
        self.groups = feature_groups(model.encoding, model.schema.vectors)
        self.background = model.background or Background.without_table(
            model.encoding, model.predictor
        )
        self._terciles = self.background.terciles.toarray()
        self.word_forms = WordForms(model.encoding, group_of_feature(self.groups))
        super().__init__(model.predictor, self.background.rows, self.word_forms.players)

    def explain(self, X: Matrix, rows: Array, outputs: Array) -> Contributions:
        values, totals = super().explain(X, rows, outputs)
        return Contributions(self.word_forms.credit(values, X[rows]), totals)

    def numbers(self, group: Group, encoded: Array) -> Array:
        """Return encoded values of a column of numbers in the column's own unit."""
        encoder = self._encoders[group.column]
        assert isinstance(encoder, NumberEncoder)
        position = encoder.columns.index(group.column)
        return encoded * encoder.span[position] + encoder.low[position]

    def categories(self, group: Group) -> list[str]:
        """Return the category that each of a group's features stands for."""
        encoder = self._encoders[group.column]
        assert isinstance(encoder, CategoryEncoder)
        spellings = self.background.spellings.get(group.column, {})
        return [spellings.get(key, key) or "blank" for key in encoder.categories]

    def reasons(self, table: Table, flagged: Array, most: int) -> list[dict[int, dict[str, Any]]]:
        """Return for each row of converted columns an account of each flagged label's score.

        In an account, the `baseline`, the contributions of the `reasons` and the `rest` add up to
        the `total`, which is the score on the stated `scale`.
        """
        accounts: list[dict[int, dict[str, Any]]] = [{} for _ in range(len(table))]
        all_rows, all_labels = np.nonzero(flagged)
        for batch in spans(len(all_rows), _BATCH):
            rows, positions = np.unique(all_rows[batch], return_inverse=True)
            cells = _Cells(table.take(rows))
            X = self._encoding.transform(cells.table)
            labels = all_labels[batch]
            values, totals = self.explain(X, positions, labels)
            for at, (row, label) in enumerate(zip(positions, labels.tolist(), strict=True)):
                encoded = to_dense(X[row]).ravel()
                reasons = [
                    self._reason(self.groups[group], cells, row, encoded) | {"contribution": value}
                    for group, value in _largest(values[at], most)
                ]
                accounts[rows[row]][label] = self._account(label, reasons, totals[at])
        return accounts

    def _account(self, label: int, reasons: list[dict[str, Any]], total: float) -> dict[str, Any]:
        baseline = _rounded(self.baseline[label])
        total = _rounded(total)
        rest = total - baseline - sum(reason["contribution"] for reason in reasons)
        sums = {"rest": _rounded(rest), "total": total}
        return {"scale": self.scale, "baseline": baseline, "reasons": reasons, **sums}

    def _reason(self, group: Group, cells: "_Cells", row: int, encoded: Array) -> dict[str, Any]:
        reason: dict[str, Any] = {"column": group.column}
        if group.kind == "word":
            return reason | {"word": group.word}
        if group.kind == "spelling":
            return reason | {"spelling": True}
        if group.kind == "embedding":
            return reason | {"embedding": True}
        if group.kind == "descriptor":
            return reason | {"descriptor": group.word, "level": self._level(group, encoded)}
        if group.kind not in ("number", "category", "date"):
            return reason
        cell = cells.get(group.column, row)
        if not cell_text(cell).strip():
            return reason | {"value": None}
        if group.kind != "number":
            return reason | {"value": _spelt(cell)}
        return reason | {"value": float(cell), "level": self._level(group, encoded)}

    def _level(self, group: Group, encoded: Array) -> str:
        (feature,) = group.features
        return _level(encoded[feature], *self._terciles[:, feature])


class _Cells:
    """A table whose columns are taken out once, and only if they are asked for."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._columns: dict[str, list[Any]] = {}

    def get(self, column: str, row: int) -> Any:
        if column not in self._columns:
            self._columns[column] = self.table.column(column).tolist()
        return self._columns[column][row]


def _level(value: float, lower: float, upper: float) -> str:
    """Place a value among the terciles. One that equals both is typical.

    >>> _level(1, 0, 1), _level(0, 0, 1), _level(0, 0, 0), _level(0.5, 0.4, 0.6)
    ('high', 'low', 'typical', 'typical')
    """
    is_high = value >= upper - _TIE
    is_low = value <= lower + _TIE
    if is_high == is_low:
        return "typical"
    return "high" if is_high else "low"


def _spelt(cell: Any) -> str:
    text = cell_text(cell).strip()
    return text.removesuffix(" 00:00:00") if isinstance(cell, pd.Timestamp) else text


def _largest(contributions: Matrix, most: int) -> list[tuple[int, float]]:
    """Return the groups that raise a score most, from its CSR row, with their contributions."""
    groups = contributions.indices
    values = contributions.data.round(_DECIMALS)
    order = np.lexsort((groups, -values))[:most]
    order = order[values[order] > LEAST_SHARE * values.max(initial=0)]
    return list(zip(groups[order].tolist(), values[order].tolist(), strict=True))


def _rounded(value: float) -> float:
    return round(float(value), _DECIMALS) + 0.0  # never -0.0


def spell_reasons(account: dict[str, Any]) -> str:
    """Return the reasons of an account in one line.

    >>> torque = {"column": "torque", "value": 68.2, "level": "high"}
    >>> spell_reasons({"reasons": [torque, {"column": "remark", "word": "noisy"}]})
    'torque = 68.2 (high); remark has "noisy"'
    """
    phrases = []
    for reason in account["reasons"]:
        column = reason["column"]
        if "word" in reason:
            phrases.append(f'{column} has "{reason["word"]}"')
        elif "spelling" in reason:
            phrases.append(f"{column} (rare words or punctuation)")
        elif "embedding" in reason:
            phrases.append(f"{column} (its meaning)")
        elif "descriptor" in reason:
            phrases.append(f'{column} has "{reason["descriptor"]}" ({reason["level"]})')
        elif "level" in reason:
            phrases.append(f"{column} = {_number(reason['value'])} ({reason['level']})")
        elif "value" not in reason:
            phrases.append(column)
        elif reason["value"] is None:
            phrases.append(f"{column} is blank")
        else:
            phrases.append(f"{column} = {reason['value']}")
    return "; ".join(phrases) or "no column raises this score above the usual"


def _number(value: float) -> str:
    return f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:.7g}"
