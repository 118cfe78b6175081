import os
import subprocess
import sys

import pytest

import skewless as sk

SCRIPT = """
import gc

from skewless.cli.startup import with_startup


def info():
    from skewless.core.parallel.kernels import kernel

    print(kernel(double)(21), kernel(double)(0.5), gc.isenabled())


def double(x):
    return 2 * x


with_startup(info)()
"""


def python(*arguments, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, env=environment
    )
    assert done.stdout.split() == ["42", "1.0", "True"], done.stderr
    return done.stderr


@pytest.mark.slow
def test_only_a_run_that_compiles_says_so_and_it_says_it_once(file, tmp_path):
    script = file("script.py", SCRIPT)
    first = python(script, cache=tmp_path / "cache")
    assert first == "Compiling numerical routines for this machine. Later runs reuse them.\n"
    assert python(script, cache=tmp_path / "cache") == ""


@pytest.mark.slow
def test_a_run_that_cannot_keep_its_kernels_says_how_it_could(tmp_path):
    assert "set NUMBA_CACHE_DIR" in python("-c", SCRIPT, cache=tmp_path / "cache")


@pytest.mark.slow
def test_profile_does_not_wait_for_the_classifiers(tmp_path):
    sk.write(sk.make_sample(200), tmp_path / "sample.csv")
    arguments = ["-X", "importtime", "-m", "skewless", "profile", "sample.csv", "--labels=faults"]
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, cwd=tmp_path, check=True
    )
    imported = set(done.stderr.split())
    assert "sklearn.base" in imported
    assert not imported & {"lightgbm", "sklearn.ensemble"}
