"""From one round of labelling to the next: a model's training files, and how to train again."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skewless.core.errors import InputError
from skewless.core.locations import Location, location_of
from skewless.core.system import command_line
from skewless.core.types import Array
from skewless.data.dataset import Dataset
from skewless.data.schema import NewRows
from skewless.io.shapes.batches import is_unreviewed
from skewless.model.model import Model
from skewless.model.provenance import row_hashes
from skewless.workflow.commands import path_word, train_command


def training_flags(data: Dataset, arguments: Mapping[str, Any]) -> str:
    """Return the flags that repeat a call of `train` on other files; "" if no flags can."""
    if not data.origin.paths:
        return ""
    origin = replace(data.origin, paths=[Path("DATA")])
    if data.codec.has_column_each and not set(data.table.names).issuperset(data.label_names):
        # `tags` added labels, whose columns the next batch will have.
        origin = replace(origin, arguments=origin.arguments | {"labels": data.label_names})
    one_file = data._with(origin=origin)
    _, is_command, flags = train_command(one_file, arguments).partition("skewless train DATA ")
    return flags.replace("--method auto ", "", 1) if is_command else ""


def next_command(model: Model, batch_file: str, folders: Iterable[Path] = ()) -> str:
    """Return the command that trains a model again, with one more file of labelled rows.

    Training files that have moved are looked for in `folders`. DATA stands for unknown ones.
    """
    made = model.provenance
    files = [str(path) for path in training_files(model, folders)]
    if not files and not (made and made.sketch is None and made.flags):
        files = ["DATA"]
    files = list(dict.fromkeys([*files, batch_file]))
    words = list(map(path_word, files))
    labels = ["--labels", ",".join(model.schema.codec.columns), "-o", "model.skw"]
    flags = made.flags if made and made.flags else command_line(labels)
    return f"{command_line(['skewless', 'train', *words, *['--stack'] * (len(files) > 1)])} {flags}"


def training_files(model: Model, folders: Iterable[Path] = ()) -> list[Location]:
    """Return the files that a model learnt from: as they were named, or where they are now."""
    folders = [*folders, *([model.path.parent] if model.path else [])]

    def find(name: str) -> Location:
        # A model may come from anyone, and to open a network path would call its host.
        is_remote = name.replace("\\", "/").startswith("//")
        path = Path(Path(name).name) if is_remote else location_of(name)
        if not isinstance(path, Path):
            return path
        places = [path, *(folder / path.name for folder in folders)]
        return next((place for place in places if is_here(place)), path)

    return [find(name) for name in model.provenance.files] if model.provenance else []


def is_here(location: Location) -> bool:
    """Whether it is a file or a folder. A database that a model names is never opened."""
    return isinstance(location, Path) and (location.is_file() or location.is_dir())


def training_hashes(model: Model, folders: Iterable[Path] = ()) -> Array | None:
    """Return the `row_hashes` of a model's labelled training rows, if those can still be had.

    A model file holds none, so after it is saved they must be read from its training files.
    """
    if model.provenance is None:
        return None
    if model.provenance.hashes is not None:
        return model.provenance.hashes
    files = training_files(model, folders)
    if not files or not all(map(is_here, files)):
        return None
    try:
        tables = [model.schema.read(path) for path in files]
    except (InputError, OSError):  # another file has that name now
        return None
    return np.concatenate([row_hashes(rows.features)[_is_labelled(rows)] for rows in tables])


def _is_labelled(rows: NewRows) -> Array:
    """Mark the rows of a training file that have labels. If those were joined to it, all do."""
    columns = [name for name in rows.schema.codec.columns if name in rows.raw.table.names]
    with suppress(InputError):
        return rows.labels()[0].notna().any(axis=1).to_numpy()
    return ~is_unreviewed(rows.raw.table, columns) if columns else np.ones(len(rows), bool)
