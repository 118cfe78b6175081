"""skewless sample"""

from typing import Annotated

from typer import Option

import skewless as sk
from skewless.cli.options import NeededTableOut, Seed
from skewless.cli.output import write_table


def sample(
    *,
    output: NeededTableOut,
    events: Annotated[
        bool, Option("--events", help='Make card payments over time, whose label is "fraud".')
    ] = False,
    rows: Annotated[
        int | None, Option(metavar="N", help="How many rows; 1,200, or 12,000 events, by default.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Write a synthetic table to try, whose labels are in "faults"."""
    write_table(sk.make_sample(rows, seed, events=events), output)
