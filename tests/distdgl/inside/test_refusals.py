import dgl
import pytest
import torch
from dgl.dataloading import DistEdgeDataLoader, NeighborSampler
from dgl.distributed import DistTensor, PartitionPolicy, rpc
from small_graph import WRITES

import graphfeed as gf
from graphfeed.distdgl import NotCoveredError

PAPER = {"paper": [0]}


class Ping:
    pass


def sample_by_own_tensor(g, values):
    policy = g.get_edge_partition_policy(WRITES)
    tensor = g.edges[WRITES].data["own"] = DistTensor(
        values.shape, values.dtype, None, None, policy
    )
    tensor[0:1500] = values
    g.sample_neighbors(PAPER, 1, prob="own")


def first_links(g, **options):
    next(iter(DistEdgeDataLoader(g, {WRITES: [0]}, NeighborSampler([1]), batch_size=1, **options)))


NOT_COVERED = {
    "DistGraph.local_partition": lambda g: g.local_partition,
    "DistTensor.local_partition": lambda g: g.nodes["paper"].data["feat"].local_partition,
    "edge_dir='out'": lambda g: g.sample_neighbors(PAPER, 1, edge_dir="out"),
    "writing to the stored feature 'label'": lambda g: (
        g.nodes["paper"].data["label"].__setitem__(0, 1)
    ),
    "register_push_handler": lambda g: g._client.register_push_handler("x", print),
    "remote call test_refusals.Ping": lambda g: rpc.send_request(0, Ping()),
    "remote_call": lambda g: dgl.distributed.remote_call([]),
    "KVClient": lambda g: dgl.distributed.KVClient("hosts.txt", 1),
    "policy 'node~_N'": lambda g: DistTensor(
        (500,), torch.int8, part_policy=PartitionPolicy("node", g._gpb)
    ),
}
WRONG = {
    "200 at position 0": lambda g: g.nodes["paper"].data["feat"][200],
    "no node type 'venue'": lambda g: g.sample_neighbors({"venue": [0]}, 1),
    "500 is not a known node ID": lambda g: g.in_degrees([500]),
    "the IDs are torch.float32": lambda g: g.find_edges([0.5], WRITES),
    "is -1.0 for edge": lambda g: sample_by_own_tensor(g, -torch.ones(1500)),
    "is nan for edge": lambda g: sample_by_own_tensor(g, torch.full((1500,), torch.nan)),
    "one number an edge": lambda g: sample_by_own_tensor(g, torch.ones(1500, 2)),
    "the fanouts lack": lambda g: g.sample_neighbors(PAPER, {"writes": 1}),
    "exclude is 'all'": lambda g: first_links(g, exclude="all"),
    "does not name the reverse": lambda g: first_links(
        g, exclude="reverse_types", reverse_etypes={}
    ),
    "cannot convert 'none.json'": lambda g: dgl.distributed.DistGraph(
        "none", part_config="none.json"
    ),
}


@pytest.mark.parametrize("named", NOT_COVERED)
def test_what_is_not_covered_is_named(g, named):
    with pytest.raises(NotCoveredError, match=named):
        NOT_COVERED[named](g)


@pytest.mark.parametrize("cause", WRONG)
def test_a_wrong_call_is_refused_with_its_cause(g, cause):
    with pytest.raises(gf.InvalidArgumentError, match=cause):
        WRONG[cause](g)
