"""Runs on several hosts: Graphfeed beside DistDGL, and the traffic between Graphfeed's hosts."""

import functools
import secrets
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import systems, workload
from bench.comparison import Result, compare, describe
from bench.network import Network, delay_obstacle, network
from bench.systems import Setting

DISTDGL = [
    Setting("distdgl", "DistDGL", threads=1),
    Setting("distdgl", "DistDGL, 2 threads", threads=2),
    Setting("distdgl", "DistDGL, 1 sampler", ["--samplers=1"], threads=1),
    Setting("distdgl", "DistDGL with GraphBolt", ["--graphbolt"], threads=1),
]
OWN_SHARED_MEMORY = ["sh", "-c", 'mount -t tmpfs -o size=8g tmpfs /dev/shm && exec "$@"', "sh"]


def run_on_each(
    hosts: Network, command: Callable[[list[str]], list[str]], environment: dict[str, str]
) -> Result:
    """`command` is given the flags that tell a host its place."""
    environment = environment | {workload.LAUNCH_TIME: str(time.time())}

    def run(rank: int) -> str:
        place = [f"--ip-config={hosts.host_file}", f"--host-rank={rank}"]
        return systems.run_checked(hosts.on(rank, *OWN_SHARED_MEMORY, *command(place)), environment)

    with ThreadPoolExecutor(len(hosts.addresses)) as pool:
        return systems.read_result("".join(pool.map(run, range(len(hosts.addresses)))))


def run_graphfeed(
    folder: Path,
    count: int,
    flags: Sequence[str],
    trainer: Sequence[str],
    delay_ms: float | None = None,
) -> Result:
    job = [
        f"--part-config={folder}",
        "--num-trainers=1",
        *flags,
        "--",
        sys.executable,
        "-m",
        *trainer,
    ]
    environment = Setting("graphfeed", "").environment() | {"GRAPHFEED_TOKEN": secrets.token_hex()}
    with network(count, delay_ms) as hosts:
        return run_on_each(hosts, lambda place: ["graphfeed", "host", *place, *job], environment)


def run_peer(setting: Setting, measure: str, data: Path) -> Result:
    with network(2) as hosts:
        command = setting.command(measure, data)
        return run_on_each(hosts, lambda place: [*command, *place], setting.environment())


def _time_ours(
    measure: str,
    data: Path,
    count: int,
    cache: bool,
    *options: str,
    delay_ms: float | None = None,
    store: str = "",
) -> Result:
    folder = data / f"{'mag' if measure == 'links-hosts' else 'parts'}{count}{store}"
    tenth = workload.load(data, "feat", mapped=True).nbytes // 10
    flags = ["--num-samplers=1", f"--cache-memory={tenth if cache else 0}"]
    return run_graphfeed(
        folder, count, flags, ["bench.time_trainer", measure, str(data), *options], delay_ms
    )


def compare_nodes(data: Path, nodes: int, rounds: int) -> None:
    systems.prepare(data, nodes, ["parts2", "parts2-8bit", "distdgl"])
    compare(
        "Two hosts, with features, per batch at each trainer",
        {
            "Graphfeed": functools.partial(_time_ours, "hosts", data, 2, False),
            "Graphfeed, cache of 10%": functools.partial(_time_ours, "hosts", data, 2, True),
            "Graphfeed, that cache and 8 bits": functools.partial(
                _time_ours, "hosts", data, 2, True, store="-8bit"
            ),
        },
        {each.title: functools.partial(run_peer, each, "hosts", data) for each in DISTDGL},
        rounds,
    )


def compare_links(data: Path, nodes: int, rounds: int) -> None:
    systems.prepare(data, nodes, ["mag2", "distdgl-links"])
    compare(
        "Two hosts, typed links with negatives, exclusion and features, per batch at each trainer",
        {"Graphfeed": functools.partial(_time_ours, "links-hosts", data, 2, False)},
        {
            each.title: functools.partial(run_peer, each, "links-hosts", data)
            for each in DISTDGL[:3]
        },
        rounds,
    )


def report_traffic(data: Path, nodes: int, rounds: int) -> None:
    systems.prepare(data, nodes, ["parts2", "parts4", "parts8"])
    print("\nTraffic per batch at each trainer")
    for count in (2, 4, 8):
        for cache in (False, True):
            result = _time_ours("hosts", data, count, cache, "--batches=20")
            print(
                describe(f"{count} hosts{', cache of 10%' if cache else ''}", [result]), flush=True
            )

    if reason := delay_obstacle():
        return print(f"\nLink delay is left out: {reason}")
    print("\nTwo hosts, without features, one batch at a time, through a link in user space")
    options = ["--batches=100", '--options={"features": [], "prefetch": 1}']
    results: dict[int, list[Result]] = {0: [], 1: []}
    for delay_ms in [*results] * rounds:
        results[delay_ms].append(_time_ours("hosts", data, 2, False, *options, delay_ms=delay_ms))
    for delay_ms, each in results.items():
        print(describe(f"{delay_ms} ms of delay each way", each), flush=True)
