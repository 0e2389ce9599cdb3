"""What --memory covers, how it is shown, and what happens past it."""

import re
import urllib.request

import numpy as np
import pytest
import torch

import graphfeed as gf
from support import graphs, processes
from support.graphs import numbered_loader

MIB = 1 << 20
EDGES = 1_500_000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rng = np.random.default_rng(0)
    masks = {f"m{i}": rng.random(EDGES) < 0.9 for i in range(4)}
    path = tmp_path_factory.mktemp("budget") / "parts"
    data = graphs.numbered(EDGES // 10, degree=10)
    gf.partition(path, **data, edge_features=masks, parts=2, method="random")
    return path


def held_by(address, job):
    found = [each for each in processes.status(address)["jobs"] if each.pop("name") == job]
    return {use: count for each in found for use, count in each.items() if count}


def address_of(position):
    return f"127.0.0.1:{processes.port_of(processes.private_server(position))}"


def test_status_and_prometheus_show_each_jobs_memory_until_it_is_freed(folder):
    flags = ["--memory=256M", "--metrics-listen=127.0.0.1:0"]
    with processes.served_by_hand(folder, *flags) as (_, address):
        with gf.connect(address, job="a") as graph, gf.connect(address, job="b") as other:
            loader = numbered_loader(graph, None, batch_size=8192, edge_mask="m0", prefetch=1)
            other.table("rows", 4)
            processes.wait_until(lambda: processes.status(address)["loaders"][0]["queue_depth"])
            held, status = held_by(address, "a"), processes.status(address)
            assert set(held) == {"ring_bytes", "seed_bytes", "sampler_bytes", "view_bytes"}
            assert held["seed_bytes"] == 16 * EDGES // 10
            assert held_by(address, "b") == {"table_bytes": 16 * EDGES // 10}
            assert status["memory_bytes"] == sum(held.values()) + 16 * EDGES // 10
            assert (status["memory_limit_bytes"], status["ring_limit_bytes"]) == (
                256 * MIB,
                128 * MIB,
            )

            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            page = opener.open(f"http://{status['metrics_address']}/metrics").read().decode()
            assert f'job_memory_bytes{{run="a",use="views"}} {held["view_bytes"]}\n' in page
            assert re.search(
                r'\n"b" +0 .* 2.3 MiB\n', processes.graphfeed("status", address).stdout
            )
            loader.close()
            other.drop_table("rows")
        processes.wait_until(lambda: processes.status(address)["jobs"] == [])
        assert processes.status(address)["memory_bytes"] == 0


def test_a_view_stays_on_every_server_while_a_loader_has_it(folder):
    with gf.open(folder, servers=2) as graph, gf.connect(graph.address, job="job") as own:
        kept = numbered_loader(own, edge_mask="m0")
        one_view = held_by(address_of(1), "job")["view_bytes"]
        numbered_loader(own, edge_mask="m1").close()
        processes.wait_until(lambda: held_by(address_of(1), "job") == {"view_bytes": one_view})
        graphs.check_numbered(kept.batch(0, 0))
        kept.close()
        processes.wait_until(lambda: held_by(address_of(1), "job") == {})


def test_unused_views_make_room_and_one_that_cannot_fit_is_refused(folder):
    with gf.open(folder, memory=48 * MIB) as graph:
        for mask in range(4):
            numbered_loader(graph, edge_mask=f"m{mask}").close()
        kept = [numbered_loader(graph, edge_mask=f"m{mask}") for mask in range(2)]
        with pytest.raises(
            gf.ResourceExhaustedError,
            match=r"its view of the edges needs \d+ more bytes .* of 48.0 MiB are free.*--memory",
        ):
            numbered_loader(graph, edge_mask="m2")
        for loader in kept:
            graphs.check_numbered(loader.batch(0, 0))


def test_working_memory_past_the_budget_fails_that_batch_alone_and_is_given_back(folder):
    with gf.open(folder, memory=64 * MIB, ring_memory=64 * MIB) as graph:
        loader = numbered_loader(graph)
        with (
            graph.node_loader(
                None, fanouts=[900], replace=True, batch_size=4096, edge_ids=True
            ) as wide,
            pytest.raises(gf.ResourceExhaustedError, match="more bytes of the server's memory"),
        ):
            next(iter(wide))
        assert len(list(loader)) == 40

        def private():
            listed = processes.status(graph.address)["samplers"]
            return max(each["process"]["private_bytes"] for each in listed)

        processes.wait_until(lambda: private() < 12 * MIB)


@pytest.mark.parametrize("edges", [None, "m0"])
def test_a_rank_needs_memory_only_for_its_own_seeds(folder, edges):
    with gf.open(folder, memory=16 * MIB, servers=2) as graph:
        options = {"fanouts": [], "batch_size": 1 << 12, "edge_ids": True}
        loader = graph.link_loader(edges, rank=5, world_size=64, **options)
        (job,) = processes.status(graph.address)["jobs"]
        assert job["seed_bytes"] == 16 * sum(len(batch.seeds) for batch in loader) < MIB / 2
        with pytest.raises(gf.ResourceExhaustedError, match="the list of seeds needs"):
            graph.link_loader(edges, **options)


def test_long_lists_of_seeds_are_dealt_whole_and_their_errors_count_from_the_start(folder):
    seeds = np.random.default_rng(0).integers(EDGES // 10, size=200_000)
    with gf.open(folder) as graph:
        options = {"fanouts": [], "batch_size": 1 << 16}
        shares = [graph.node_loader(seeds, rank=rank, world_size=3, **options) for rank in range(3)]
        dealt = torch.cat([batch.seeds for loader in shares for batch in loader])
        by_partition = seeds[np.argsort(graph.partition_of(seeds).numpy(), kind="stable")]
        for got, wanted in zip(dealt.tensor_split(3), np.array_split(by_partition, 3), strict=True):
            assert sorted(got.tolist()) == sorted(wanted)
        seeds[150_000] = -7
        with pytest.raises(gf.InvalidArgumentError, match="seed -7 at position 150000 "):
            graph.node_loader(seeds, **options)


@pytest.mark.parametrize("kind", ["feature", "table"])
def test_a_read_larger_than_the_budget_is_streamed(tmp_path, kind):
    rows = np.repeat(np.arange(2000, dtype=np.float32)[:, None], 1000, axis=1)
    gf.partition(tmp_path / "parts", **graphs.numbered(width=1000), parts=2)
    with gf.open(tmp_path / "parts", servers=2, memory=40 * MIB) as graph:
        source = graph.node_feature("feat") if kind == "feature" else graph.table("rows", 1000)
        if kind == "table":
            source[:] = rows
        # With so many results kept, the next has no memory to lend.
        kept = [source[np.arange(100)] for _ in range(24)]
        ids = np.random.default_rng(0).integers(2000, size=30_000)
        assert torch.equal(source[ids], torch.from_numpy(rows[ids]))
        assert all(torch.equal(each, kept[0]) for each in kept)


def test_names_are_cut_and_escaped_in_reports(numbered_folder):
    with (
        processes.served_by_hand(numbered_folder, "--metrics-listen=127.0.0.1:0") as (_, address),
        gf.connect(address, job="é" * 5000) as graph,
    ):
        names = ["a\x1b[2J\r\0b", "n" * 10**6, "n" * 10**6 + "!"]
        loaders = [numbered_loader(graph, name=name) for name in names]
        graphs.check_numbered(loaders[1].batch(0, 0))
        status = processes.status(address)
        shown = [each["name"] for each in status["loaders"]]
        assert len(set(shown)) == 3
        assert max(len(name.encode()) for name in [*shown, status["jobs"][0]["name"]]) == 255
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        page = opener.open(f"http://{status['metrics_address']}/metrics").read().decode()
        assert r'name="a\\x1b[2J\\x0d\\x00b"' in page
        assert len(page) < 30_000


@pytest.mark.parametrize(
    "options", [{"memory": MIB}, {"memory": 1 << 60}, {"memory": 32 * MIB, "ring_memory": 64 * MIB}]
)
def test_a_budget_that_cannot_be_is_refused(numbered_folder, options):
    with pytest.raises(gf.InvalidArgumentError, match=r"the memory is .* \(valid: from"):
        gf.open(numbered_folder, **options)
