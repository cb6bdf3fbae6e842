import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

# A background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# No test may reach a data set's real host. Download tests point this at their own server.
os.environ["POISONSIM_MIRROR"] = "no-downloads://in-tests"


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds jester/ and movielens/."""
    folder = os.environ.get("POISONSIM_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set POISONSIM_TEST_DATA to a folder with jester/ and movielens/")
    return Path(folder).resolve()
