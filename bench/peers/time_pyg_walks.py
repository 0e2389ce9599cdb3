"""Time the walks of pyg-lib, torch-cluster and torch-sparse. Runs in PyG's own environment."""

import argparse
import importlib
from pathlib import Path
from typing import Any

import torch

from bench import workload
from bench.peers import walking


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure")
    parser.add_argument("data", type=Path)
    parser.add_argument("--library")
    parser.add_argument("--workers", type=int, default=0)
    args = parser.parse_args()
    importlib.import_module(args.library)
    # The graph has each edge both ways, so its in-edges are its out-edges.
    neighbours, nodes = torch.load(args.data / "sorted_edge_index.pt")
    count = len(workload.load(args.data, "label", mapped=True))
    offsets = torch.searchsorted(nodes, torch.arange(count + 1))
    length, biases = workload.WALK_LENGTH, workload.WALK_BIASES[args.measure]

    def walk(starts: torch.Tensor) -> Any:
        if args.library == "pyg_lib":
            return torch.ops.pyg.random_walk(offsets, neighbours, starts, length, *biases)
        if args.library == "torch_sparse":
            return torch.ops.torch_sparse.random_walk(offsets, neighbours, starts, length)
        return torch.ops.torch_cluster.random_walk(offsets, neighbours, starts, length, *biases)[0]

    walking.time_walks(args.data, walk, args.workers)


if __name__ == "__main__":
    main()
