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
    """Sort the edges once, which spares each run that and a permutation."""
    sources, destinations = (torch.from_numpy(workload.load(data, name)) for name in ("src", "dst"))
    times = torch.from_numpy(workload.edge_features(data)["time"])
    order = (destinations * workload.LATEST_TIME + times).argsort()
    torch.save(times[order], data / "sorted_time.pt")
    torch.save(torch.stack([sources, destinations])[:, order], data / "sorted_edge_index.pt")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure")
    parser.add_argument("data", type=Path)
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--gather-in-workers", action="store_true")
    args = parser.parse_args()
    if args.measure == "prepare":
        return prepare(args.data)
    if not torch_geometric.typing.WITH_PYG_LIB:
        raise SystemExit("PyG cannot use pyg-lib in this environment")

    graph = Data(
        x=torch.from_numpy(workload.load(args.data, "feat")),
        edge_index=torch.load(args.data / "sorted_edge_index.pt"),
    )
    if args.measure == "requests":
        answer = NeighborLoader(graph, workload.REQUEST_FANOUTS, is_sorted=True)
        requests = list(torch.from_numpy(workload.requests(args.data)))
        return workload.report(workload.time_requests(answer, requests))
    rule = workload.PYG_OPTIONS.get(args.measure, {})
    if args.measure == "temporal":
        graph.value = torch.load(args.data / "sorted_time.pt")
        rule = {
            "time_attr": "value",
            "input_time": torch.from_numpy(workload.seed_times(args.data)),
        }
    loader = NeighborLoader(
        graph,
        input_nodes=torch.from_numpy(workload.train_ids(args.data)),
        batch_size=workload.BATCH_SIZE,
        shuffle=True,
        is_sorted=True,
        num_workers=args.workers,
        filter_per_worker=args.gather_in_workers,
        **{"num_neighbors": workload.FANOUTS} | rule,
    )
    # The sampler has its own reference, and Graphfeed does not deliver these values either.
    del graph.value
    workload.report(
        workload.time_peer(
            ((batch.num_nodes, batch.num_edges) for batch in loader), WARM_UP_BATCHES
        )
    )


if __name__ == "__main__":
    main()
