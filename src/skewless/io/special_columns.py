"""Settling what a data set does with its molecules and its texts, once its cells are read."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.io.files import PathLike
from skewless.io.kinds import TEXT_KINDS
from skewless.io.pretrained.model import EmbeddingModel
from skewless.io.smiles import check_molecules, looks_like_smiles, scaffolds
from skewless.table.names import Names, name_key
from skewless.table.raw import RawTable

if TYPE_CHECKING:
    from skewless.data.dataset import Dataset


def with_smiles(kinds: Mapping[str, str] | None, smiles: Names) -> dict[str, str]:
    """Return the argument `kinds`, with the columns of the argument `smiles` in it."""
    patterns = [smiles] if isinstance(smiles, str | int) else list(smiles or ())
    return dict(kinds or {}) | {str(pattern): "smiles" for pattern in patterns}


def means_scaffolds(groups: object, names: list[str]) -> bool:
    """Whether `groups` is the word "scaffold", and no column has that name."""
    is_word = isinstance(groups, str) and name_key(groups) == "scaffold"
    return is_word and "scaffold" not in map(name_key, names)


def molecule_notes(data: "Dataset", sheet: RawTable, fixed: Collection[str]) -> list[str]:
    """Check the columns of molecules, and point out any other whose kind is not `fixed`."""
    notes = []
    for name, kind in data.kinds.items():
        is_guessed_string = name not in fixed and kind in ("ngrams", "id", "category")
        if kind == "smiles":
            notes += check_molecules(sheet, data.features, name)
        elif is_guessed_string and looks_like_smiles(data.features, name):
            notes.append(
                f"{name!r} looks like SMILES; to learn from the molecules and not from how they "
                f'are spelt, say `smiles="{name}"`, which needs the extra [chemistry].'
            )
    return notes


def scaffold_groups(data: "Dataset") -> Array:
    """Return the scaffold of each row's molecule."""
    names = [name for name, kind in data.kinds.items() if kind == "smiles"]
    if len(names) != 1:
        named = f", not {listed(names)}" if names else ""
        raise InputError(
            f"There is no column 'scaffold', and to work out scaffolds, `smiles` must name one "
            f"column of molecules{named}."
        )
    return scaffolds(data.features, names[0])


def chosen_embedding(
    data: "Dataset", embed: bool, embedding_model: PathLike | None
) -> EmbeddingModel | None:
    """Return the model that the arguments of these names ask for, if they ask for one."""
    if not isinstance(embed, bool):
        raise InputError("`embed` is True or False; name a model in `embedding_model`.")
    if not embed and embedding_model is None:
        return None
    if not set(data.kinds.values()) & set(TEXT_KINDS):
        raise InputError(
            f"No column of {data.name} is read as text, so there is nothing to embed; name one in "
            '`kinds={...: "text"}`.'
        )
    return EmbeddingModel.named(embedding_model)
