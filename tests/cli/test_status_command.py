"""`graphfeed status`, the metrics, and a loader's own figures."""

import contextlib
import http.client
import json
import re
import socket

import psutil
import pytest

import graphfeed as gf
from support import jobs, processes
from support.graphs import numbered_loader

ODD_NAME = 'a "b"\\\n\x1b[2J é'


def get(address, path="/metrics"):
    with contextlib.closing(http.client.HTTPConnection(address, timeout=30)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def samples_of(page):
    """Checks the page against the text format as it goes."""
    label = r'[a-z_]+="(?:[^"\\\n]|\\["\\n])*"'
    samples, typed = {}, set()
    for line in page.removesuffix("\n").split("\n"):
        if comment := re.fullmatch(r"# (HELP \w+ .+|TYPE (\w+) (counter|gauge))", line):
            typed.add(comment[2])
            continue
        series, name, value = re.fullmatch(
            rf"((\w+)(?:\{{{label}(?:,{label})*\}})?) (\S+)", line
        ).groups()
        assert name in typed
        assert series not in samples
        samples[series] = float(value)
    return samples


def wait_for_full_queues(address):
    processes.wait_until(
        lambda: all(
            each["queue_depth"] == each["prefetch"] for each in processes.status(address)["loaders"]
        )
    )


def test_status_and_metrics_agree_with_the_trainer_and_the_system(numbered_folder):
    flags = ["--metrics-listen=127.0.0.1:0", "--cache-memory=16KB"]
    with (
        jobs.standing_servers([numbered_folder] * 2, *flags) as cluster,
        gf.connect(cluster.addresses[0], job="night") as graph,
    ):
        processes.kill(processes.samplers(cluster.servers[0])[0])
        loader = numbered_loader(graph, name=ODD_NAME, prefetch=4)
        namesake = numbered_loader(graph, name=ODD_NAME)
        list(loader)
        wait_for_full_queues(graph.address)

        status, stats = processes.status(graph.address), loader.stats()
        own = status["loaders"][0]
        assert (own["name"], own["job"], own["step"], own["steps"]) == (ODD_NAME, "night", 39, 40)
        assert own["batches_per_second"] > 0
        assert stats.cached_rows > 0
        for field in ("batches", "remote_bytes", "remote_rows", "cached_rows", "gather_seconds"):
            assert own["counters"][field] == status["counters"][field] == getattr(stats, field)
        assert (status["partitions"], status["sampler_restarts"]) == ([0, 1], 1)
        sampler = psutil.Process(status["samplers"][0]["process"]["pid"])
        assert status["samplers"][0]["process"]["descriptors"] == sampler.num_fds()
        assert status["process"]["pid"] == sampler.ppid()

        code, page = get(status["metrics_address"])
        samples = samples_of(page)
        assert (code, samples["graphfeed_loaders"]) == (200, 2)
        assert samples["graphfeed_batches_total"] == 40
        assert samples["graphfeed_sampler_restarts_total"] == 1
        assert samples["graphfeed_cached_rows_total"] == stats.cached_rows
        assert samples["graphfeed_sample_seconds_total"] == stats.sample_seconds
        assert samples['graphfeed_descriptors{process="sampler 0"}'] == sampler.num_fds()
        assert [depth for series, depth in samples.items() if "queue_depth" in series] == [4, 2]

        text = processes.graphfeed("status", graph.address).stdout
        assert "\x1b" not in text
        assert re.search(r'\\x1b\[2J é" +"night" +0 +0 +39/40 +4/4', text)
        loader.close()
        namesake.close()
        after = processes.status(graph.address)
        assert (after["loaders"], after["counters"]["batches"]) == ([], 40)


def test_the_metrics_port_bears_wrong_and_idle_callers(numbered_folder):
    with (
        processes.served_by_hand(numbered_folder, "--metrics-listen=127.0.0.1:0") as (_, address),
        contextlib.ExitStack() as stack,
    ):
        status = processes.status(address)
        metrics = status["metrics_address"]
        callers = [
            stack.enter_context(socket.create_connection(metrics.split(":"))) for _ in range(100)
        ]
        callers[-1].sendall(b"\0\xff not HTTP\r\n\r\n")
        assert [get(metrics, path)[0] for path in ("/", "/metrics?x=1")] == [404, 200]
        before = status["process"]["descriptors"]
        assert processes.status(address)["process"]["descriptors"] < before + 20

        flags = ["--listen=127.0.0.1:0", f"--metrics-listen={metrics}"]
        second = processes.graphfeed("serve", numbered_folder, *flags)
        assert f"cannot serve metrics on {metrics}: Address already in use" in second.stderr


def test_watching_goes_on_through_a_restart(numbered):
    command = ["graphfeed", "status", numbered.address, "--watch", "--json", "--interval=0.02"]
    with processes.started(command) as watcher:
        assert json.loads(watcher.stdout.readline())["server_restarts"] == 0
        processes.kill(processes.private_server(0))
        processes.wait_until(lambda: json.loads(watcher.stdout.readline())["server_restarts"] == 1)


def test_status_needs_a_server_and_its_token(numbered_folder, monkeypatch):
    address = jobs.loopback_hosts(1)
    absent = processes.graphfeed("status", address)
    assert (absent.returncode, absent.stdout) == (1, "")
    assert f"no answer from the server at {address}" in absent.stderr

    monkeypatch.setenv("GRAPHFEED_TOKEN", "secret")
    with gf.open(numbered_folder) as graph:
        monkeypatch.setenv("GRAPHFEED_ADDRESS", graph.address)
        assert "no loader is open" in processes.graphfeed("status").stdout
        monkeypatch.delenv("GRAPHFEED_TOKEN")
        assert "it needs a token" in processes.graphfeed("status").stderr


def test_a_trainer_that_lets_the_queue_fill_is_the_bottleneck(numbered):
    loader = numbered_loader(numbered, batch_size=400)
    for _ in loader:
        wait_for_full_queues(numbered.address)
    stats = loader.stats()
    assert (stats.starved_seconds, stats.bottleneck) == (0, "trainer")


@pytest.mark.parametrize("num_samplers", [1, 2])
def test_samplers_with_heavy_batches_are_the_bottleneck(numbered_folder, num_samplers):
    with gf.open(numbered_folder, num_samplers=num_samplers) as graph:
        loader = numbered_loader(graph, fanouts=[25000], replace=True, batch_size=200)
        assert sum(1 for _ in loader) == 10
        assert loader.stats().bottleneck == "samplers"


def test_status_and_metrics_show_the_disk(numbered_folder):
    flags = ["--metrics-listen=127.0.0.1:0", "--feature-memory=60KB"]
    with (
        processes.served_by_hand(numbered_folder, *flags) as (_, address),
        gf.connect(address) as graph,
    ):
        loader = numbered_loader(graph, batch_size=20)
        list(loader)
        wait_for_full_queues(address)
        processes.wait_until(lambda: processes.status(address)["storage"]["advised_feature_memory"])
        stats, status = loader.stats(), processes.status(address)
        samples = samples_of(get(status["metrics_address"])[1])
        text = processes.graphfeed("status", address).stdout

    storage = status["storage"]
    for name in ("memory_rows", "disk_rows", "reused_rows"):
        assert (
            status["counters"][name] == samples[f"graphfeed_{name}_total"] == getattr(stats, name)
        )
    for name in ("disk_reads", "disk_bytes"):
        # The server's own count has the batches that are prefetched, too.
        assert samples[f"graphfeed_{name}_total"] == storage[name] > getattr(stats, name) > 0
    assert samples["graphfeed_feature_memory_bytes"] == storage["feature_memory"] == 60 * 1024
    assert samples["graphfeed_advised_feature_memory_bytes"] > 60 * 1024
    (hit_rate,) = (value for name, value in samples.items() if "loader_hit_rate" in name)
    assert hit_rate == pytest.approx(stats.hit_rate)
    assert f"{storage['disk_reads']} reads" in text
    assert f" {hit_rate:.0%}\n" in text
