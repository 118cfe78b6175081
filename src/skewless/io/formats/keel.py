"""KEEL's .dat files: ARFF whose header names the inputs and outputs."""

import re
from dataclasses import replace

from skewless.core.errors import InputError
from skewless.core.words import listed
from skewless.io.formats.arff import is_arff, read_rows
from skewless.io.formats.arff_header import read_header, split_values, unquote
from skewless.io.formats.file import File
from skewless.table.raw import RawTable

_ROLE = re.compile(r"\s*@(input|output)s?\s(.*)", re.IGNORECASE)
_RANGE = re.compile(r"(?<=[a-zA-Z])\s*\[[^\[\]]*\]\s*$")


def is_keel(file: File) -> bool:
    """Whether a .dat file has such a header."""
    return file.name.lower().endswith(".dat") and is_arff(file)


def read_keel(file: File) -> RawTable:
    """Read a file. Its outputs are the labels; if it names none, the last column is."""
    roles: dict[str, list[str]] = {"input": [], "output": []}

    def as_arff(line: str) -> str:
        if not line.lstrip().startswith("@"):
            return line.replace("<null>", "?")
        if role := _ROLE.match(line):
            roles[role[1].lower()] += map(unquote, split_values(role[2]))
            return ""
        return _RANGE.sub("", line)

    lines = ((number, as_arff(line)) for number, line in file.lines())
    _, attributes = read_header(lines)
    names = [attribute.name for attribute in attributes]
    outputs = roles["output"] or names[-1:]
    if undeclared := set(outputs + roles["input"]).difference(names):
        raise InputError(f"Its header names {listed(sorted(undeclared))}, but has no such column.")
    classes = attributes[names.index(outputs[0])].levels
    has_positive = len(outputs) == 1 and set(classes) == {"positive", "negative"}
    return replace(
        read_rows(file, lines, attributes),
        labels=outputs,
        positive="positive" if has_positive else None,
        left_out=set(names).difference(roles["input"] or names, outputs),
    )
