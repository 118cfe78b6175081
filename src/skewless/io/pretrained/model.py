"""Which embedding model is meant, and where its files are."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from skewless.core.errors import InputError
from skewless.core.system import require_extra
from skewless.io.files import PathLike
from skewless.io.pretrained import files
from skewless.io.pretrained.files import HUB_NAME, REVISION, ModelFiles
from skewless.io.pretrained.recipe import MOST_TOKENS, POOLINGS, read_recipe

DEFAULT_NAME = "Xenova/all-MiniLM-L6-v2"
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"


@dataclass(frozen=True)
class EmbeddingModel:
    """All that a model file records of a pretrained model. The weights stay outside it.

    Attributes
    ----------
    name, revision : str
        Its name and commit on the Hugging Face Hub; or the name of its folder, and "".
    sha256 : str
        The checksum of its graph and its tokenizer.
    pooling : {"mean", "cls"}
        Whether a text's vector is the mean of its tokens' vectors, or the first of them.
    prefix : str
        What is put before each text.
    max_tokens : int
        The rest of a longer text is not embedded.
    folder : str
        The absolute path of the folder that the user named, or "".
    """

    name: str
    revision: str
    sha256: str
    pooling: str
    prefix: str
    max_tokens: int
    folder: str = ""

    @classmethod
    def named(cls, name_or_folder: PathLike | None) -> Self:
        """Describe the model that a user asks for, downloading it if need be."""
        require_extra("text")
        given = DEFAULT_NAME if name_or_folder is None else os.fspath(name_or_folder)
        own_folder = _own_folder(given)
        folder = own_folder or _fetched(given, DEFAULT_REVISION if given == DEFAULT_NAME else None)
        sha256 = files.read_files(folder, given).sha256()
        if own_folder:
            return cls(folder.name, "", sha256, *read_recipe(folder, folder.name), str(folder))
        return cls(given, folder.name, sha256, *read_recipe(folder, given))

    def moved_to(self, name_or_folder: PathLike) -> Self:
        """Return the same model, to be read from where the user says that it is."""
        require_extra("text")
        given = os.fspath(name_or_folder)
        if folder := _own_folder(given):
            return replace(self, folder=str(folder))
        revision = self.revision if given == self.name else None
        return replace(self, name=given, revision=_fetched(given, revision).name, folder="")

    def identity(self) -> tuple[object, ...]:
        """Return all that decides the embeddings, wherever the files are."""
        return self.sha256, self.pooling, self.prefix, self.max_tokens

    def is_consistent(self) -> bool:
        """Whether `named` could have made it. A model file can hold anything."""
        is_on_hub = bool(HUB_NAME.fullmatch(self.name) and REVISION.fullmatch(self.revision))
        has_source = bool(self.folder) or is_on_hub
        has_recipe = self.pooling in POOLINGS and 1 <= self.max_tokens <= MOST_TOKENS
        return has_source and has_recipe and len(self.prefix) <= 1000

    def read_files(self) -> ModelFiles:
        """Return the files, if they are the recorded ones. Only the default is ever downloaded."""
        require_extra("text")
        folder = self._find()
        contents = files.read_files(folder, str(folder))
        if contents.sha256() != self.sha256:
            raise InputError(
                f"The embedding model in {str(folder)!r} is not the {self.name!r} that training "
                "used, since its checksum differs; name a folder with the original files in "
                "`embedding_model`, or train again."
            )
        return contents

    def _find(self) -> Path:
        if Path(self.folder).is_absolute() and files.holds_model(Path(self.folder)):
            return Path(self.folder)
        if self.folder:
            raise InputError(
                f"This model needs the embedding model {self.name!r}, which is not in "
                f"{self.folder!r}; name the folder that holds it in `embedding_model`."
            )
        if (self.name, self.revision) == (DEFAULT_NAME, DEFAULT_REVISION):
            return _fetched(DEFAULT_NAME, DEFAULT_REVISION)
        if folder := files.cached_folder(self.name, self.revision):
            return folder
        raise InputError(
            f"This model needs the embedding model {self.name!r}, which is not on this machine; "
            f'if you trust it, say `embedding_model="{self.name}"` to download its revision '
            f"{self.revision}, or name a folder that holds it there."
        )

    def refuse_network_folder(self) -> None:
        """Refuse a folder that Windows would open on another host, if only a file names it."""
        if self.folder.replace("\\", "/").startswith(("//", "/?")):
            raise InputError(
                f"This model's embedding model was in the network folder {self.folder!r}, which "
                "is opened only if you name it in `embedding_model`."
            )


def _own_folder(given: str) -> Path | None:
    """Return the folder that the user means, or None for a name on the Hub."""
    folder = Path(given).expanduser()
    if given and folder.is_dir():
        return folder.resolve()
    if not HUB_NAME.fullmatch(given):
        raise InputError(
            f"`embedding_model` must be a folder, or a name on Hugging Face such as "
            f"{DEFAULT_NAME!r}, but {given!r} is neither."
        )
    return None


def _fetched(name: str, revision: str | None) -> Path:
    cached = files.cached_folder(name, revision) if revision else None
    return cached or files.download(name, revision)
