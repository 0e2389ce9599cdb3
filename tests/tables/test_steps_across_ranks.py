"""Steps and barriers with several ranks."""

import signal
import types
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import graphfeed as gf
from support import processes, ranks
from support.graphs import NUMBERED_NODES


@pytest.fixture
def make_trainers(addresses):
    """Rank r uses server r, going round. SGD's rate is 1, and the rows start at 0."""
    graphs_in_use = []

    def make(count, dim=2, timeout=60):
        trainers = []
        for rank in range(count):
            graphs_in_use.append(graph := gf.connect(addresses[rank % len(addresses)]))
            embedding = gf.Embedding(graph, "nodes", dim, init="zeros")
            place = {"rank": rank, "world_size": count, "timeout": timeout}
            optimizer = gf.optim.SparseSGD(embedding, lr=1, **place)
            trainers.append(
                types.SimpleNamespace(
                    graph=graph, embedding=embedding, optimizer=optimizer, place=place
                )
            )
        return trainers

    yield make
    for graph in graphs_in_use:
        graph.close()


def push_ones(_, trainer):
    trainer.embedding(torch.arange(NUMBERED_NODES)).sum().backward()
    trainer.optimizer.step()


def values(trainer):
    return trainer.embedding.table[:].unique().tolist()


def test_gradients_are_averaged_over_all_ranks_and_seen_at_once(make_trainers):
    def train(rank, trainer):
        seen = []
        for _ in range(10):
            # Rank 6 has an empty batch, and rank 7 no gradient at all.
            if rank < 7:
                trainer.embedding([0, 1999, 1999, rank + 1] if rank < 6 else []).sum().backward()
            trainer.optimizer.step()
            seen.append(trainer.embedding.table[[0, 1999, 1, 7]][:, 0].tolist())
        return seen

    expected = [[-6 / 8 * step, -12 / 8 * step, -step / 8, 0] for step in range(1, 11)]
    assert ranks.results(train, make_trainers(8)) == [expected] * 8


def test_rows_are_summed_in_order_of_rank_whoever_comes_first(make_trainers):
    trainers = make_trainers(4, dim=1)
    # In any other order, the 1 is lost, or counts when it should not.
    gradients = [[1e8, 1], [-1e8], [1], []]

    def train(_, trainer):
        own = gradients[trainers.index(trainer)]
        trainer.embedding([5] * len(own)).backward(torch.tensor(own, dtype=torch.float32)[:, None])
        trainer.optimizer.step()

    for turn in range(8):
        ranks.results(
            train, (trainers[turn % 4 :] + trainers[: turn % 4])[:: 1 if turn < 4 else -1]
        )
    assert trainers[0].embedding.table[5].item() == -8 / 4


def test_a_missing_rank_is_named_and_the_step_can_be_taken_when_it_comes(make_trainers):
    trainers = make_trainers(4, timeout=1)
    text = ranks.errors(push_ones, [trainers[0], trainers[2]], gf.UnavailableError)
    assert text == 'ranks 1, 3 did not come to a step of table "nodes" within 1 s'
    assert values(trainers[0]) == [0]

    for rank, trainer in enumerate(trainers):
        trainer.optimizer = gf.optim.SparseSGD(trainer.embedding, lr=1, rank=rank, world_size=4)
    ranks.results(
        lambda rank, each: push_ones(rank, each) if rank % 2 else each.optimizer.step(), trainers
    )
    assert values(trainers[0]) == [-1]


def test_a_rank_that_has_closed_its_graph_is_named_without_waiting(make_trainers):
    trainers = make_trainers(3, timeout=1e5)
    ranks.results(push_ones, trainers)
    trainers[1].graph.close()
    for trainer in trainers[::2]:
        with pytest.raises(
            gf.UnavailableError, match="rank 1 ended, or closed the graph, before a step"
        ):
            push_ones(0, trainer)
    assert values(trainers[0]) == [-1]

    # The job is started again, on the same servers.
    ranks.results(push_ones, again := make_trainers(3))
    assert values(again[0]) == [-2]


def test_a_killed_rank_is_named(cluster):
    rank_1 = processes.python_command(
        """
        import sys, graphfeed as gf
        graph = gf.connect(sys.argv[1])
        graph.barrier(rank=1, world_size=2)
        sys.stdin.read()
        """,
        cluster.address,
    )
    with processes.started(rank_1) as process:
        cluster.barrier(rank=0, world_size=2)
        process.kill()
        with pytest.raises(gf.UnavailableError, match=r"rank 1 ended.* before a barrier"):
            cluster.barrier(rank=0, world_size=2, timeout=1e5)


def test_one_ranks_bad_gradient_stops_the_step_on_all(make_trainers):
    def train(rank, trainer):
        (trainer.embedding([7]).sum() * (torch.inf if rank == 2 else 1)).backward()
        trainer.optimizer.step()

    trainers = make_trainers(3)
    text = ranks.errors(train, trainers, gf.InvalidArgumentError)
    assert text.startswith('rank 2: table "nodes": the gradient for ID 7 is NaN')
    ranks.results(push_ones, trainers)
    assert values(trainers[1]) == [-1]


def test_gradients_that_overflow_only_together_stop_the_step_on_all(make_trainers):
    def train(_, trainer):
        (trainer.embedding([7]).sum() * 3e38).backward()
        trainer.optimizer.step()

    trainers = make_trainers(2)
    assert "overflow float32 in the row of ID 7" in ranks.errors(
        train, trainers, gf.InvalidArgumentError
    )
    ranks.results(push_ones, trainers)
    assert values(trainers[1]) == [-1]


def test_ranks_that_disagree_are_all_told_how(make_trainers):
    trainers = make_trainers(2)
    text = ranks.errors(
        lambda rank, each: each.graph.barrier(**each.place) if rank else push_ones(rank, each),
        trainers,
        gf.InvalidArgumentError,
    )
    assert text == 'rank 1 is at a barrier, and rank 0 at a step of table "nodes"'

    trainers[1].optimizer.param_groups[0]["lr"] = 0.5
    text = ranks.errors(push_ones, trainers, gf.InvalidArgumentError)
    assert "lr is 0.5 here and 1 on rank 0" in text

    for place in (
        lambda _: {"rank": 0, "world_size": 2},
        lambda rank: {"rank": rank, "world_size": 2 + rank},
    ):
        text = ranks.errors(
            lambda rank, each, place=place: each.graph.barrier(**place(rank)),
            trainers,
            gf.InvalidArgumentError,
        )
        assert "have both come to a barrier" in text
    assert values(trainers[0]) == [0]


def test_trainers_that_are_each_alone_do_not_wait(make_trainers):
    trainers = [trainer for _ in range(4) for trainer in make_trainers(1)]
    ranks.results(lambda rank, each: [push_ones(rank, each) for _ in range(rank + 1)], trainers)
    assert values(trainers[0]) == [-10]


def test_a_barrier_orders_writes_before_reads(make_trainers):
    def exchange(rank, trainer):
        table, seen = trainer.embedding.table, []
        for turn in range(1, 6):
            table[rank::4] = turn
            trainer.graph.barrier(**trainer.place)
            seen += table[:].unique().tolist()
            trainer.graph.barrier(**trainer.place)
        return seen

    assert ranks.results(exchange, make_trainers(4)) == [[1, 2, 3, 4, 5]] * 4


def test_a_step_is_applied_once_however_often_it_is_interrupted(make_trainers):
    """Ctrl-C strikes before, during and after the servers' work, as the delay grows."""
    (trainer,) = make_trainers(1, dim=8192)
    armed, interruptions = False, 0

    def interrupt(*_):
        nonlocal armed
        if armed:
            armed = False
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGALRM, interrupt)
    try:
        for turn in range(12):
            trainer.embedding(torch.arange(NUMBERED_NODES)).sum().backward()
            try:
                armed = True
                signal.setitimer(signal.ITIMER_REAL, 0.001 + 0.03 * turn)
                trainer.optimizer.step()
                armed = False
            except KeyboardInterrupt:
                interruptions += 1
                trainer.optimizer.step()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert interruptions > 0
    assert trainer.embedding.table[:][:, ::1000].unique().tolist() == [-12]
    assert trainer.graph.tables()[0].steps == {"sgd": 12}


def test_gradients_of_a_failed_step_are_not_sent_after_another_call(make_trainers):
    trainers = make_trainers(2, timeout=0.2)
    with pytest.raises(gf.UnavailableError):
        push_ones(0, trainers[0])
    ranks.results(lambda rank, each: each.graph.barrier(rank=rank, world_size=2), trainers)
    with pytest.raises(gf.InvalidArgumentError, match="zero_grad"):
        trainers[0].optimizer.step()


def test_other_calls_of_the_job_do_not_put_off_a_timeout(cluster):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(cluster.barrier, rank=0, world_size=2, timeout=0.5)
        processes.wait_until(lambda: cluster.tables() == [] and waiting.done())
    assert "rank 1 did not come" in str(waiting.exception())


@pytest.mark.parametrize("restarted", [None, 0, 1])
def test_a_rank_that_missed_a_load_stops_the_step_on_all(make_trainers, tmp_path, restarted):
    def recover(rank, trainer):
        trainer.graph.load_tables(saved)
        push_ones(rank, trainer)

    saved = tmp_path / "saved"
    first, second = trainers = make_trainers(2)
    first.graph.save_tables(saved)
    # In the second round, the rows that are replaced come from a load of the same checkpoint.
    for _ in range(2):
        ranks.results(push_ones, trainers)
        rows = second.embedding([7])
        if restarted is not None:
            processes.kill(processes.private_server(restarted))
        first.graph.load_tables(saved)
        rows.sum().backward()
        text = ranks.errors(push_ones, trainers, gf.TableLostError)
        assert "loaded from a checkpoint after rank 1 read rows" in text
        assert f'have every rank load its last checkpoint, "{saved}"' in text
        assert values(first) == [0]
        ranks.results(recover, trainers)
        assert values(second) == [-1]


def test_ranks_may_load_between_steps_each_in_its_own_time(make_trainers, tmp_path):
    first, second = trainers = make_trainers(2)
    first.graph.save_tables(tmp_path / "saved")
    for loaders in ([first], [first, second], [second, second, first]):
        ranks.results(push_ones, trainers)
        for each in loaders:
            each.graph.load_tables(tmp_path / "saved")
            each.embedding([7]).sum().backward()
        ranks.results(lambda _, each: each.optimizer.step(), trainers)
        assert first.embedding.table[7].tolist() == [-len(loaders) / 2] * 2
