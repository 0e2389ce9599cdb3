import pytest

from bench.soak.healing import soak
from bench.soak.healing_kills import VICTIM_KINDS, Phase
from bench.soak.healing_trainer import STEPS_PER_EPOCH


@pytest.mark.long
def test_a_job_under_overlapping_kills_ends_with_the_same_bytes(tmp_path):
    aims = [
        [Phase.COPY, Phase.RESTART],
        [Phase.WRITE, Phase.RESUME],
        [Phase.SPARSE_STEP, Phase.IMPORT],
    ]
    undisturbed, disturbed = soak(tmp_path, aims, kills=16, seed=1)
    assert disturbed.digests == undisturbed.digests
    assert all(undisturbed.digests.models + undisturbed.digests.tables)
    assert disturbed.exit_statuses == undisturbed.exit_statuses == [0] * 4
    assert disturbed.left_behind == undisturbed.left_behind == []

    # A job that always began again from nothing would end with the same bytes too.
    assert any(step % STEPS_PER_EPOCH for step in disturbed.resumed_from)
    assert disturbed.restarts >= len(aims)
    assert {kill.kind for kill in disturbed.kills} == set(VICTIM_KINDS)
    # A busy machine may make it miss the phases that are short and come only once.
    for phase in (Phase.COPY, Phase.WRITE, Phase.SPARSE_STEP, Phase.IMPORT):
        assert disturbed.landed(phase), phase
