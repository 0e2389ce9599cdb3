"""Time PyG's NeighborLoader on pyg-lib. Runs in PyG's own environment."""

import argparse
from pathlib import Path

import torch
import torch_geometric.typing
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader

from bench import workload

WARM_UP_BATCHES = 10


def prepare(data: Path) -> None:
    """Sort the edges by destination once, which spares each run that and a permutation."""
    sources, destinations = (torch.from_numpy(workload.load(data, name)) for name in ("src", "dst"))
    order = destinations.argsort()
    torch.save(torch.stack([sources[order], destinations[order]]), data / "sorted_edges.pt")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["prepare", "pyg"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--gather-in-workers", action="store_true")
    args = parser.parse_args()
    if args.measure == "prepare":
        return prepare(args.data)
    if not torch_geometric.typing.WITH_PYG_LIB:
        raise SystemExit("PyG cannot use pyg-lib in this environment")

    loader = NeighborLoader(
        Data(
            x=torch.from_numpy(workload.load(args.data, "feat")),
            edge_index=torch.load(args.data / "sorted_edges.pt"),
        ),
        workload.FANOUTS,
        input_nodes=torch.from_numpy(workload.train_ids(args.data)),
        batch_size=workload.BATCH_SIZE,
        shuffle=True,
        is_sorted=True,
        num_workers=args.workers,
        filter_per_worker=args.gather_in_workers,
    )
    workload.report(
        workload.time_batches(
            loader, lambda batch: (batch.num_nodes, batch.num_edges), WARM_UP_BATCHES
        )
    )


if __name__ == "__main__":
    main()
