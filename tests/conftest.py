import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from sqlmine.cli import main
from tests.sites import DuckDBSite

pytest.register_assert_rewrite("tests.support")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def duck(tmp_path):
    """An empty DuckDB database, for what does not depend on the engine."""
    return DuckDBSite(tmp_path)


@pytest.fixture
def site(duck):
    """An empty database on each engine in turn."""
    return duck


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command line in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
