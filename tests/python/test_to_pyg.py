"""to_pyg() must give a model the same answer as the whole graph does."""

import json
import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from torch_geometric.nn import GraphSAGE

import graphfeed as gf
from support import graphs, pyg_attributes_peer
from support.peers import run_peer
from support.pyg_attributes_peer import CASES, NEGATIVES, Case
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


@pytest.fixture(scope="module")
def pygs_batches(tmp_path_factory):
    path = tmp_path_factory.mktemp("pyg") / "batches.pickle"
    run_peer("PYG", "pyg_attributes_peer.py", path)
    return pickle.loads(path.read_bytes())


def loader_like_pygs(serve, case: Case):
    nodes, edges, seeds = pyg_attributes_peer.inputs(case)
    ends = {relation: own.pop("edge_index") for relation, own in edges.items()}
    options = {
        "fanouts": [-1, -1],
        "batch_size": pyg_attributes_peer.BATCH_SIZE,
        "features": list(nodes["a"]),
        "edge_features": list(edges[case.links]),
        "edge_ids": True,
        "time": case.time,
        "seed_times": seeds["times"],
    }
    if case.relation:
        graph = serve(edges=ends, node_features=nodes, edge_features=edges)
    else:
        graph = serve(
            edges=ends[case.links], node_features=nodes["a"], edge_features=edges[case.links]
        )
    if case.of_nodes:
        given = seeds[case.form]
        return graph.node_loader({"a": given} if case.relation else given, **options)
    if case.form.endswith(("binary", "triplet")):
        destinations = pyg_attributes_peer.negatives_of(seeds["pairs"][1])
        options["negatives"] = gf.Negatives(destinations=destinations)
    pairs = {case.links: seeds["pairs"]} if case.relation else seeds["pairs"]
    return graph.link_loader(pairs=pairs, pair_labels=seeds["labels"], exclude="none", **options)


def additions(case: Case):
    """What to_pyg() gives and PyG does not."""
    if case.of_nodes:
        names = ["batch_size", "input_id", "the first n_id", *(["seed_time"] if case.time else [])]
        return {(kind, name) for kind in "bc" for name in names} if case.relation else set()
    if case.form != "triplet":
        return {(case.links, "label")} if "labelled" in case.form else set()
    names = ["neg_valid", *(["edge_label_time"] if case.time else [])]
    if not case.relation:
        return {(case.links, name) for name in names}
    names += ["src_index", "dst_pos_index", "dst_neg_index", *(["seed_time"] if case.time else [])]
    return {(case.links[2], "neg_valid"), *((case.links, name) for name in names)}


def in_order_of_link(rows):
    """PyG has every link's first timed negative, then every link's second."""
    count = len(rows) // (NEGATIVES + 1)
    return rows[:count] + [row for link in range(count) for row in rows[count + link :: count]]


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(map(str, case)))
def test_every_attribute_and_property_equals_pygs(serve, pygs_batches, case):
    for batch, theirs in zip(loader_like_pygs(serve, case), pygs_batches[case], strict=True):
        ours = pyg_attributes_peer.describe(batch.to_pyg(triplet=case.form == "triplet"), case)
        assert ours.keys() - theirs.keys() == additions(case)
        for (key, name), expected in theirs.items():
            if case.time and not case.of_nodes:
                # A link's ends share one neighbourhood here, so the same nodes take fewer rows.
                if name in ("num_nodes", "num_edges", "num_sampled_nodes", "num_sampled_edges"):
                    assert np.sum(ours[key, name]) <= np.sum(expected)
                    continue
                if case.form.endswith("binary") and name.startswith("edge_label"):
                    expected = (*expected[:2], in_order_of_link(expected[2]))
            assert ours[key, name] == expected, (key, name)


@pytest.fixture
def triangle(serve):
    return serve(
        edges=([0, 1, 2], [1, 2, 0]),
        node_features={"pos": np.eye(3), "x": [7, 8, 9], "y": [4, 5, 6], "n_id": [9, 9, 9]},
        edge_features={
            "edge_weight": [0.5, 1.5, 2.5],
            "edge_attr": [1, 2, 3],
            "edge_label": [7, 8, 9],
            "pos": [3, 4, 5],
        },
    )


def test_a_chosen_tensor_is_under_its_own_name_too(triangle):
    loader = triangle.node_loader(
        [2, 2],
        fanouts=[1],
        batch_size=2,
        features=["pos"],
        labels=["x"],
        edge_features=["edge_weight"],
    )
    data = loader.batch(0, 0).to_pyg()
    assert data.pos is data.x
    assert data.edge_weight is data.edge_attr
    assert (data.x.shape, data.y.tolist(), data.edge_weight.tolist()) == ((3, 3), [9, 9], [1.5] * 2)


def test_an_own_name_displaces_nothing(triangle):
    options = {"fanouts": [1], "batch_size": 1}
    batch = triangle.node_loader([2], features=["n_id"], **options).batch(0, 0)
    assert batch.to_pyg().n_id.tolist() == [2, 1]

    loader = triangle.node_loader(
        [2], features=["pos"], edge_features=["pos", "edge_weight"], **options
    )
    assert loader.batch(0, 0).to_pyg().pos.tolist() == [4]

    loader = triangle.link_loader(
        [2], edge_features=["edge_label", "pos"], negatives=1, exclude="none", **options
    )
    assert loader.batch(0, 0).to_pyg().edge_label.tolist() == [1, 0]


def test_a_label_is_not_taken_for_the_weights_of_the_edges(triangle):
    def data(label):
        return triangle.link_loader([2], fanouts=[1], batch_size=1, labels=[label]).batch(0, 0)

    weighted = data("edge_weight").to_pyg()
    assert (weighted.edge_label.tolist(), weighted.edge_weight) == ([2.5], None)
    assert data("pos").to_pyg().pos.tolist() == [5]


@pytest.mark.parametrize("argument", ["x", "y", "edge_attr"])
@pytest.mark.parametrize("lone", [True, False])
def test_false_leaves_an_attribute_out(triangle, argument, lone):
    batch = triangle.node_loader(
        [2],
        fanouts=[1],
        batch_size=1,
        features=["pos"] if lone else ["pos", "x"],
        labels=["n_id"] if lone else ["n_id", "y"],
        edge_features=["edge_weight"] if lone else ["edge_weight", "edge_attr"],
    ).batch(0, 0)
    assert set(batch.to_pyg().keys()) - set(batch.to_pyg(**{argument: False}).keys()) == {argument}
    assert {"pos", "edge_weight"} < set(batch.to_pyg(False, False, False).keys())


def test_false_applies_to_every_type_or_to_one(serve):
    relation = ("a", "r", "b")
    graph = serve(
        edges={relation: ([0], [0])},
        node_features={"a": {"f": [1]}, "b": {"f": [2]}},
        edge_features={relation: {"w": [3]}},
    )
    options = {"fanouts": [1], "batch_size": 1, "features": ["f"], "edge_features": ["w"]}
    batch = graph.link_loader({relation: [0]}, labels=["w"], negatives=1, **options).batch(0, 0)
    assert list(batch.to_pyg(x={"a": False, "b": None}).x_dict) == ["b"]
    data = batch.to_pyg(False, False, False)
    assert not {"x", "edge_attr"} & set(data.keys())
    assert (list(data.f_dict), data[relation].edge_label.tolist()) == (["a", "b"], [1, 0])
    assert "edge_label" not in batch.to_pyg(y=False, triplet=True)[relation]

    with pytest.raises(gf.InvalidArgumentError, match=r"x is \['f'\] .*or a dict of those"):
        batch.to_pyg(x=["f"])
    with pytest.raises(gf.InvalidArgumentError, match=r"x\['a'\] is \['f'\] \(valid: a name"):
        batch.to_pyg(x={"a": ["f"]})


@pytest.mark.parametrize("argument", ["x", "y", "edge_attr"])
@pytest.mark.parametrize("value", [True, 0, ["feat"], {"_N": "feat"}, torch.zeros(2)], ids=repr)
def test_a_choice_of_the_wrong_type_is_refused(numbered, argument, value):
    batch = graphs.numbered_loader(numbered).batch(0, 0)
    with pytest.raises(gf.InvalidArgumentError, match=rf"^{argument} is .*a name, False or None\)"):
        batch.to_pyg(**{argument: value})


def test_the_data_is_an_ordinary_one_of_pygs(numbered):
    batch = graphs.numbered_loader(numbered).batch(0, 0)
    data = batch.to_pyg()
    assert data.is_node_attr("x")
    data.x = None
    copy = pickle.loads(pickle.dumps(data.clone()))
    assert set(batch.to_pyg().keys()) - set(copy.keys()) == {"x"}
    assert copy.is_edge_attr("edge_index")
