"""Time PyG's NeighborLoader on pyg-lib, on many relations. Runs in PyG's own environment."""

import argparse

import torch
import torch_geometric.typing
from torch_geometric.data import HeteroData
from torch_geometric.loader import NeighborLoader

from bench import relations_workload, workload

BATCHES = 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batch_size", type=int)
    parser.add_argument("data", help="not used: the graph is generated")
    parser.add_argument("--workers", type=int, default=0)
    args = parser.parse_args()
    if not torch_geometric.typing.WITH_PYG_LIB:
        raise SystemExit("PyG cannot use pyg-lib in this environment")

    graph = HeteroData()
    graph["entity"].x = torch.from_numpy(relations_workload.features())
    for relation, ends in relations_workload.edges().items():
        graph[relation].edge_index = torch.from_numpy(ends).contiguous()
    seeds = torch.from_numpy(relations_workload.seeds(args.batch_size, BATCHES))
    # Workers pass hundreds of tensors a batch, and by descriptor that takes longer still.
    torch.multiprocessing.set_sharing_strategy("file_system")
    loader = NeighborLoader(
        graph,
        relations_workload.FANOUTS,
        input_nodes=("entity", seeds),
        batch_size=args.batch_size,
        is_sorted=True,
        num_workers=args.workers,
        filter_per_worker=False,
    )
    workload.report(relations_workload.time_data(loader))


if __name__ == "__main__":
    main()
