import compileall
import os
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Tests start hundreds of processes. With PYTHONDONTWRITEBYTECODE, each would compile the source anew.

    They share one new cache of machine code, so that the user's own is neither used nor filled.
    """
    if not hasattr(config, "workerinput"):
        cache = tempfile.TemporaryDirectory()
        config.add_cleanup(cache.cleanup)
        os.environ["RETICK_CACHE"] = cache.name
        for package in ("retick", "sim", "rollback", "net", "examples"):
            compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
