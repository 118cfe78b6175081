"""`export`: write a model as an ONNX file, once that has been seen to agree with it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.system import require_extra
from skewless.core.types import PathLike
from skewless.io.output.atomic import atomic, check_output
from skewless.model.loading import read_model
from skewless.model.model import Model

if TYPE_CHECKING:
    from skewless.deploy.onnx.inputs import Input

CHECKED_ROWS = 1000


@dataclass(frozen=True)
class Export:
    """What `export` wrote.

    Attributes
    ----------
    path : Path
    inputs : list
        Each has a `name`, the `column` and `kind` that it stands for, its ONNX `type` and `shape`,
        and the `form` that its values take.
    labels : list of str
        The columns of the outputs "scores" and "labels".
    checked_rows : int
        The made-up rows on which the file was compared with the model.
    largest_difference : float
        The most by which one of their scores differed.
    """

    path: Path
    inputs: list["Input"]
    labels: list[str]
    checked_rows: int
    largest_difference: float

    def to_dict(self) -> dict[str, Any]:
        """Return the same in strict JSON values."""
        return asdict(self) | {"path": str(self.path)}


def export(model: Model | PathLike, output: PathLike) -> Export:
    """Write a whole model, from raw columns to scores and labels, as an ONNX file.

    The file is first run in ONNX Runtime, on made-up rows with missing values, unseen values and
    values on the edges of splits. It is written only if every score is within 1e-4 of the model's.
    This needs the extra "onnx".

    Parameters
    ----------
    model : Model or path
    output : str or path
        A name that ends in .onnx.

    Returns
    -------
    Export
        It lists the file's `inputs`, and the `labels` that its outputs stand for.

    Raises
    ------
    InputError
        If the model has a part that ONNX cannot express, such as history features or molecules.

    Examples
    --------
    >>> import tempfile
    >>> import skewless as sk
    >>> model = sk.train(sk.read(sk.make_sample(200), labels="faults"), "plain")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sk.export(model, f"{folder}/model.onnx").labels
    ['leak', 'misalignment', 'overheating', 'wear']
    """
    require_extra("onnx")
    from skewless.deploy.onnx.conversion import convert
    from skewless.deploy.onnx.made_up_rows import make_rows
    from skewless.deploy.onnx.verification import verify

    model = model if isinstance(model, Model) else read_model(model)
    path = check_output(output, filter(None, [model.path]))
    if path.suffix.lower() != ".onnx":
        raise InputError(f"Cannot write {path.name}: its name must end in .onnx.")
    proto, inputs = convert(model)
    limits.check_limit(proto.ByteSize(), limits.FILE_BYTES, "bytes in an ONNX file")
    graph = proto.SerializeToString()
    difference = verify(graph, inputs, make_rows(model, CHECKED_ROWS))
    with atomic(path) as draft:
        draft.write_bytes(graph)
    return Export(
        path, list(inputs.by_column.values()), model.label_names, CHECKED_ROWS, difference
    )
