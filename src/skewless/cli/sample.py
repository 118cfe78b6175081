"""skewless sample"""

from typing import Annotated

from typer import Option

import skewless as sk
from skewless.cli.options import NeededTableOut, Seed
from skewless.cli.output import write_table


def sample(
    *,
    output: NeededTableOut,
    rows: Annotated[int, Option(metavar="N", help="How many rows to make.")] = 1200,
    seed: Seed = 0,
) -> None:
    """Write a synthetic table to try, whose labels are in "faults"."""
    write_table(sk.make_sample(rows, seed), output)
