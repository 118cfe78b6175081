"""Set up a private environment in .venv, then run the demo, the tests or the linters in it."""

import argparse
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
SCRIPTS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def call(program: str, *arguments: object) -> None:
    if code := subprocess.call([str(SCRIPTS / program), *map(str, arguments)], cwd=ROOT):
        sys.exit(code)


def set_up(extra: str) -> None:
    """Install the project, unless it already is and its requirements have not changed since."""
    stamp = ENVIRONMENT / f"installed-{extra}"
    if stamp.exists() and stamp.stat().st_mtime > (ROOT / "pyproject.toml").stat().st_mtime:
        return
    print(f"Installing into {ENVIRONMENT} ...", flush=True)
    if not (ENVIRONMENT / "pyvenv.cfg").exists():
        venv.create(ENVIRONMENT, with_pip=True)
    project = "." if extra == "demo" else f".[{extra}]"
    call("python", "-m", "pip", "install", "-q", "--disable-pip-version-check", "-e", project)
    stamp.touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["demo", "test", "lint"])
    parser.add_argument("rest", nargs=argparse.REMAINDER, help="passed to compare or to pytest")
    given = parser.parse_args()
    set_up(given.task)
    if given.task == "demo":
        print("Comparing methods on a synthetic table of machine faults.", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            call("skewless", "sample", "-o", sample := Path(folder, "synthetic.csv"))
            call("skewless", "compare", sample, "--labels", "faults", *given.rest)
    elif given.task == "test":
        call("pytest", "-q", "-n", "auto", "--maxprocesses", 4, "--dist", "loadgroup", *given.rest)
    else:
        call("ruff", "check")
        call("ruff", "format", "--check")
        call("mypy")
        call("lint-imports")


if __name__ == "__main__":
    main()
