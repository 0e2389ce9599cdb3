import gc

import pytest

collect_ignore = ["inside"]


@pytest.fixture(autouse=True)
def _drop_loaders(_leave_no_process):
    """A caught exception keeps its frames, and so their loaders' servers, until it is collected."""
    yield
    gc.collect()
