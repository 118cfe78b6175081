"""Opening a model file."""

from collections.abc import Callable, Mapping
from dataclasses import is_dataclass, replace
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from scipy import sparse

from skewless.columns.base import ColumnEncoder, ColumnType
from skewless.columns.embeddings import EmbeddingEncoder
from skewless.columns.kinds import summaries_by_encoder, types_by_kind
from skewless.columns.summary import Summary
from skewless.columns.target import TargetEncoder
from skewless.core.errors import InputError
from skewless.core.types import Array, Matrix, PathLike
from skewless.labels.codec import LabelCodec
from skewless.labels.styles import CODECS
from skewless.model import archive
from skewless.model.migrations import migrate
from skewless.model.model import Model
from skewless.predictors.base import Predictor
from skewless.predictors.kinds import PREDICTORS

#: The only classes that a file can choose between, by their `kind`.
_FAMILIES: dict[type, Callable[[], Mapping[str, Any]]] = {
    ColumnType: types_by_kind,
    ColumnEncoder: lambda: {one.kind: one for one in summaries_by_encoder()},
    Summary: lambda: {one.kind: one for one in summaries_by_encoder().values() if one},
    LabelCodec: lambda: CODECS,
    Predictor: lambda: PREDICTORS,
}
_field_types = cache(get_type_hints)


def rebuild(expected: Any, value: Any) -> Any:
    """Return `value` as the type that is expected, or raise TypeError or KeyError."""
    container = get_origin(expected)
    if container in (UnionType, Union):
        return rebuild(_matching(get_args(expected), value), value)
    if not _matches(expected, value):
        raise TypeError(f"it has {type(value).__name__} in the wrong place")
    if container is list:
        return [rebuild(get_args(expected)[0], item) for item in value]
    if container is dict:
        return {key: rebuild(get_args(expected)[1], item) for key, item in value.items()}
    if not is_dataclass(expected):
        return value
    saved = dict(value)
    if expected in _FAMILIES:
        expected = _FAMILIES[expected]()[saved.pop("kind")]
    elif hasattr(expected, "kind"):
        del saved["kind"]
    types = _field_types(expected)
    return expected(**{name: rebuild(types[name], item) for name, item in saved.items()})


def _matching(choices: tuple[Any, ...], value: Any) -> Any:
    return next((choice for choice in choices if _matches(choice, value)), choices[0])


def _matches(expected: Any, value: Any) -> bool:
    if expected == Matrix:
        return sparse.issparse(value) or isinstance(value, np.ndarray)
    if expected == Array:
        return isinstance(value, np.ndarray)
    if is_dataclass(expected):
        return isinstance(value, dict)
    if expected is float:
        return isinstance(value, int | float) and bool(np.isfinite(value))
    return isinstance(value, get_origin(expected) or expected)


#: What a file with the wrong contents can provoke.
_FAULTS = (LookupError, TypeError, ValueError, AttributeError, RecursionError, OverflowError)


def load(path: PathLike, *, embedding_model: PathLike | None = None) -> Model:
    """Open a model that this release or an earlier one saved. No code in the file is run.

    Parameters
    ----------
    path : str or path
    embedding_model : str or path, optional
        For a model with sentence embeddings: the folder that holds its embedding model now, or
        that model's name on Hugging Face, to download it. Without this, nothing is downloaded
        but the default embedding model.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If the file is not a model, is damaged, or comes from a newer release; or if an extra or
        the embedding model that it needs is missing, or that model's checksum differs.

    Examples
    --------
    >>> import tempfile
    >>> import skewless as sk
    >>> data = sk.read(sk.make_sample(200), labels="faults")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sk.train(data, "plain").save(f"{folder}/model.skw")
    ...     sk.load(f"{folder}/model.skw")
    <Model 'plain': 8 columns, 4 labels>
    """
    model = _with_embedding_model(read_model(path), embedding_model)
    for encoder in model.encoding.encoders:
        encoder.check_installed()
    return model


def read_model(path: PathLike) -> Model:
    """Open the file alone, to describe or to retune a model that need not score any rows."""
    saved, version = archive.read(path)
    try:
        model = rebuild(Model, migrate(saved, version))
        _check(model)
    except _FAULTS as error:
        raise archive.damaged(path, error) from None
    return replace(model, path=Path(path))


def _with_embedding_model(model: Model, name_or_folder: PathLike | None) -> Model:
    encoders = list(model.encoding.encoders)
    if name_or_folder is not None and not any(isinstance(e, EmbeddingEncoder) for e in encoders):
        raise InputError("`embedding_model` has no effect, since this model embeds no text.")
    for at, encoder in enumerate(encoders):
        if not isinstance(encoder, EmbeddingEncoder):
            continue
        if name_or_folder is None:
            encoder.model.refuse_network_folder()
        else:
            encoders[at] = replace(encoder, model=encoder.model.moved_to(name_or_folder))
    return replace(model, encoding=replace(model.encoding, encoders=encoders))


def _check(model: Model) -> None:
    for encoder in model.encoding.encoders:
        types = [model.schema.columns[name] for name in encoder.columns]
        suits = all(type(encoder) in (*own.encoders, TargetEncoder) for own in types)
        if not suits or not encoder.is_consistent():
            raise ValueError("its encoders do not match its columns")
    history = model.schema.history
    if history and not (history.names and model.schema.columns.keys() >= set(history.names)):
        raise ValueError("its history features do not match its columns")
    n_labels = len(model.label_names)
    n_features = len(model.encoding.sources())
    if model.background is not None and not model.background.is_consistent(n_features):
        raise ValueError("its background rows do not fit its columns")
    n_outputs = model.predictor.count_outputs(n_features)
    if n_outputs != n_labels:
        raise ValueError("its arrays do not fit together")
    if not model.rule.is_consistent(model.label_names):
        raise ValueError("its thresholds do not fit its labels")
    if model.reference is not None and not model.reference.is_consistent(model.encoding, n_labels):
        raise ValueError("its summaries do not fit its columns")
