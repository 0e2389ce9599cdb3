"""Moving to another version of a graph while it is served."""

import json
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import graphfeed as gf
from support import graphs, jobs, processes, ranks
from support.graphs import NUMBERED_NODES, digests
from support.growing import EDGES_A_DAY, NODES_A_DAY, loader_of

SAMPLER = {"fanouts": [4, 4], "features": ["feat"], "edge_ids": True}


@pytest.mark.parametrize(
    "serving",
    [{}, {"servers": 3}, {"servers": 2, "cache_memory": 2**16}, {"feature_memory": 2**26}],
    ids=str,
)
def test_new_loaders_get_the_new_version_and_open_ones_keep_theirs(growing, transport, serving):
    with gf.open(growing.path, **serving) as graph:
        old = iter(loader_of(graph, transport=transport))
        taken = [next(old)]
        growing.append()
        unrefreshed = loader_of(graph)
        assert (graph.version, graph.num_nodes()) == (1, NUMBERED_NODES)
        assert (graph.refresh(), graph.num_nodes()) == (2, NUMBERED_NODES + NODES_A_DAY)
        new = iter(loader_of(graph, transport=transport))
        pairs = list(zip(old, new, strict=False))
        assert digests(taken + [pair[0] for pair in pairs]) == growing.expected(1)
        assert digests([pair[1] for pair in pairs] + list(new)) == growing.expected(2)
        assert digests(unrefreshed) == growing.expected(1)


@pytest.mark.parametrize("servers", [1, 2])
def test_reads_go_by_the_version_of_what_they_were_asked_of(growing, servers):
    with gf.open(growing.path, servers=servers) as graph:
        labels, newest = graph.node_feature("label"), NUMBERED_NODES + NODES_A_DAY - 1
        growing.append()
        gf.append(growing.path, replace_node_features={"label": ([5], [99])}, remove_edges=[0])
        with pytest.raises(gf.InvalidArgumentError, match=f"{newest} at position 0"):
            graph.in_degrees([newest])
        assert graph.refresh() == 3
        assert graph.node_feature("label")[[5, newest]].tolist() == [99, -newest]
        assert (labels[5], len(labels)) == (-5, NUMBERED_NODES)
        first = 8 * NUMBERED_NODES
        ends = graph.find_edges(range(first, first + EDGES_A_DAY))
        assert np.array_equal(ends, growing.days[1]["edges"])
        with pytest.raises(gf.InvalidArgumentError, match="removed"):
            graph.find_edges([0])
        assert graph.refresh(1) == 1
        assert [each.item() for each in graph.find_edges([0])] == [
            each[0] for each in growing.days[0]["edges"]
        ]


@pytest.mark.parametrize("servers", [1, 2])
def test_views_are_those_of_each_version(tmp_path, servers):
    rng = np.random.default_rng(0)
    edges, weights = rng.integers(300, size=(2, 4000)), rng.random(4000)
    options = {"fanouts": [3, 3], "batch_size": 500, "weight": "w"}

    def epoch(graph):
        return digests(graph.link_loader(negatives=gf.Negatives(2, strict=True), **options))

    expected = []
    for count in (3000, 4000):
        folder = tmp_path / str(count)
        gf.partition(folder, edges=edges[:, :count], edge_features={"w": weights[:count]}, parts=2)
        with gf.open(folder) as graph:
            expected.append(epoch(graph))
    with gf.open(tmp_path / "3000", servers=servers) as graph, gf.connect(graph.address) as other:
        assert epoch(graph) == expected[0]
        gf.append(tmp_path / "3000", edges=edges[:, 3000:], edge_features={"w": weights[3000:]})
        graph.refresh()
        assert [epoch(other), epoch(graph)] == expected


@pytest.mark.parametrize("victim", ["samplers", 0, 1])
def test_loaders_keep_their_versions_through_restarts(growing, victim):
    with gf.open(growing.path, servers=2) as graph:
        loaders = [loader_of(graph)]
        growing.append()
        graph.refresh()
        loaders.append(loader_of(graph))
        growing.append()
        passes = [iter(each) for each in loaders]
        taken = [[next(each)] for each in passes]
        for process in (
            processes.samplers() if victim == "samplers" else [processes.private_server(victim)]
        ):
            processes.kill(process)
        assert gf.prune(growing.path, keep=1).in_use == [1, 2]
        for version, (first, rest) in enumerate(zip(taken, passes, strict=True), 1):
            assert digests([*first, *rest]) == growing.expected(version)
        assert (graph.version, graph.refresh()) == (2, 3)


@pytest.mark.parametrize("servers", [1, 2])
def test_no_request_fails_or_mixes_versions_while_they_change(growing, servers):
    seeds, answers, done = torch.arange(0, 200, 7), set(), threading.Event()
    with gf.open(growing.path, servers=servers) as graph, ThreadPoolExecutor() as pool:
        current = [(1, graph.sampler(**SAMPLER))]

        def ask():
            while not done.is_set():
                version, sampler = current[0]
                answers.add((version, graphs.digest(sampler.sample(seeds))))

        asking = [pool.submit(ask) for _ in range(2)]
        try:
            for version in range(1, 5):
                if version > 1:
                    growing.append()
                    current[0] = (graph.refresh(), graph.sampler(**SAMPLER))
                    gf.prune(growing.path, keep=1)
                processes.wait_until(lambda v=version: v in dict(answers.copy()))
        finally:
            done.set()
        assert [each.exception() for each in asking] == [None, None]
    expected = set()
    for version in range(1, 5):
        with growing.afresh(version) as graph:
            expected.add((version, graphs.digest(graph.sampler(**SAMPLER).sample(seeds))))
    assert answers == expected


@pytest.mark.parametrize("servers", [1, 2])
def test_a_version_is_pruned_only_once_its_readers_are_gone(growing, servers):
    with gf.open(growing.path, servers=servers, recovery_timeout=2) as graph:
        loader, sampler = loader_of(graph), graph.sampler(**SAMPLER)
        growing.append()
        graph.refresh()
        assert gf.prune(growing.path, keep=1).in_use == [1]
        assert digests(loader) == growing.expected(1)
        status = processes.status(graph.address)
        assert status["graph_versions"] == [1, 2]
        assert {each["graph_version"] for each in status["loaders"]} == {1}
        assert re.search(r"versions +1, 2\n", processes.graphfeed("status", graph.address).stdout)
        loader.close()
        sampler.close()
        processes.wait_until(lambda: gf.prune(growing.path, keep=1).removed == [1])
        assert digests(loader_of(graph)) == growing.expected(2)
        with pytest.raises(gf.InvalidArgumentError, match=r"no version 1 \(it has: 2\)"):
            graph.refresh(1)
        assert graph.version == 2


def test_a_saved_state_names_its_version(growing):
    with gf.open(growing.path) as graph:
        growing.append()
        graph.refresh()
        loader = loader_of(graph)
        next(iter(loader))
        state = loader.state_dict()
        growing.append()
        graph.refresh()
        with pytest.raises(gf.InvalidArgumentError, match=r"state is of version 2 .* version=2"):
            loader_of(graph).load_state_dict(state)
    with gf.open(growing.path, version=2) as graph:
        loader = loader_of(graph)
        loader.load_state_dict(state)
        assert digests(loader) == growing.expected(2)[1:]


@pytest.mark.parametrize("name", [{}, {"name": "train"}], ids=str)
def test_ranks_on_different_versions_are_told(growing, name):
    with gf.open(growing.path) as graph, ranks.connected([graph.address] * 2) as pair:

        def loader(rank):
            return loader_of(pair[rank], rank=rank, world_size=2, **name)

        kept = [loader(0), loader(1)]
        growing.append()
        pair[0].refresh()
        kept.append(loader(0))
        with pytest.raises(
            gf.InvalidArgumentError, match=r"rank 1 is on another version .* rank 0"
        ):
            loader(1)
        pair[1].refresh()
        assert len(loader(1)) == len(kept[2])


def test_a_restarted_server_is_told_again_of_an_idle_trainers_version(growing):
    with gf.open(growing.path, servers=2) as graph:
        growing.append()
        processes.kill(processes.private_server(0))

        def holds_the_first():
            done = processes.graphfeed("status", graph.address, "--json")
            return done.returncode == 0 and 1 in json.loads(done.stdout)["graph_versions"]

        processes.wait_until(holds_the_first)


def test_a_damaged_newest_version_leaves_the_earlier_ones_in_service(growing):
    growing.append()
    (growing.path / "part1/edges.2.bin").write_bytes(b"")
    with pytest.raises(gf.DamagedDataError, match=r"part1/edges\.2\.bin"):
        gf.open(growing.path)
    with gf.open(growing.path, version=1, verify=True) as graph:
        processes.kill(processes.private_server(0))
        assert digests(loader_of(graph)) == growing.expected(1)


def test_all_layers_of_an_inference_are_of_one_version(growing):
    def count_edges(block):
        if graph.version == 1:
            growing.append()
            graph.refresh()
        seen.append(block.edge_index.shape[1])
        return torch.zeros(block.num_dst, 1)

    seen = []
    with gf.open(growing.path) as graph:
        gf.infer(graph, [count_edges] * 2, "feat", "out")
    assert seen == [8 * NUMBERED_NODES] * 2


def test_a_refresh_takes_the_newest_version_that_every_host_has(growing, tmp_path):
    copy = shutil.copytree(growing.path, tmp_path / "copy")
    with (
        jobs.standing_servers([growing.path, copy]) as cluster,
        gf.connect(cluster.addresses[0]) as graph,
    ):
        growing.append()
        assert graph.refresh() == 1
        with gf.connect(cluster.addresses[0]) as late:
            assert digests(loader_of(late)) == growing.expected(1)

        # A copy that has begun with the manifests.
        for path in growing.path.rglob("*.json"):
            shutil.copy(path, copy / path.relative_to(growing.path))
        with pytest.warns(UserWarning, match="version 2 cannot be opened"):
            assert graph.refresh() == 1
        for path in growing.path.rglob("*.2.bin"):
            shutil.copy(path, copy / path.relative_to(growing.path))
        growing.append()
        assert graph.refresh() == 2
        assert digests(loader_of(graph)) == growing.expected(2)


def test_hosts_that_appended_on_their_own_are_not_mixed(growing, tmp_path):
    copy = shutil.copytree(growing.path, tmp_path / "copy")
    with (
        jobs.standing_servers([growing.path, copy]) as cluster,
        gf.connect(cluster.addresses[0]) as graph,
    ):
        for source, folder in enumerate((growing.path, copy)):
            gf.append(folder, edges=([source], [0]))
        with pytest.raises(gf.DamagedDataError, match="comes from another append"):
            graph.refresh() and list(loader_of(graph))


def test_strings_of_new_nodes_are_known_after_a_refresh(tmp_path):
    gf.partition(tmp_path, edges=(["m", "z"], ["z", "b"]), parts=2)
    with gf.open(tmp_path, servers=2) as graph:
        before = graph.ids().encode(["b", "m", "z"]).tolist()
        gf.append(tmp_path, edges=(["a"], ["m"]))
        with pytest.raises(gf.InvalidArgumentError, match='"a"'):
            graph.ids().encode(["a"])
        graph.refresh()
        assert graph.ids().encode(["b", "m", "z", "a"]).tolist() == [*before, 3]
        assert graph.ids().decode(graph.sampler(fanouts=[1]).sample(["m"]).node_ids) == ["m", "a"]
