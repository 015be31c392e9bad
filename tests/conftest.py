import gc

import pytest
from hypothesis import settings

from scenes import Scene

pytest_plugins = ["daemon_fixtures", "venue_fixtures"]

gc.set_threshold(100_000)  # as the command does
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path)
