"""The named methods."""

from collections.abc import Mapping

import pandas as pd

from skewless.report.document import Document, Table, Text

_USES = ("default", "train", "resample")
_SYNTAX = (
    "Settings follow colons, as in ecc:n_chains=20. Slashes make a grid, which is tuned inside "
    "each training fold, as in nanuml-50:alpha=0.25/0.5/1:C=0.1/1."
)


def document(methods: pd.DataFrame) -> Document:
    """Describe what `list_methods` returns."""
    rows = []
    for method in methods.to_dict("records"):
        uses = ", ".join(use for use in _USES if method[use])
        rows.append([method["method"], method["about"], uses, _settings(method["settings"])])
    headings = ["method", "what it does", "also in", "settings"]
    table = Table("", headings, rows, left=range(len(headings)))
    return Document("methods", "Methods", "", [table, Text(_SYNTAX)])


def _settings(defaults: Mapping[str, object]) -> str:
    return " ".join(
        name if isinstance(value, tuple) else f"{name}={value}" for name, value in defaults.items()
    )
