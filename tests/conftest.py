import gc
import os

import pytest
from hypothesis import settings

from fairline.engine.engine import load_kernel
from scenes import Scene

pytest_plugins = ["daemon_fixtures", "venue_fixtures"]

gc.set_threshold(100_000)  # as the command does
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """The quick tests run the kernel as plain Python. For the others, it is compiled once and not in each worker."""
    if config.option.markexpr == "not slow":
        os.environ.setdefault("NUMBA_DISABLE_JIT", "1")
    elif config.getoption("numprocesses", None) and not hasattr(config, "workerinput"):
        load_kernel()


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path)
