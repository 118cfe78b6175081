"""The `skewless` command."""

import io
import math
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

import skewless as sk
from skewless.cli.audit import audit
from skewless.cli.check import check
from skewless.cli.compare import compare
from skewless.cli.evaluate import evaluate
from skewless.cli.explain import explain
from skewless.cli.export import export
from skewless.cli.info import info
from skewless.cli.locations import without_passwords
from skewless.cli.output import typed_command
from skewless.cli.parsing import Command, with_flag_groups
from skewless.cli.predict import predict
from skewless.cli.profile import profile
from skewless.cli.resample import resample
from skewless.cli.retune import retune
from skewless.cli.sample import sample
from skewless.cli.select import select
from skewless.cli.serve import serve
from skewless.cli.startup import with_startup
from skewless.cli.suggest import suggest
from skewless.cli.train import train
from skewless.core.errors import InputError
from skewless.core.flags import with_flags
from skewless.core.system import command_line

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (
    profile,
    compare,
    train,
    predict,
    evaluate,
    check,
    explain,
    retune,
    info,
    serve,
    export,
    audit,
    suggest,
    select,
    resample,
    sample,
):
    app.command(cls=Command)(with_startup(with_flag_groups(command)))


@app.callback(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
def start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    debug: Annotated[
        bool, typer.Option("--debug", help="Show the traceback of an error, in any command.")
    ] = False,
) -> None:
    """For tables with rare labels and many columns."""
    if version or context.invoked_subcommand is None:
        print(f"skewless {sk.__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake exits 2 with one sentence, and a bug of ours exits 1."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    debug = "--debug" in arguments  # taken here, so that it works before or after the command
    try:
        arguments = without_passwords(arguments)
        typed_command.set(command_line(["skewless", *arguments]))
        arguments = [word for word in arguments if word != "--debug"]
        with _unwinding_when_stopped():
            sys.exit(app(arguments, prog_name="skewless", standalone_mode=False))
    except Exception as error:
        from skewless.report.terminal import tell

        if debug:
            traceback.print_exc()
        if isinstance(error, typer.TyperException | InputError | OSError | MemoryError):
            tell(f"Error: {_sentence(error)}", "red")
            sys.exit(2)
        tell(
            f"This is a bug in Skewless, not your mistake ({type(error).__name__}: {error}). "
            "Please report it with the traceback that --debug shows.",
            "red",
        )
        sys.exit(1)


@contextmanager
def _unwinding_when_stopped() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into an exit, so that unfinished outputs are removed."""
    stopped_at = -math.inf

    def stop(number: int, frame: object) -> None:
        nonlocal stopped_at
        # Some tools signal twice, and the second must not cut the cleaning short.
        if time.monotonic() - stopped_at > 1:
            stopped_at = time.monotonic()
            sys.exit(128 + number)

    known = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    may_handle = threading.current_thread() is threading.main_thread()
    # A signal that is ignored, as under nohup, stays ignored.
    stops = [one for one in known if may_handle and signal.getsignal(one) == signal.SIG_DFL]
    try:
        for number in stops:
            signal.signal(number, stop)
        yield
    finally:
        for number in stops:
            signal.signal(number, signal.SIG_DFL)


def _sentence(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "This needs more memory than the machine has; use fewer rows or columns."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, InputError):
        return with_flags(str(error))
    return getattr(error, "format_message", error.__str__)()
