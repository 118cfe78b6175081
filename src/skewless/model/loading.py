"""Opening a model file."""

from skewless.io.files import PathLike
from skewless.model import archive
from skewless.model.migrations import migrate
from skewless.model.model import Model
from skewless.model.rebuild import rebuild

#: What a file with the wrong contents can provoke.
_FAULTS = (LookupError, TypeError, ValueError, AttributeError, RecursionError, OverflowError)


def load(path: PathLike) -> Model:
    """Open a model that this release or an earlier one saved. No code in the file is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If the file is not a model, is damaged, or comes from a newer release.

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
    saved, version = archive.read(path)
    try:
        model = rebuild(Model, migrate(saved, version))
        _check(model)
    except _FAULTS as error:
        raise archive.damaged(path, error) from None
    return model


def _check(model: Model) -> None:
    for encoder in model.encoding.encoders:
        kinds = {model.schema.kinds[name] for name in encoder.columns}
        if kinds != {encoder.kind} or not encoder.is_consistent():
            raise ValueError("its encoders do not match its columns")
    n_labels = len(model.label_names)
    n_features = len(model.encoding.sources())
    if model.background is not None and not model.background.is_consistent(n_features):
        raise ValueError("its background rows do not fit its columns")
    n_outputs = model.predictor.count_outputs(n_features)
    if n_outputs != n_labels or model.thresholds.shape != (n_labels,):
        raise ValueError("its arrays do not fit together")
    if model.held_out is not None and not model.held_out.is_consistent(n_labels):
        raise ValueError("its held-out scores do not fit its labels")
    if model.baseline is not None and not model.baseline.is_consistent(model):
        raise ValueError("its summaries do not fit its columns")
