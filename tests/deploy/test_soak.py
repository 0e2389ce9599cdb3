import pytest

from bench.soak import faults
from bench.soak.run import soak


@pytest.mark.long
def test_a_short_soak_changes_no_batch_and_leaks_nothing():
    counts = {
        faults.kill_sampler: 24,
        faults.kill_server: 2,
        faults.kill_two_servers: 1,
        faults.stop_sampler: 1,
        faults.pause_server: 1,
        faults.cut_link: 1,
        faults.append: 2,
        faults.refresh: 2,
        faults.refresh_and_kill: 2,
        faults.prune: 1,
        faults.kill_and_prune: 2,
    }
    outcome = soak(4000, counts, seed=1, sampler_timeout=2, recovery_timeout=6)
    assert (outcome.batches, outcome.wrong_batches) == (4000, 0)
    assert (len(outcome.costs["kill_sampler"]), len(outcome.costs["kill_server"])) == (24, 2)
    assert all(len(versions) > 1 for versions in outcome.versions)
    assert len(set(map(tuple, outcome.versions))) > 1, "the ranks were never on different versions"
    assert outcome.exit_statuses == [0] * 4
    assert outcome.left_behind == []
    # A server keeps the four connections of a host that was cut off for a minute, and those to
    # each host may be open or not at any one moment.
    for kind, (descriptors, mib) in outcome.early.items():
        assert outcome.late[kind][0] <= descriptors + 8, kind
        assert outcome.late[kind][1] <= mib + 16, kind
