"""Writes a partition folder from input tables, arrays or PyG's data objects."""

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
    """The result of `partition`.

    Attributes:
        graph_id: The graph's fingerprint, which stays the same when it is repartitioned.
        nodes: The number of nodes in each partition, over all node types.
        edges: The number of edges in each partition, over all relations. An edge belongs to the
            partition of its destination.
        cut_edges: The number of edges whose ends are in different partitions.
        notes: What was inferred about the input, in the lines that `graphfeed partition` prints.
    """

    graph_id: str
    nodes: list[int]
    edges: list[int]
    cut_edges: int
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
    """Partition a graph and write it to a partition folder.

    Give either `data`, or `edges` and the features. If `edges` is a dict by
    `(source type, name, destination type)`, the graph is typed, and every other argument about
    nodes or edges is a dict by node type or relation too. An array may be a NumPy array, a tensor,
    a list or a SciPy sparse matrix, which is stored dense. See docs/guides/partitioning.md.

    Args:
        folder: The folder or URL to write. A partition folder that is already there is replaced.
            On a disk, the folder appears whole or not at all.
        data: A PyG `Data` or `HeteroData`, the path of a `GRAPH.yaml` or an OGB folder, or an
            input table of edges.
        edges: Arrays of sources and destinations, as integers or strings, or an input table: a
            frame, a dataset, a path, a URL or a `Source`. Self-loops and parallel edges are kept.
        nodes: An input table with an ID in each row. Its other columns become features.
        num_nodes: The number of nodes, whose IDs then count from 0.
            See docs/guides/partitioning.md#nodes.
        node_ids: The nodes' IDs, which may have gaps. Features that have no IDs follow this order.
        node_features: Features by name, each with one row for each node. A row may have any shape,
            and holds bools, integers, float16, bfloat16, float32, float64 or times. A mask is a
            feature with one bool, uint8 or int8 in each row.
        edge_features: Features by name, each with one row for each edge, in the order of `edges`.
        parts: The number of partitions, from 1 to 4,096.
        method: How nodes are assigned to partitions. By default `"metis"` if it is sure to fit in
            `memory`, and otherwise `"stream"`. See docs/guides/partitioning.md#methods.
        assignment: A partition number for each node, to use instead of a method.
        undirected: Whether to add the reverse of every edge. By default, reverses are added only
            if the input says that it is undirected. See docs/guides/partitioning.md#reverse-edges.
        train_mask: The name of a mask whose nodes `"metis"` and `"stream"` spread evenly over the
            partitions.
        seed: The method's random seed.
        store_as: The dtype in which to store every feature of a given name: `"float16"`,
            `"bfloat16"`, `"float32"`, `"8bit"` or `"4bit"`. The first three round as PyTorch does,
            and reject a value that would overflow. Only `"float32"` accepts integers.
            See docs/guides/partitioning.md#features-in-8-or-4-bits.
        memory: The most bytes that the call may use beyond the caller's arrays, from 128 MiB up.
            By default, three quarters of the machine's or control group's memory.
        out_edges: Whether to store each edge with its source too, for sampling along out-edges.
            See docs/guides/partitioning.md#out-edges.

    Returns:
        The number of nodes and edges in each partition, and the cut.

    Raises:
        InvalidArgumentError: The input is invalid or ambiguous.
        ResourceExhaustedError: The work does not fit in `memory`. The message says what it needs.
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
