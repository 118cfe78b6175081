"""The command line's flag for each Python argument, and messages reworded to name flags."""

import re

#: Arguments whose flag is not simply their name.
_RENAMED = {
    "random_state": "seed",
    "n_jobs": "jobs",
    "threshold": "policy",
    "weights": "filter-weights",
}

#: The flag that reads columns as each kind.
KIND_FLAGS = {
    "number": "numbers",
    "category": "categories",
    "date": "date-columns",
    "text": "text",
    "ngrams": "ngrams",
    "smiles": "smiles",
    "id": "ids",
}


#: Calls and arguments that have a wording of their own.
_PHRASES = {
    "data": "DATA",
    "list_methods()": "compare --list-methods",
    "kinds": ", ".join(f"--{flag}" for flag in KIND_FLAGS.values()),
} | {f'kinds={{...: "{kind}"}}': f"--{flag}" for kind, flag in KIND_FLAGS.items()}

# Users' own text stands in quotes, and is matched first so that it is left alone.
_QUOTED_OR_ARGUMENT = re.compile(r"""(?<!\w)'(?:[^'\\]|\\.)*'|(?<!\w)"[^"]*"|`([^`]+)`""")
_ARGUMENT = re.compile(r'([a-z_]+)(?:="?(.*?)"?)?')


def flag_name(argument: str) -> str:
    """Return the flag for a Python argument."""
    return "--" + _RENAMED.get(argument, argument).replace("_", "-")


def with_flags(message: str) -> str:
    """Replace each argument in backticks by its flag.

    >>> with_flags('Name `labels`, or say `decimal="comma"` or `transpose=True`.')
    'Name --labels, or say --decimal comma or --transpose.'
    """
    return _QUOTED_OR_ARGUMENT.sub(_as_flag, message)


def _as_flag(match: re.Match[str]) -> str:
    code = match[1]
    if code in _PHRASES:
        return _PHRASES[code]
    argument = code and _ARGUMENT.fullmatch(code)
    if not argument:
        return match[0]
    name, value = argument.groups()
    if value == "False":
        return flag_name(f"no_{name}")
    if value in (None, "True"):
        return flag_name(name)
    is_one_word = re.fullmatch(r"[\w.,:%/=+-]+", value)
    return f"{flag_name(name)} {value}" if is_one_word else f'{flag_name(name)} "{value}"'
