import gc
import os

import pytest
from hypothesis import settings

# Every check is a fresh one, in subprocesses too, unless a test asks for a cache.
os.environ["CUDA_LS_NO_CACHE"] = "1"
pytest.register_assert_rewrite("tests.support")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Collects garbage as seldom as the product's own processes do, and never searches the tests for it."""
    gc.freeze()
    gc.set_threshold(100_000, 10, 10)


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "posix: needs links, signals, modes, a shell or names that Windows forbids"
    )


def pytest_runtest_setup(item):
    if os.name == "nt" and item.get_closest_marker("posix"):
        pytest.skip("needs a POSIX system")
