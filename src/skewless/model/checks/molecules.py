"""Columns of molecules: strings that are none, new gaps, and unfamiliar chemistry."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from skewless.columns.molecule import FingerprintEncoder, molecule_features
from skewless.core.types import Array
from skewless.io.smiles import MOST_NAMED, unparsed_message, unparsed_places, unparsed_rows
from skewless.model.checks.base import Summary, new_gaps
from skewless.model.checks.finding import Finding
from skewless.model.checks.shares import MEDIUM, Share, change, cohens_h
from skewless.table.table import Table

#: A molecule is strange if more of its substructures are unknown than in this share of training's.
_FAMILIAR = 0.95


@dataclass(frozen=True, eq=False)
class MoleculeCounts:
    """Counts of rows, and the `places` of the first that are `unparsed`."""

    rows: int
    molecules: int
    strange: int
    unparsed: int
    places: list[str]

    def __add__(self, earlier: "MoleculeCounts") -> "MoleculeCounts":
        sums = {name: vars(earlier)[name] + own for name, own in vars(self).items()}
        sums["places"] = list(dict.fromkeys(sums["places"]))[:MOST_NAMED]
        return MoleculeCounts(**sums)


@dataclass(frozen=True, eq=False)
class MoleculeSummary(Summary):
    """How many of a molecule's substructures are usually not in the fingerprint.

    Attributes
    ----------
    most_unknown : float
        The share of unknown substructures above which a molecule is strange.
    rows, molecules, strange : int
        The training rows, those that had a molecule, and the strange ones among those.
    """

    rows: int
    molecules: int
    most_unknown: float
    strange: int

    @classmethod
    def fit(cls, table: Table, encoder: FingerprintEncoder) -> Self:
        """Summarise the training rows."""
        # The rarest substructures would be unknown had the molecule being judged been left out.
        is_known = encoder.frequencies > encoder.frequencies.min(initial=len(table))
        unknown = _unknown_shares(table, encoder.columns[0], encoder.identifiers[is_known])
        most_unknown = float(np.quantile(unknown, _FAMILIAR)) if len(unknown) else 1.0
        return cls(len(table), len(unknown), most_unknown, int((unknown > most_unknown).sum()))

    def count(self, table: Table, encoder: FingerprintEncoder) -> MoleculeCounts:
        name = encoder.columns[0]
        unknown = _unknown_shares(table, name, encoder.identifiers)
        strange = int((unknown > self.most_unknown).sum())
        unparsed = unparsed_rows(table, name)
        places = unparsed_places(table, name, unparsed)
        return MoleculeCounts(len(table), len(unknown), strange, len(unparsed), places)

    def is_consistent(self, encoder: FingerprintEncoder) -> bool:
        return 0 <= self.strange <= self.molecules <= self.rows

    def findings(
        self, counts: MoleculeCounts, encoder: FingerprintEncoder, alpha: float
    ) -> Iterator[Finding]:
        name = encoder.columns[0]
        if counts.unparsed:
            size = float(cohens_h(Share(counts.unparsed, counts.rows), Share(0, 1)))
            message = unparsed_message(name, counts.unparsed, counts.places)
            yield Finding(name, "unparsed", message, size)
        gaps = Share(counts.rows - counts.molecules - counts.unparsed, counts.rows)
        yield from new_gaps(name, gaps, Share(self.rows - self.molecules, self.rows), alpha)
        seen = Share(counts.strange, counts.molecules)
        expected = Share(self.strange, self.molecules)
        if (size := float(change(seen, expected, MEDIUM, alpha))) > 0:
            message = (
                f"The chemistry of {name!r} has moved: {seen} of its molecules have many "
                f"substructures that the model does not know, against {expected} in training."
            )
            yield Finding(name, "chemistry", message, size)


def _unknown_shares(table: Table, name: str, known: Array) -> Array:
    """Return, for each row that has a molecule, the share of its substructures not in `known`."""
    rows = [features.identifiers for features in molecule_features(table, name)]
    sizes = np.array([len(identifiers) for identifiers in rows])
    is_unknown = ~np.isin(np.concatenate(rows), known)
    unknown = np.bincount(np.repeat(np.arange(len(rows)), sizes), is_unknown, len(rows))
    return unknown[sizes > 0] / sizes[sizes > 0]
