from bench.soak import neighbors


def test_a_job_that_misbehaves_changes_no_batch_and_keeps_no_memory():
    outcome = neighbors.soak(seconds=0.15, rounds=1)
    trials = {way: trial for way, (trial,) in outcome.trials.items()}
    assert (
        len({side["digest"] for each in trials.values() for side in (each.alone, each.beside)}) == 1
    )
    for way, trial in trials.items():
        assert trial.peak_bytes <= 1.25 * neighbors.BUDGET, way
    refused = {way for way, trial in trials.items() if trial.rogue["refusals"]}
    assert refused == {"oversized_batches", "batches_over_the_budget", "stray_files"}
    assert max(each.peak_bytes for each in trials.values()) > neighbors.BUDGET / 2
    assert outcome.bytes_after <= outcome.bytes_before + neighbors.BUDGET // 16
    assert (outcome.sampler_restarts, outcome.stray_files) == (0, [])
