"""Strings as code points, so that the graph can fold their case, split them and hash them.

No ONNX operator gives the characters of a string. But Unique sorts strings and StringConcat joins
them, which is enough to find each next character by binary search.
"""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from skewless.core.types import Array, Matrix
from skewless.deploy.onnx.graph import Tensor, concatenate, stack, where
from skewless.deploy.onnx.ragged import bincount, entries_of, ranges

#: The ranges of code points that the graph can read. Beyond U+FFFF, Unicode has assigned no others
#: but for private use. The last one is no character, and sorts after them all.
_READABLE = [(0, 0xD800), (0xE000, 0x33480), (0xE0000, 0xE01F0), (0x10FFFF, 0x110000)]
_CODE_POINTS = 0x110000
_ASCII = 128
#: The most characters in a row without a space. The search takes time with the square of this.
LONGEST_WORD = 10_000
#: The most accents that compose with one letter.
_MOST_ACCENTS = 3
SPACE = ord(" ")
#: In `Characters.replaced`, this stands for no character.
NOTHING = -1


@cache
def alphabet() -> str:
    """Return the characters that the graph can read, in order."""
    return "".join(chr(code) for bounds in _READABLE for code in range(*bounds))


@cache
def _letters() -> Array:
    return np.array(list(alphabet()), object)


@cache
def any_whitespace() -> str:
    """Return a regular expression for a run of what Python takes for whitespace."""
    return "[{}]*".format("".join(rf"\x{{{ord(c):x}}}" for c in alphabet() if c.isspace()))


@dataclass(frozen=True, eq=False)
class Characters:
    """The characters of some strings, one after another. A space is added to the end of each.

    Attributes
    ----------
    codes : Tensor
        The code point of each character.
    owners : Tensor
        The string that each is of.
    n_strings : Tensor
    """

    codes: Tensor
    owners: Tensor
    n_strings: Tensor

    @classmethod
    def of(cls, strings: Tensor) -> Self:
        """Read a vector of strings. A word that occurs several times is spelt out only once."""
        graph = strings.graph
        padded, counts = graph.node("StringSplit", [strings], [object, int], delimiter=" ")
        # Runtimes differ on whether an empty string has one part or none.
        padded = concatenate([padded, graph.full(strings.length(), "").unsqueeze()], axis=1)
        n_words = counts.at_least(1)
        owners, places = ranges(graph.arange(strings.length()) * padded.length(1), n_words)
        words, chosen, _ = padded.flatten()[places].unique()
        codes, lengths = _spell(words)
        of_words, places = ranges(lengths.cumsum(exclusive=True)[chosen], lengths[chosen])
        return cls(codes[places], owners[of_words], strings.length())

    def marks(self, test: Callable[[str], object]) -> Tensor:
        """Mark the characters that pass a test, which is run now on the whole alphabet."""
        bounds = _bounds(test)
        graph = self.codes.graph

        def table() -> Tensor:
            changes = graph.constant(np.resize([1, -1], len(bounds)))
            return (
                bincount(graph.constant(bounds), changes, changes.like(_CODE_POINTS + 1)).cumsum()
                > 0
            )

        return graph.once(test, table)[self.codes]

    def is_last(self) -> Tensor:
        """Mark the space that ends each string."""
        return ~self.owners.equals(following(self.owners, -1))

    def count(self, is_marked: Tensor) -> Tensor:
        """Count the marked characters of each string."""
        return bincount(self.owners, is_marked.astype(int), self.n_strings)

    def follows(self, is_marked: Tensor) -> Tensor:
        """Mark the characters that have a marked one anywhere before them in their string."""
        in_earlier_strings = self.count(is_marked).cumsum(exclusive=True)
        return is_marked.cumsum(exclusive=True) > in_earlier_strings[self.owners]

    def precedes(self, is_marked: Tensor) -> Tensor:
        """Mark the characters that have a marked one anywhere after them in their string."""
        return is_marked.cumsum() < self.count(is_marked).cumsum()[self.owners]

    def kept(self, is_kept: Tensor) -> Self:
        """Drop the other characters."""
        return type(self)(
            self.codes.compress(is_kept), self.owners.compress(is_kept), self.n_strings
        )

    def replaced(self, *codes: Tensor) -> Self:
        """Put some characters in the place of each. Any of them may be `NOTHING`."""
        owners = stack([self.owners] * len(codes), axis=1)
        table = stack(codes, axis=1)
        return type(self)(table, owners, self.n_strings).kept(table > NOTHING)

    def mapped(self, change: Callable[[str], str]) -> Self:
        """Replace each character by what a function makes of it, which may be several or none."""
        changed, spellings = _changes(change)
        chosen = self.codes.look_up(changed, default=len(changed))
        found = entries_of(spellings, chosen)
        codes = where(found.values.equals(NOTHING), self.codes[found.rows], found.values)
        return type(self)(codes, self.owners[found.rows], self.n_strings)

    def composed(self) -> Self:
        """Join each accent to the letter before it, where Unicode's NFC has one character."""
        pairs = _compositions()

        def step(turn: Tensor, codes: Tensor, owners: Tensor) -> Sequence[Tensor]:
            joined = (codes * _CODE_POINTS + following(codes, SPACE)).look_up(pairs)
            is_kept = previous(joined, NOTHING).equals(NOTHING)
            codes = where(joined > NOTHING, joined, codes)
            return turn + 1, codes.compress(is_kept), owners.compress(is_kept)

        state = [self.codes.like(0), self.codes, self.owners]
        _, codes, owners = self.codes.graph.loop(state, lambda turn, *_: turn < _MOST_ACCENTS, step)
        return type(self)(codes, owners, self.n_strings)

    def stripped(self) -> Self:
        """Drop the whitespace at either end of each string, but for the added space."""
        is_ink = ~self.marks(str.isspace)
        return self.kept(is_ink | (self.follows(is_ink) & self.precedes(is_ink)) | self.is_last())

    def squeezed(self, shortest: int = 1) -> Self:
        """Replace each run of whitespace by one space, if it has `shortest` characters: 1 or 2."""
        is_blank = self.marks(str.isspace) & ~self.is_last()
        goes_on = is_blank & previous(is_blank, False)
        is_run = is_blank if shortest == 1 else is_blank & following(is_blank, False)
        return self.replaced(where(goes_on, NOTHING, where(is_run, SPACE, self.codes)))

    def spans(self) -> tuple[Tensor, Tensor]:
        """Return where each string starts and stops, without its added space."""
        stops = self.is_last().nonzero()
        return previous(stops, -1) + 1, stops


def previous(values: Tensor, fill: int) -> Tensor:
    """Return the value before each one, and `fill` for the first."""
    return concatenate([values.like([fill]), values])[:-1]


def following(values: Tensor, fill: int) -> Tensor:
    """Return the value after each one, and `fill` for the last."""
    return concatenate([values, values.like([fill])])[1:]


def runs(is_marked: Tensor) -> tuple[Tensor, Tensor]:
    """Return where each run of marked characters starts and stops."""
    starts = is_marked & ~previous(is_marked, False)
    ends = is_marked & ~following(is_marked, False)
    return starts.nonzero(), ends.nonzero() + 1


def _spell(words: Tensor) -> tuple[Tensor, Tensor]:
    """Return the code points of the words, with a space after each, and how many each has."""
    graph = words.graph
    letters = graph.constant(_letters())
    n_letters = len(alphabet())

    def step(position: Tensor, unread: Tensor, prefixes: Tensor, found: Tensor) -> Sequence[Tensor]:
        message = f"A string has over {LONGEST_WORD:,} characters without a space"
        own = words[unread.unless(position >= LONGEST_WORD, message)]
        ranks = _next_letters(own, prefixes, letters)
        message = "A string has a code point that Unicode has not assigned"
        ranks = ranks.unless(ranks.equals(n_letters - 1), message)
        found = concatenate([found, _packed(unread, position, _code_points(ranks))])
        prefixes = prefixes.op("StringConcat", letters[ranks])
        has_more = ~prefixes.equals(own)
        return position + 1, unread.compress(has_more), prefixes.compress(has_more), found

    everyone = graph.arange(words.length())
    spaces = _packed(everyone, everyone.like(LONGEST_WORD), everyone.like(SPACE))
    unread = (~words.equals("")).nonzero()
    state = [unread.like(0), unread, graph.full(unread.length(), ""), spaces]
    *_, found = graph.loop(state, lambda position, unread, *_: unread.length() > 0, step)
    found, _, _ = found.unique()
    of_words = found / ((LONGEST_WORD + 1) * _CODE_POINTS)
    lengths = bincount(of_words, graph.full(found.length(), 1), words.length())
    return found.op("Mod", _CODE_POINTS), lengths


def _packed(words: Tensor, position: Tensor, codes: Tensor) -> Tensor:
    """Make one integer of each character, which sorts by its word and then by its position."""
    return (words * (LONGEST_WORD + 1) + position) * _CODE_POINTS + codes


def _next_letters(words: Tensor, prefixes: Tensor, letters: Tensor) -> Tensor:
    """Find, for each word, the last letter with which its prefix does not sort after it."""
    graph = words.graph
    own = graph.arange(words.length())

    def halve(low: Tensor, high: Tensor) -> Sequence[Tensor]:
        middle = (low + high) / 2
        guesses = prefixes.op("StringConcat", letters[middle])
        _, order, _ = concatenate([words, guesses]).unique()
        is_past = order[own + words.length()] > order[own]
        return where(is_past, low, middle), where(is_past, middle, high)

    high = where(words.matches(r"[\x00-\x7f]*"), _ASCII, len(alphabet()))
    return graph.loop([high * 0, high], lambda low, high: (high - low > 1).any(), halve)[0]


def _code_points(ranks: Tensor) -> Tensor:
    """Turn positions in the alphabet into code points, by adding the gaps between its ranges."""
    for (_, stop), (start, _) in pairwise(_READABLE):
        ranks = where(ranks >= stop, ranks + (start - stop), ranks)
    return ranks


@cache
def _bounds(test: Callable[[str], object]) -> Array:
    """Return the code points at which the characters start and stop passing a test."""
    passes = np.zeros(_CODE_POINTS, bool)
    passes[[ord(character) for character in alphabet() if test(character)]] = True
    return np.flatnonzero(np.diff(passes, prepend=False, append=False))


@cache
def _changes(change: Callable[[str], str]) -> tuple[dict[int, int], Matrix]:
    """Number the code points that a function changes, and list what it gives for each.

    One more row, which holds `NOTHING`, is for all the others.
    """
    changed = {ord(c): [*map(ord, new)] for c in alphabet() if (new := change(c)) != c}
    rows = [*changed.values(), [NOTHING]]
    codes = [code for row in rows for code in row]
    places = [place for row in rows for place in range(len(row))]
    spellings = sparse.csr_matrix((codes, places, np.cumsum([0, *map(len, rows)])))
    return {code: row for row, code in enumerate(changed)}, spellings


@cache
def _compositions() -> dict[int, int]:
    """Return the character that each pair of a letter and an accent composes to."""
    pairs = {}
    for character in alphabet():
        parts = unicodedata.normalize("NFD", character)
        letter, accent = unicodedata.normalize("NFC", parts[:-1]), parts[-1]
        if len(letter) == 1 and unicodedata.normalize("NFC", letter + accent) == character:
            pairs[ord(letter) * _CODE_POINTS + ord(accent)] = ord(character)
    return pairs
