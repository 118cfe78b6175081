"""Lists and objects that a program printed into a cell. They are parsed, and never run."""

import ast
import csv
import json
import re
from contextlib import suppress

from skewless.table.cells import plain_value

_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
NUMBER = r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
_SCALAR = rf"(?:{NUMBER}|(?i:nan|inf|true|false))"
_TYPES = r"array|tensor|list|set|frozenset|tuple|c|str_|bool_|u?int\d+|float\d+"
_TYPES += r"|dict|dict_keys|Counter|OrderedDict"
_CALL = rf"(?:(?:np|numpy|torch)\.)?(?:{_TYPES})"

_OPENING = re.compile(rf"""\[\s*['"\[{{]|\{{\s*['"]|\(\s*['"]|{_CALL}\(|character\(0\)""")
_SPACED_STRINGS = re.compile(rf"\[\s*+(?:(?:{_STRING})\s*+)++\]")
_SPACED_NUMBERS = re.compile(rf"\s*+{_SCALAR}(?:\s++{_SCALAR})*+\s*+")
_NUMBER_TUPLE = re.compile(rf"\(\s*+(?:{_SCALAR}\s*+,\s*+)*+(?:(?<=[,\s]){_SCALAR}\s*+)?\)")
_CONSTANTS = {"true": True, "false": False, "null": None, "nan": None, "na": None}


def is_literal(cell: str) -> bool:
    """Whether a cell is, or starts as, a printed list, tuple, set, array or object."""
    if _OPENING.match(cell) or _NUMBER_TUPLE.fullmatch(cell):
        return True
    closing = {"[": "]", "{": "}"}.get(cell[:1])
    if closing is None or not cell.endswith(closing):
        return False
    # "[a]|[b]" is two tags, not one list.
    return cell.find(closing) == len(cell) - 1 or cell.count(cell[0], 0, cell.find(closing)) > 1


def parse_literal(cell: str) -> object | None:
    """Return a literal as lists, dicts and text, or None if it is not whole.

    >>> parse_literal("['a' 'b']"), parse_literal('{a,"b c"}'), parse_literal("{'a': 1.0}")
    (['a', 'b'], ['a', 'b c'], {'a': '1'})
    """
    for parse in (json.loads, _spaced_array, _python_value, _unquoted_items):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError, csv.Error):
            value = plain_value(parse(cell))
            return value if isinstance(value, list | dict) else [value]
    return None


def _spaced_array(cell: str) -> list[str]:
    """NumPy prints no commas, so Python would read its strings as one."""
    if _SPACED_STRINGS.fullmatch(cell):
        return [_string(token) for token in re.findall(_STRING, cell)]
    if cell.startswith("[") and cell.endswith("]") and _SPACED_NUMBERS.fullmatch(cell[1:-1]):
        return [re.sub(r"\.0*$", "", number) for number in cell[1:-1].split()]
    raise ValueError(cell)


def _string(token: str) -> str:
    return ast.literal_eval(token) if "\\" in token else token[1:-1]


class _WithoutCalls(ast.NodeTransformer):
    """Replaces array([...]), np.int64(1), R's c(...) and their like by what they hold."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func)
        if not re.fullmatch(_CALL, name):
            return node
        if node.keywords and not node.args:
            return node
        arguments = [self.visit(argument) for argument in node.args]
        return arguments[0] if arguments and name != "c" else ast.List(arguments)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        name = node.id.lower()
        return ast.Constant(_CONSTANTS[name]) if name in _CONSTANTS else node


def _python_value(cell: str) -> object:
    if cell == "character(0)":
        return []
    if not (_OPENING.match(cell) or _NUMBER_TUPLE.fullmatch(cell) or re.search(r"[(:]", cell)):
        raise ValueError(cell)
    return ast.literal_eval(_WithoutCalls().visit(ast.parse(cell, mode="eval")))


def _unquoted_items(cell: str) -> list[str] | dict[str, str]:
    """Read [a, b], {a=1, b=0}, and PostgreSQL's {a,"b c",NULL}."""
    inner = cell[1:-1]
    is_enclosed = cell[0] + cell[-1] in ("[]", "{}")
    is_quoted_wrongly = _OPENING.match(cell) and not cell.startswith('{"')
    if not is_enclosed or is_quoted_wrongly or re.match(r'\s*"[^"]*"\s*:', inner):
        raise ValueError(cell)
    rows = csv.reader([inner], skipinitialspace=True, escapechar="\\", strict=True)
    items = ["" if item == "NULL" else item.strip() for item in next(rows, [])]
    pairs = [re.fullmatch(rf"(.+?)\s*[=:]\s*({_SCALAR})", item) for item in items]
    if cell[0] == "{" and pairs and all(pairs):
        return {pair[1]: pair[2] for pair in pairs if pair}
    return items
