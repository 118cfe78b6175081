import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="module")
def cluster():
    """A real scheduler and two worker processes, on loopback. A killed worker is replaced."""
    quiet = {"dashboard_address": None, "worker_dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **quiet) as started:
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2, timeout=60)
        yield connected


@pytest.fixture(autouse=True)
def small_forests():
    """Workers have the usual forests, so this process keeps them too."""
