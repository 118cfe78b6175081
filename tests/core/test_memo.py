import os

import pytest

from skewless.core.memo import STRINGS_PER_PROCESS, Memo
from skewless.core.parallel.threads import thread_limit


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n_strings", "n_jobs", "in_processes", "runs_here"),
    [
        (2 * STRINGS_PER_PROCESS, 2, True, False),
        (2 * STRINGS_PER_PROCESS - 1, 2, True, True),
        (2 * STRINGS_PER_PROCESS, 1, True, True),
        (2 * STRINGS_PER_PROCESS, 2, False, True),
    ],
)
def test_each_string_gets_its_own_result_wherever_it_is_computed(
    n_strings, n_jobs, in_processes, runs_here
):
    def compute(strings):
        return [(int(string), os.getpid()) for string in strings]

    strings = [str(number) for number in range(n_strings)]
    with thread_limit(n_jobs):
        results = Memo().get("numbers", strings, compute, "Reading", in_processes=in_processes)
    numbers, processes = zip(*results, strict=True)
    assert numbers == tuple(range(n_strings))
    assert (os.getpid() in processes) == runs_here
