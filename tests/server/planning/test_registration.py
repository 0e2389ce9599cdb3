"""Mistakes are refused when the loader registers, and the server carries on."""

import re

import numpy as np
import pytest
import torch

import graphfeed as gf
from support import graphs

UNTYPED_MISTAKES = [
    (
        {"seeds": [0, -1]},
        'loader "train": seed -1 at position 1 is not a node ID (valid: 0 to 1999)',
    ),
    ({"seeds": [5, 6, 2000]}, "seed 2000 at position 2 is not a node ID (valid: 0 to 1999)"),
    ({"seeds": [0.5]}, "the dtype of the seeds is dtype('float64') (valid: an integer)"),
    ({"seeds": [[1, 2]]}, "the shape of the seeds is (1, 2)"),
    (
        {"seeds": np.array([2**63], dtype=np.uint64)},
        "9223372036854775808 (valid: an ID below 2^63)",
    ),
    ({"seeds": [True, False]}, "one bool for each of the 2000 nodes"),
    ({"seeds": 7}, "the seeds is 7"),
    ({"seeds": {}}, "no seeds are given"),
    ({"seeds": "odd"}, 'no node feature "odd" (valid: "even", "feat", "label")'),
    ({"seeds": "feat"}, 'feature "feat" is not a mask'),
    ({"seeds": {"paper": [0]}}, 'no node type "paper" (valid: "node")'),
    (
        {"fanouts": [5, -2]},
        "fanouts: -2 at position 1 is not a fanout (valid: 0 to 16777216, or -1",
    ),
    ({"fanouts": [1.5]}, "fanouts[0] is 1.5 (valid: an integer)"),
    ({"fanouts": 5}, "fanouts is 5 (valid: a list of integers"),
    ({"fanouts": {}}, "fanouts is {}"),
    ({"fanouts": [1] * 33}, "33 hops (valid: at most 32)"),
    ({"batch_size": 0}, "batch_size is 0 (valid: 1 to 2147483647)"),
    ({"batch_size": 2**70}, "batch_size is 1180591620717411303424"),
    ({"batch_size": "8"}, "batch_size is '8' (valid: an integer)"),
    (
        {"features": ["feet"]},
        'features: there is no node feature "feet" (valid: "even", "feat", "label")',
    ),
    ({"labels": ["a\nb"]}, 'labels: there is no node feature "a\\x0ab"'),
    ({"edge_features": ["w"]}, 'edge_features: there is no edge feature "w" (valid: none)'),
    ({"layout": "tree"}, 'layout is \'tree\' (valid: "subgraph", "blocks")'),
    ({"split": "even"}, '(valid: "local", "global", "none")'),
    ({"transport": "tcp"}, '(valid: "auto", "shm", "grpc")'),
    ({"rank": 2, "world_size": 2}, "rank is 2 (valid: 0 to 1)"),
    ({"world_size": 0}, "world_size is 0"),
    ({"prefetch": 0}, "prefetch is 0 (valid: 1 to 256)"),
    ({"seed": -1}, "seed is -1"),
    ({"shuffle": "no"}, "shuffle is 'no' (valid: True or False)"),
    ({"fanout": [1]}, "there is no loader option fanout (valid: fanouts, "),
]

WRITES, CITES = ("author", "writes", "paper"), ("paper", "cites", "paper")
TYPED_MISTAKES = [
    ({"seeds": [0]}, 'several node types, so name one (valid: "author", "paper")'),
    ({"seeds": {"paper": [3]}}, 'seed 3 at position 0 is not a "paper" node ID (valid: 0 to 2)'),
    ({"fanouts": {"writes": [1]}}, '("paper", "cites", "paper") is missing'),
    ({"fanouts": {"writes": [1], "cites": [1, 1]}}, 'has 2 and "writes" has 1'),
    ({"fanouts": {"writes": [1], WRITES: [1], CITES: [1]}}, "is given twice"),
    (
        {"fanouts": {("paper", "writes", "author"): [1]}},
        'no relation ("paper", "writes", "author")',
    ),
    ({"fanouts": {("paper", "cites"): [1]}}, "(source type, name, destination type)"),
    ({"features": {"author": ["x"]}}, 'no "author" node feature "x" (valid: none)'),
    ({"features": {"venue": ["x"]}}, 'no node type "venue"'),
]


def test_mistakes_on_an_untyped_graph(numbered, transport):
    running = iter(graphs.numbered_loader(numbered))
    for mistake, message in UNTYPED_MISTAKES:
        with pytest.raises(gf.InvalidArgumentError, match=re.escape(message)):
            graphs.numbered_loader(numbered, **{"name": "train", "transport": transport, **mistake})
        graphs.check_numbered(next(running))
    with pytest.raises(gf.InvalidArgumentError, match="needs the option batch_size"):
        numbered.node_loader([0], fanouts=[1])


def test_mistakes_on_a_typed_graph(serve):
    graph = serve(
        edges={WRITES: ([0], [1]), CITES: ([1], [2])}, node_features={"paper": {"x": torch.ones(3)}}
    )
    good = {"seeds": {"paper": [2]}, "fanouts": {"writes": [1, 1], CITES: [1, 0]}, "batch_size": 1}
    for mistake, message in TYPED_MISTAKES:
        with pytest.raises(gf.InvalidArgumentError, match=re.escape(message)):
            graph.node_loader(**{**good, **mistake})
    (batch,) = graph.node_loader(**good)
    assert batch.node_ids["author"].tolist() == [0]


def test_mistakes_in_reading_rows(numbered):
    with pytest.raises(gf.InvalidArgumentError, match="ID 2000 at position 1 is not a node ID"):
        numbered.node_feature("feat")[[0, 2000]]
    with pytest.raises(
        gf.InvalidArgumentError,
        match=r"-1 at position 0 is not a known edge ID \(valid: 0 to 15999",
    ):
        numbered.find_edges([-1])
    with pytest.raises(gf.InvalidArgumentError, match='no node feature "feet"'):
        numbered.node_feature("feet")
    assert numbered.node_feature("label")[7] == -7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"servers": 0}, "servers is 0"),
        ({"num_samplers": -1}, "samplers is -1"),
        ({"ring_memory": 5}, "ring memory is 5"),
    ],
)
def test_mistakes_in_opening(numbered_folder, options, message):
    with pytest.raises(gf.InvalidArgumentError, match=message):
        gf.open(numbered_folder, **options)


def test_a_missing_folder_or_address_is_named(tmp_path):
    with pytest.raises(gf.InvalidArgumentError, match='nowhere" is not a partition folder'):
        gf.open(tmp_path / "nowhere")
    with pytest.raises(gf.InvalidArgumentError, match="GRAPHFEED_ADDRESS is not set"):
        gf.connect()
    with pytest.raises(gf.InvalidArgumentError, match="write HOST:PORT"):
        gf.connect("localhost")
