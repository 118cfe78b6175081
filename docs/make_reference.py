"""Write the API and command reference from the code: `python docs/make_reference.py`."""

import inspect
import re
from pathlib import Path

import typer

import skewless as sk
from skewless.cli.app import app
from skewless.cli.help import under_headings
from skewless.cli.parsing import LIST_METAVARS

MADE = "Written from the code by `docs/make_reference.py`."


def signature(name, thing):
    """Spell a call without its types."""
    parameters = [
        p.replace(annotation=p.empty) for p in inspect.signature(thing).parameters.values()
    ]
    text = str(inspect.Signature([p for p in parameters if p.name != "self"]))
    return f"`{name}{re.sub(r'<function (.+?) at .+?>', lambda match: match[1], text)}`"


def as_markdown(thing):
    """Turn a docstring's sections into lists, and its examples into a block."""
    opening, *sections = re.split(r"\n(\w+)\n-{3,}\n", inspect.getdoc(thing).replace("<", "&lt;"))
    parts = [opening.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            parts.append(f"```pycon\n{body.strip().replace('&lt;', '<')}\n```")
            continue
        items = []
        for entry in re.split(r"\n(?=\S)", body.strip()):
            head, _, about = entry.partition("\n")
            name, _, kind = head.partition(" : ")
            items.append(
                f"- `{name}`"
                + f" ({kind})" * bool(kind)
                + f": {' '.join(about.split())}" * bool(about)
            )
        parts.append(f"{title}:\n\n" + "\n".join(items))
    return "\n\n".join(parts)


def members(kind):
    """Yield a line for each public method and property that Skewless itself defines."""
    for name, member in inspect.getmembers_static(kind):
        function = (
            getattr(member, "fget", None)
            or getattr(member, "func", None)
            or getattr(member, "fn", member)
        )
        ours = inspect.isfunction(function) and function.__module__.startswith("skewless")
        if ours and not name.startswith("_") and function.__doc__:
            called = signature(name, function) if callable(getattr(kind, name)) else f"`{name}`"
            yield f"- {called}: {inspect.getdoc(function).splitlines()[0]}"


def api():
    names = sorted((name for name in sk.__all__ if not name.startswith("_")), key=str.lower)
    things = {name: getattr(sk, name) for name in names}
    makers = [sk.profile, sk.compare, sk.select, sk.evaluate, sk.rank_methods]
    makers += [sk.explain, sk.audit, sk.suggest, sk.alerts, sk.Model.check]
    results = [inspect.signature(maker).return_annotation for maker in makers]
    parts = ["# API reference", f"{MADE} Import every name from `skewless` itself."]
    parts.append(", ".join(f"[{name}](#{name.lower()})" for name in names))
    for name, thing in (things | {kind.__name__: kind for kind in results}).items():
        made_by_users = name in things and thing not in (
            sk.Model,
            sk.ConstantLabelWarning,
            sk.InputError,
            sk.InputWarning,
        )
        parts += [
            f"## {name}",
            *([signature(name, thing)] if made_by_users else []),
            as_markdown(thing),
        ]
        if inspect.isclass(thing) and (lines := list(members(thing))):
            parts.append("Methods:\n\n" + "\n".join(lines))
    return "\n\n".join(parts) + "\n"


def _values(hint):
    """Spell the choices of a flag that has no word for its value, which is otherwise a file."""
    literal = re.search(r"Literal\[(.*?)\]", repr(hint))
    return "/".join(re.findall(r"'(.*?)'", literal[1])) if literal else "FILE"


def _flag_row(flag, hint):
    value = "" if flag.is_flag else flag.metavar or _values(hint)
    usage = f"{', '.join(flag.opts + flag.secondary_opts)} {value}".strip()
    default = "required" if flag.required else flag.default
    if default is None or default is False:
        default = ""
    elif isinstance(default, list):
        default = ",".join(default)
    return f"| `{usage}` | {default} | {flag.help.replace('<', '&lt;')} |"


def commands():
    parts = [
        "# Command reference",
        f"{MADE} [The walkthrough](walkthrough.md) shows them in use.",
        f"A flag whose value is shown as one of {', '.join(LIST_METAVARS)} takes a list: put "
        "commas between the items, or repeat the flag.",
    ]
    callbacks = {one.callback.__name__: one.callback for one in app.registered_commands}
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [p.metavar for p in command.params if p.param_type_name == "argument"]
        flags = [p for p in command.params if p.param_type_name == "option"]
        hints = callbacks[name].__annotations__
        rows = ["| flag | default | meaning |", "|---|---|---|"]
        for heading, members in under_headings(flags).items():
            rows.append(f"| **{heading}** | | |")
            rows += [_flag_row(flag, hints[flag.name]) for flag in members]
        parts += [
            f"## {name}",
            f"`{' '.join(['skewless', name, *arguments])}`",
            command.help,
            "\n".join(rows),
        ]
    return "\n\n".join(parts) + "\n"


PAGES = {"reference-api.md": api, "reference-commands.md": commands}

if __name__ == "__main__":
    for page, write in PAGES.items():
        Path(__file__).with_name(page).write_text(write(), "utf-8")
