"""Pretrained embedding models: which one is meant, where its files are, and how to use it."""

import errno
import hashlib
import json
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from skewless.core.errors import InputError
from skewless.core.system import require_extra
from skewless.core.types import PathLike

#: A model's name on the Hub, and the commit that is its revision.
HUB_NAME = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)
REVISION = re.compile(r"[0-9a-f]{40}")

_GRAPHS = ("onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_SETTINGS = (
    "config.json",
    "tokenizer_config.json",
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
)
#: The most that one ONNX file can hold.
_LARGEST_FILE = 2**31


class ModelFiles(NamedTuple):
    """The contents of the two files that decide what a model computes."""

    graph: bytes
    tokenizer: bytes

    def sha256(self) -> str:
        """Return the SHA-256 of the graph followed by the tokenizer."""
        digest = hashlib.sha256(self.graph)
        digest.update(self.tokenizer)
        return digest.hexdigest()


def _paths(folder: Path) -> list[Path]:
    """Return the graph and the tokenizer, or nothing unless both are ordinary files."""
    graphs = [folder / name for name in _GRAPHS if (folder / name).is_file()]
    return [graphs[0], folder / _TOKENIZER] if graphs and (folder / _TOKENIZER).is_file() else []


def holds_model(folder: Path) -> bool:
    """Whether a folder has the files that `read_files` needs."""
    try:
        return bool(_paths(folder))
    except OSError:  # a folder that may not be entered, or a name that no folder can have
        return False


def read_files(folder: Path, name: str) -> ModelFiles:
    """Read the model that the user knows by `name`."""
    paths = _paths(folder)
    if not paths:
        raise InputError(
            f"The embedding model {name!r} needs {_TOKENIZER} and {' or '.join(_GRAPHS)}; name "
            "one that was exported to ONNX in `embedding_model`."
        )
    if any(path.stat().st_size > _LARGEST_FILE for path in paths):
        raise InputError(f"The embedding model {name!r} is past the limit of 2 GB.")
    return ModelFiles(*(path.read_bytes() for path in paths))


def read_settings(folder: Path) -> dict[str, Any]:
    """Return the JSON files of settings by their names, with {} for each that is not there."""
    paths = {name: folder / name for name in _SETTINGS}
    return {
        name: json.loads(path.read_bytes()) if path.is_file() else {}
        for name, path in paths.items()
    }


def cached_folder(name: str, revision: str) -> Path | None:
    """Return the folder in which the Hub's client keeps a model, without using the network."""
    from huggingface_hub import try_to_load_from_cache

    tokenizer = try_to_load_from_cache(name, _TOKENIZER, revision=revision)
    if isinstance(tokenizer, str) and holds_model(Path(tokenizer).parent):
        return Path(tokenizer).parent
    return None


#: What the system says of a cache that is forbidden, read-only, full, or not a folder.
_CANNOT_WRITE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.ENOTDIR, errno.EEXIST)


def download(name: str, revision: str | None) -> Path:
    """Fetch a model into the cache of the Hub's client. The folder is named after the revision."""
    from huggingface_hub import constants, snapshot_download

    wanted = [*_GRAPHS, _TOKENIZER, *_SETTINGS]
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=wanted))
    except Exception as error:  # the client passes on the errors of its HTTP library
        if isinstance(error, OSError) and error.errno in _CANNOT_WRITE:
            raise InputError(
                f"The embedding model {name!r} cannot be saved in {constants.HF_HUB_CACHE} "
                f"({error.strerror}); set HF_HOME to a folder that you can write to, or name a "
                "folder that holds the model in `embedding_model`."
            ) from error
        raise InputError(
            f"The embedding model {name!r} is no folder here, and could not be downloaded from "
            f"Hugging Face ({type(error).__name__}); check the name and the connection, or name "
            "a folder that holds it in `embedding_model`."
        ) from error


POOLINGS = ("mean", "cls")
#: The tokens of a text that are read if the model states no number, and whatever it states.
USUAL_TOKENS = 256
MOST_TOKENS = 512

#: Words in the names of families whose exports often lack these settings.
_POOLING_OF_FAMILY = {"bge": "cls", "arctic": "cls", "mxbai": "cls"}
_PREFIX_OF_FAMILY = {"e5": "query: ", "nomic": "classification: "}
_POOLING_OF_KEY = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}


class Recipe(NamedTuple):
    """The fields of `EmbeddingModel` that have these names."""

    pooling: str
    prefix: str
    max_tokens: int


def read_recipe(folder: Path, name: str) -> Recipe:
    """Read the settings that sentence-transformers saves, or else go by the model's family."""
    try:
        settings = read_settings(folder)
        original_name = settings["config.json"].get("_name_or_path", "")
        words = re.split(r"[\W_]+", f"{Path(name).name} {Path(original_name).name}".lower())
        recipe = Recipe(_pooling(settings, words), _prefix(settings, words), _max_tokens(settings))
        unsupported = _unsupported(settings, recipe)
    except (ValueError, TypeError, AttributeError, KeyError) as error:
        raise InputError(
            f"The settings of the embedding model {name!r} are damaged ({error}); fetch it again."
        ) from None
    if unsupported:
        raise InputError(
            f"The embedding model {name!r} needs {unsupported}, which Skewless does not do; name "
            "one with plain mean or CLS pooling in `embedding_model`."
        )
    return recipe


def _of_family(table: dict[str, str], words: list[str], default: str) -> str:
    return next((table[word] for word in words if word in table), default)


def _pooling(settings: dict[str, Any], words: list[str]) -> str:
    stated = settings["1_Pooling/config.json"]
    if "pooling_mode" in stated:
        return str(stated["pooling_mode"])
    keys = [key for key in stated if key.startswith("pooling_mode_") and stated[key]]
    modes = [_POOLING_OF_KEY.get(key, key.removeprefix("pooling_mode_")) for key in keys]
    return " and ".join(modes) or _of_family(_POOLING_OF_FAMILY, words, "mean")


def _prefix(settings: dict[str, Any], words: list[str]) -> str:
    stated = settings["config_sentence_transformers.json"]
    prompts = {name.lower(): prompt for name, prompt in (stated.get("prompts") or {}).items()}
    default = (stated.get("default_prompt_name") or "").lower()
    prompt = prompts.get("classification") or prompts.get(default)
    return str(prompt or _of_family(_PREFIX_OF_FAMILY, words, ""))


def _max_tokens(settings: dict[str, Any]) -> int:
    limits = [
        settings["sentence_bert_config.json"].get("max_seq_length") or USUAL_TOKENS,
        settings["tokenizer_config.json"].get("model_max_length"),
        settings["config.json"].get("max_position_embeddings"),
    ]
    return int(min(MOST_TOKENS, *filter(None, limits)))


def _unsupported(settings: dict[str, Any], recipe: Recipe) -> str:
    """Name a step that we would otherwise leave out in silence."""
    if recipe.pooling not in POOLINGS:
        return f"{recipe.pooling!r} pooling"
    for module in settings["modules.json"]:
        step = module["type"].rpartition(".")[2]
        if step not in ("Transformer", "Pooling", "Normalize"):
            return f"a {step!r} step"
    if recipe.prefix and not settings["1_Pooling/config.json"].get("include_prompt", True):
        return "pooling without its prompt"
    if settings["config.json"].get("model_type", "").startswith(("qwen", "llama", "mistral")):
        return "pooling by its last token"
    return ""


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
        sha256 = read_files(folder, given).sha256()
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
        contents = read_files(folder, str(folder))
        if contents.sha256() != self.sha256:
            raise InputError(
                f"The embedding model in {str(folder)!r} is not the {self.name!r} that training "
                "used, since its checksum differs; name a folder with the original files in "
                "`embedding_model`, or train again."
            )
        return contents

    def _find(self) -> Path:
        if Path(self.folder).is_absolute() and holds_model(Path(self.folder)):
            return Path(self.folder)
        if self.folder:
            raise InputError(
                f"This model needs the embedding model {self.name!r}, which is not in "
                f"{self.folder!r}; name the folder that holds it in `embedding_model`."
            )
        if (self.name, self.revision) == (DEFAULT_NAME, DEFAULT_REVISION):
            return _fetched(DEFAULT_NAME, DEFAULT_REVISION)
        if folder := cached_folder(self.name, self.revision):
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
    cached = cached_folder(name, revision) if revision else None
    return cached or download(name, revision)
