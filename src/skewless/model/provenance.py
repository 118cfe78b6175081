"""Where a model came from."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

import skewless
from skewless.data.dataset import Dataset, fingerprint


@dataclass(frozen=True)
class Provenance:
    """The release, the day and the data that made a model. `call` is its call in Python."""

    version: str
    date: str
    seed: int | None
    dataset: str
    rows: int
    data_sha256: str
    call: str

    @classmethod
    def of(cls, data: Dataset, seed: int | None, call: str) -> Self:
        """Describe a model that is being trained on `data` now."""
        today = datetime.now(UTC).date().isoformat()
        seed = seed if isinstance(seed, int) else None
        return cls(skewless.__version__, today, seed, data.name, len(data), fingerprint(data), call)
