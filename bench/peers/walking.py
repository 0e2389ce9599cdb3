"""What the peers' scripts for walks and subgraphs share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch

from bench import workload

WARM_UP_BATCHES = 5


def batches(data: Path, make: Callable[[torch.Tensor], Any], workers: int) -> Iterable[Any]:
    """An epoch of what `make` gives for each batch's seeds, in this process or in workers."""
    seeds = torch.from_numpy(workload.train_ids(data))
    order = seeds[torch.randperm(len(seeds))].split(workload.BATCH_SIZE)
    if workers == 0:
        return map(make, order)
    given: dict[str, Any] = {"dataset": order, "collate_fn": make}
    return torch.utils.data.DataLoader(**given, batch_size=None, num_workers=workers)


def time_walks(data: Path, walk: Callable[[torch.Tensor], torch.Tensor], workers: int) -> None:
    made = batches(
        data, lambda seeds: walk(seeds.repeat_interleave(workload.WALKS_PER_SEED)), workers
    )
    sizes = ((walks.numel(), walks[:, 1:].numel()) for walks in made)
    workload.report(workload.time_peer(sizes, WARM_UP_BATCHES))
