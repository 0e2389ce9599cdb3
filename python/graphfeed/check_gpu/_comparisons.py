"""Compares whole loaders on the GPU with the CPU's, byte for byte."""

import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import graphfeed as gf
from graphfeed.check_gpu import _graphs

# Some milliseconds. The host then runs ahead, and a wait that is missing shows as wrong bytes.
_STALL_CYCLES = 10_000_000
_CACHE_BYTES = 200_000
_HALVES = (torch.float16, torch.bfloat16)

# A batch's tensors and plain values, by where they are in it.
Parts = dict[str, Any]
Batches = Generator[Any, None, None]


@dataclasses.dataclass
class Case:
    name: str
    batches: Callable[..., Batches]  # Takes options for the transport and the device.
    gpu_options: dict[str, Any] = dataclasses.field(default_factory=dict)
    keeps_batches: bool = False
    on_side_stream: bool = False


def _parts(value: Any, path: str = "batch") -> Parts:
    inner: Iterable[tuple[str, Any]]
    if dataclasses.is_dataclass(value):
        inner = ((f"{path}.{name}", each) for name, each in vars(value).items())
    elif isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        inner = ((f"{path}[{key!r}]", each) for key, each in items)
    else:
        return {path: value}
    return {name: part for where, each in inner for name, part in _parts(each, where).items()}


def _copied(parts: Parts) -> Parts:
    return {
        name: part.clone() if isinstance(part, Tensor) else part for name, part in parts.items()
    }


def _is_same(seen: Any, expected: Any) -> bool:
    if not isinstance(seen, Tensor) or not isinstance(expected, Tensor):
        return type(seen) is type(expected) and bool(seen == expected)
    if (seen.dtype, seen.shape) != (expected.dtype, expected.shape):
        return False
    return seen.numel() == 0 or torch.equal(
        *(each.cpu().flatten().view(torch.uint8) for each in (seen, expected))
    )


def _from_the_gpu(case: Case, device: str, transport: str) -> list[Parts]:
    seen = []
    with torch.cuda.stream(torch.cuda.Stream() if case.on_side_stream else None):
        for batch in case.batches(device=device, transport=transport, **case.gpu_options):
            torch.cuda._sleep(_STALL_CYCLES)
            seen.append(_parts(batch) if case.keeps_batches else _copied(_parts(batch)))
    torch.cuda.synchronize()
    return seen


def _first_difference(case: Case, device: str, transport: str) -> str | None:
    on_gpu = _from_the_gpu(case, device, transport)
    with contextlib.closing(case.batches(transport=transport)) as on_cpu:
        for number, (seen, batch) in enumerate(itertools.zip_longest(on_gpu, on_cpu)):
            if seen is None or batch is None:
                return "the number of batches differs"
            expected = _parts(batch)
            for name in sorted(seen.keys() | expected.keys()):
                part = expected.get(name)
                is_half = isinstance(part, Tensor) and part.dtype in _HALVES
                if is_half and case.gpu_options.get("widen") and name.startswith("batch.features"):
                    part = expected[name].float()
                if not _is_same(seen.get(name), part):
                    return f"{name} differs in batch {number}"
    return None


def _two_epochs(make_loader: Callable[..., Any], *seeds: Any, **options: Any) -> Batches:
    with make_loader(*seeds, fanouts=[10, 5], batch_size=500, shuffle=True, **options) as loader:
        yield from itertools.chain(loader, loader)


def _requests(graph: gf.Graph, **options: Any) -> Batches:
    with graph.sampler(fanouts=[10, 5], features=["float32", "8bit"], **options) as sampler:
        yield from sampler.stream(torch.arange(2000).split(300))


def _cases(untyped: gf.Graph, typed: gf.Graph) -> list[Case]:
    def nodes(*features: str, **options: Any) -> Callable[..., Batches]:
        options |= {"features": features, "labels": ["label"]}
        return functools.partial(_two_epochs, untyped.node_loader, range(1800), **options)

    def loader(
        make_loader: Callable[..., Any], *seeds: Any, **options: Any
    ) -> Callable[..., Batches]:
        return functools.partial(_two_epochs, make_loader, *seeds, **options)

    cached = {"device_cache": _CACHE_BYTES}
    of_types = {"user": ["profile"], "item": ["text"]}
    links = {"edges": range(1200), "negatives": gf.Negatives(2, strict=True), "features": "float32"}
    typed_links = {"edges": {_graphs.BUYS: range(1200)}, "negatives": 2, "features": of_types}
    return [
        Case("nodes", nodes("float32", edge_features=["weight"], edge_ids=True)),
        Case("blocks", nodes("float32", layout="blocks", compressed=True)),
        Case("links", loader(untyped.link_loader, **links)),
        Case(
            "typed nodes",
            loader(typed.node_loader, {"user": range(1800)}, features=of_types),
            cached | {"widen": True},
        ),
        Case("typed links", loader(typed.link_loader, **typed_links), cached),
        Case("device_cache", nodes("float32", "float16", "bfloat16", "bytes", "label"), cached),
        Case("widen", nodes("float16", "bfloat16"), {"widen": True}),
        Case("8 and 4 bits", nodes("8bit", "4bit")),
        Case("8 and 4 bits, cached", nodes("8bit", "4bit"), cached),
        Case(
            "thinned",
            nodes("float32", "8bit", max_batch_bytes=5_000_000, on_oversize="thin"),
            cached,
        ),
        Case("requests", functools.partial(_requests, untyped), cached),
        Case("a side stream", nodes("float32"), cached, on_side_stream=True),
        Case("kept batches", nodes("float32"), keeps_batches=True),
    ]


def run(folder: Path, device: str) -> int:
    """Print a line for each loader, and return how many differ."""
    gf.partition(folder / "untyped", **_graphs.untyped())
    gf.partition(folder / "typed", **_graphs.typed())
    print("\nLoaders against the CPU's:")
    failures = 0
    with gf.open(folder / "untyped", servers=2) as untyped, gf.open(folder / "typed") as typed:
        for case, transport in itertools.product(_cases(untyped, typed), ("shm", "grpc")):
            difference = _first_difference(case, device, transport)
            failures += difference is not None
            print(f"  {case.name:<22}{transport:<6}{difference or 'same'}", flush=True)
    return failures
