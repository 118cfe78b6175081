"""Columns of molecules as SMILES: parsed by RDKit, and encoded as fingerprints and descriptors."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import compress
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.columns.base import (
    ColumnEncoder,
    ColumnType,
    FeatureGroup,
    Reason,
)
from skewless.columns.number import NumberGroup, tercile_name
from skewless.columns.rare import FEWEST_SPELT, count_names, hashed
from skewless.columns.raw import RawColumn
from skewless.columns.summary import Finding, Summary, more_missing
from skewless.columns.text import TermGroup
from skewless.core.arrays.rounding import rounded_outward
from skewless.core.errors import InputError
from skewless.core.system import require_extra
from skewless.core.types import Array, Matrix
from skewless.core.words import counted, listed
from skewless.stats.shares import MEDIUM, Share, change, cohens_h
from skewless.table.cells import NULLS, Cells, as_text, cell_text
from skewless.table.raw import Place
from skewless.table.table import Table

#: RDKit's `Mol`.
Mol: TypeAlias = Any

#: More than this is not read, since the work on a molecule grows with the cube of its atoms.
MOST_ATOMS = 500
LONGEST_SMILES = 2000
#: The rows that a message names. It counts the rest.
MOST_NAMED = 20

_ATOM = r"\[\d*[A-Za-z*][^\[\]\s]*\]|Br|Cl|[BCNOPSFIbcnops*]"
_SMILES = re.compile(rf"(?:{_ATOM})(?:{_ATOM}|[-=#$:/\\.()%\d])*+")
#: Letters alone may be a word or a sequence of DNA. These are a branch, a bond or a ring.
_STRUCTURE = re.compile(r"[(=#\[]|[A-Za-z](\d).*[A-Za-z]\1")
_SAMPLE_ROWS = 200


def parse_smiles(smiles: str) -> Mol | None:
    """Return the molecule that a string spells, or None if there is none within the limits."""
    from rdkit import Chem, rdBase

    # RDKit would read only as far as a space or a foreign character, and drop the rest.
    if not (0 < len(smiles) <= LONGEST_SMILES and smiles.isascii() and smiles.isprintable()):
        return None
    options = Chem.SmilesParserParams()
    options.parseName = False
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles, options)
    return molecule if molecule is not None and molecule.GetNumAtoms() <= MOST_ATOMS else None


def canonical_smiles(table: Table, name: str) -> list[str]:
    """Write each row's molecule in the one way that RDKit does, with "" where there is none.

    The atoms then have one order, so even the rounding of a sum over them ignores the spelling.
    """
    require_extra("chemistry")
    strings = as_text(table.column(name)).tolist()
    return table.memo.get("canonical", strings, _canonical, "Reading molecules")


def _canonical(strings: list[str]) -> Iterable[str]:
    from rdkit import Chem

    for string in strings:
        molecule = parse_smiles(string)
        canonical = "" if molecule is None else Chem.MolToSmiles(molecule)
        # RDKit now and then refuses its own spelling, and the user's then stands.
        is_readable = canonical in ("", string) or parse_smiles(canonical) is not None
        yield canonical if is_readable else string


def unparsed_rows(table: Table, name: str) -> Array:
    """Return the rows whose cell is neither blank nor a molecule."""
    is_blank = as_text(table.column(name)).str.lower().isin(NULLS).to_numpy()
    has_molecule = np.array([bool(smiles) for smiles in canonical_smiles(table, name)], bool)
    return np.flatnonzero(~is_blank & ~has_molecule)


def unparsed_places(table: Table, name: str, rows: Array) -> list[Place]:
    """Return where some of these rows stood in their file, as `Molecule.parse` recorded it."""
    places = table.memo.results(("unparsed", name))
    strings = as_text(table.column(name)).iloc[rows].unique()[:MOST_NAMED]
    return [place for string in strings for place in places.get(string, [])[:MOST_NAMED]]


def unparsed_message(name: str, count: int, places: list[Place]) -> str:
    """Say which rows are not molecules.

    >>> unparsed_message("smiles", 3, [Place("a.csv", "line", 7), Place("a.csv", "line", 9)])
    "RDKit cannot read 'smiles' in 3 rows, so it is missing there: a.csv, line 7, 9 and 1 more."
    """
    numbers: dict[str, list[str]] = {}
    named = list(dict.fromkeys(places))[: min(count, MOST_NAMED)]
    for file, unit, number in named:
        numbers.setdefault(f"{file or 'The table'}, {unit}", []).append(str(number))
    lists = [f"{words} {', '.join(own)}" for words, own in numbers.items()]
    rest = f" and {count - len(named):,} more" if count > len(named) else ""
    where = f": {'; '.join(lists)}{rest}" if named else ""
    return f"RDKit cannot read {name!r} in {counted(count, 'row')}, so it is missing there{where}."


def scaffolds(table: Table, name: str) -> Array:
    """Return each row's Bemis–Murcko scaffold: its rings, and the chains that join them.

    It is "" for a molecule without a ring, and for a row without a molecule.
    """
    molecules = canonical_smiles(table, name)
    return np.array(table.memo.get("scaffold", molecules, _scaffolds, "Finding scaffolds"), object)


def _scaffolds(strings: list[str]) -> Iterable[str]:
    from rdkit import Chem
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    for molecule in map(parse_smiles, strings):
        if molecule is None:
            yield ""
        else:
            Chem.RemoveStereochemistry(molecule)
            yield MurckoScaffoldSmiles(mol=molecule)


#: A substructure is an atom with all that lies within so many bonds of it.
RADIUS = 2
#: A model records the features of this molecule, to tell whether another RDKit computes the same.
REFERENCE_MOLECULE = "CCN(C)C(=O)[C@H](O)Cc1c[nH]c2cc(Cl)c(S(=O)(=O)N3CCOCC3)nc12"
#: Since format 5 it records these too, because a change may touch only one sort of atom or ring.
VARIED_MOLECULES = (
    "Cn1cnc2c1c(=O)n(C)c(=O)n2C",  # substituted aromatic nitrogens
    "CC(=O)Oc1ccccc1C(=O)O",  # an ester and an acid
    "C[N+](C)(C)CC(=O)[O-].[Na+].[Br-]",  # charges and a salt
    "N#Cc1ccc([N+](=O)[O-])cc1C(F)(F)F",  # nitrile, nitro and fluorine
    "NC(=N)NCCC[C@H](N)C(=O)NC(=O)NO",  # guanidine, imide and hydroxamic acid
    "CSc1nnc(-c2ccco2)s1",  # sulphur and oxygen in aromatic rings
    "CCOP(=S)(O)O/N=C/C=C\\CI",  # phosphorus, iodine and double bonds with stereochemistry
    "O=C1OC2(CC3CCC2C3)CN1",  # a spiro atom and bridgeheads
    "C1CCCCCOC(=O)CCCCC1",  # a large ring
    "[2H]C([O])[Si](C)(C)c1ccccc1B(O)O",  # an isotope, a radical, silicon and boron
)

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
def known_descriptors() -> dict[str, Callable[[Mol], float]]:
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

    molecule = parse_smiles(smiles)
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


def _describe(molecule: Mol, descriptors: Sequence[str]) -> Array:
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

    molecule = parse_smiles(smiles)
    output = AdditionalOutput()
    output.AllocateBitInfoMap()
    _morgan().GetSparseCountFingerprint(molecule, additionalOutput=output)
    occurrences = output.GetBitInfoMap()
    return {one: _spell_environment(molecule, *occurrences[one][0]) for one in identifiers}


def _spell_environment(molecule: Mol, centre: int, radius: int) -> str:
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
        Each as a SMARTS pattern. A number after it tells apart those that are spelt alike. In a
        model, the rare ones are hashes of their identifiers.
    rdkit, reference
        The version of RDKit in training, and its identifiers for `REFERENCE_MOLECULE`.
    varied : dict
        Its identifiers for each of `VARIED_MOLECULES`.
    """

    kind: ClassVar = "fingerprint"
    counts_terms: ClassVar = True
    identifiers: Array
    frequencies: Array
    scale: float
    substructures: list[str]
    rdkit: str
    reference: list[int]
    varied: dict[str, list[int]] = field(default_factory=dict)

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
        varied = {smiles: _identifiers(smiles) for smiles in VARIED_MOLECULES}
        check = (rdkit_version(), _identifiers(REFERENCE_MOLECULE), varied)
        unscaled = cls(columns, identifiers[kept], frequencies[kept], 1.0, names, *check)
        mean_square = np.square(unscaled.transform(table).data).sum() / len(table)
        return replace(unscaled, scale=float(mean_square or 1) ** -0.5)

    def groups(self, spellings: Mapping[str, str]) -> list[FeatureGroup]:
        names = enumerate(self.substructures)
        return [TermGroup(self.columns[0], [at], name, _spell_hashed) for at, name in names]

    def concealed(self, table: Table, entities: Array | None) -> Self:
        """Hash the rare substructures. Groups of molecules are scaffolds, so rows are counted."""
        parts = zip(self.substructures, self.identifiers, self.frequencies, strict=True)
        names = [name if rows >= FEWEST_SPELT else hashed(str(one)) for name, one, rows in parts]
        return replace(self, substructures=names)

    def names_held(self) -> dict[str, int]:
        return count_names("substructures", self.substructures)

    def feature_names(self) -> list[str]:
        return [f"{self.columns[0]}: {name}" for name in self.substructures]

    def is_consistent(self) -> bool:
        return super().is_consistent() and self._positions.is_unique

    def check_installed(self) -> None:
        require_extra("chemistry")
        recorded = self.varied | {REFERENCE_MOLECULE: self.reference}
        if any(_identifiers(smiles) != own for smiles, own in recorded.items()):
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


def _spell_hashed(cell: object, name: str) -> str:
    """Spell the substructure of a cell's molecule that has this hash."""
    smiles = cell_text(cell).strip()
    found = [one for one in compute(smiles, ()).identifiers.tolist() if hashed(str(one)) == name]
    return spell_substructures(smiles, found)[found[0]] if found else name


def _identifiers(smiles: str) -> list[int]:
    return sorted(compute(smiles, ()).identifiers.tolist())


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


#: The share of training's molecules at each end that is left out of a descriptor's range.
_TAIL = 0.001


@dataclass(frozen=True)
class DescriptorEncoder(ColumnEncoder):
    """RDKit's descriptors, scaled so that a few giant molecules do not squeeze the rest.

    Each value goes through arcsinh, which is like a logarithm but takes any sign. A missing one is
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
    varied : dict
        Its values for each of `VARIED_MOLECULES`, with 0 for a missing one.
    """

    kind: ClassVar = "descriptors"
    descriptors: list[str]
    fill: Array
    low: Array
    span: Array
    scale: float
    rdkit: str
    reference: Array
    varied: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def fit(cls, table: Table, columns: list[str]) -> Self:
        values = _values(table, columns[0], DESCRIPTORS)
        values[:, np.isnan(values).all(axis=0)] = 0
        quantiles: Array = np.nanquantile(values, [0, _TAIL, 0.5, 1 - _TAIL, 1], axis=0)
        least, low, median, high, most = quantiles
        is_rare = low == high
        low[is_rare] = least[is_rare]
        high[is_rare] = most[is_rare]
        low, high = rounded_outward(low, high)  # or an end could be one molecule's own value
        span = np.where(high > low, high - low, 1)
        reference = compute(REFERENCE_MOLECULE).descriptors
        names = list(DESCRIPTORS)
        varied = {smiles: _checked_values(smiles, names) for smiles in VARIED_MOLECULES}
        unscaled = cls(columns, names, median, low, span, 1.0, rdkit_version(), reference, varied)
        total_variance = float(unscaled.transform(table).var(axis=0).sum())
        return replace(unscaled, scale=max(total_variance, 1) ** -0.5)

    def groups(self, spellings: Mapping[str, str]) -> list[FeatureGroup]:
        names = enumerate(self.descriptors)
        return [DescriptorGroup(self.columns[0], [at], name) for at, name in names]

    def feature_names(self) -> list[str]:
        return [f"{self.columns[0]}: {name}" for name in self.descriptors]

    def is_consistent(self) -> bool:
        are_distinct = len(set(self.descriptors)) == len(self.descriptors)
        if any(values.shape != self.reference.shape for values in self.varied.values()):
            return False
        return are_distinct and super().is_consistent() and bool((self.span > 0).all())

    def check_installed(self) -> None:
        require_extra("chemistry")
        advice = f"install RDKit {self.rdkit!r}, with which this model was trained, or train again."
        if missing := [name for name in self.descriptors if name not in known_descriptors()]:
            raise InputError(
                f"RDKit {rdkit_version()} lacks the descriptors {listed(missing)}; {advice}"
            )
        recorded = self.varied | {REFERENCE_MOLECULE: self.reference}
        computed = [_checked_values(smiles, self.descriptors) for smiles in recorded]
        are_same: Array = np.all(np.isclose(computed, list(recorded.values())), axis=0)
        if changed := list(compress(self.descriptors, ~are_same)):
            warnings.warn(
                f"RDKit {rdkit_version()} computes {listed(changed)} in another way, so scores "
                f"may differ; {advice}",
                stacklevel=3,
            )

    def transform(self, table: Table) -> Matrix:
        values = _values(table, self.columns[0], self.descriptors)
        filled = np.where(np.isnan(values), self.fill, values)
        return self.scale * np.clip((filled - self.low) / self.span, 0, 1)


def _checked_values(smiles: str, descriptors: Sequence[str]) -> Array:
    return np.nan_to_num(compute(smiles, descriptors).descriptors)


def _values(table: Table, name: str, descriptors: Sequence[str]) -> Array:
    rows = [features.descriptors for features in molecule_features(table, name, descriptors)]
    return np.arcsinh(np.reshape(rows, (len(rows), len(descriptors))))


#: A molecule is strange if more of its substructures are unknown than in this share of training's.
_FAMILIAR = 0.95


@dataclass(frozen=True, eq=False)
class MoleculeCounts:
    """Counts of rows, and the `places` of the first that are `unparsed`."""

    rows: int
    molecules: int
    strange: int
    unparsed: int
    places: list[Place]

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

    kind: ClassVar = "molecule"
    rows: int
    molecules: int
    most_unknown: float
    strange: int

    @classmethod
    def fit(cls, table: Table, encoder: FingerprintEncoder) -> Self:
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
        missing = Share(counts.rows - counts.molecules - counts.unparsed, counts.rows)
        yield from more_missing(name, missing, Share(self.rows - self.molecules, self.rows), alpha)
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


@dataclass(frozen=True, eq=False)
class DescriptorGroup(NumberGroup):
    """One descriptor, which is told only as high, typical or low."""

    def reason(self, cell: Any, encoded: Array, terciles: Array) -> Reason:
        level = tercile_name(encoded[0], *terciles[:, 0])
        phrase = f'{self.column} has "{self.word}" ({level})'
        return Reason({"descriptor": self.word, "level": level}, phrase)

    def curve_points(self, explained: Array, others: Array) -> None:
        return None


@dataclass(frozen=True)
class Molecule(ColumnType):
    """SMILES strings. This kind needs RDKit, so it is only ever hinted at, and never guessed."""

    kind: ClassVar = "smiles"
    plural: ClassVar = "molecules"
    encoders: ClassVar = {FingerprintEncoder: MoleculeSummary, DescriptorEncoder: None}

    @classmethod
    def hint(cls, column: RawColumn) -> str | None:
        strings = [cell[:LONGEST_SMILES] for cell in column.sample[:_SAMPLE_ROWS]]
        fitting = [string for string in strings if _SMILES.fullmatch(string)]
        structured = [string for string in fitting if _STRUCTURE.search(string)]
        if len(fitting) < max(3, 0.8 * len(strings)) or len(structured) < 0.3 * len(strings):
            return None
        return (
            f"{column.name!r} looks like SMILES; to learn from the molecules and not from their "
            f'characters, say `smiles="{column.name}"`, which needs the extra [chemistry].'
        )

    def fit_parse(self, column: RawColumn) -> tuple[Self, Cells]:
        table, name = column.raw.table, column.name
        unparsed = unparsed_rows(table, name)
        n_molecules = sum(map(bool, canonical_smiles(table, name)))
        if len(unparsed) > n_molecules:
            cell = column.text[unparsed[0]].as_py()
            raise column.error(
                cell,
                f"{cell[:60]!r} is not SMILES, and nor is most of {name!r}; name the column of "
                "molecules in `smiles`.",
            )
        return self, self.parse(column)

    def parse(self, column: RawColumn) -> Cells:
        table, name = column.raw.table, column.name
        unparsed = unparsed_rows(table, name)
        places = table.memo.results(("unparsed", name))
        for row in unparsed:
            places.setdefault(column.text[row].as_py(), []).append(column.raw.place(row, name))
        if len(unparsed):
            first = [column.raw.place(row, name) for row in unparsed[:MOST_NAMED]]
            column.notes.append(unparsed_message(name, len(unparsed), first))
        return column.strings()

    def precompute(self, table: Table, name: str) -> None:
        molecule_features(table, name)
