"""The examples in docs/databases.md that need a server. tests/test_docs.py runs the others."""

import os
import re
import subprocess
import sys
from pathlib import Path

import postgres
import pytest

PAGE = Path(__file__).parents[3] / "docs" / "databases.md"


@pytest.mark.slow
def test_the_shell_examples_run_and_psql_pipes_through_predict(pg, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    script = """set -eo pipefail
        skewless() { "$PYTHON" -c 'from skewless.cli.app import main; main()' "$@"; }
        """ + "".join(re.findall(r"```bash\n(.*?)```", PAGE.read_text("utf-8"), re.S))
    path = f"{postgres.programs()}{os.pathsep}{os.environ['PATH']}"
    names = {"DB": pg.address, "PYTHON": sys.executable, "PATH": path, "TMPDIR": scratch}
    subprocess.run(["bash", "-c", script], env=os.environ | names, cwd=tmp_path, check=True)
    # The direct route and the pipe have each written every row, and they agree.
    counts = "SELECT count(*) FROM alerts GROUP BY id, leak, round(leak_score::numeric, 4)"
    assert pg.sql(counts) == [(2,)] * 1200
    assert not list(scratch.iterdir())
