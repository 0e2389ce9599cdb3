"""Link batches as PyG's data and as DGL's blocks, against each library in its own environment."""

import dataclasses
import json

import numpy as np
import pytest
import torch

import graphfeed as gf
from support import pyg_link_peer
from support.peers import run_peer
from support.pyg_link_peer import RELATION

NODES = 30
BACK = ("b", "back", "a")


def random_edges(rng):
    """Without parallel edges, which DGL would not exclude."""
    return np.array(np.divmod(rng.choice(NODES**2, 70, replace=False), NODES))


@pytest.mark.parametrize(
    ("form", "timed"), [(None, False), (None, True), ("binary", False), ("triplet", False)]
)
def test_to_pyg_gives_what_link_neighbor_loader_does(serve, form, timed):
    rng = np.random.default_rng(0)
    edges = {relation: random_edges(rng) for relation in (RELATION, BACK)}
    times = {relation: {"t": rng.integers(9, size=70)} for relation in edges}
    pairs, labels = rng.integers(NODES, size=(2, 20)), rng.integers(1, 4, size=20)
    seed_times = rng.integers(9, size=20).tolist() if timed else None
    job = {
        "nodes": NODES,
        "pairs": pairs.tolist(),
        "labels": labels.tolist(),
        "times": seed_times,
        "form": form,
    }
    job["edges"] = [(key, ends.tolist(), times[key]["t"].tolist()) for key, ends in edges.items()]
    theirs = json.loads(run_peer("PYG", "pyg_link_peer.py", input=json.dumps(job)))

    graph = serve(
        edges=edges, num_nodes={"a": NODES, "b": NODES}, edge_features=times, parts=2, servers=2
    )
    loader = graph.link_loader(
        pairs={RELATION: pairs},
        pair_labels=labels,
        fanouts=[-1, -1],
        batch_size=8,
        exclude="none",
        edge_ids=True,
        negatives=3 if form else None,
        time="t" if timed else None,
        seed_times=seed_times,
    )
    assert [
        pyg_link_peer.summarize(batch.to_pyg(triplet=form == "triplet")) for batch in loader
    ] == theirs


@pytest.mark.parametrize("kind", ["nodes", "links", "negatives", "untyped"])
def test_to_dgl_gives_what_dgls_sampler_does(serve, tmp_path, kind):
    rng = np.random.default_rng(0)
    relations = [("_N", "_E", "_N")] if kind == "untyped" else [RELATION, BACK]
    edges = {relation: random_edges(rng) for relation in relations}
    counts = {relation[0]: NODES for relation in relations}
    features = {"x": np.arange(NODES, dtype=np.float32)[:, None], "y": -np.arange(NODES)}
    options = {
        "fanouts": [-1, -1],
        "batch_size": 5,
        "layout": "blocks",
        "features": ["x"],
        "edge_ids": True,
    }
    if kind == "untyped":
        graph = serve(edges=edges[relations[0]], node_features=features)
        loader = graph.link_loader([4, 9, 1], exclude="target", **options)
    else:
        graph = serve(edges=edges, node_features=dict.fromkeys(counts, features))
        loader = (
            graph.node_loader({"a": [7, 2, 7], "b": [1]}, labels=["y"], **options)
            if kind == "nodes"
            else graph.link_loader(
                {RELATION: [4, 9], BACK: [1]}, negatives=2 * (kind == "negatives"), **options
            )
        )
    batch = dataclasses.asdict(loader.batch(0, 0).with_types())
    ends = {relation: tuple(torch.from_numpy(own)) for relation, own in edges.items()}
    torch.save({"batch": batch, "edges": ends, "counts": counts}, tmp_path / "job.pt")
    assert run_peer("DGL", "dgl_peer.py", tmp_path / "job.pt").split()[-1] == "equal"


def test_forms_that_a_batch_cannot_take_are_refused(numbered):
    options = {"pairs": ([1, 2], [3, 4]), "fanouts": [1], "batch_size": 2}
    with pytest.raises(gf.InvalidArgumentError, match=r"to_dgl is 'subgraph' \(valid: \"blocks\""):
        numbered.link_loader(**options).batch(0, 0).to_dgl()
    with pytest.raises(gf.InvalidArgumentError, match="needs a loader with negatives"):
        numbered.link_loader(**options).batch(0, 0).to_pyg(triplet=True)
    with pytest.raises(gf.InvalidArgumentError, match="the label 0"):
        numbered.link_loader(**options, pair_labels=[0, 1], negatives=1).batch(0, 0).to_pyg()


def test_a_shared_pool_is_spelt_out_for_each_link(numbered):
    batch = numbered.link_loader(
        [5, 6], fanouts=[2], batch_size=2, features=["feat"], negatives=gf.Negatives(3, "shared")
    ).batch(0, 0)
    data = batch.to_pyg()
    assert data.edge_label.tolist() == [1, 1, 0, 0, 0, 0, 0, 0]
    assert torch.equal(
        data.edge_label_index[:, 2:].T, torch.cartesian_prod(batch.pairs[0], batch.negative_nodes)
    )
    assert torch.equal(data.x[:, 0].long(), data.n_id)
    assert batch.to_pyg(triplet=True).dst_neg_index.shape == (2, 3)


@pytest.fixture
def links(numbered):
    return numbered.link_loader(
        pairs=([1, 2, 3], [4, 5, 6]), fanouts=[2], batch_size=3, negatives=2, layout="blocks"
    ).batch(0, 0)


def with_any_negatives(batch, rows, holes):
    """The batch with `rows` rows of pairs among its links' ends, and those that are valid."""
    rng = np.random.default_rng(rows)
    pairs = torch.from_numpy(rng.choice(batch.pairs.flatten().numpy(), (2, rows, 2)))
    valid = torch.arange(rows * 2).view(rows, 2) % 3 != (1 if holes else 3)
    changed = dataclasses.replace(batch, negative_pairs=pairs, negative_valid=valid)
    return changed, pairs[:, valid].tolist()


@pytest.mark.parametrize("holes", [False, True])
@pytest.mark.parametrize("rows", [0, 1, 3, 7])
def test_binary_negatives_may_be_any_pairs(links, rows, holes):
    batch, negatives = with_any_negatives(links, rows, holes)
    data = batch.to_pyg()
    assert torch.equal(data.edge_label_index[:, :3], links.pairs)
    assert data.edge_label_index[:, 3:].tolist() == negatives
    assert data.edge_label.tolist() == [1] * 3 + [0] * len(negatives[0])


def test_dgls_negatives_may_be_any_pairs(links, tmp_path):
    cases = [with_any_negatives(links, rows, holes) for rows in (0, 1, 3, 7) for holes in (0, 1)]
    torch.save([dataclasses.asdict(batch.with_types()) for batch, _ in cases], tmp_path / "job.pt")
    found = run_peer("DGL", "dgl_negatives_peer.py", tmp_path / "job.pt")
    assert json.loads(found.splitlines()[-1]) == [negatives for _, negatives in cases]


def test_a_timed_negative_has_the_time_of_its_row(serve):
    graph = serve(edges=([0, 1, 2], [1, 2, 0]), edge_features={"t": [5, 6, 7]})
    batch = graph.link_loader(None, fanouts=[1], batch_size=3, time="t", negatives=2).batch(0, 0)
    batch, _ = with_any_negatives(batch, 3, holes=True)
    assert batch.to_pyg().edge_label_time.tolist() == [5, 6, 7, 5, 6, 6, 7]


@pytest.mark.parametrize("device", ["cpu", "meta"])
@pytest.mark.parametrize("rows", [0, 1, 7])
def test_triplets_need_a_row_of_negatives_for_each_link(links, rows, device):
    batch, _ = with_any_negatives(dataclasses.replace(links, layout="subgraph"), rows, holes=False)
    with pytest.raises(gf.InvalidArgumentError, match=f"but there are {rows} rows for 3 links"):
        batch.to(device).to_pyg(triplet=True)


def test_triplets_need_each_links_source(links):
    pairs, valid = links.negative_pairs.clone(), links.negative_valid.clone()
    pairs[0, 2, 1] = links.pairs[0, 0]
    batch = dataclasses.replace(
        links, negative_pairs=pairs, negative_valid=valid, layout="subgraph"
    )
    with pytest.raises(gf.InvalidArgumentError, match="but row 2 has another source"):
        batch.to_pyg(triplet=True)
    # This device has no values, so to read one would raise.
    assert batch.to("meta").to_pyg(triplet=True).dst_neg_index.shape == (3, 2)
    valid[2, 1] = False
    assert torch.equal(batch.to_pyg(triplet=True).neg_valid, valid)
