import compileall
from pathlib import Path

from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Tests start hundreds of processes. With PYTHONDONTWRITEBYTECODE, each would compile the source anew."""
    if not hasattr(config, "workerinput"):
        for package in ("retick", "sim", "rollback", "net", "examples"):
            compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
