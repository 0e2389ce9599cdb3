"""Embeddings, inference and checkpoints on two hosts, beside DistDGL and a plain copy."""

import dataclasses
import functools
import statistics
from pathlib import Path

from bench import hosts, systems
from bench.comparison import Result, compare, describe

PLAIN, TWO_THREADS = hosts.DISTDGL[:2]


def _time_ours(measure: str, data: Path, *options: str) -> Result:
    flags = ["--num-samplers=1", "--num-omp-threads=1", f"--table-dir={data}"]
    trainer = ["bench.time_tables", measure, str(data), *options]
    return hosts.run_graphfeed(data / "parts2", 2, flags, trainer)


def compare_embeddings(data: Path, nodes: int, rounds: int) -> None:
    systems.prepare(data, nodes, ["parts2", "distdgl"])
    compare(
        "Two hosts, look-up, backward and Adam on 100,000 rows of 128 floats at each trainer",
        {"Graphfeed": functools.partial(_time_ours, "embeddings", data)},
        {
            each.title: functools.partial(hosts.run_peer, each, "embeddings", data)
            for each in (PLAIN, TWO_THREADS)
        },
        rounds,
    )


def compare_inference(data: Path, nodes: int, rounds: int) -> None:
    """At one batch size, with two of the settings. `compare_inference_sizes` tries them all."""
    _compare_inference(data, nodes, rounds, [32768], [PLAIN, hosts.DISTDGL[-1]])


def compare_inference_sizes(data: Path, nodes: int, rounds: int) -> None:
    both = dataclasses.replace(
        PLAIN, title="DistDGL with GraphBolt, 1 sampler", arguments=["--graphbolt", "--samplers=1"]
    )
    _compare_inference(data, nodes, rounds, [4096, 32768, 262144], [*hosts.DISTDGL, both])


def _compare_inference(
    data: Path, nodes: int, rounds: int, batch_sizes: list[int], peers: list[systems.Setting]
) -> None:
    systems.prepare(data, nodes, ["parts2", "distdgl"])
    sizes = {size: f"--batch-size={size}" for size in batch_sizes}
    compare(
        "Two hosts, two layers of GraphSAGE over all nodes and edges",
        {
            f"Graphfeed, batches of {size}": functools.partial(_time_ours, "inference", data, flag)
            for size, flag in sizes.items()
        },
        {
            f"{each.title}, batches of {size}": functools.partial(
                hosts.run_peer,
                dataclasses.replace(each, arguments=[*each.arguments, sizes[size]]),
                "inference",
                data,
            )
            for each in peers
            for size in sizes
        },
        rounds,
    )


def report_saving(data: Path, nodes: int, rounds: int) -> None:
    systems.prepare(data, nodes, ["parts2"])
    print("\nTwo hosts, a checkpoint of an embedding with Adam's state, just after a step")
    results = [_time_ours("saving", data) for _ in range(rounds)]
    ratio = statistics.median(each["ms"] / each["ms to copy"] for each in results)
    print(f"{describe('Graphfeed', results)}\n  saving takes {ratio:.2f} times as long as copying")
