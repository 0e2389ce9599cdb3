"""What a loader promises of its batches, and what ranks must agree on."""

import numpy as np
import pytest
import torch

import graphfeed as gf
from support import graphs, jobs, processes
from support.graphs import numbered_loader


def spec_of(tensor):
    return gf.TensorSpec(tensor.dtype, tuple(tensor.shape[1:]))


def specs_of(by_key):
    return {key: {name: spec_of(each) for name, each in own.items()} for key, own in by_key.items()}


def test_the_schema_is_there_before_the_first_batch(numbered):
    schema = numbered_loader(numbered, batch_size=10).schema
    assert schema.features == {"feat": gf.TensorSpec(torch.float32, (20,))}
    assert schema.labels == {"label": gf.TensorSpec(torch.int64, ())}
    assert (schema.edge_features, schema.time_dtype) == ({}, None)
    assert (schema.max_nodes, schema.max_edges) == (10 + 30 + 60, 30 + 60)
    assert numbered_loader(numbered, batch_size=10, layout="blocks").schema.max_edges == 30 + 80
    assert numbered_loader(numbered, fanouts=[-1]).schema.max_nodes == graphs.NUMBERED_NODES
    assert numbered_loader(numbered, max_batch_bytes=9000).schema.max_batch_bytes == 9000
    assert numbered_loader(numbered, time="label").schema.time_dtype == torch.int64


@pytest.mark.parametrize("seed", range(6))
def test_every_batch_keeps_to_the_schema(serve, seed):
    graph = serve(**graphs.random_typed(seed))
    options = {
        "fanouts": [[2, 3], [-1, 1], [1, 1, 1]][seed % 3],
        "layout": ["subgraph", "blocks"][seed % 2],
        "batch_size": 7,
        "features": "x",
        "edge_features": "w",
    }
    for loader in (
        graph.node_loader(dict.fromkeys(graph.node_types), labels="y", replace=True, **options),
        graph.link_loader(dict.fromkeys(graph.edge_types), labels="w", negatives=2, **options),
    ):
        schema = loader.schema
        for step in range(0, len(loader), 9):
            batch = loader.batch(0, step)
            assert specs_of(batch.features) == schema.features
            assert specs_of(batch.labels) == schema.labels
            assert specs_of(batch.hops[0].edge_features) == schema.edge_features
            assert graphs.tensor_bytes(batch) <= schema.max_batch_bytes
            for kind, ids in batch.node_ids.items():
                assert len(ids) <= schema.max_nodes[kind]
            for relation, most in schema.max_edges.items():
                assert sum(hop.edge_index[relation].shape[1] for hop in batch.hops) <= most


def test_what_the_model_expects_is_checked_at_registration(serve):
    graph = serve(**graphs.numbered(nodes=100, width=77))

    def register(**expect):
        return numbered_loader(graph, [0], name="train", expect=expect)

    for met in (77, (77,), torch.float32, np.float32, (torch.float32, 77), ("float32", [77])):
        register(feat=met, label=gf.TensorSpec(torch.int64, ()))
    register(**register().schema.features)
    for expect, complaint in [
        ({"feat": 3072}, r'"train": expect: .*"feat" has rows of shape \[77\], .* \[3072\]'),
        ({"feat": (torch.float16, (77,))}, 'dtype "float32", and the model expects "float16"'),
        ({"label": gf.TensorSpec(row_shape=(1,))}, r"shape \[\], .* \[1\]"),
        ({"even": torch.bool}, r'"even" is not loaded \(loaded: .*"feat", .*"label"'),
        ({"feat": torch.complex64}, "no feature can have the dtype complex64"),
        ({"feat": 1.5}, "valid: a dtype, a width"),
        ({"feat": float}, "valid: a dtype of"),
    ]:
        with pytest.raises(gf.InvalidArgumentError, match=complaint):
            register(**expect)


def test_expectations_go_by_type_and_relation(serve):
    ids, buys = np.arange(4), ("user", "buys", "item")
    graph = serve(
        edges={buys: (ids, ids)},
        node_features={"user": {"x": np.ones((4, 2))}, "item": {"x": np.ones((4, 3))}},
        edge_features={buys: {"w": ids}},
    )

    def register(expect):
        return graph.link_loader(
            pairs={buys: (ids, ids)},
            pair_labels={buys: np.ones(4, np.float32)},
            fanouts=[1],
            batch_size=2,
            features="x",
            edge_features="w",
            expect=expect,
        )

    by_owner = {"user": {"x": 2}, "item": {"x": 3}, "buys": {"w": ()}, buys: {"label": "float32"}}
    schema = register(by_owner | {"x": torch.float64}).schema
    assert schema.labels == {buys: {"label": gf.TensorSpec(torch.float32, ())}}
    for expect, complaint in [
        ({"x": 2}, r'"item" node feature "x" has rows of shape \[3\]'),
        ({"tag": {"x": 2}}, '"x" of "tag" is not loaded'),
        ({buys: {"w": torch.int32}}, 'edge feature "w" has the dtype "int64"'),
        ({"label": torch.int64}, "pair_labels are float32 .* expects int64"),
    ]:
        with pytest.raises(gf.InvalidArgumentError, match=complaint):
            register(expect)


def rank_loader(graph, rank, **options):
    return numbered_loader(graph, **{"name": "train", "rank": rank, "world_size": 3, **options})


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"seeds": range(1, 2000)}, "seeds is 1999 nodes .* here and 2000 nodes .* on rank 0"),
        ({"seeds": range(1999, -1, -1)}, "seeds is 2000 nodes with the hash"),
        ({"batch_size": 8}, "batch_size is 8 here and 50 on rank 0"),
        ({"seed": 1, "shuffle": True}, "seed is 1 here .*; shuffle is on here and the default"),
        ({"world_size": 2}, "world_size is 2 here and 3"),
    ],
)
def test_ranks_that_disagree_are_told_what_differs(numbered, change, complaint):
    with rank_loader(numbered, 0) as first:
        with pytest.raises(
            gf.InvalidArgumentError, match=f'"train": rank 1 disagrees with rank 0: {complaint}'
        ):
            rank_loader(numbered, 1, **change)
        with pytest.raises(gf.InvalidArgumentError, match="disagrees"):
            rank_loader(numbered, 1, **change)
        second = rank_loader(numbered, 1, prefetch=1, transport="grpc", max_batch_bytes=2**30)
        assert len(list(first)) == len(list(second))


def test_ranks_are_compared_across_servers_and_within_a_job(numbered_folder):
    with jobs.standing_servers([numbered_folder] * 3) as cluster:
        one, two, three = (gf.connect(address, job="a") for address in cluster.addresses)
        with rank_loader(two, 1):
            for graph, rank in ((one, 0), (three, 2)):
                with pytest.raises(gf.InvalidArgumentError, match="batch_size is 8 here and 50"):
                    rank_loader(graph, rank, batch_size=8)
            assert len(rank_loader(gf.connect(three.address, job="b"), 2, batch_size=8)) == 84

        def can_register():
            try:
                return rank_loader(three, 2, batch_size=8)
            except gf.InvalidArgumentError:
                return None

        processes.wait_until(can_register)


def test_a_name_may_be_used_again_while_a_slower_rank_has_the_old_loader(numbered):
    old = [rank_loader(numbered, rank) for rank in range(2)]
    old[0].close()
    with rank_loader(numbered, 0, batch_size=8):
        with pytest.raises(gf.InvalidArgumentError, match="batch_size is 50 here and 8"):
            rank_loader(numbered, 1)
        assert len(rank_loader(numbered, 1, batch_size=8)) == 84


def test_loaders_that_need_not_agree_are_not_compared(numbered):
    loaders = [
        *(rank_loader(numbered, rank, name=None, batch_size=rank + 1) for rank in range(2)),
        *(rank_loader(numbered, rank, seeds=[rank], seed=rank, split="none") for rank in range(2)),
    ]
    assert [len(loader) for loader in loaders] == [667, 334, 1, 1]


def test_a_client_has_a_limit_on_open_loaders(numbered):
    def register(graph):
        return graph.node_loader([], fanouts=[], batch_size=1, transport="grpc")

    loaders = [register(numbered) for _ in range(512)]
    with pytest.raises(gf.ResourceExhaustedError, match="512 loaders open, which is the limit"):
        register(numbered)
    with gf.connect(numbered.address) as other:
        assert len(register(other)) == 0
    loaders.pop().close()
    assert len(register(numbered)) == 0


def test_requests_and_reads_have_limits(serve):
    graph = serve(edges=([0], [1]), node_features={"wide": np.zeros((2, 2**20), np.float32)})
    with pytest.raises(gf.ResourceExhaustedError, match=r"a read of 16\.0 TiB is over the limit"):
        graph.node_feature("wide")[np.zeros(2**22, np.int64)]
    with pytest.raises(gf.ResourceExhaustedError, match=r"over the limit of 1\.0 GiB"):
        graph.find_edges(np.zeros(2**27 + 1, np.int64))
    assert graph.node_feature("wide")[[1]].shape == (1, 2**20)
