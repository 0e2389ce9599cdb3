"""The options of loaders and samplers: each one's type, default and meaning.

An option that is a plain value goes to the field of its name in the contract's
RegisterLoaderRequest, so it needs no more than its line here.
"""

import datetime
import functools
import inspect
import textwrap
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Required, TypedDict, TypeVar

import numpy as np
import torch

from graphfeed._arguments import ArrayLike
from graphfeed.negatives import Negatives
from graphfeed.visits import Visits

Names = Sequence[str] | str
Function = TypeVar("Function", bound=Callable[..., Any])

_REQUIRED = inspect.Parameter.empty


class _BatchOptions(TypedDict, total=False):
    features: Annotated[Names | Mapping[str, Names] | None, None, "Features of all nodes."]
    labels: Annotated[Names | Mapping[Any, Names] | None, None, "Features of the seeds."]
    edge_features: Annotated[Names | Mapping[Any, Names] | None, None, "Features of sampled edges."]
    edge_ids: Annotated[bool, False, "Deliver the sampled edges' IDs."]
    seed: Annotated[int, 0, "Decides the order and all draws."]
    edge_mask: Annotated[str | None, None, "A stored mask. Only its edges are sampled."]
    weight: Annotated[str | None, None, "A stored edge feature, in proportion to which to draw."]
    disjoint: Annotated[bool, False, "Give each seed a subgraph of its own."]
    subgraph: Annotated[
        Literal["directional", "bidirectional", "induced"],
        "directional",
        "The drawn edges, those both ways, or all edges among the batch's nodes.",
    ]
    name: Annotated[str | None, None, "Appears in errors and the status."]
    prefetch: Annotated[int | None, None, "Batches built ahead: one more than the samplers."]
    transport: Annotated[Literal["auto", "shm", "grpc"], "auto", "How batches arrive."]
    expect: Annotated[Mapping[Any, Any] | None, None, "The dtypes and shapes that the model needs."]
    max_batch_bytes: Annotated[int | None, None, "No larger batch is delivered."]
    device: Annotated[torch.device | str | int | None, "cpu", "Where the tensors are."]
    device_cache: Annotated[int, 0, "Bytes of the hottest rows to keep on the GPU."]
    widen: Annotated[bool, False, "Turn half-precision features into float32 on the GPU."]
    follow: Annotated[
        Literal["links", "always", "never"],
        "links",
        "In which batches a reverse that lacks the mask or the times takes its forward relation's.",
    ]
    compressed: Annotated[bool, False, "Deliver each hop's edges as CSC and CSR too."]


class _SamplingOptions(_BatchOptions, total=False):
    fanouts: Required[
        Annotated[
            Sequence[int] | Mapping[Any, Sequence[int]],
            _REQUIRED,
            "In-edges per node at each hop, from the seeds outward; -1 is all. Or by relation.",
        ]
    ]
    layout: Annotated[
        Literal["subgraph", "blocks"],
        "subgraph",
        "Expand a node once, as PyG does, or every node so far at each hop, as DGL does.",
    ]
    direction: Annotated[Literal["in", "out", "both"], "in", "Which of a node's edges to draw."]
    replace: Annotated[bool, False, "Draw with replacement."]
    time: Annotated[
        str | Mapping[Any, str] | None,
        None,
        "A stored feature, or one by type or relation. Each seed sees only what is no later.",
    ]
    strict_time: Annotated[bool, False, "A seed sees only what is earlier."]
    time_window: Annotated[
        float | datetime.timedelta | np.timedelta64 | None,
        None,
        "A seed sees only what is at most this much earlier.",
    ]
    strategy: Annotated[
        Literal["uniform", "latest", "labor", "visits"], "uniform", "How edges are drawn."
    ]
    visits: Annotated[Visits | None, None, 'With "visits": the walks that are taken.']
    labor_drift: Annotated[
        int | None,
        None,
        'With "labor": a source keeps its number for so many steps, so that batches share rows.',
    ]
    on_oversize: Annotated[Literal["error", "thin"], "error", "What becomes of a larger batch."]


class WalkSamplerOptions(_BatchOptions, total=False):
    """See docs/guides/walks.md."""

    length: Required[Annotated[int, _REQUIRED, "Steps in each walk."]]
    walks_per_seed: Annotated[int, 1, "How many walks start from each seed."]
    p: Annotated[float, 1, "As in node2vec: a step back has the weight 1/p."]
    q: Annotated[float, 1, "A step to a node that does not adjoin the last has the weight 1/q."]
    metapath: Annotated[Sequence[Any] | None, None, "The relations that a walk takes in turn."]
    restart: Annotated[float, 0, "The chance of going back to the seed in place of a step."]


class _LinkOptions(TypedDict, total=False):
    negatives: Annotated[int | Negatives | None, None, "How many for each link, or gf.Negatives."]
    exclude: Annotated[
        Literal["both", "target", "none"],
        "both",
        "Leave out the batch's links and their reverses, just the links, or nothing.",
    ]
    reverse: Annotated[
        Mapping[Any, Any] | Literal[False] | None,
        None,
        "Each relation's reverse. By default, names such as rev_NAME tell; False turns that off.",
    ]


class _OrderOptions(TypedDict, total=False):
    batch_size: Required[Annotated[int, _REQUIRED, "Seeds per step on each rank."]]
    shuffle: Annotated[bool, False, "Give the seeds a new order in each epoch."]
    drop_last: Annotated[bool, False, "Leave out the last step unless it is full on every rank."]
    rank: Annotated[int | None, None, "By default RANK, or else 0."]
    world_size: Annotated[int | None, None, "By default WORLD_SIZE, or else 1."]
    split: Annotated[Literal["local", "global", "none"], "local", "How ranks share the seeds."]


class _SeedLabels(TypedDict, total=False):
    seed_labels: Annotated[
        ArrayLike | Mapping[str, ArrayLike] | None,
        None,
        'Your own row for each seed, delivered as labels["label"].',
    ]


class _SampledLoaderOptions(_SamplingOptions, _OrderOptions, total=False):
    seed_times: Annotated[
        ArrayLike | Mapping[Any, ArrayLike] | None, None, "By default, the seeds' stored times."
    ]


class NodeLoaderOptions(_SampledLoaderOptions, _SeedLabels, total=False):
    """See docs/guides/loaders.md. Dicts of relations take a full triple, or a name that is unique."""


class WalkLoaderOptions(WalkSamplerOptions, _OrderOptions, _SeedLabels, total=False):
    """See docs/guides/walks.md."""


class LinkLoaderOptions(_SampledLoaderOptions, _LinkOptions, total=False):
    """See docs/guides/links.md."""

    pair_labels: Annotated[
        ArrayLike | Mapping[Any, ArrayLike] | None, None, 'Delivered as labels["label"].'
    ]


class SamplerOptions(_SamplingOptions, _LinkOptions, total=False):
    """See docs/guides/requests.md."""


class _Option(NamedTuple):
    type: Any
    default: Any
    meaning: str

    @property
    def is_required(self) -> bool:
        return self.default is _REQUIRED


@functools.cache
def _describe(declared: type) -> dict[str, _Option]:
    options = {}
    for name, hint in typing.get_type_hints(declared, include_extras=True).items():
        (annotated,) = typing.get_args(hint) if typing.get_origin(hint) is Required else (hint,)
        options[name] = _Option(*typing.get_args(annotated))
    return options


def _takes(declared: type) -> Callable[[Function], Function]:
    """Show a method's `**options` as keywords, in its signature and its docstring."""

    def decorate(method: Any) -> Any:
        signature, options = inspect.signature(method), _describe(declared)
        *own, _ = signature.parameters.values()
        keywords = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default)
            for name, option in sorted(options.items(), key=lambda each: not each[1].is_required)
        ]
        method.__signature__ = signature.replace(parameters=[*own, *keywords])
        lines = (f"{each.name}: {options[each.name].meaning}" for each in keywords)
        listed = (
            textwrap.fill(line, 92, initial_indent=" " * 4, subsequent_indent=" " * 8)
            for line in lines
        )
        method.__doc__ = "\n".join([inspect.getdoc(method) or "", "", "Options:", *listed])
        return method

    return decorate
