"""The options of loaders and samplers, each annotated with its type, default and meaning.

An option that is a plain value is sent in the field of the same name of `RegisterLoaderRequest` in
graphfeed.proto, so it needs no Python code besides its entry here.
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
    features: Annotated[
        Names | Mapping[str, Names] | None,
        None,
        "The node features to deliver for all of a batch's nodes. On a typed graph, give a dict "
        "by type, or a plain list, which applies to each type that has the name.",
    ]
    labels: Annotated[
        Names | Mapping[Any, Names] | None,
        None,
        "The features to deliver for the seeds: node features for nodes, and edge features for "
        "links. They are named as for `features`.",
    ]
    edge_features: Annotated[
        Names | Mapping[Any, Names] | None,
        None,
        "The edge features to deliver for the sampled edges. They are named as for `features`, "
        "but by relation.",
    ]
    edge_ids: Annotated[bool, False, "Deliver the sampled edges' IDs."]
    seed: Annotated[int, 0, "The random seed, which decides the order of the seeds and all draws."]
    edge_mask: Annotated[
        str | None, None, "The name of a stored edge mask. Only edges where it is true are sampled."
    ]
    weight: Annotated[
        str | None,
        None,
        "The name of a stored edge feature with one finite, non-negative number for each edge. "
        "Edges are drawn in proportion to it, and never if it is 0.",
    ]
    disjoint: Annotated[
        bool, False, "Give each seed a separate subgraph. See docs/reference/sampling.md#subgraphs."
    ]
    subgraph: Annotated[
        Literal["directional", "bidirectional", "induced"],
        "directional",
        'Which edges a batch has, as in PyG: the drawn edges (`"directional"`), the drawn edges '
        'in both directions (`"bidirectional"`), or all edges among its nodes (`"induced"`).',
    ]
    name: Annotated[
        str | None,
        None,
        "A name for errors and for `graphfeed status`. Loaders that have a name are also checked "
        "for agreement between ranks.",
    ]
    prefetch: Annotated[
        int | None,
        None,
        "How many batches to build ahead. The default is the number of samplers plus one. Each "
        "takes a batch's worth of memory, if there is any to spare.",
    ]
    transport: Annotated[
        Literal["auto", "shm", "grpc"],
        "auto",
        'How batches arrive. `"shm"` gives views of shared memory, and needs the server on this '
        'host under this user. `"grpc"` streams the same bytes.',
    ]
    expect: Annotated[
        Mapping[Any, Any] | None,
        None,
        "The dtypes and row shapes that the model needs, by feature name. They are checked before "
        "the first batch.",
    ]
    max_batch_bytes: Annotated[
        int | None, None, "The size in bytes of the largest batch that may be delivered."
    ]
    device: Annotated[
        torch.device | str | int | None,
        "cpu",
        'Where the tensors are delivered. `"cuda"` is the GPU that is current at this call. '
        '`"cuda:N"`, N and a `torch.device` work too. See docs/guides/gpu.md.',
    ]
    device_cache: Annotated[
        int, 0, "The bytes of GPU memory in which to cache the most used rows of `features`."
    ]
    widen: Annotated[
        bool,
        False,
        "On a GPU, deliver float16 and bfloat16 `features` as float32. They are still stored, "
        "cached and uploaded in 16 bits. `expect` and `schema` use float32.",
    ]
    follow: Annotated[
        Literal["links", "always", "never"],
        "links",
        "When a reverse relation that lacks the `edge_mask` or `time` feature uses its forward "
        'relation\'s: in batches of `"links"`, `"always"` or `"never"`. See '
        "docs/guides/links.md#reverses.",
    ]
    compressed: Annotated[
        bool,
        False,
        "Deliver each hop's edges as CSC and CSR too. `to_dgl()` then gives blocks that DGL need "
        "not convert.",
    ]


class _SamplingOptions(_BatchOptions, total=False):
    fanouts: Required[
        Annotated[
            Sequence[int] | Mapping[Any, Sequence[int]],
            _REQUIRED,
            "The most edges that a node draws at each hop, from the seeds outward. -1 takes all. A "
            "dict gives a list for every relation.",
        ]
    ]
    layout: Annotated[
        Literal["subgraph", "blocks"],
        "subgraph",
        '`"subgraph"` expands each node once, as PyG does. `"blocks"` expands every node found so '
        "far at each hop, as DGL does.",
    ]
    direction: Annotated[
        Literal["in", "out", "both"],
        "in",
        "Whether a node draws its in-edges, its out-edges or both. See "
        "docs/reference/sampling.md#direction.",
    ]
    replace: Annotated[bool, False, "Draw with replacement."]
    time: Annotated[
        str | Mapping[Any, str] | None,
        None,
        "The name of a stored edge or node feature of times, or a dict of names by node type or "
        "relation. Each seed gets a separate neighbourhood, of edges that are no later than the "
        "seed's time. See docs/reference/sampling.md#time.",
    ]
    strict_time: Annotated[
        bool, False, "With `time`, keep only edges that are strictly earlier than the seed's time."
    ]
    time_window: Annotated[
        float | datetime.timedelta | np.timedelta64 | None,
        None,
        "With `time`, keep only edges that are at most this much earlier than the seed's time. A "
        "plain number is in the unit of the stored times.",
    ]
    strategy: Annotated[
        Literal["uniform", "latest", "labor", "visits"],
        "uniform",
        'How edges are drawn. `"latest"` takes the newest edges, and needs `time`. `"labor"` is '
        "LABOR-0, and cannot be used with `time`. Neither can be used with `weight` or `replace`. "
        '`"visits"` takes the nodes that short walks visit most. See '
        "docs/reference/sampling.md#draws.",
    ]
    visits: Annotated[
        Visits | None,
        None,
        'With `strategy="visits"`, the walks to take. See docs/guides/walks.md#visits.',
    ]
    labor_drift: Annotated[
        int | None,
        None,
        'With `strategy="labor"`, the number of steps for which a source keeps its random number, '
        "so that consecutive batches share rows. See docs/reference/sampling.md#drift.",
    ]
    on_oversize: Annotated[
        Literal["error", "thin"],
        "error",
        'What happens to a batch over `max_batch_bytes`. `"error"` raises, and `"thin"` draws its '
        "last hop again with a lower fanout.",
    ]


class WalkSamplerOptions(_BatchOptions, total=False):
    """The options of `Graph.walk_sampler`. See docs/guides/walks.md."""

    length: Required[
        Annotated[int, _REQUIRED, "The number of walk steps in each walk, up to 65,536."]
    ]
    walks_per_seed: Annotated[int, 1, "How many walks start from each seed."]
    p: Annotated[
        float,
        1,
        "node2vec's return parameter, from 0.01 to 100. An edge's weight is divided by `p` if it "
        "leads back to the previous node. It needs a walk along one relation.",
    ]
    q: Annotated[
        float,
        1,
        "node2vec's in-out parameter, from 0.01 to 100. An edge's weight is divided by `q` if it "
        "leads to a node that has no edge to the previous node. It needs a walk along one "
        "relation.",
    ]
    metapath: Annotated[
        Sequence[Any] | None,
        None,
        "The relations that a walk takes in turn. The default is the graph's only relation. A "
        "metapath repeats if it ends at the type that it starts from.",
    ]
    restart: Annotated[
        float,
        0,
        "The probability that a walk step goes back to the seed instead. With a metapath, only "
        "the last walk step of each round can do so.",
    ]


class _LinkOptions(TypedDict, total=False):
    negatives: Annotated[
        int | Negatives | None, None, "The number of negatives for each link, or a `gf.Negatives`."
    ]
    exclude: Annotated[
        Literal["both", "target", "none"],
        "both",
        'What to hide from every hop: the batch\'s links and their reverses (`"both"`), only the '
        'links (`"target"`), or nothing (`"none"`). See docs/guides/links.md#exclusion.',
    ]
    reverse: Annotated[
        Mapping[Any, Any] | Literal[False] | None,
        None,
        "A dict from relations to their reverses. Names such as `rev_NAME` are recognised without "
        "it, unless it is `False`. See docs/guides/links.md#reverses.",
    ]


class _OrderOptions(TypedDict, total=False):
    batch_size: Required[Annotated[int, _REQUIRED, "The number of seeds in each rank's batch."]]
    shuffle: Annotated[bool, False, "Give the seeds a new order in each epoch."]
    drop_last: Annotated[
        bool, False, "Leave out the last step unless its batch is full on every rank."
    ]
    rank: Annotated[
        int | None,
        None,
        "This trainer's rank. By default, the environment's `RANK`, or else 0. With "
        "`world_size=1` the default is 0.",
    ]
    world_size: Annotated[
        int | None,
        None,
        "The number of ranks. By default, the environment's `WORLD_SIZE`, or else 1.",
    ]
    split: Annotated[
        Literal["local", "global", "none"],
        "local",
        'How the seeds are distributed among the ranks: by partition (`"local"`), from one '
        'shuffle of all seeds (`"global"`), or not at all (`"none"`). See '
        "docs/reference/sampling.md#seeds.",
    ]


class _SeedLabels(TypedDict, total=False):
    seed_labels: Annotated[
        ArrayLike | Mapping[str, ArrayLike] | None,
        None,
        'A row of your own for each seed, delivered as `labels["label"]`. See '
        "docs/guides/relational.md#labels.",
    ]


class _SampledLoaderOptions(_SamplingOptions, _OrderOptions, total=False):
    seed_times: Annotated[
        ArrayLike | Mapping[Any, ArrayLike] | None,
        None,
        "With `time`, a time for each seed, as numbers or dates. If the seeds are listed, one "
        "time may stand for all. The default is the seeds' stored times.",
    ]


class NodeLoaderOptions(_SampledLoaderOptions, _SeedLabels, total=False):
    """The options of `Graph.node_loader`. See docs/guides/loaders.md.

    In a dict by relation, a key is the full triple, or the relation's name if that is unique.
    """


class WalkLoaderOptions(WalkSamplerOptions, _OrderOptions, _SeedLabels, total=False):
    """The options of `Graph.walk_loader`. See docs/guides/walks.md."""


class LinkLoaderOptions(_SampledLoaderOptions, _LinkOptions, total=False):
    """The options of `Graph.link_loader`. See docs/guides/links.md."""

    pair_labels: Annotated[
        ArrayLike | Mapping[Any, ArrayLike] | None,
        None,
        'A row of your own for each of `pairs`, delivered as `labels["label"]`.',
    ]


class SamplerOptions(_SamplingOptions, _LinkOptions, total=False):
    """The options of `Graph.sampler`. See docs/guides/requests.md."""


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
        wrapper = textwrap.TextWrapper(92, " " * 4, " " * 8, break_on_hyphens=False)
        method.__doc__ = "\n".join(
            [inspect.getdoc(method) or "", "", "Keyword Args:", *map(wrapper.fill, lines)]
        )
        return method

    return decorate
