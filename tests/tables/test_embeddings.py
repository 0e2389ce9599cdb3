"""Embeddings and their optimisers, with one trainer, against PyTorch's."""

import copy

import numpy as np
import pytest
import scipy.stats
import torch

import graphfeed as gf
from support import draws, graphs
from support.graphs import NUMBERED_NODES

RULES = {
    "sgd": (gf.optim.SparseSGD, torch.optim.SGD, {"lr": 0.1}),
    "adagrad": (gf.optim.SparseAdagrad, torch.optim.Adagrad, {}),
    "adagrad with options": (
        gf.optim.SparseAdagrad,
        torch.optim.Adagrad,
        {"lr": 0.3, "lr_decay": 0.1, "initial_accumulator_value": 0.5, "eps": 1e-3},
    ),
    "adam": (gf.optim.SparseAdam, torch.optim.SparseAdam, {}),
    "adam with options": (
        gf.optim.SparseAdam,
        torch.optim.SparseAdam,
        {"lr": 0.05, "betas": (0.5, 0.9), "eps": 1e-3},
    ),
}


def local_copy(embedding):
    return torch.nn.Embedding.from_pretrained(embedding.table[:].clone(), freeze=False, sparse=True)


def train(embedding, optimizer, steps=8):
    """With repeats, two look-ups in a step, a schedule, and a step without any gradient."""
    generator = torch.Generator().manual_seed(0)
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 3, 0.5)
    for step in range(steps):
        optimizer.zero_grad()
        for shape in [(900,), (30, 7)] if step != 2 else []:
            rows = embedding(
                torch.randint(NUMBERED_NODES // (1 + step), shape, generator=generator)
            )
            ((rows - torch.randn(rows.shape, generator=generator)) ** 2).sum().div(100).backward()
        optimizer.step()
        schedule.step()


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("dim", [3, 70])
def test_updates_match_pytorchs(cluster, rule, dim):
    ours, theirs, options = RULES[rule]
    embedding = gf.Embedding(cluster, "nodes", dim)
    first, reference = embedding.table[:], local_copy(embedding)
    train(embedding, ours(embedding, **options))
    with torch.sparse.check_sparse_tensor_invariants():
        train(reference, theirs(reference.parameters(), **options))
    assert (reference.weight - first).abs().max() > 1e-3
    torch.testing.assert_close(embedding.table[:], reference.weight.detach(), rtol=1e-5, atol=1e-6)
    assert cluster.tables()[0].steps == {rule.split()[0]: 7}


def test_neither_partitions_nor_the_processor_change_a_byte(tmp_path, monkeypatch):
    seen = set()
    for parts, servers, simd in [(1, 1, "baseline"), (5, 3, "avx2"), (2, 2, "")]:
        monkeypatch.setenv("GRAPHFEED_SIMD", simd)
        gf.partition(tmp_path / "parts", **graphs.numbered(), parts=parts, method="random")
        with gf.open(tmp_path / "parts", servers=servers, num_samplers=0) as graph:
            embedding = gf.Embedding(graph, "nodes", 2501, seed=3)
            train(embedding, gf.optim.SparseAdam(embedding), steps=2)
            seen.add(graphs.digest(embedding.table[:]))
    assert len(seen) == 1


def test_initial_values_depend_only_on_the_seed_and_the_id(serve):
    dense = serve(edges=([0], [9]), num_nodes=10)
    sparse = serve(edges=([9, 2**50], [4, 7]), parts=3, method="random", servers=2)
    first = gf.Embedding(dense, "one", 5, seed=1)([4, 7, 9])
    assert torch.equal(gf.Embedding(sparse, "another", 5, seed=1)([4, 7, 9]), first)
    assert not torch.isin(gf.Embedding(dense, "reseeded", 5, seed=2).table[:], first).any()


def test_types_with_the_same_ids_start_apart_unless_they_are_given_one_seed(serve):
    graph = serve(edges={("a", "r", "b"): ([0, 1], [0, 1])})
    for seed, same in [(None, False), (0, True)]:
        rows = [gf.Embedding(graph, f"{seed}", 4, kind, seed=seed).table[:] for kind in "ab"]
        assert torch.equal(*rows) == same


def test_initial_values_follow_their_specification(numbered):
    """That of docs/guides/tables.md, which later releases must keep."""
    key = draws.derive(draws.mix(5), 1234)
    words = [draws.derive(key, counter) for counter in range(20)]
    pairs = (np.array([divmod(word, 2**32) for word in words]) + 0.5) / 2**31 - 1
    uniform = gf.Embedding(numbered, "uniform", 7, init="uniform", scale=3, seed=5)
    assert uniform.table[1234].tolist() == np.float32(3 * pairs[:7, 0]).tolist()

    inside = pairs[(pairs**2).sum(1) < 1]
    squares = (inside**2).sum(1, keepdims=True)
    expected = 3 * inside * np.sqrt(-2 * np.log(squares) / squares)
    normal = gf.Embedding(numbered, "normal", 7, scale=3, seed=5)
    assert normal.table[1234].tolist() == np.float32(expected.ravel()[:7]).tolist()


@pytest.mark.parametrize(
    ("init", "distribution"),
    [("normal", scipy.stats.norm(0, 0.1)), ("uniform", scipy.stats.uniform(-0.1, 0.2))],
)
def test_initial_values_have_their_distribution(numbered, init, distribution):
    rows = gf.Embedding(numbered, "nodes", 101, init=init, scale=0.1).table[:].numpy()
    assert scipy.stats.kstest(rows.ravel(), distribution.cdf).pvalue > 0.01
    for one, other in [(rows[1:], rows[:-1]), (rows[:, 1:], rows[:, :-1])]:
        assert abs(np.corrcoef(one.ravel(), other.ravel())[0, 1]) < 0.01


def test_attaching_keeps_the_rows_and_refuses_what_would_race(numbered):
    first = gf.Embedding(numbered, "nodes", 4, seed=1)
    with pytest.raises(gf.InvalidArgumentError, match=r"seed 1, and .* seed 2"):
        gf.Embedding(numbered, "nodes", 4, seed=2)
    with pytest.raises(gf.InvalidArgumentError, match=r"\[4\].*\[8\]"):
        gf.Embedding(numbered, "nodes", 8, seed=1)
    first.table[3] = [1, 2, 3, 4]
    assert gf.Embedding(numbered, "nodes", 4, seed=2)(torch.tensor(3)).tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("bad", [torch.nan, torch.inf, -torch.inf])
def test_a_gradient_that_is_not_finite_changes_no_row_of_any_table(cluster, bad):
    model = torch.nn.ModuleList(gf.Embedding(cluster, name, 40, init="zeros") for name in "ab")
    optimizer = gf.optim.SparseSGD(model, lr=1)
    ids, gradient = torch.arange(NUMBERED_NODES).flip(0), torch.ones(NUMBERED_NODES, 40)
    model[0](ids).backward(gradient)
    gradient[1990, 39] = bad
    model[1](ids).backward(gradient)
    with pytest.raises(
        gf.InvalidArgumentError, match='"b": the gradient for ID 9 is NaN or infinite'
    ):
        optimizer.step()
    assert not any(each.table[:].any() for each in model)
    assert [each.steps for each in cluster.tables()] == [{}, {}]

    model[1]([5]).sum().backward()
    optimizer.step()
    assert [each.table[:].sum().item() for each in model] == [0, -40]


@pytest.mark.parametrize(
    ("kind", "options", "start", "gradients"),
    [
        (gf.optim.SparseSGD, {"lr": 1}, 0, [3e38, 3e38]),
        (gf.optim.SparseSGD, {"lr": 1e38}, 0, [10]),
        (gf.optim.SparseSGD, {"lr": 1}, -3.4e38, [1e37]),
        (gf.optim.SparseAdagrad, {}, 0, [1e20]),
        (gf.optim.SparseAdam, {}, 0, [1e19, 1e19]),
        (gf.optim.SparseAdam, {"lr": 3e38, "betas": (0.9, 0)}, 0, [1]),
    ],
)
def test_a_step_that_would_overflow_changes_no_row_of_any_table(
    cluster, kind, options, start, gradients
):
    model = torch.nn.ModuleList(gf.Embedding(cluster, name, 1, init="zeros") for name in "ab")
    optimizer = kind([{"params": model[0]}, {"params": model[1], **options}])
    for node in (9, NUMBERED_NODES - 1):
        model[1].table[node] = [start]
        before = model[1].table[:].clone()
        model[0](torch.arange(NUMBERED_NODES)).sum().backward()
        model[1]([node] * len(gradients)).backward(torch.tensor(gradients).float()[:, None])
        with pytest.raises(gf.InvalidArgumentError, match=f'"b": .* overflow .* ID {node} '):
            optimizer.step()
        assert not model[0].table[:].any()
        assert torch.equal(model[1].table[:], before)
    assert [each.steps for each in cluster.tables()] == [{}, {}]


@pytest.mark.parametrize("kind", [gf.optim.SparseSGD, gf.optim.SparseAdagrad, gf.optim.SparseAdam])
def test_huge_gradients_that_fit_are_applied_as_any_others(cluster, kind):
    huge = 2.0 ** (126 if kind is gf.optim.SparseSGD else 60)
    plain, beside = (gf.Embedding(cluster, name, 4) for name in "ab")
    gradient = torch.randn(NUMBERED_NODES, 4, generator=torch.Generator().manual_seed(0))
    for _ in range(2):
        beside([0]).backward(torch.full((1, 4), huge))
        for each in (plain, beside):
            each(torch.arange(NUMBERED_NODES)).backward(gradient)
            kind(each, lr=0.5).step()
    assert torch.equal(plain.table[1:], beside.table[1:])
    assert beside.table[0].isfinite().all()
    assert (beside.table[0] != plain.table[0]).any()


def test_gradients_are_copied_accumulated_and_used_up(numbered):
    embedding = gf.Embedding(numbered, "nodes", 64, init="zeros")
    optimizer = gf.optim.SparseSGD([embedding], lr=1)
    embedding([0]).sum().backward()
    optimizer.zero_grad()
    ids, gradient = torch.arange(700), torch.ones(700, 64)
    for _ in range(5):
        rows = embedding(ids)
        ids += 1
        rows.mul_(2).backward(gradient)
        gradient += 1
    with torch.no_grad():
        assert not embedding(ids).requires_grad
    optimizer.step()
    optimizer.step()
    assert embedding.table[[0, 1, 350, 703, 704]][:, 0].tolist() == [-2, -6, -30, -10, 0]


def test_groups_have_their_own_options_and_a_frozen_embedding_stays(numbered):
    a, b, c = (gf.Embedding(numbered, name, 1, init="zeros") for name in "abc")
    optimizer = gf.optim.SparseSGD([{"params": a}, {"params": [b, c], "lr": 3}], lr=2)
    c.requires_grad_(False)
    optimizer.step(lambda: (a([0]) + b([0]) + c([0])).sum().backward())
    assert [each.table[0].item() for each in (a, b, c)] == [-2, -3, 0]
    resumed = gf.optim.SparseSGD([{"params": a}, {"params": [b, c]}])
    resumed.load_state_dict(optimizer.state_dict())
    assert [group["lr"] for group in resumed.param_groups] == [2, 3]
    assert list(a.parameters()) == []
    assert a.state_dict() == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lr": -1}, "lr is -1"),
        ({"lr": float("nan")}, "lr is nan"),
        ({"lr": "fast"}, "lr is 'fast'"),
        ({"betas": (0.9, 1)}, r"betas\[1\] is 1"),
        ({"betas": 0.9}, "betas is 0.9"),
        ({"eps": 0}, "eps is 0"),
        ({"rank": 2, "world_size": 2}, r"rank is 2 \(valid: 0 to 1"),
        ({"world_size": 2}, "give rank or set RANK"),
        ({"timeout": 0}, "timeout"),
    ],
)
def test_bad_options_are_refused_when_the_optimizer_is_made(numbered, options, message):
    embedding = gf.Embedding(numbered, "nodes", 2)
    with pytest.raises(gf.InvalidArgumentError, match=message):
        gf.optim.SparseAdam(embedding, **options)


def test_other_mistakes(numbered):
    embedding = gf.Embedding(numbered, "nodes", 2)
    for params in (embedding.parameters(), torch.nn.Linear(1, 1), [embedding, torch.ones(1)], 3):
        with pytest.raises(gf.InvalidArgumentError, match="params"):
            gf.optim.SparseAdam(params)
    with pytest.raises(gf.InvalidArgumentError, match="twice"):
        gf.optim.SparseAdam([embedding, gf.Embedding(numbered, "nodes", 2)]).step()
    with pytest.raises(gf.InvalidArgumentError, match="ID 2000 at position 3"):
        embedding(torch.tensor([[0, 1], [2, 2000]]))
    with pytest.raises(gf.InvalidArgumentError, match="scale is -1"):
        gf.Embedding(numbered, "other", 2, scale=-1)
    with pytest.raises(gf.InvalidArgumentError, match='"normal", "uniform", "zeros"'):
        gf.Embedding(numbered, "other", 2, init="xavier")


def test_rows_follow_the_models_dtype_and_device_and_are_learnt_in_float32(numbered):
    model = torch.nn.Sequential(gf.Embedding(numbered, "nodes", 2, init="zeros")).bfloat16()
    rows = model(torch.tensor([3]))
    assert rows.dtype == torch.bfloat16
    rows.sum().backward()
    gf.optim.SparseSGD(model, lr=1 + 2**-20).step()
    assert model[0].table[3].tolist() == [-1 - 2**-20] * 2
    assert model.to("meta")(torch.tensor([3])).is_meta


def test_what_cannot_work_with_rows_on_the_servers_says_so(numbered):
    embedding = gf.Embedding(numbered, "nodes", 2, init="zeros")
    with pytest.raises(gf.InvalidArgumentError, match="save_tables"):
        copy.deepcopy(torch.nn.Sequential(embedding))
    with pytest.warns(UserWarning, match="'nodes'.* is not learning"):
        [embedding([0]).sum().backward() for _ in range(20)]

    scaler = torch.amp.GradScaler("cpu")
    scaler.scale(embedding([0]).sum()).backward()
    optimizer = gf.optim.SparseSGD(embedding, lr=1)
    with pytest.raises(gf.InvalidArgumentError, match="GradScaler"):
        scaler.step(optimizer)
    assert not embedding.table[:].any()
    embedding([1]).sum().backward()
    optimizer.step()
    assert embedding.table[:2].tolist() == [[0, 0], [-1, -1]]
