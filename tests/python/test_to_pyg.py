"""to_pyg() must give a model the same answer as the whole graph does."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from torch_geometric.nn import GraphSAGE

import graphfeed as gf
from support import graphs
from support.pyg_peer import summarize


@pytest.mark.parametrize("layout", ["subgraph", "blocks"])
def test_full_neighbourhoods_give_the_full_graphs_output(serve, layout):
    graph = graphs.numbered(300, degree=3)
    x = graph["node_features"]["feat"] = torch.rand(
        300, 8, generator=torch.Generator().manual_seed(0)
    )
    torch.manual_seed(0)
    model = GraphSAGE(8, 16, num_layers=3).eval()
    expected = model(x, torch.tensor(np.stack(graph["edges"])))

    seeds = np.random.default_rng(0).integers(60, size=100)
    for batch in graphs.numbered_loader(
        serve(**graph, parts=2), seeds, fanouts=[-1] * 3, layout=layout
    ):
        data = batch.to_pyg()
        data.validate()
        assert len(set(batch.seeds.tolist())) < data.batch_size
        assert data.y.tolist() == (-seeds[data.input_id]).tolist()
        trimmed = model(
            data.x,
            data.edge_index,
            num_sampled_nodes_per_hop=data.num_sampled_nodes,
            num_sampled_edges_per_hop=data.num_sampled_edges,
        )
        for out in (model(data.x, data.edge_index), trimmed):
            torch.testing.assert_close(out[: data.batch_size], expected[batch.seeds])


@pytest.mark.parametrize("seed", range(6))
def test_typed_batches_keep_each_edge_with_its_ends_and_rows(serve, seed):
    graph = graphs.random_typed(seed)
    seeds = {kind: np.tile(ids[:4], 2) for kind, ids in graph["node_ids"].items()}
    (batch,) = serve(**graph).node_loader(
        seeds,
        fanouts=[3, 3],
        batch_size=99,
        features=["x"],
        labels=["y"],
        edge_features=["w"],
        edge_ids=True,
        layout=["subgraph", "blocks"][seed % 2],
    )
    data = batch.to_pyg()
    for kind, given in seeds.items():
        assert data[kind].n_id[: data[kind].batch_size].tolist() == given.tolist()
        assert sum(data[kind].num_sampled_nodes) == len(data[kind].x)
    for relation, (sources, destinations) in graph["edges"].items():
        store, e_id = data[relation], data[relation].e_id.numpy()
        assert data[relation[0]].n_id[store.edge_index[0]].tolist() == sources[e_id].tolist()
        assert data[relation[2]].n_id[store.edge_index[1]].tolist() == destinations[e_id].tolist()
        assert store.edge_attr.tolist() == graph["edge_features"][relation]["w"][e_id].tolist()
        degrees = torch.bincount(store.edge_index[1], minlength=8)[: len(seeds[relation[2]])]
        assert degrees.tolist() == [
            min(3, (destinations == node).sum()) for node in seeds[relation[2]]
        ]


def test_x_must_be_named_among_several_features(numbered):
    batch = graphs.numbered_loader(numbered, features=["feat", "even"]).batch(0, 0)
    with pytest.raises(gf.InvalidArgumentError, match='needs x= to choose from "feat", "even"'):
        batch.to_pyg()
    with pytest.raises(gf.InvalidArgumentError, match="y is 'feat'"):
        batch.to_pyg(x="feat", y="feat")
    data = batch.to_pyg(x="feat")
    assert data.x.data_ptr() == batch.features["feat"].data_ptr()
    assert torch.equal(data.even, data.n_id % 2 == 0)


@pytest.mark.parametrize("seed", range(4))
def test_full_neighbourhoods_equal_those_of_pygs_loader(serve, seed):
    python = os.environ.get("GRAPHFEED_PYG_PYTHON")
    if not python:
        pytest.skip("needs PyG with pyg-lib: run ./dev test --peers")
    rng = np.random.default_rng(seed)
    typed = seed > 0
    counts = {"a": 400, "b": 300} if typed else {"a": 400}
    relations = [("a", "r", "a"), ("a", "r", "b"), ("b", "s", "a")] if typed else [("a", "r", "a")]
    edges = {
        key: [rng.integers(counts[kind], size=700).tolist() for kind in key[::2]]
        for key in relations
    }
    seeds = rng.choice(400, 60, replace=False).tolist()
    job = {
        "typed": typed,
        "counts": counts,
        "edges": list(edges.items()),
        "seeds": seeds,
        "hops": 3,
        "batch_size": 20,
    }
    script = Path(__file__).parents[1] / "support" / "pyg_peer.py"
    output = subprocess.check_output(
        [python, "-I", script], input=json.dumps(job), text=True, timeout=300
    )

    if typed:
        graph = serve(edges=edges, num_nodes=counts, parts=4, servers=2)
    else:
        graph = serve(edges=edges[relations[0]], num_nodes=400, parts=4, servers=2)
    loader = graph.node_loader(
        {"a": seeds} if typed else seeds, fanouts=[-1] * 3, batch_size=20, edge_ids=True
    )
    assert [summarize(batch.to_pyg()) for batch in loader] == json.loads(output)


def test_blocks_keep_the_first_neighbourhood_that_has_edges(serve):
    graph = serve(edges=([1, 2], [0, 0]), node_features={"feat": [0.0, 1, 2], "y": [5, 6, 7]})
    loader = graph.node_loader(
        [0, 0], fanouts=[0, -1], batch_size=2, layout="blocks", features=["feat", "y"]
    )
    data = loader.batch(0, 0).to_pyg(x="feat")
    assert data.n_id.tolist() == [0, 0, 1, 2]
    assert data.edge_index.tolist() == [[2, 3, 2, 3], [0, 0, 1, 1]]
    assert data.y.tolist() == [5, 5, 6, 7]
