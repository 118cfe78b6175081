"""Rare values, which a model keeps as hashes, so that its file does not spell them out."""

import hashlib
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from scipy import sparse

from skewless.core.types import Array, Matrix

#: A value is rare if fewer training rows than this have it, or fewer entities.
FEWEST_SPELT = 5
HASH_BYTES = 6
_PREFIX = "(hashed "


@lru_cache(maxsize=2**16)
def hashed(value: str) -> str:
    """Return what stands for a rare value in a model file, which must never change.

    >>> hashed("kowalski")
    '(hashed 97663e34ac6c)'
    """
    digest = hashlib.blake2s(value.encode(errors="surrogatepass"), digest_size=HASH_BYTES)
    return f"{_PREFIX}{digest.hexdigest()})"


def is_hashed(name: str) -> bool:
    """Whether a name came from `hashed`."""
    return name.startswith(_PREFIX)


def hash_bytes(name: str) -> bytes:
    """Return the hash in a name that came from `hashed`."""
    return bytes.fromhex(name[len(_PREFIX) : -1])


def count_names(what: str, names: Iterable[str]) -> dict[str, int]:
    """Count the names that are spelt out as `what`, and the others as "hashes"."""
    are_hashed = [is_hashed(name) for name in names]
    return {what: are_hashed.count(False), "hashes": are_hashed.count(True)}


def count_owners(X: Matrix, entities: Array | None) -> Array:
    """Count the rows that have each feature, or the entities, given each row's number."""
    has_feature = sparse.csr_matrix(X != 0, dtype=float)
    if entities is not None:
        rows = np.arange(len(entities))
        has_feature = sparse.csr_matrix((np.ones(len(rows)), (entities, rows))) @ has_feature
    return has_feature.getnnz(axis=0)
