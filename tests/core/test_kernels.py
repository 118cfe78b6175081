import pickle
import subprocess
import sys

import numba
import pytest

from skewless.core.parallel.kernels import kernel
from skewless.neighbors.points import distance


def test_a_kernel_runs_where_numba_has_no_place_for_its_cache():
    names = {}
    exec("def double(x): return 2 * x", names)  # it has no file, so no folder beside one
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(cache=True)(names["double"])
    assert kernel(names["double"])(21) == 42


def test_a_kernel_is_pickled_by_its_name():
    assert pickle.loads(pickle.dumps(distance)) is distance


@pytest.mark.slow
def test_a_new_version_does_not_use_the_old_cache(tmp_path):
    header = "from skewless.core.parallel.kernels import kernel\n"
    caller = "from inner import value\n@kernel\ndef outer():\n    return value()\n"
    (tmp_path / "outer.py").write_text(header + caller)

    def run(version, value):
        (tmp_path / "inner.py").write_text(f"{header}@kernel\ndef value():\n    return {value}\n")
        script = f"import skewless, outer; skewless.__version__ = {version!r}; print(outer.outer())"
        command = [sys.executable, "-B", "-c", script]
        return int(subprocess.check_output(command, cwd=tmp_path))

    assert [run("1.0", 1), run("1.0", 2), run("1.1", 2)] == [1, 1, 2]
