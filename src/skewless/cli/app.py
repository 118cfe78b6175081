"""The `skewless` command."""

import io
import shlex
import sys
from typing import Annotated

import typer

import skewless as sk
from skewless.cli.compare import compare
from skewless.cli.evaluate import evaluate
from skewless.cli.options import with_flag_groups
from skewless.cli.output import typed_command
from skewless.cli.predict import predict
from skewless.cli.profile import profile
from skewless.cli.resample import resample
from skewless.cli.sample import sample
from skewless.cli.select import select
from skewless.cli.train import train

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (compare, profile, select, resample, train, evaluate, predict, sample):
    app.command()(with_flag_groups(command))


@app.callback(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
def start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """For tables with rare labels and many columns."""
    if version or context.invoked_subcommand is None:
        print(f"skewless {sk.__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake ends in one sentence and the exit code 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    typed_command.set(shlex.join(["skewless", *(sys.argv[1:] if arguments is None else arguments)]))
    try:
        sys.exit(app(arguments, prog_name="skewless", standalone_mode=False))
    except (typer.TyperException, ValueError, OSError, MemoryError) as error:
        from skewless.report.terminal import tell

        tell(f"Error: {_sentence(error)}", "red")
        sys.exit(2)


def _sentence(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "This needs more memory than the machine has; use fewer rows or columns."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return getattr(error, "format_message", error.__str__)()
