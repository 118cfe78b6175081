"""The features of categories, which the graph matches in any spelling that the model does.

Training's own spellings are looked up directly. Any other cell is reduced to two hashes: that of
its `category_key`, and that of the key with a number written plainly, as 2134 for 02134.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from skewless.columns.category import (
    WHOLE_NUMBER,
    Category,
    CategoryEncoder,
    CategorySummary,
    rewritten,
)
from skewless.columns.number import Number
from skewless.columns.rare import is_hashed
from skewless.columns.target import TargetEncoder
from skewless.columns.text import Text
from skewless.core.arrays.targets import text_key
from skewless.deploy.onnx.characters import (
    NOTHING,
    Characters,
    any_whitespace,
    following,
    previous,
)
from skewless.deploy.onnx.graph import Tensor, concatenate, where
from skewless.deploy.onnx.hashing import hash_of, hashes
from skewless.deploy.onnx.inputs import Inputs
from skewless.deploy.onnx.text import without_null_words
from skewless.model.model import Model
from skewless.table.cells import BOOLEANS, NULLS

#: The position of a value that is no category, that may be several, or that a table does not list.
_UNSEEN = -1
_AMBIGUOUS = -2
_UNLISTED = -3
_DOT_ABOVE = 0x307
#: A number that stands for a category, as the diagnosis 250.01 does, has at most these decimals.
_MOST_DECIMALS = 8


def category_features(encoder: CategoryEncoder, inputs: Inputs) -> Tensor:
    positions = _positions(encoder, inputs).unsqueeze()
    return positions.equals(np.arange(len(encoder.categories))).astype(float)


def target_features(encoder: TargetEncoder, inputs: Inputs) -> Tensor:
    """The position of an unseen value is −1, and the last row of `lookup` is for those."""
    return inputs.graph.constant(encoder.lookup)[_positions(encoder, inputs)]


def _positions(encoder: CategoryEncoder, inputs: Inputs) -> Tensor:
    """Return each row's position among the categories. All columns share one search."""
    encoders = [
        one
        for one in inputs.model.encoding.encoders
        if isinstance(one, CategoryEncoder) and one.normalise == encoder.normalise
    ]
    key = ("categories", encoder.normalise)
    return inputs.graph.once(key, lambda: _find_all(encoders, inputs))[id(encoder)]


def _find_all(encoders: Sequence[CategoryEncoder], inputs: Inputs) -> dict[int, Tensor]:
    cells = [_strings(encoder.columns[0], inputs) for encoder in encoders]
    tables = [_Tables(encoder, inputs.model) for encoder in encoders]
    listed = [one.look_up(own.spellings, _UNLISTED) for one, own in zip(cells, tables, strict=True)]
    unlisted = concatenate(listed).equals(_UNLISTED).nonzero()
    no_hashes = inputs.graph.full(inputs.n_rows * len(encoders), 0).unsqueeze() + np.zeros(2, int)

    def hash_unlisted() -> Tensor:
        distinct, chosen, _ = concatenate(cells)[unlisted].unique()
        return no_hashes.put(unlisted, _two_hashes(distinct, encoders[0].normalise)[chosen])

    found = inputs.graph.branch(unlisted.length() > 0, hash_unlisted, no_hashes)
    found = found.op("Reshape", [len(encoders), -1, 2])
    positions = {}
    for at, (encoder, own) in enumerate(zip(encoders, tables, strict=True)):
        by_key = found[at].take(0, axis=1).look_up(_by_hash(own.keys), _UNLISTED)
        by_form = found[at].take(1, axis=1).look_up(_by_hash(own.plain_forms), _UNSEEN)
        by_hash = where(by_key > _UNLISTED, by_key, by_form)
        position = where(listed[at] > _UNLISTED, listed[at], by_hash)
        if _AMBIGUOUS in own.plain_forms.values():
            message = f"A value of {encoder.columns[0]!r} may be any of several categories"
            position = position.unless(position.equals(_AMBIGUOUS), message)
        positions[id(encoder)] = position
    return positions


def _strings(column: str, inputs: Inputs) -> Tensor:
    own = inputs.model.schema.columns[column]
    if isinstance(own, Number):
        return _written(inputs[column], column)
    return without_null_words(inputs[column], own) if isinstance(own, Text) else inputs[column]


def _written(numbers: Tensor, column: str) -> Tensor:
    """Write numbers that stand for categories. Any with too many decimals is written as unseen."""
    is_known = abs(numbers) < np.inf
    sizes = where(is_known, abs(numbers), 0)
    sizes = sizes.unless(sizes >= 2**53, f"A code in {column!r} is too long for a double")
    wholes = sizes.op("Floor")
    scale = 10**_MOST_DECIMALS
    decimals = ((sizes - wholes) * scale).op("Round")
    is_exact = ((wholes * scale + decimals) / scale).equals(sizes) | wholes.equals(sizes)
    decimals = decimals.astype(int)

    digits = numbers.graph.constant(np.array(list("0123456789"), object))
    parts = [
        where(numbers < 0, "-", ""),
        wholes.astype(int).astype(object),
        where(decimals > 0, ".", ""),
    ]
    for place in reversed(range(_MOST_DECIMALS)):
        rest = decimals.op("Mod", 10 ** (place + 1))
        parts.append(where(rest > 0, digits[rest / 10**place], ""))
    text = reduce(lambda start, end: start.op("StringConcat", end), parts)
    return where(is_known, where(is_exact, text, "(many decimals)"), "")


def _by_hash(positions: dict[str, int]) -> dict[int, int]:
    return {hash_of(name): position for name, position in positions.items()}


class _Tables:
    """The ways to a column's categories, in the order in which they are tried.

    Attributes
    ----------
    spellings : dict
        The position of each cell that needs no folding.
    keys : dict
        That of each key which the model spells out.
    plain_forms : dict
        That of each hashed category, and of each rewriting that `Category` restores.
    """

    def __init__(self, encoder: CategoryEncoder, model: Model) -> None:
        own = model.schema.columns[encoder.columns[0]]
        own = own if isinstance(own, Category) else Category()
        spelt = [name for name in encoder.categories if not is_hashed(name)]
        self.keys = {key: encoder.position(key) for key in [*spelt, *own.rewritable]}
        self.plain_forms = {name: at for name, at in encoder.positions.items() if is_hashed(name)}
        forms = {rewritten(key, own.is_boolean) or "" for key in own.rewritable}
        for form in sorted({*forms, *NULLS, "none", *BOOLEANS}):
            first, *others = own.readings(form, is_spelt=False)
            self.plain_forms[form] = _AMBIGUOUS if others else encoder.position(first)
        as_written = _training_spellings(encoder, model)
        self.spellings = {"": self.plain_forms[""]} | self.keys
        self.spellings |= {as_written[key]: self.keys[key] for key in spelt if key in as_written}


def _training_spellings(encoder: CategoryEncoder, model: Model) -> dict[str, str]:
    """Return how the training table wrote each category, where that is not its key."""
    summaries = model.reference.columns if model.reference else []
    for one, summary in zip(model.encoding.encoders, summaries, strict=False):
        if one is encoder and isinstance(summary, CategorySummary):
            return summary.spellings
    return {}


def _two_hashes(cells: Tensor, normalise: bool) -> Tensor:
    keys = _keys(cells, normalise)
    plain = _with_plain_numbers(keys)
    # One call hashes both, since each call takes about a millisecond however few its strings.
    owners = concatenate([keys.owners, plain.owners + keys.n_strings])
    both = Characters(concatenate([keys.codes, plain.codes]), owners, keys.n_strings * 2)
    return hashes(both.codes, *both.spans()).op("Reshape", [2, -1]).op("Transpose")


def _keys(cells: Tensor, normalise: bool) -> Characters:
    """Do what `category_key` does."""
    text = Characters.of(cells)
    is_whole = cells.matches(any_whitespace() + WHOLE_NUMBER.pattern + any_whitespace())
    is_point = text.codes.equals(ord("."))
    is_fraction = is_whole[text.owners] & (is_point | text.follows(is_point))
    text = text.kept(~is_fraction | text.is_last())
    if not normalise:
        return text.mapped(str.casefold).stripped().squeezed()
    text = text.mapped(_folded)
    is_second_dot = text.codes.equals(_DOT_ABOVE) & previous(text.codes, 0).equals(ord("i"))
    return text.kept(~is_second_dot).composed().stripped().squeezed()


def _folded(character: str) -> str:
    """Fold a character between two others, so that a space is not stripped."""
    return text_key(f"0{character}0")[1:-1]


def _with_plain_numbers(keys: Characters) -> Characters:
    """Rewrite each key that is a decimal number: +01,50 becomes 1.5, and .5 becomes 0.5."""
    codes = keys.codes
    is_digit = (codes >= ord("0")) & (codes <= ord("9"))
    is_figure = is_digit & (codes > ord("0"))
    is_mark = codes.equals(ord(".")) | codes.equals(ord(","))
    is_plus, is_minus = codes.equals(ord("+")), codes.equals(ord("-"))
    is_sign = (is_plus | is_minus) & previous(keys.is_last(), True)
    n_others = keys.count(~(is_digit | is_mark | is_sign | keys.is_last()))
    is_number = n_others.equals(0) & (keys.count(is_mark) <= 1) & (keys.count(is_digit) > 0)

    in_fraction = is_mark | keys.follows(is_mark)
    is_leading = is_digit & ~in_fraction & ~keys.follows(is_figure) & following(is_digit, False)
    is_trailing = in_fraction & ~keys.precedes(is_figure) & ~keys.is_last()
    is_spare = is_plus | (is_minus & ~keys.precedes(is_figure)) | is_leading | is_trailing
    plain = where(is_spare & ~is_figure, NOTHING, where(is_mark, ord("."), codes))
    lacks_zero = is_mark & ~previous(is_digit, False)
    in_number = is_number[keys.owners]
    return keys.replaced(
        where(in_number & lacks_zero, ord("0"), NOTHING), where(in_number, plain, codes)
    )
