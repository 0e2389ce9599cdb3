"""The ways in which a job can harm others on its servers. Each runs until `stop` is set."""

import contextlib
import itertools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

import graphfeed as gf

NODES = 200_000
WIDTH = 64
HUBS = 8
MASKS = 4
WEIGHTS = 3


def partition(folder: Path) -> None:
    """A graph with an ordinary part, and a few hubs whose weights are far apart."""
    rng = np.random.default_rng(0)
    sources = np.concatenate([rng.integers(NODES, size=5 * NODES), np.tile(np.arange(NODES), HUBS)])
    hubs = np.repeat(np.arange(HUBS), NODES)
    destinations = np.concatenate([rng.integers(HUBS, NODES, size=5 * NODES), hubs])
    count = len(sources)
    features = {f"mask{i}": rng.random(count) < 0.8 for i in range(MASKS)}
    features |= {f"weight{i}": rng.pareto(0.5, count).astype(np.float32) for i in range(WEIGHTS)}
    gf.partition(
        folder,
        edges=(sources, destinations),
        node_features={"feat": rng.standard_normal((NODES, WIDTH), np.float32)},
        edge_features=features,
        parts=2,
        method="random",
    )


@dataclass
class Rogue:
    graph: gf.Graph
    stop: threading.Event
    outside: Path  # A folder beyond the servers' roots.
    attempts: int = 0
    refusals: int = 0

    def repeat(self, action: Callable[[], object]) -> None:
        while not self.attempts or not self.stop.is_set():
            try:
                action()
            except (gf.ResourceExhaustedError, gf.InvalidArgumentError):
                self.refusals += 1
            self.attempts += 1

    def repeat_in_threads(self, count: int, action: Callable[[], object]) -> None:
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(self.repeat, [action] * count))

    def slow_loader(self) -> gf.Loader[gf.Batch]:
        return self.graph.node_loader(
            range(HUBS), fanouts=[100_000], weight="weight0", batch_size=HUBS
        )


def slow_batches(rogue: Rogue) -> None:
    with rogue.slow_loader() as loader:
        rogue.repeat(lambda: next(iter(loader)))


def abandoned_loaders(rogue: Rogue) -> None:
    def leave() -> None:
        with rogue.slow_loader():
            rogue.stop.wait(0.05)

    rogue.repeat(leave)


def oversized_batches(rogue: Rogue) -> None:
    with rogue.graph.node_loader(
        None, fanouts=[20, 20], batch_size=4096, features="feat", max_batch_bytes=4 << 20
    ) as loader:
        batches = iter(loader)
        rogue.repeat(lambda: next(batches))


def batches_over_the_budget(rogue: Rogue) -> None:
    with rogue.graph.node_loader(
        None, fanouts=[1000, 400], replace=True, batch_size=4096, edge_ids=True, layout="blocks"
    ) as loader:
        batches = iter(loader)
        rogue.repeat(lambda: next(batches))


def deep_prefetch(rogue: Rogue) -> None:
    with rogue.graph.node_loader(
        None, fanouts=[5, 5], batch_size=1024, features="feat", prefetch=256
    ) as loader:
        epochs = itertools.count(0, 2)

        def jump() -> None:
            loader.set_epoch(next(epochs))
            next(iter(loader))
            rogue.stop.wait(0.2)

        rogue.repeat(jump)


def many_views(rogue: Rogue) -> None:
    choices = itertools.cycle(itertools.product(range(MASKS), range(WEIGHTS)))

    def register() -> None:
        mask, weight = next(choices)
        rogue.graph.node_loader(
            range(8), fanouts=[2], batch_size=8, edge_mask=f"mask{mask}", weight=f"weight{weight}"
        ).close()

    rogue.repeat(register)


def many_seeds(rogue: Rogue) -> None:
    rogue.repeat(
        lambda: rogue.graph.link_loader(
            None, fanouts=[2], batch_size=8, rank=0, world_size=64
        ).close()
    )


def long_names(rogue: Rogue) -> None:
    name = "\x1b[2J" + "n" * 10**7
    rogue.repeat(lambda: rogue.graph.node_loader([0], fanouts=[1], batch_size=1, name=name).close())


def stray_files(rogue: Rogue) -> None:
    table = rogue.graph.table("exported", 1)
    rogue.repeat(lambda: table.export(rogue.outside / "rows.npy"))
    table.drop()


def churning_tables(rogue: Rogue) -> None:
    def train_and_drop() -> None:
        embedding = gf.Embedding(rogue.graph, "churned", 32)
        embedding(torch.arange(0, NODES, 50)).sum().backward()
        gf.optim.SparseAdam(embedding).step()
        embedding.table.drop()

    rogue.repeat(train_and_drop)


def suspended_readers(rogue: Rogue) -> None:
    """The driver suspends this process. A read of over 1 GiB does not go through lent memory."""
    feature = rogue.graph.node_feature("feat")
    ids = np.zeros((1 << 30) // (4 * WIDTH) + 1, np.int64)
    rogue.repeat_in_threads(3, lambda: feature[ids])


def calls_to_a_stopped_peer(rogue: Rogue) -> None:
    """The driver suspends the peer, which has some of the table's rows."""
    table = rogue.graph.table("far", 1)
    ids = rogue.graph.node_ids(partition=0)[:1]

    def read() -> None:
        table[ids]
        rogue.stop.wait(0.05)

    with contextlib.suppress(gf.UnavailableError):
        rogue.repeat_in_threads(32, read)
    table.drop()


WAYS = {
    way.__name__: way
    for way in [
        slow_batches,
        abandoned_loaders,
        oversized_batches,
        batches_over_the_budget,
        deep_prefetch,
        many_views,
        many_seeds,
        long_names,
        stray_files,
        churning_tables,
        suspended_readers,
        calls_to_a_stopped_peer,
    ]
}
