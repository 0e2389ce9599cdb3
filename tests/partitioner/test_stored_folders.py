"""Repartitioning a folder, and adding features to it."""

import numpy as np
import pytest

import graphfeed as gf
from support import graphs
from support.partitioning import contents, fingerprint, manifest, partition, succeed, write
from support.processes import graphfeed


def add_feature(folder, *arguments):
    return graphfeed("add-feature", "parts", *arguments, cwd=folder)


@pytest.mark.parametrize("seed", range(6))
def test_repartitioning_gives_what_the_input_would(tmp_path, seed):
    graph = graphs.random_typed(seed) | {"undirected": seed % 2 == 1}
    gf.partition(tmp_path / "parts", **graph, parts=3, method="random")
    gf.partition(tmp_path / "direct", **graph, parts=5)
    succeed(tmp_path, "parts", parts=5)
    assert fingerprint(tmp_path / "parts") == fingerprint(tmp_path / "direct")


def test_repartitioning_can_add_reverse_edges_and_round_features(tmp_path):
    graph = graphs.numbered()
    gf.partition(tmp_path / "parts", **graph)
    gf.partition(
        tmp_path / "direct", **graph, parts=2, undirected=True, store_as={"feat": "float16"}
    )
    succeed(tmp_path, "parts", "--undirected", "--store-as=feat=float16")
    assert fingerprint(tmp_path / "parts") == fingerprint(tmp_path / "direct")


def test_repartitioning_keeps_strings_and_takes_an_assignment(tmp_path):
    write(tmp_path, e_csv="src,dst,kind\nb,a,x\na,c,y\n", to_csv="id,part\nc,2\na,0\nb,2\n")
    succeed(tmp_path, "--edges=e.csv")
    succeed(tmp_path, "--edges=e.csv", "--assignment=to.csv", parts=3, out="direct")
    succeed(tmp_path, "parts", "--assignment=to.csv", parts=3, out="again")
    assert fingerprint(tmp_path / "again") == fingerprint(tmp_path / "direct")
    assert manifest(tmp_path / "again")["graph_id"] == manifest(tmp_path / "parts")["graph_id"]


def test_damage_is_not_given_a_new_checksum(tmp_path):
    gf.partition(tmp_path / "parts", **graphs.numbered(), parts=2)
    damaged = tmp_path / "parts/part1/nodes0.feature0.bin"
    damaged.write_bytes(damaged.read_bytes()[::-1])
    before = contents(tmp_path)
    assert 'nodes0.feature0.bin" is damaged' in partition(tmp_path, "parts", parts=3).stderr
    assert contents(tmp_path) == before


def test_added_features_equal_those_given_at_first(tmp_path):
    rng = np.random.default_rng(0)
    ids, x, w = np.sort(rng.choice(10**9, 40, replace=False)), rng.random((40, 3)), rng.random(90)
    buys, follows = ("user", "buys", "item"), ("user", "follows", "user")
    edges = {buys: (rng.choice(ids, 90), np.arange(90)), follows: rng.choice(ids, (2, 90))}
    graph = {"edges": edges, "node_ids": {"user": ids}, "undirected": True, "parts": 3}
    gf.partition(tmp_path / "parts", **graph)
    gf.partition(
        tmp_path / "direct",
        **graph,
        node_features={"user": {"x": x, "few": np.isin(ids, ids[:5])}},
        edge_features={buys: {"w": w}, follows: {"w": w}},
        store_as={"x": "float16"},
    )
    for name, array in {"x": x, "w": w, "few": ids[:5]}.items():
        np.save(tmp_path / f"{name}.npy", array)
    inodes = {path: path.stat().st_ino for path in tmp_path.glob("parts/**/*.bin")}
    first_id = manifest(tmp_path / "parts")["partitioning_id"]

    for flags in (
        [
            "--type=user",
            "--node-feature=x=x.npy",
            "--node-split=few=few.npy",
            "--store-as=x=float16",
        ],
        ["--relation=buys", "--edge-feature=w=w.npy"],
        ["--relation=user:follows:user", "--edge-feature=w=w.npy"],
    ):
        assert (done := add_feature(tmp_path, *flags)).returncode == 0, done.stderr
    assert fingerprint(tmp_path / "parts") == fingerprint(tmp_path / "direct")
    assert {path: path.stat().st_ino for path in inodes} == inodes
    assert manifest(tmp_path / "parts")["partitioning_id"] != first_id
    assert graphfeed("verify", tmp_path / "parts").returncode == 0


def test_a_feature_is_added_by_strings_or_not_at_all(tmp_path):
    write(
        tmp_path,
        e_csv="src,dst\nb,a\na,c\n",
        good_csv="id,x\nc,3\na,1\nb,2\n",
        short_csv="id,x\nc,3\na,1\n",
        other_csv="id,x\nc,3\na,1\nd,2\n",
    )
    succeed(tmp_path, "--edges=e.csv")
    assert add_feature(tmp_path, "--node-feature=x=good.csv").returncode == 0
    before = contents(tmp_path)
    for setting, message in [
        ("x=good.csv", 'feature "x" is stored already'),
        ("y=short.csv", "has 2 rows for 3 nodes"),
        ("y=other.csv", '"d" at line 4 of "other.csv" is not a known node of the partition folder'),
    ]:
        assert message in add_feature(tmp_path, "--node-feature", setting).stderr
    assert contents(tmp_path) == before
    with gf.open(tmp_path / "parts") as graph:
        assert graph.node_feature("x")[graph.ids().encode(["a", "b", "c"])].tolist() == [1, 2, 3]
