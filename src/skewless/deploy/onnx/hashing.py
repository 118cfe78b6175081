"""The hash of `columns.rare`, in the graph. So a rare value is matched, yet never spelt out.

It is BLAKE2s, as Saarinen and Aumasson give it in "The BLAKE2 Cryptographic Hash and Message
Authentication Code". A 32-bit word is held in an int64, which every runtime can add.
"""

from collections.abc import Sequence

import numpy as np

from skewless.columns.rare import HASH_BYTES, hash_bytes, hashed, is_hashed
from skewless.core.types import Array
from skewless.deploy.onnx.graph import Tensor, concatenate, stack, where

_BLOCK_BYTES = 64
_WORD = 2**32
#: The first 32 bits of the fractions of the square roots of the first eight primes.
_START = (np.sqrt([2, 3, 5, 7, 11, 13, 17, 19]) % 1 * _WORD).astype(int)
#: The order in which each round reads the sixteen words of a block.
_ROUNDS = """
    0123456789abcdef ea489fd61c02b753 b8c052fdae367194 7931dcbe265a40f8 905724afe1bc683d
    2c6a0b834d75fe19 c51fed4a0763928b db7ec13950f4862a 6fe9b308c2d714a5 a2847615fb9e3cd0
"""
#: Half rounds × the two words that a mix takes × the four mixes.
_SCHEDULE = np.array([int(digit, 16) for digit in "".join(_ROUNDS.split())]).reshape(20, 4, 2).mT


def hash_of(name: str) -> int:
    """Return the integer that `hashes` gives for a category or a term, spelt out or hashed."""
    return int.from_bytes(hash_bytes(name if is_hashed(name) else hashed(name)), "little")


def hashes(codes: Tensor, starts: Tensor, stops: Tensor) -> Tensor:
    """Hash the characters from each start up to its stop."""
    graph = codes.graph
    data, offsets = _utf8(codes)
    first = offsets[starts]
    lengths = offsets[stops] - first
    data = concatenate([data, data.like(np.zeros(_BLOCK_BYTES, int))])

    def step(done: Tensor, unfinished: Tensor, states: Tensor) -> Sequence[Tensor]:
        own_lengths = lengths[unfinished]
        places = done + np.arange(_BLOCK_BYTES)[:, None]
        block = where(places < own_lengths, data[places + first[unfinished]], 0)
        done = done + _BLOCK_BYTES
        is_last = own_lengths <= done
        own = _compress(
            states[unfinished].op("Transpose"), block, own_lengths.at_most(done), is_last
        )
        return done, unfinished.compress(~is_last), states.put(unfinished, own.op("Transpose"))

    start = _START ^ [0x01010000 + HASH_BYTES, *[0] * 7]
    states = graph.full(starts.length(), 0).unsqueeze() + start
    state = [starts.like(0), graph.arange(starts.length()), states]
    *_, states = graph.loop(state, lambda done, unfinished, _: unfinished.length() > 0, step)
    upper = _low_bits(states.take(1, axis=1), 8 * HASH_BYTES - 32)
    return states.take(0, axis=1) + upper * _WORD


def _utf8(codes: Tensor) -> tuple[Tensor, Tensor]:
    """Return the bytes, and the offset of each character and of the end."""
    n_extra = (codes.unsqueeze() >= [0x80, 0x800, 0x10000]).astype(int).row_sums()
    n_after = n_extra - np.arange(4)
    shifted = codes.unsqueeze() / codes.like(64 ** np.arange(4))[n_after.at_least(0)]
    leading = shifted + codes.like([0, 0xC0, 0xE0, 0xF0])[n_extra]
    table = where(n_after.equals(n_extra), leading, _low_bits(shifted, 6) + 0x80)
    offsets = concatenate([codes.like([0]), n_extra.flatten() + 1]).cumsum()
    return table.compress(n_after >= 0), offsets


def _compress(state: Tensor, block: Tensor, n_bytes: Tensor, is_last: Tensor) -> Tensor:
    """Mix a block into the state. Each column is of one string."""
    words = block[np.arange(0, _BLOCK_BYTES, 4)]
    for place in range(1, 4):
        words = words + block[np.arange(place, _BLOCK_BYTES, 4)] * 256**place
    zeros = n_bytes * 0
    counters = stack([n_bytes, zeros, is_last.astype(int) * (_WORD - 1), zeros])
    rows = [
        state[:4],
        state[4:],
        zeros + _START[:4, None],
        _xor(counters, zeros + _START[4:, None]),
    ]

    def half_round(turn: Tensor, a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> Sequence[Tensor]:
        chosen = words[turn.like(_SCHEDULE)[turn]]
        for which, (first, second) in enumerate([(16, 12), (8, 7)]):
            a = _low_bits(a + b + chosen[which], 32)
            d = _rotated(_xor(d, a), first)
            c = _low_bits(c + d, 32)
            b = _rotated(_xor(b, c), second)
        # The mixes take columns and diagonals of the state in turn, so its rows slide to and fro.
        b, c, d = (row[turn.like(_slides(by))[turn]] for by, row in enumerate([b, c, d], 1))
        return turn + 1, a, b, c, d

    _, a, b, c, d = state.graph.loop(
        [state.like(0), *rows], lambda turn, *_: turn < len(_SCHEDULE), half_round
    )
    return _xor(state, concatenate([_xor(a, c), _xor(b, d)]))


def _slides(by: int) -> Array:
    return (np.arange(4) + np.resize([by, -by], len(_SCHEDULE))[:, None]) % 4


def _xor(first: Tensor, second: Tensor) -> Tensor:
    return first.op("BitwiseXor", second)


def _low_bits(words: Tensor, count: int) -> Tensor:
    return words.op("BitwiseAnd", 2**count - 1)


def _rotated(words: Tensor, bits: int) -> Tensor:
    return words / 2**bits + _low_bits(words, bits) * 2 ** (32 - bits)
