import os
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import postgres
import pytest
from hypothesis import HealthCheck, settings

import skewless as sk
from skewless.classify.auto import forest
from skewless.cli.app import main

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # the manual has an example with MLflow

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=int(os.environ.get("SKEWLESS_EXAMPLES", "60")),
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def public():
    """The folder of public data sets, which are not ours to ship."""
    folder = Path(os.environ.get("SKEWLESS_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        if os.environ.get("SKEWLESS_REQUIRE_DATA"):
            pytest.fail(f"The public data sets are required, but {folder} is absent.")
        pytest.skip("the public data sets are absent; set SKEWLESS_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def postgres_server():
    """The URL of a PostgreSQL server, with its password but no database."""
    if not (postgres.programs() and find_spec("adbc_driver_postgresql")):
        reason = "PostgreSQL's server programs or the extra [databases] are not installed"
        (pytest.fail if os.environ.get("SKEWLESS_REQUIRE_POSTGRES") else pytest.skip)(reason)
    with postgres.server() as url:
        yield url


@pytest.fixture
def postgres_url(postgres_server):
    """The URL of an empty database. Emptying one is far quicker than making one."""
    from adbc_driver_postgresql import dbapi

    url = f"{postgres_server}/postgres"
    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute("SELECT nspname::text FROM pg_namespace WHERE nspname !~ '^pg_|^inform'")
        for (schema,) in cursor.fetchall():
            cursor.execute(f'DROP SCHEMA "{schema}" CASCADE')
        cursor.execute("CREATE SCHEMA public")
    return url


@pytest.fixture(autouse=True)
def small_forests(request, monkeypatch):
    """Give `AutoClassifier` few trees, except on the public data."""
    if "public" not in request.fixturenames:
        monkeypatch.setattr(forest, "MOST_TREES", 8)
        monkeypatch.setattr(forest, "FEWEST_TREES", 8)


@pytest.fixture
def skewed():
    """Features, and three labels with about 30%, 15% and 7% positives."""
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 6))
    return X, (X[:, :3] + 0.6 * random.normal(size=(200, 3)) > [0.6, 1.2, 1.7]).astype(int)


@pytest.fixture
def frame():
    return sk.make_sample(300)


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def run(capsys):
    """Run the command line, check its exit code, and return what it printed."""

    def run(*arguments, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert (stop.value.code or 0) == code, printed.err
        return printed

    return run
