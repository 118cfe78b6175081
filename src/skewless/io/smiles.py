"""Columns of molecules, each spelt as a SMILES string."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from skewless.core.errors import InputError
from skewless.core.system import require_extra
from skewless.core.types import Array
from skewless.core.words import counted
from skewless.io.cells import BLANKS
from skewless.table.raw import RawTable, as_text
from skewless.table.table import Table

#: RDKit's `Mol`.
Molecule: TypeAlias = Any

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


def parse(smiles: str) -> Molecule | None:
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
    """Spell each row's molecule in the one way that RDKit does, with "" where there is none.

    The atoms then have one order, so even the rounding of a sum over them ignores the spelling.
    """
    require_extra("chemistry")
    strings = as_text(table.column(name)).tolist()
    return table.memo.get("canonical", strings, _canonical, "Reading molecules")


def _canonical(strings: list[str]) -> Iterable[str]:
    from rdkit import Chem

    for string in strings:
        molecule = parse(string)
        canonical = "" if molecule is None else Chem.MolToSmiles(molecule)
        # RDKit now and then refuses its own spelling, and the user's then stands.
        is_readable = canonical in ("", string) or parse(canonical) is not None
        yield canonical if is_readable else string


def unparsed_rows(table: Table, name: str) -> Array:
    """Return the rows whose cell is neither blank nor a molecule."""
    is_blank = as_text(table.column(name)).str.lower().isin(BLANKS).to_numpy()
    has_molecule = np.array([bool(smiles) for smiles in canonical_smiles(table, name)], bool)
    return np.flatnonzero(~is_blank & ~has_molecule)


def check_molecules(sheet: RawTable, table: Table, name: str) -> list[str]:
    """Refuse a column that is mostly not SMILES, and return a note on any rows that are not."""
    rows = unparsed_rows(table, name)
    n_molecules = sum(map(bool, canonical_smiles(table, name)))
    if len(rows) > n_molecules:
        cell = as_text(table.column(name)).iloc[rows[0]]
        raise sheet.fault(
            rows[0],
            f"{cell[:60]!r} is not SMILES, and nor is most of {name!r}; name the column of "
            "molecules in `smiles`.",
            name,
        )
    if n_molecules == 0:
        raise InputError(f"{name!r} is blank; name the column of molecules in `smiles`.")
    places = [sheet.place(row, name) for row in rows[:MOST_NAMED]]
    return [unparsed_message(name, len(rows), places)] if len(rows) else []


def record_unparsed(sheet: RawTable, table: Table, name: str) -> None:
    """Keep the places of new rows that are not SMILES, to report once the sheet is gone."""
    strings = as_text(table.column(name))
    places = table.memo.results(("unparsed", name))
    for row in unparsed_rows(table, name):
        places.setdefault(strings.iloc[row], []).append(sheet.place(row, name))


def unparsed_places(table: Table, name: str, rows: Array) -> list[str]:
    """Return the first places that `record_unparsed` kept for the strings of some rows."""
    places = table.memo.results(("unparsed", name))
    strings = as_text(table.column(name)).iloc[rows].unique()[:MOST_NAMED]
    return [place for string in strings for place in places.get(string, [])[:MOST_NAMED]]


def unparsed_notes(table: Table, kinds: Mapping[str, str]) -> list[str]:
    """Return a note for each column of molecules in which `record_unparsed` met other strings."""
    unparsed = {name: unparsed_rows(table, name) for name in kinds if kinds[name] == "smiles"}
    return [
        unparsed_message(name, len(rows), unparsed_places(table, name, rows))
        for name, rows in unparsed.items()
        if len(rows)
    ]


def unparsed_message(name: str, count: int, places: list[str]) -> str:
    """Say which rows are not molecules. A place is like "a.csv, line 7".

    >>> unparsed_message("smiles", 3, ["a.csv, line 7", "a.csv, line 9"])
    "RDKit cannot read 'smiles' in 3 rows, so it is a gap there: a.csv, line 7, 9 and 1 more."
    """
    numbers: dict[str, list[str]] = {}
    named = list(dict.fromkeys(places))[: min(count, MOST_NAMED)]
    for place in named:
        words, _, number = place.rpartition(" ")
        numbers.setdefault(words, []).append(number)
    lists = [f"{words} {', '.join(own)}" for words, own in numbers.items()]
    rest = f" and {count - len(named):,} more" if count > len(named) else ""
    where = f": {'; '.join(lists)}{rest}" if named else ""
    return f"RDKit cannot read {name!r} in {counted(count, 'row')}, so it is a gap there{where}."


def scaffolds(table: Table, name: str) -> Array:
    """Return each row's Bemis–Murcko scaffold: its rings, and the chains that join them.

    It is "" for a molecule without a ring, and for a row without a molecule.
    """
    molecules = canonical_smiles(table, name)
    return np.array(table.memo.get("scaffold", molecules, _scaffolds, "Finding scaffolds"), object)


def _scaffolds(strings: list[str]) -> Iterable[str]:
    from rdkit import Chem
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    for molecule in map(parse, strings):
        if molecule is None:
            yield ""
        else:
            Chem.RemoveStereochemistry(molecule)
            yield MurckoScaffoldSmiles(mol=molecule)


def looks_like_smiles(table: Table, name: str) -> bool:
    """Guess from the characters of the first rows, without RDKit."""
    if table.is_sparse or name in table.numeric:
        return False
    cells = as_text(table.column(name).iloc[:_SAMPLE_ROWS])
    strings = [cell for cell in cells.unique() if cell.lower() not in BLANKS]
    spelt_so = [string for string in strings if _SMILES.fullmatch(string[:LONGEST_SMILES])]
    structured = [string for string in spelt_so if _STRUCTURE.search(string[:LONGEST_SMILES])]
    return len(spelt_so) >= max(3, 0.8 * len(strings)) and len(structured) >= 0.3 * len(strings)
