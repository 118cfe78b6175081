"""A `Document` for each kind of result.

To add one, write a module here with a function `document(result)`, and give it a row below.
A row in tests/report/test_every_page.py then tries its page in a browser.
"""

from importlib import import_module

from skewless.core.errors import InputError
from skewless.report.document import Document

#: The module for each class of result. Only the one that is needed is imported.
MODULES = {
    "Alerts": "alerts",
    "Audit": "audit",
    "Check": "check",
    "Comparison": "comparison",
    "Evaluation": "evaluation",
    "Explanation": "explanation",
    "Model": "model",
    "Profile": "profile",
    "Selection": "selection",
    "Suggestion": "suggestion",
}


def document_of(result: object) -> Document:
    """Return what is said about a result."""
    for kind in type(result).__mro__:
        if kind.__module__.startswith("skewless.") and kind.__name__ in MODULES:
            return import_module(f"{__name__}.{MODULES[kind.__name__]}").document(result)
    raise InputError(
        "A report shows the result of a function such as profile, compare, select or evaluate, "
        f"not {type(result).__name__}."
    )
