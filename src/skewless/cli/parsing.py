"""The rules that hold for the flags of every command.

A flag that would have no effect is an error. So is a repeated flag, unless it takes a list: then
its values add up. The checks here need only the flags. Those that depend on the method or on the
file are made by the Python function that the command calls.
"""

import inspect
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from typing import Annotated, Any, get_args

from typer.core import TyperCommand

from skewless.cli.help import write_flags
from skewless.cli.options import NewRowFlags, SelectorFlags
from skewless.core.errors import InputError
from skewless.core.locations import Pipe

#: A flag whose value is shown as one of these words takes a list, with commas between the items.
LIST_METAVARS = ("NAMES", "KEYS", "NUMBERS", "SIZES", "SPANS", "VALUES")

#: The defaults that --paper sets: the protocol of the NaNUML paper.
PAPER = {"half_splits": True, "min_positives": 20, "max_imbalance": 50, "tune_thresholds": False}


@dataclass(frozen=True)
class NoEffect:
    """Flags that do nothing `when` a test of the command's values holds, and the words for that."""

    flags: Sequence[str]
    when: Callable[[Mapping[str, Any]], object]
    reason: str


_SELECTOR = [field.name for field in fields(SelectorFlags)]
_READING = [field.name for field in fields(NewRowFlags)]


def _data_sets(given: Mapping[str, Any]) -> int:
    return 1 if given["stack"] else len(given["data"])


NO_EFFECT = (
    NoEffect(
        [*_SELECTOR, "rank_by"],
        lambda given: not given["keep"] and given["command"] != "select",
        "without --keep",
    ),
    NoEffect(
        [name for name in _SELECTOR if name != "always_keep"],
        lambda given: given.get("rank_by") in ("anova", "random") and given["keep"] != "auto",
        "unless --rank-by is selector",
    ),
    NoEffect(
        ["always_keep"],
        lambda given: given.get("rank_by") == "random" and given["keep"] != "auto",
        "with --rank-by random",
    ),
    NoEffect(
        ["redundancy"], lambda given: given["strategy"] != "paper", "without --strategy paper"
    ),
    NoEffect(["stack"], lambda given: len(given["data"]) == 1, "on one file"),
    NoEffect(["p_adjust"], lambda given: _data_sets(given) == 1, "on one data set"),
    NoEffect(["folds"], lambda given: given["test"], "with --test"),
    NoEffect(["folds"], lambda given: given["fold_column"], "with --fold-column"),
    NoEffect(["folds"], lambda given: given["half_splits"], "with --half-splits or --paper"),
    NoEffect(
        ["policy"],
        lambda given: given["command"] == "train" and not given["tune_thresholds"],
        "with --no-tune-thresholds",
    ),
    NoEffect(
        ["label_delay"],
        lambda given: given.get("split") in ("random", "entity"),
        "unless the folds go forward in time; use --split time",
    ),
    NoEffect(
        ["label_delay"],
        lambda given: given["command"] == "resample",
        "in resample, which holds out no rows",
    ),
    NoEffect(
        ["table", "query"],
        lambda given: given["command"] == "serve",
        "in serve; name the table after a #, as in --history DATABASE#NAME",
    ),
    NoEffect(
        ["as_json"],
        lambda given: isinstance(given.get("output"), Pipe),
        "with -o -, since the table takes standard output",
    ),
    NoEffect(["at_least_one"], lambda given: given["top_k"], "with --top-k"),
    NoEffect(
        [*_READING, "corrections", "blank_labels", "weight_column"],
        lambda given: "data" in given and not given["data"],
        "without DATA to read",
    ),
)


class Command(TyperCommand):
    """A command that applies those rules, and lists its flags under headings."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse the flags, with the defaults that some imply, and refuse any that does nothing."""
        *_, in_order = self.make_parser(ctx).parse_args(list(args))
        counts = Counter(flag for flag in in_order if flag.param_type_name == "option")
        typed = {str(flag.name): flag.opts[0] for flag in counts}
        ctx.default_map = _implied_defaults(typed)
        rest = super().parse_args(ctx, args)

        for flag, count in counts.items():
            if count > 1 and not flag.multiple:
                raise InputError(f"{flag.opts[0]} is given {count} times; give it once.")
        given = {**ctx.params, "command": self.name}
        for rule in NO_EFFECT:
            for name in rule.flags:
                if name in typed and rule.when(given):
                    raise InputError(f"{typed[name]} has no effect {rule.reason}.")
        return rest

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Write the arguments and flags into the help."""
        write_flags(self.get_params(ctx), ctx, formatter)


def _implied_defaults(typed: Mapping[str, str]) -> dict[str, Any]:
    """Return the defaults that the typed flags set for other flags."""
    if "paper" in typed:
        return dict(PAPER)
    if "report" in typed and "min_stability" not in typed:
        return {"resamples": 5}  # so that the page of `select` can show stability
    return {}


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flat signature that Typer needs.

    Each field of a dataclass argument becomes a flag, and the dataclass is built again for the
    call. A flag that takes a list may be repeated, and reaches the command as one string.
    """
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: one.annotation for name, one in own.items() if is_dataclass(one.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flags = [one for name in own for one in members.get(name, {name: own[name]}).values()]
    lists = [flag.name for flag in flags if _takes_list(flag)]

    @wraps(command)
    def call(**given: Any) -> None:
        for name in lists:
            given[name] = ",".join(given[name]) if given[name] else None
        for name, group in groups.items():
            given[name] = group(**{flag: given.pop(flag) for flag in members[name]})
        command(**given)

    flat = [_repeatable(flag) if flag.name in lists else flag for flag in flags]
    signature = inspect.Signature([flag.replace(kind=flag.KEYWORD_ONLY) for flag in flat])
    vars(call).update(__signature__=signature)
    call.__annotations__ = {flag.name: flag.annotation for flag in flat}
    return call


def _takes_list(flag: inspect.Parameter) -> bool:
    _, option = get_args(flag.annotation)
    return option.metavar in LIST_METAVARS


def _repeatable(flag: inspect.Parameter) -> inspect.Parameter:
    _, option = get_args(flag.annotation)
    default = flag.default and [flag.default]
    return flag.replace(annotation=Annotated[list[str] | None, option], default=default)
