"""Writes a partition folder from tables, arrays or PyG's data objects."""

import itertools
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import torch

from graphfeed import _arguments, _core, _graph_input, _table_input
from graphfeed._arguments import ArrayLike, EdgeType, PathLike
from graphfeed._graph_input import Edges as Edges
from graphfeed._graph_input import Features as Features
from graphfeed.errors import InvalidArgumentError


@dataclass(frozen=True)
class PartitionSummary:
    """Counts are per partition, over all types. An edge counts with its destination."""

    graph_id: str
    nodes: list[int]
    edges: list[int]
    cut_edges: int
    # What was inferred, as the command prints it.
    notes: list[str] = field(default_factory=list, compare=False, repr=False)


def _sizes(starts: list[list[int]], parts: int) -> list[int]:
    sizes = [[end - start for start, end in itertools.pairwise(each)] for each in starts]
    return [sum(each[part] for each in sizes) for part in range(parts)]


def _by_type(graph: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    """Return each argument as a dict by type, and whether the graph is typed."""
    if graph["edges"] is None:
        raise InvalidArgumentError("give either data or edges")
    if isinstance(graph["edges"], Mapping):
        valid = "a dict by type, as edges is"
        return {name: _graph_input.mapping(name, own, valid) for name, own in graph.items()}, True
    return {
        name: {_graph_input.EDGE if name.startswith("edge") else _graph_input.NODE: own}
        for name, own in graph.items()
    }, False


def partition(
    folder: PathLike,
    data: Any = None,
    *,
    edges: Edges | Mapping[EdgeType, Edges] | Any = None,
    nodes: Any = None,
    num_nodes: int | Mapping[str, int] | None = None,
    node_ids: ArrayLike | Mapping[str, ArrayLike] | None = None,
    node_features: Features | Mapping[str, Features] | None = None,
    edge_features: Features | Mapping[EdgeType, Features] | None = None,
    parts: int = 1,
    method: Literal["metis", "stream", "random"] | None = None,
    assignment: ArrayLike | Mapping[str, ArrayLike] | None = None,
    undirected: bool | None = None,
    train_mask: str | None = None,
    seed: int = 0,
    store_as: Mapping[str, str | torch.dtype] | None = None,
    memory: int | None = None,
    out_edges: bool = False,
) -> PartitionSummary:
    """Write a partition folder, whole or not at all. One that is already there is replaced.

    Give either `data`, which is a PyG `Data` or `HeteroData` or the path of a GRAPH.yaml, or
    `edges` and the features. `edges` and `nodes` may be tables: frames, datasets, paths, URLs or
    `Source`s. With `edges` as a dict by (source type, relation, destination type) the graph is
    typed, and the arguments about nodes and edges are dicts by type too. See docs/guides/partitioning.md.
    """
    given = {
        "edges": edges,
        "num_nodes": num_nodes,
        "node_features": node_features,
        "edge_features": edge_features,
    }
    beside = {"nodes": nodes, "node_ids": node_ids, "assignment": assignment}
    typed, described = True, None
    converted: Any = _table_input.described_path(data, given | beside)
    if converted is None:
        graph, typed = _by_type(_table_input.with_data(data, given) | beside)
        described = (
            _table_input.Description(graph, typed) if _table_input.has_tables(graph) else None
        )
        converted = described.files if described else _graph_input.convert(graph)
    (graph_id, node_starts, edge_starts, cut_edges), changes, notes = _core.partition(
        _arguments.path(folder),
        typed,
        converted,
        _arguments.integer("parts", parts),
        None if method is None else _arguments.text("method", method),
        None if undirected is None else _arguments.flag("undirected", undirected),
        _arguments.flag("out_edges", out_edges),
        None if train_mask is None else _arguments.text("train_mask", train_mask),
        _arguments.integer("seed", seed, unsigned=True),
        _graph_input.stored_dtypes(store_as),
        _arguments.optional_integer("memory", memory, unsigned=True),
    )
    for change in changes:
        warnings.warn(change, stacklevel=2)
    return PartitionSummary(
        graph_id, _sizes(node_starts, parts), _sizes(edge_starts, parts), cut_edges, notes
    )
