"""Whether a workflow searches for neighbours exactly or approximately."""

from skewless.core.arrays.checks import check_choice
from skewless.neighbors.approximate import ALGORITHMS, INSTALL, is_installed, require_index

#: Above this many rows, `algorithm="auto"` searches approximately.
APPROXIMATE_ROWS = 200_000


def settle_algorithm(algorithm: str, n_rows: int) -> tuple[str, list[str]]:
    """Return "exact" or "approximate", and what to tell a user who left the choice to us."""
    check_choice("`algorithm`", algorithm, (*ALGORITHMS, "auto"))
    if algorithm == "approximate":
        require_index()
    if algorithm != "auto" or n_rows <= APPROXIMATE_ROWS:
        return "exact" if algorithm == "auto" else algorithm, []
    above = f"Above {APPROXIMATE_ROWS:,} rows"
    if not is_installed():
        return "exact", [f"{above} an approximate search is far quicker; {INSTALL}."]
    return "approximate", [
        f'{above} neighbours are approximate; `algorithm="exact"` overrules that.'
    ]
