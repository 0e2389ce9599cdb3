"""Layer-wise inference over every node of a graph. See docs/guides/inference.md."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch

from graphfeed import _arguments, _core
from graphfeed._layer_pass import Block, LayerPass, Sources
from graphfeed.embedding import Embedding
from graphfeed.errors import Error, InvalidArgumentError, UnavailableError
from graphfeed.graph import Graph
from graphfeed.table import Table

Input = str | Table | Embedding

_LOADER_OPTIONS = (
    "features",
    "edge_features",
    "edge_ids",
    "edge_mask",
    "prefetch",
    "transport",
)


class _Meetings:
    """Labelled barriers. A rank that fails uses its error as the label, to tell the others."""

    def __init__(self, graph: Graph, name: str, ranks: _arguments.Ranks) -> None:
        self._connection, self._name, self._ranks = graph._connection, name, ranks
        self._one_has_failed = False

    def meet(self, place: str) -> None:
        self._one_has_failed = True
        _core.barrier(self._connection, self._ranks, f"inference of {self._name!r}: {place}")
        self._one_has_failed = False

    def report(self, error: BaseException) -> None:
        """Tell the other ranks of the error, unless they already know or may never arrive."""
        if self._one_has_failed or isinstance(error, UnavailableError | KeyboardInterrupt):
            return
        with contextlib.suppress(Error):
            self.meet(f"failed with {error!r:.500}")


def _resolve_device(device: Any) -> torch.device:
    """Fill in the device's number, as the thread that moves blocks has its own current device."""
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, TypeError, AssertionError) as error:
        raise InvalidArgumentError(f"the device {device!r} cannot be used: {error}") from None


def _resolve_inputs(graph: Graph, inputs: Input | Mapping[str, Input]) -> Sources:
    sources: dict[str, Table | str] = {}
    for key, given in _arguments.by_key(inputs).items():
        source = given.table if isinstance(given, Embedding) else given
        if not isinstance(source, str | Table):
            raise _arguments.refuse("an input", given, "a feature's name, a table or an embedding")
        named = source.type if key is None and isinstance(source, Table) else key
        kind = graph.node_types[graph._schema.find_node_type(_arguments.node_type(named))]
        if isinstance(source, str):
            graph.node_feature(source, kind)
        elif source.type != kind:
            raise _arguments.refuse(f'the input for "{kind}"', source, "a table of that type")
        sources[kind] = source
    if not sources:
        raise _arguments.refuse("inputs", inputs, "an input for one node type or more")
    return sources


def _features_to_load(graph: Graph, sources: Sources, more: Any) -> dict[str, list[str]]:
    names = {kind: [source] if isinstance(source, str) else [] for kind, source in sources.items()}
    if graph.typed and more is not None and not isinstance(more, Mapping):
        raise _arguments.refuse("features", more, "a dict by node type")
    for key, listed in ({} if more is None else _arguments.by_key(more)).items():
        kind = graph.node_types[0] if key is None else key
        names[kind] = [*names.get(kind, []), *_arguments.names("features", listed)]
    return {kind: list(dict.fromkeys(listed)) for kind, listed in names.items()}


def _drop(graph: Graph, names: Sequence[str]) -> None:
    for info in graph.tables():
        if info.name in names:
            graph.drop_table(info.name, info.type)


def _check_names_are_free(graph: Graph, names: Sequence[str]) -> None:
    for info in graph.tables():
        if info.name in names:
            raise InvalidArgumentError(
                f"there is a table {info.name!r} already; drop it, or pass overwrite=True"
            )


def infer(
    graph: Graph,
    layers: Iterable[Callable[[Block], Any]],
    inputs: Input | Mapping[str, Input],
    name: str,
    *,
    batch_size: int = 4096,
    device: torch.device | str | int = "cpu",
    overwrite: bool = False,
    rank: int | None = None,
    world_size: int | None = None,
    timeout: float = _arguments.RANK_TIMEOUT,
    **loader_options: Any,
) -> Any:
    """Compute a model's output for every node from all of its in-edges, one layer at a time.

    Every rank must call it. A block lacks its sources' in-edges, so a GCN must get their degrees
    from a feature. See docs/guides/inference.md.

    Args:
        graph: The graph from `gf.open` or `gf.connect`.
        layers: One function for each layer. It takes a `Block` and returns a row for each of the
            block's destinations. The functions run under `torch.no_grad()`.
        inputs: The first layer's input: a feature's name, a table or an embedding. On a typed
            graph, a dict of those by node type.
        name: The name of the result's table. Earlier layers write to `NAME.layer0` and so on,
            which are dropped once they have been read.
        batch_size: The number of destinations in a block. Larger blocks share more sources, and
            are faster.
        device: The device on which the layers receive their blocks.
        overwrite: Replace existing tables of those names. An old result is dropped when the last
            layer starts.
        rank: This trainer's rank. The default is as for a loader.
        world_size: The number of ranks. The default is as for a loader.
        timeout: Seconds to wait for the other ranks. Ranks wait for each other every 64 blocks,
            and after each layer.
        **loader_options: Any of `features`, `edge_features`, `edge_ids`, `edge_mask`, `prefetch`
            and `transport`, as for `Graph.node_loader`.

    Returns:
        The `Table` with the last layer's output. On a typed graph, a dict of tables by node type.
    """
    graph = copy.copy(graph)  # All layers use one version, even if another thread refreshes.
    listed = _arguments.items("layers", layers, "a list of functions")
    if not listed or not all(map(callable, listed)):
        raise _arguments.refuse("layers", layers, "a list of one function or more")
    for option in sorted(loader_options.keys() - set(_LOADER_OPTIONS)):
        raise InvalidArgumentError(
            f"infer has no option {option} (valid loader options: {', '.join(_LOADER_OPTIONS)})"
        )
    name = _arguments.text("the table's name", name)
    names = [*(f"{name}.layer{number}" for number in range(len(listed) - 1)), name]
    sources = _resolve_inputs(graph, inputs)
    for source in sources.values():
        if isinstance(source, Table) and source.name in names:
            raise _arguments.refuse("name", name, "one that no input has")
    device, overwrite = _resolve_device(device), _arguments.flag("overwrite", overwrite)
    more_features = loader_options.pop("features", None)

    def register(sources: Sources) -> Any:
        return graph.node_loader(
            dict.fromkeys(graph.node_types),
            fanouts=[-1],
            batch_size=batch_size,
            features=_features_to_load(graph, sources, more_features),
            rank=rank,
            world_size=world_size,
            **loader_options,
        )

    meetings = _Meetings(graph, name, _arguments.ranks(rank, world_size, timeout))
    begun: list[str] = []
    try:
        if not overwrite:
            _check_names_are_free(graph, names)
        for number, layer in enumerate(listed):
            # Register before dropping an old result, since the server may reject the loader.
            with register(sources) as batches:
                meetings.meet(f"before layer {number}")
                _drop(graph, [names[number], *begun[:-1]])
                begun.append(names[number])
                meetings.meet(f"start of layer {number}")
                work = LayerPass(graph, number, layer, names[number])
                work.run(batches, sources, device, meetings.meet)
            sources = results = work.results()
            if not results:
                raise InvalidArgumentError(f"layer {number} gave no rows")
        _drop(graph, names[:-1])
        # If any rank finds the result incomplete, none returns it.
        meetings.meet("end")
    except BaseException as error:
        meetings.report(error)
        with contextlib.suppress(Error):
            _drop(graph, begun)
        raise
    return results if graph.typed else next(iter(results.values()))
