import pytest

from support.growing import GrowingFolder


@pytest.fixture
def growing(tmp_path):
    return GrowingFolder(tmp_path / "parts")
