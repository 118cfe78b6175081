"""Columns of molecules, each written as a SMILES string."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.columns.base import ColumnEncoder
from skewless.core.errors import InputError
from skewless.core.system import require_extra
from skewless.core.types import Array, Matrix
from skewless.core.words import listed
from skewless.io.smiles import Molecule, canonical_smiles, parse
from skewless.table.table import Table

# What RDKit computes for one molecule: its substructures and its descriptors.


#: A substructure is an atom with all that lies within so many bonds of it.
RADIUS = 2
#: A model records the features of this molecule, to tell whether another RDKit computes the same.
REFERENCE_MOLECULE = "CCN(C)C(=O)[C@H](O)Cc1c[nH]c2cc(Cl)c(S(=O)(=O)N3CCOCC3)nc12"

_SURFACES_BY_CHARGE = [f"PEOE_VSA{number}" for number in range(1, 15)]
#: The cheaper of RDKit's descriptors. The others, such as qed and Ipc, take several times as long.
DESCRIPTORS = (
    *("MolWt", "HeavyAtomCount", "NumValenceElectrons", "NumRadicalElectrons", "FractionCSP3"),
    *("MolLogP", "MolMR", "TPSA", "LabuteASA", "HallKierAlpha", "Kappa1", "Kappa2"),
    *("Chi0", "Chi0n", "Chi0v", "Chi1", "Chi1n", "Chi1v"),
    *("MaxPartialCharge", "MinPartialCharge", "MaxAbsPartialCharge", "MinAbsPartialCharge"),
    *("MaxEStateIndex", "MinEStateIndex", "MinAbsEStateIndex"),
    *("NHOHCount", "NOCount", "NumHAcceptors", "NumHDonors", "NumHeteroatoms"),
    *("NumRotatableBonds", "NumAmideBonds", "NumAtomStereoCenters"),
    *("RingCount", "NumHeterocycles", "NumBridgeheadAtoms", "NumSpiroAtoms"),
    *(
        f"Num{saturation}{ring}"
        for saturation in ("Aliphatic", "Aromatic", "Saturated")
        for ring in ("Carbocycles", "Heterocycles", "Rings")
    ),
    *_SURFACES_BY_CHARGE,
    *(f"SMR_VSA{number}" for number in range(1, 11)),
    *(f"SlogP_VSA{number}" for number in range(1, 13)),
    *(f"EState_VSA{number}" for number in range(1, 12)),
    *(f"VSA_EState{number}" for number in range(1, 11)),
)


class Features(NamedTuple):
    """One molecule's Morgan identifiers, how often each occurs, and its descriptors."""

    identifiers: Array
    counts: Array
    descriptors: Array


@cache
def known_descriptors() -> dict[str, Callable[[Molecule], float]]:
    """Return every descriptor of the installed RDKit, by name."""
    from rdkit.Chem import Descriptors

    return dict(Descriptors.descList)


@cache
def _morgan() -> Any:
    from rdkit.Chem import rdFingerprintGenerator

    return rdFingerprintGenerator.GetMorganGenerator(radius=RADIUS)


def molecule_features(
    table: Table, name: str, descriptors: Sequence[str] = DESCRIPTORS
) -> list[Features]:
    """Return each row's features. A row without a molecule has no substructures, and only NaN."""

    def compute_all(strings: list[str]) -> list[Features]:
        return [compute(smiles, descriptors) for smiles in strings]

    molecules = canonical_smiles(table, name)
    return table.memo.get(
        ("features", *descriptors),
        molecules,
        compute_all,
        "Describing molecules",
        in_processes=True,
    )


def compute(smiles: str, descriptors: Sequence[str] = DESCRIPTORS) -> Features:
    """Return the features of one molecule."""
    from rdkit import rdBase

    molecule = parse(smiles)
    if molecule is None:
        return Features(
            np.empty(0, np.int64), np.empty(0, np.int32), np.full(len(descriptors), np.nan)
        )
    counts = _morgan().GetSparseCountFingerprint(molecule).GetNonzeroElements()
    with rdBase.BlockLogs():
        values = _describe(molecule, descriptors)
    values[~np.isfinite(values)] = np.nan
    identifiers = np.array(list(counts), np.int64)
    return Features(identifiers, np.array(list(counts.values()), np.int32), values)


def _describe(molecule: Molecule, descriptors: Sequence[str]) -> Array:
    from rdkit.Chem.rdMolDescriptors import PEOE_VSA_

    functions = known_descriptors()
    # Asked for one by one, each of these would compute the whole histogram again.
    surfaces = dict(zip(_SURFACES_BY_CHARGE, PEOE_VSA_(molecule), strict=False))
    values = [
        surfaces[name] if name in surfaces else functions[name](molecule) for name in descriptors
    ]
    return np.array(values, np.float64)


def spell_substructures(smiles: str, identifiers: Iterable[int]) -> dict[int, str]:
    """Spell some of a molecule's substructures as SMARTS patterns."""
    from rdkit.Chem.rdFingerprintGenerator import AdditionalOutput

    molecule = parse(smiles)
    output = AdditionalOutput()
    output.AllocateBitInfoMap()
    _morgan().GetSparseCountFingerprint(molecule, additionalOutput=output)
    occurrences = output.GetBitInfoMap()
    return {one: _spell_environment(molecule, *occurrences[one][0]) for one in identifiers}


def _spell_environment(molecule: Molecule, centre: int, radius: int) -> str:
    from rdkit import Chem

    bonds = Chem.FindAtomEnvironmentOfRadiusN(molecule, radius, centre, enforceSize=False)
    if not bonds:
        return _spell_atom(molecule.GetAtomWithIdx(centre))
    atoms: set[int] = set()
    for bond in map(molecule.GetBondWithIdx, bonds):
        atoms |= {bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()}
    symbols = ["*"] * molecule.GetNumAtoms()
    for number in atoms:
        symbols[number] = _spell_atom(molecule.GetAtomWithIdx(number))
    return Chem.MolFragmentToSmiles(
        molecule, sorted(atoms), list(bonds), symbols, isomericSmiles=False, canonical=False
    )


def _spell_atom(atom: Any) -> str:
    """Give its element, its hydrogens, any charge, and R if it is in a ring but not aromatic."""
    is_aromatic = atom.GetIsAromatic()
    symbol = atom.GetSymbol().lower() if is_aromatic else atom.GetSymbol()
    charge = f"{atom.GetFormalCharge():+}" if atom.GetFormalCharge() else ""
    ring = "R" if atom.IsInRing() and not is_aromatic else ""
    return f"[{symbol}H{atom.GetTotalNumHs()}{charge}{ring}]"


def rdkit_version() -> str:
    """Return the version of the installed RDKit."""
    import rdkit

    return rdkit.__version__


# Molecules as counts of their substructures.


MOST_SUBSTRUCTURES = 2048


@dataclass(frozen=True)
class FingerprintEncoder(ColumnEncoder):
    """A Morgan count fingerprint, as log(1 + count) of training's commonest substructures.

    Keeping the commonest, in place of folding all into a fixed width, gives each feature one
    meaning. See Dablander, Hanser, Lambiotte and Morris, "Sort & Slice: a simple and superior
    alternative to hash-based folding for extended-connectivity fingerprints".

    Attributes
    ----------
    identifiers, frequencies : arrays
        RDKit's number for each substructure, and the training rows that have it.
    scale : float
        The factor that gives training's rows a mean squared length of 1, as a text has.
    substructures : list of str
        Each as a SMARTS pattern. A number after it tells apart those that are spelt alike.
    rdkit, reference
        The version of RDKit in training, and its identifiers for `REFERENCE_MOLECULE`.
    """

    kind: ClassVar = "fingerprint"
    identifiers: Array
    frequencies: Array
    scale: float
    substructures: list[str]
    rdkit: str
    reference: list[int]

    @classmethod
    def fit(cls, table: Table, columns: list[str]) -> Self:
        rows = [features.identifiers for features in molecule_features(table, columns[0])]
        identifiers, first_entries, frequencies = np.unique(
            np.concatenate(rows), return_index=True, return_counts=True
        )
        kept = np.argsort(-frequencies, kind="stable")[:MOST_SUBSTRUCTURES]
        kept = kept[frequencies[kept] >= 2]
        row_of_entry = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
        molecules = canonical_smiles(table, columns[0])
        examples = [molecules[row] for row in row_of_entry[first_entries[kept]]]
        names = _names(identifiers[kept].tolist(), examples)
        unscaled = cls(
            columns, identifiers[kept], frequencies[kept], 1.0, names, rdkit_version(), _reference()
        )
        mean_square = np.square(unscaled.transform(table).data).sum() / len(table)
        return replace(unscaled, scale=float(mean_square or 1) ** -0.5)

    def reads(self, kind: str) -> bool:
        return kind == "smiles"

    def feature_names(self) -> list[str]:
        return [f"{self.columns[0]}: {name}" for name in self.substructures]

    def is_consistent(self) -> bool:
        return super().is_consistent() and self._positions.is_unique

    def check_installed(self) -> None:
        require_extra("chemistry")
        if _reference() != self.reference:
            raise InputError(
                f"RDKit {rdkit_version()} numbers substructures otherwise than RDKit "
                f"{self.rdkit!r}, with which this model was trained; install that, or train again."
            )

    @cached_property
    def _positions(self) -> pd.Index:
        return pd.Index(self.identifiers)

    def transform(self, table: Table) -> Matrix:
        molecules = molecule_features(table, self.columns[0])
        shape = (len(molecules), len(self.identifiers))
        if not molecules:
            return sparse.csr_matrix(shape)
        rows = np.repeat(np.arange(len(molecules)), [len(one.counts) for one in molecules])
        counts = np.concatenate([one.counts for one in molecules])
        identifiers = np.concatenate([one.identifiers for one in molecules])
        features = self._positions.get_indexer(identifiers)
        is_known = features >= 0
        places = (rows[is_known], features[is_known])
        return sparse.csr_matrix((self.scale * np.log1p(counts[is_known]), places), shape=shape)


def _reference() -> list[int]:
    return sorted(compute(REFERENCE_MOLECULE, ()).identifiers.tolist())


def _names(identifiers: list[int], examples: list[str]) -> list[str]:
    """Spell each substructure as it stands in its example, which is a molecule that has it."""
    by_example: dict[str, list[int]] = {}
    for identifier, example in zip(identifiers, examples, strict=True):
        by_example.setdefault(example, []).append(identifier)
    spellings: dict[int, str] = {}
    for example, own in by_example.items():
        spellings |= spell_substructures(example, own)
    uses: Counter[str] = Counter()
    names = []
    for identifier in identifiers:
        spelling = spellings[identifier]
        uses[spelling] += 1
        names.append(spelling if uses[spelling] == 1 else f"{spelling} ({uses[spelling]})")
    return names


# Molecules as descriptors: numbers such as weight, polar surface and the count of rings.


#: The share of training's molecules at each end that is left out of a descriptor's range.
_TAIL = 0.001


@dataclass(frozen=True)
class DescriptorEncoder(ColumnEncoder):
    """RDKit's descriptors, scaled so that a few giant molecules do not squeeze the rest.

    Each value goes through arcsinh, which is like a logarithm but takes any sign. A gap becomes
    the median, and a value beyond the range is clipped to it.

    Attributes
    ----------
    descriptors : list of str
        Their names in RDKit.
    fill, low, span : arrays
        The median and the range of each, after arcsinh.
    scale : float
        What each range is mapped to. It gives the descriptors a total variance of at most 1, so
        that together they weigh no more than the fingerprint.
    rdkit, reference
        The version of RDKit in training, and its values for `REFERENCE_MOLECULE`.
    """

    kind: ClassVar = "descriptors"
    descriptors: list[str]
    fill: Array
    low: Array
    span: Array
    scale: float
    rdkit: str
    reference: Array

    @classmethod
    def fit(cls, table: Table, columns: list[str]) -> Self:
        values = _values(table, columns[0], DESCRIPTORS)
        values[:, np.isnan(values).all(axis=0)] = 0
        quantiles: Array = np.nanquantile(values, [0, _TAIL, 0.5, 1 - _TAIL, 1], axis=0)
        least, low, median, high, most = quantiles
        is_rare = low == high
        low[is_rare] = least[is_rare]
        high[is_rare] = most[is_rare]
        span = np.where(high > low, high - low, 1)
        reference = compute(REFERENCE_MOLECULE).descriptors
        names = list(DESCRIPTORS)
        unscaled = cls(columns, names, median, low, span, 1.0, rdkit_version(), reference)
        total_variance = float(unscaled.transform(table).var(axis=0).sum())
        return replace(unscaled, scale=max(total_variance, 1) ** -0.5)

    def reads(self, kind: str) -> bool:
        return kind == "smiles"

    def feature_names(self) -> list[str]:
        return [f"{self.columns[0]}: {name}" for name in self.descriptors]

    def is_consistent(self) -> bool:
        are_distinct = len(set(self.descriptors)) == len(self.descriptors)
        return are_distinct and super().is_consistent() and bool((self.span > 0).all())

    def check_installed(self) -> None:
        require_extra("chemistry")
        advice = f"install RDKit {self.rdkit!r}, with which this model was trained, or train again."
        if missing := [name for name in self.descriptors if name not in known_descriptors()]:
            raise InputError(
                f"RDKit {rdkit_version()} lacks the descriptors {listed(missing)}; {advice}"
            )
        reference = compute(REFERENCE_MOLECULE, self.descriptors).descriptors
        if changed := list(compress(self.descriptors, ~np.isclose(reference, self.reference))):
            warnings.warn(
                f"RDKit {rdkit_version()} computes {listed(changed)} in another way, so scores "
                f"may differ a little; {advice}",
                stacklevel=3,
            )

    def transform(self, table: Table) -> Matrix:
        values = _values(table, self.columns[0], self.descriptors)
        filled = np.where(np.isnan(values), self.fill, values)
        return self.scale * np.clip((filled - self.low) / self.span, 0, 1)


def _values(table: Table, name: str, descriptors: Sequence[str]) -> Array:
    rows = [features.descriptors for features in molecule_features(table, name, descriptors)]
    return np.arcsinh(np.reshape(rows, (len(rows), len(descriptors))))
