"""What every system does with embeddings and in inference. It must import in DGL's environment."""

import itertools
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from bench import comparison, workload

ROWS = 100_000
WIDTH = 128
LAYER_WIDTHS = [workload.WIDTH, WIDTH, workload.CLASSES]
WARM_UP_STEPS = 5


def time_steps(
    embedding: Callable[[Tensor], Tensor], optimizer: Any, nodes: int, rank: int, steps: int
) -> dict[str, float]:
    """Time updates of distinct rows from all nodes, so half of the rows are the other host's."""
    generator = torch.Generator().manual_seed(rank)
    draws = [torch.randperm(nodes, generator=generator)[:ROWS].clone() for _ in range(16)]
    gradient = torch.randn(len(draws[0]), WIDTH, generator=generator)

    def read_some() -> Tensor:
        with torch.no_grad():
            return embedding(draws[0][:100]).clone()

    first_rows, start = read_some(), 0.0
    for step, ids in enumerate(itertools.islice(itertools.cycle(draws), WARM_UP_STEPS + steps)):
        if step == WARM_UP_STEPS:
            start = time.perf_counter()
        optimizer.zero_grad()
        embedding(ids).backward(gradient)
        optimizer.step()
    elapsed = time.perf_counter() - start
    if (read_some() == first_rows).all(1).any():
        raise SystemExit("a row has not been updated, so the time is void")
    return {"ms": 1e3 * elapsed / steps, "nodes": len(gradient)}


class Model:
    """GraphSAGE. It counts the processor time of its layers, and what passes through them."""

    def __init__(self) -> None:
        generator = torch.Generator().manual_seed(0)
        self.weights = [
            (torch.rand(2, before, after, generator=generator) - 0.5) / before**0.5
            for before, after in itertools.pairwise(LAYER_WIDTHS)
        ]
        self.seconds = 0.0
        self.totals = {"nodes": 0.0, "edges": 0.0, "in the output's sum": 0.0}

    def layer(self, number: int, own: Tensor, mean: Callable[[], Tensor], edges: int) -> Tensor:
        """`mean` gives the mean of each node's in-neighbours, in the system's own way."""
        start = time.thread_time()
        rows = torch.addmm(own @ self.weights[number][0], mean(), self.weights[number][1])
        if number + 1 < len(self.weights):
            rows.relu_()
        else:
            self.totals["in the output's sum"] += float(rows.abs().sum())
        self.seconds += time.thread_time() - start
        self.totals["nodes"] += len(own)
        self.totals["edges"] += edges
        return rows

    def result(self, elapsed: float) -> dict[str, float]:
        return {
            "ms": 1e3 * elapsed,
            "ms in the model": 1e3 * self.seconds,
            comparison.APART_FROM_MODEL: 1e3 * (elapsed - self.seconds),
            **self.totals,
        }
