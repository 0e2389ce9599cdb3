"""Time embeddings, inference or saving at one trainer of a job on several hosts."""

import argparse
import functools
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

import graphfeed as gf
from bench import table_workload, workload

# Long enough for the kernel to write the tables' pages back to disk, as it does every 30 s.
STEPS = 300


def time_steps(graph: gf.Graph, steps: int) -> dict[str, float]:
    embedding = gf.Embedding(graph, "embedding", table_workload.WIDTH)
    optimizer = gf.optim.SparseAdam(embedding)
    rank = int(os.environ["RANK"])
    return table_workload.time_steps(embedding, optimizer, graph.num_nodes(), rank, steps)


def time_inference(graph: gf.Graph, batch_size: int) -> dict[str, float]:
    model = table_workload.Model()

    def layer(number: int, block: gf.Block) -> torch.Tensor:
        sources, destinations = block.edge_index

        def mean() -> torch.Tensor:
            starts = torch.searchsorted(destinations, torch.arange(block.num_dst))
            return F.embedding_bag(sources, block.x, starts, mode="mean")

        return model.layer(number, block.x_dst, mean, len(sources))

    layers = [functools.partial(layer, number) for number in range(len(model.weights))]
    graph.barrier()
    start = time.perf_counter()
    gf.infer(graph, layers, "feat", "output", batch_size=batch_size)
    return model.result(time.perf_counter() - start)


def time_saving(graph: gf.Graph, data: Path) -> dict[str, float]:
    """Time a save, and a plain copy of its files from the page cache, also flushed to disk."""
    with tempfile.TemporaryDirectory(dir=data) as scratch:
        saved, copy = Path(scratch, "saved"), Path(scratch, "copy")
        start = time.perf_counter()
        graph.save_tables(saved)
        saving = time.perf_counter() - start

        # Nothing else then waits to be written, which can only favour the copy.
        os.sync()
        size = sum(len(path.read_bytes()) for path in saved.rglob("*") if path.is_file())
        start = time.perf_counter()
        subprocess.run(["cp", "-r", "--reflink=never", saved, copy], check=True)
        subprocess.run(["sync", *copy.rglob("*")], check=True)
        copying = time.perf_counter() - start

        start = time.perf_counter()
        graph.load_tables(saved)
        loading = time.perf_counter() - start

        start = time.perf_counter()
        graph.save(saved, {}, rank=0, world_size=1)
        pausing = time.perf_counter() - start
        graph.wait_for_save()
        rows = np.ones(size, np.uint8)
        start = time.perf_counter()
        rows.copy()
        duplicating = time.perf_counter() - start
    return {
        "ms": 1e3 * saving,
        "ms to copy": 1e3 * copying,
        "ms to load": 1e3 * loading,
        "ms of pause in Graph.save": 1e3 * pausing,
        "ms to copy in memory": 1e3 * duplicating,
        "MB": size / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure")
    parser.add_argument("data", type=Path)
    parser.add_argument("--batch-size", type=int)
    parser.add_argument("--steps", type=int, default=STEPS)
    args = parser.parse_args()
    with gf.connect() as graph:
        if args.measure == "embeddings":
            workload.report(time_steps(graph, args.steps))
        elif args.measure == "inference":
            workload.report(time_inference(graph, args.batch_size))
        else:
            time_steps(graph, 20)
            if os.environ["RANK"] == "0":
                workload.report(time_saving(graph, args.data))
            graph.barrier()


if __name__ == "__main__":
    main()
