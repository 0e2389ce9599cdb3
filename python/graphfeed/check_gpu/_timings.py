"""Times uploads and a GraphSAGE epoch, beside PyTorch's pinned gather."""

import dataclasses
import os
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

import graphfeed as gf
from graphfeed._sage import Sage
from graphfeed.batch import _map_tensors
from graphfeed.check_gpu import _graphs

_MOST_WAITING = 0.05
_FANOUTS = [15, 10, 5]
_BATCH_SIZE = 1024
_MOST_STEPS = 50
_MOST_SAMPLERS = 12
_ROUNDS = 3
# No further round of a figure starts after this long, so that a slow machine ends in time too.
_SECONDS_FOR_A_FIGURE = 8


class Epoch(NamedTuple):
    seconds: float
    waiting: float  # As a share of those.


class _PinnedGather:
    """Takes only the sampling from Graphfeed, and brings the rows as a script would by itself."""

    def __init__(self, loader: Iterable[gf.Batch], rows: Tensor, device: torch.device) -> None:
        self._loader, self._rows, self._device = loader, rows, device

    def _pinned(self, like: Tensor, *shape: int) -> Tensor:
        # PyTorch reuses pinned memory, but only once the copies from it are done.
        return torch.empty(shape, dtype=like.dtype, pin_memory=self._device.type == "cuda")

    def _upload(self, tensor: Tensor) -> Tensor:
        return self._pinned(tensor, *tensor.shape).copy_(tensor).to(self._device, non_blocking=True)

    def __iter__(self) -> Iterator[gf.Batch]:
        for batch in self._loader:
            rows = self._pinned(self._rows, len(batch.node_ids), self._rows.size(1))
            torch.index_select(self._rows, 0, batch.node_ids, out=rows)
            features = {"float32": rows.to(self._device, non_blocking=True)}
            yield dataclasses.replace(_map_tensors(batch, self._upload), features=features)


def _mark() -> Any:
    event = torch.cuda.Event(enable_timing=True)
    event.record()
    return event


def _time_epoch(batches: Iterable[gf.Batch], step: Callable[[gf.Batch], None]) -> Epoch:
    """The host runs ahead of the GPU, so a wait is what the GPU sees between two steps."""
    torch.cuda.synchronize()
    waits = []
    start = asked = _mark()
    for batch in batches:
        waits.append((asked, _mark()))
        step(batch)
        asked = _mark()
    torch.cuda.synchronize()
    milliseconds = start.elapsed_time(asked)
    waited = sum(before.elapsed_time(after) for before, after in waits)
    return Epoch(milliseconds / 1000, waited / milliseconds)


def _median_epoch(batches: Iterable[gf.Batch], step: Callable[[gf.Batch], None]) -> Epoch:
    """The first is left out. It locks pages, and has batches that were built before it began."""
    deadline = time.monotonic() + _SECONDS_FOR_A_FIGURE
    _time_epoch(batches, step)
    epochs = [_time_epoch(batches, step)]
    while len(epochs) < _ROUNDS and time.monotonic() < deadline:
        epochs.append(_time_epoch(batches, step))
    return statistics.median_high(epochs)


def _training_step(device: torch.device) -> Callable[[gf.Batch], None]:
    model = Sage(_graphs.WIDTH, 256, 256, _graphs.CLASSES).to(device)
    optimizer = torch.optim.Adam(model.parameters())

    def step(batch: gf.Batch) -> None:
        optimizer.zero_grad()
        F.cross_entropy(model(batch), batch.labels["label"]).backward()
        optimizer.step()

    return step


def _print_row(name: str, *cells: str) -> None:
    print(f"  {name:<26}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


def _time_way(name: str, batches: Iterable[gf.Batch], steps: int, device: torch.device) -> Epoch:
    uploads = _median_epoch(batches, lambda _: None)
    training = _median_epoch(batches, _training_step(device))
    _print_row(
        name,
        f"{1000 * uploads.seconds / steps:.2f} ms",
        f"{training.seconds:.3f} s",
        f"{training.waiting:.1%}",
    )
    return training


def verdict(ours: Epoch, pytorchs: Epoch) -> str:
    ratio = ours.seconds / pytorchs.seconds
    speed = (
        f'With device="cuda", an epoch takes {ratio:.2f} times as long as with the pinned gather.'
    )
    share = f"It spends {ours.waiting:.1%} of that waiting for batches, which is"
    if ours.waiting < _MOST_WAITING:
        return f"{speed}\n{share} under {_MOST_WAITING:.0%}, as it should be."
    return (
        f"{speed}\n{share} NOT under the {_MOST_WAITING:.0%} that it should be.\n"
        "More cores give more samplers. device_cache and narrower features make batches smaller."
    )


def run(folder: Path, device: str, nodes: int) -> None:
    data = _graphs.to_time(nodes)
    rows = data["node_features"]["float32"]
    gf.partition(folder / "timed", **data)
    # One core is the trainer's, and one the server's and the uploads'.
    samplers = min(max(len(os.sched_getaffinity(0)) - 2, 1), _MOST_SAMPLERS)
    seeds = range(min(nodes // 10, _MOST_STEPS * _BATCH_SIZE))
    sampling: dict[str, Any] = {
        "fanouts": _FANOUTS,
        "batch_size": _BATCH_SIZE,
        "shuffle": True,
        "layout": "blocks",
        "labels": ["label"],
    }
    ways: dict[str, dict[str, Any]] = {
        'device="cuda"': {"features": ["float32"]},
        "  with 20% of rows cached": {"features": ["float32"], "device_cache": rows.nbytes // 5},
        "  with rows in 8 bits": {"features": ["8bit"]},
    }
    print(
        f"\nGraphSAGE on {nodes} nodes of {_graphs.WIDTH} floats: fanouts {_FANOUTS}, "
        f"{len(seeds)} seeds in batches of {_BATCH_SIZE}, num_samplers={samplers}"
    )
    _print_row("", "batch, no model", "epoch", "waiting")
    ours = []
    with gf.open(folder / "timed", num_samplers=samplers) as graph:
        for name, options in ways.items():
            with graph.node_loader(seeds, device=device, **sampling, **options) as loader:
                place = loader.batch(0, 0).node_ids.device
                ours.append(_time_way(name, loader, len(loader), place))
        with graph.node_loader(seeds, **sampling) as loader:
            gather = _PinnedGather(loader, rows, place)
            pytorchs = _time_way("PyTorch's pinned gather", gather, len(loader), place)
    print(f"\n{verdict(ours[0], pytorchs)}")
