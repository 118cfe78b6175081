"""The features of text. Each term is a span of characters, which is looked up by its hash."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np

from skewless.columns.keywords import KeywordEncoder
from skewless.columns.text import (
    NO_TERMS,
    NULL_WORDS,
    SubwordEncoder,
    Text,
    TextEncoder,
    WordPairEncoder,
)
from skewless.deploy.onnx.characters import (
    NOTHING,
    SPACE,
    Characters,
    any_whitespace,
    following,
    previous,
    runs,
)
from skewless.deploy.onnx.graph import Tensor, concatenate, where
from skewless.deploy.onnx.hashing import hash_of, hashes
from skewless.deploy.onnx.inputs import Inputs
from skewless.deploy.onnx.ragged import Entries, bincount

#: Up to this count, a term's logarithm is NumPy's own, so that a tree sees the very same value.
_TABLED_COUNTS = 100


class Terms(NamedTuple):
    """Spans of some characters."""

    text: Characters
    starts: Tensor
    stops: Tensor

    def kept(self, is_kept: Tensor) -> "Terms":
        return Terms(self.text, self.starts.compress(is_kept), self.stops.compress(is_kept))

    def find(self, positions: dict[str, int], width: int) -> Tensor:
        """Return row × `width` + feature for each term that has a feature."""
        table = {hash_of(term): position for term, position in positions.items()}
        features = hashes(self.text.codes, self.starts, self.stops).look_up(table)
        return (self.text.owners[self.starts] * width + features).compress(features >= 0)


def without_null_words(cells: Tensor, own: Text) -> Tensor:
    """Blank the cells such as NA that `Text` takes for missing values."""
    if not own.has_null_words:
        return cells
    words = "|".join(map(re.escape, sorted(NULL_WORDS)))
    return where(cells.matches(f"(?i){any_whitespace()}({words}){any_whitespace()}"), "", cells)


def _text(column: str, inputs: Inputs, lowercase: bool = True) -> Characters:
    """Return a column as `Text` parses it. Its encoders share that work."""
    own = inputs.model.schema.columns[column]
    assert isinstance(own, Text)

    def parse() -> Characters:
        text = Characters.of(without_null_words(inputs[column], own))
        text = text.stripped().mapped(_canonical).composed()
        return _lowered(text) if lowercase else text

    return inputs.graph.once(("text", column, lowercase), parse)


def _canonical(character: str) -> str:
    return unicodedata.normalize("NFC", character)


def _lowered(text: Characters) -> Characters:
    """Do what `str.lower` does. Only the Greek Σ depends on its neighbours: it ends a word as ς."""
    counted = (~text.marks(_is_case_ignorable)).nonzero()
    codes, is_cased = text.codes[counted], text.marks(_is_cased)[counted]
    ends_word = previous(is_cased, False) & ~following(is_cased, False)
    codes = text.codes.put(counted, where(codes.equals(ord("Σ")) & ends_word, ord("ς"), codes))
    return text.replaced(codes).mapped(str.lower)


def _is_cased(character: str) -> bool:
    return f"{character}Σ".lower().endswith("ς")


def _is_case_ignorable(character: str) -> bool:
    return f"A{character}Σ".lower().endswith("ς") and not _is_cased(character)


def _is_in_word(character: str) -> bool:
    r"""Whether `\w` matches it."""
    return character.isalnum() or character == "_"


def term_features(encoder: TextEncoder, inputs: Inputs) -> Tensor:
    """Return the features of words, or of character n-grams."""
    text = _text(encoder.columns[0], inputs, encoder.lowercase)
    if not encoder.longest:
        words = Terms(text, *runs(text.marks(_is_in_word)))
        return _tf_idf(encoder, words.kept(words.stops - words.starts >= encoder.shortest))
    text = text.squeezed(shortest=2)
    text = text.kept(~text.is_last())
    return _tf_idf(encoder, _ngrams(encoder, text, text.owners))


def subword_features(encoder: SubwordEncoder, inputs: Inputs) -> Tensor:
    text = _text(encoder.columns[0], inputs)
    is_ink = ~text.marks(str.isspace)
    padded = text.replaced(
        where(is_ink & ~previous(is_ink, False), SPACE, NOTHING),
        where(is_ink, text.codes, NOTHING),
        where(is_ink & ~following(is_ink, False), SPACE, NOTHING),
    )
    is_space = padded.codes.equals(SPACE)
    word_numbers = (is_space & previous(is_space, True)).cumsum()
    return _tf_idf(encoder, _ngrams(encoder, padded, word_numbers))


def word_pair_features(encoder: WordPairEncoder, inputs: Inputs) -> Tensor:
    text = _text(encoder.columns[0], inputs)
    is_ink = ~text.marks(str.isspace)
    in_word = text.marks(_is_in_word)
    ends_token = is_ink & ~(in_word & following(in_word, False))
    spaced = text.replaced(where(is_ink, text.codes, NOTHING), where(ends_token, SPACE, NOTHING))
    starts, stops = runs(~spaced.codes.equals(SPACE))
    pairs = Terms(spaced, starts[:-1], stops[1:])
    in_one_row = spaced.owners[pairs.starts].equals(spaced.owners[pairs.stops])
    return _tf_idf(encoder, pairs.kept(in_one_row)) * encoder.row_length


def keyword_features(encoder: KeywordEncoder, inputs: Inputs) -> Tensor:
    text = _text(encoder.columns[0], inputs)
    text = text.kept(~(text.codes.equals(ord("'")) | text.codes.equals(ord("’"))))
    starts, stops = runs(text.marks(str.isalnum))
    stems = {name[:-1]: at for name, at in encoder.positions.items() if name.endswith("*")}
    width = len(encoder.patterns)

    def find(all_stops: list[Tensor], positions: dict[str, int]) -> Tensor:
        terms = Terms(text, concatenate([starts] * len(all_stops)), concatenate(all_stops))
        return terms.find(positions, width)

    singular = stops - text.codes[stops - 1].equals(ord("s")).astype(int)
    cut_short = [stops.at_most(starts + length) for length in sorted(set(map(len, stems)))]
    found = [find([stops, singular], encoder.positions), find([stops, *cut_short], stems)]
    cells, _, _ = concatenate(found).unique()
    ones = inputs.graph.full(cells.length(), 1.0)
    return Entries(cells / width, cells.op("Mod", width), ones).dense(inputs.n_rows, width)


def _ngrams(encoder: TextEncoder, text: Characters, groups: Tensor) -> Terms:
    """Return the runs of characters that lie within one group, such as a row or a word."""
    starts, stops = [], []
    group_of_last = groups
    for length in range(1, encoder.longest + 1):
        if length >= encoder.shortest:
            starts.append(groups.equals(group_of_last).nonzero())
            stops.append(starts[-1] + length)
        group_of_last = following(group_of_last, -1)
    return Terms(text, concatenate(starts), concatenate(stops))


def _tf_idf(encoder: TextEncoder, terms: Terms) -> Tensor:
    width = len(encoder.terms)
    n_rows = terms.text.n_strings
    graph = n_rows.graph
    cells = terms.find({t: at for t, at in encoder.positions.items() if t != NO_TERMS}, width)
    if NO_TERMS in encoder.positions:
        n_terms = bincount(cells / width, graph.full(cells.length(), 1), n_rows)
        without_terms = n_terms.equals(0).nonzero()
        cells = concatenate([cells, without_terms * width + encoder.positions[NO_TERMS]])
    cells, _, counts = cells.unique()
    rows, features = cells / width, cells.op("Mod", width)
    tabled = graph.constant(np.log(np.arange(1, _TABLED_COUNTS + 1)))[
        counts.at_most(_TABLED_COUNTS) - 1
    ]
    logs = where(counts <= _TABLED_COUNTS, tabled, counts.astype(float).op("Log"))
    values = (logs + 1) * logs.like(encoder.idf)[features]
    lengths = bincount(rows, values * values, n_rows).op("Sqrt")
    return Entries(rows, features, values / lengths[rows]).dense(n_rows, width)
