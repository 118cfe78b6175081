"""Every public name is documented in full. The examples themselves run as doctests."""

import inspect
import re

import pytest

import skewless as sk

NAMES = [name for name in sk.__all__ if not name.startswith("_")]


def sections(thing):
    """Split an object's own docstring at its numpydoc headings."""
    _, *parts = re.split(r"\n(\w+)\n-{3,}\n", inspect.cleandoc(thing.__doc__ or ""))
    return dict(zip(parts[::2], parts[1::2], strict=True))


def documented_names(section):
    """List the names that head a section's entries; one entry may have several."""
    heads = [line.partition(" : ")[0] for line in section.splitlines() if line[:1].strip()]
    return [name.strip(" *") for head in heads for name in head.split(",")]


def faults(thing):
    """List what a docstring lacks."""
    parts = sections(thing)
    missing = [] if ">>>" in parts.get("Examples", "") else ["Examples"]
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return missing
    signature = inspect.signature(thing)
    is_made_by_users = thing is not sk.Model
    if is_made_by_users and sorted(documented_names(parts.get("Parameters", ""))) != sorted(
        signature.parameters
    ):
        missing.append("Parameters that match the signature")
    outcome = "Attributes" if inspect.isclass(thing) else "Returns"
    returns_nothing = outcome == "Returns" and signature.return_annotation is None
    if outcome not in parts and not returns_nothing:
        missing.append(outcome)
    return missing


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_is_documented_in_full(name):
    assert faults(getattr(sk, name)) == []


def test_an_incomplete_docstring_is_noticed():
    def double(value, times):
        """Double it.

        Parameters
        ----------
        value : int
        """

    assert faults(double) == ["Examples", "Parameters that match the signature", "Returns"]
