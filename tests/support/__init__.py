import pytest

pytest.register_assert_rewrite(
    "support.graphs", "support.reference", "support.processes", "support.jobs"
)
