"""DGL's partition book of a served graph, and the names that DGL has for its types."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from dgl.distributed.constants import DEFAULT_ETYPE, DEFAULT_NTYPE
from dgl.distributed.graph_partition_book import RangePartitionBook

from graphfeed import Graph, InvalidArgumentError
from graphfeed.distdgl._settings import Place

Relation = tuple[str, str, str]
Owner = str | Relation  # The node type or relation that rows belong to.


def served_names(graph: Graph) -> dict[Owner, Any]:
    """Graphfeed's name for each of DGL's node types and relations."""
    if graph.typed:
        owners: list[Owner] = [*graph.node_types, *graph.edge_types]
        return {owner: owner for owner in owners}
    return {DEFAULT_NTYPE: graph.node_types[0], DEFAULT_ETYPE: graph.edge_types[0]}


def read_node_types(graph: Graph, part_config: str | None) -> list[str]:
    """List the node types in DGL's order. DGL's JSON, if it exists, must match the graph."""
    kinds = sorted(graph.node_types) if graph.typed else [DEFAULT_NTYPE]
    if part_config is None or not Path(part_config).is_file():
        return kinds
    described = json.loads(Path(part_config).read_bytes())
    if "num_parts" not in described:
        return kinds
    numbers = described.get("ntypes", {DEFAULT_NTYPE: 0})
    theirs = sorted(numbers), described["num_nodes"], described["num_edges"], described["num_parts"]
    nodes = sum(map(graph.num_nodes, graph.node_types))
    ours = kinds, nodes, sum(map(graph.num_edges, graph.edge_types)), graph.num_partitions
    if theirs[:3] != ours[:3]:
        raise InvalidArgumentError(
            "{!r} describes the node types {}, {} nodes and {} edges in {} partitions, and the "
            "servers have {}, {} and {} in {}; give the launcher and the script the same "
            "graph".format(part_config, *theirs, *ours)
        )
    return sorted(kinds, key=numbers.get)


def _sizes_by_host(sizes: torch.Tensor, hosts: int) -> list[int]:
    if len(sizes) >= hosts:
        return [int(run.sum()) for run in sizes.tensor_split(hosts)]
    # DGL's splits would give nothing to a host that holds no partition.
    share, rest = divmod(int(sizes.sum()), hosts)
    return [share + (host < rest) for host in range(hosts)]


def make_book(graph: Graph, node_types: list[str], place: Place) -> Any:
    """Make a book with one partition for each host, as DistDGL and its scripts assume."""
    names, sizes = served_names(graph), graph.partition_sizes()

    def ranges_of(owners: list[Any]) -> dict[Any, Any]:
        # DGL numbers all nodes, or all edges, by partition and then by type.
        counts = np.array([_sizes_by_host(sizes[names[each]], place.hosts) for each in owners]).T
        ends = counts.cumsum().reshape(counts.shape)
        ranges = np.stack([ends - counts, ends], axis=-1)
        return {each: ranges[:, number].copy() for number, each in enumerate(owners)}

    relations = [owner for owner in names if isinstance(owner, tuple)]
    return RangePartitionBook(
        place.host,
        place.hosts,
        ranges_of(node_types),
        ranges_of(relations),
        {kind: number for number, kind in enumerate(node_types)},
        {relation: number for number, relation in enumerate(relations)},
    )


def nodes_by_type(book: Any, nodes: Any) -> dict[str, torch.Tensor]:
    """`nodes` is a dict by type, or IDs among all nodes."""
    if not hasattr(nodes, "items"):
        return _split(as_ids(nodes), book.ntypes, book.map_to_per_ntype, book._num_nodes(), "node")
    for kind in nodes.keys() - book.ntypes:
        raise InvalidArgumentError(f"there is no node type {kind!r} (valid: {book.ntypes})")
    return {kind: as_ids(ids) for kind, ids in nodes.items()}


def edges_by_relation(book: Any, edges: Any) -> dict[Relation, torch.Tensor]:
    """`edges` is a dict by relation, or IDs among all edges."""
    if hasattr(edges, "items"):
        return {book.to_canonical_etype(name): as_ids(ids) for name, ids in edges.items()}
    relations = book.canonical_etypes
    return _split(as_ids(edges), relations, book.map_to_per_etype, book._num_edges(), "edge")


def _split(
    ids: torch.Tensor, owners: list[Any], to_own_ids: Any, count: int, noun: str
) -> dict[Any, torch.Tensor]:
    if len(owners) == 1:
        return {owners[0]: ids}
    # DGL's ID map does not check the range.
    for wrong in ids[(ids < 0) | (ids >= count)][:1].tolist():
        raise InvalidArgumentError(f"{wrong} is not a known {noun} ID (valid: 0 to {count - 1})")
    numbers, own_ids = to_own_ids(ids)
    return {owner: own_ids[numbers == number] for number, owner in enumerate(owners)}


def as_ids(given: Any) -> torch.Tensor:
    ids: torch.Tensor = torch.atleast_1d(torch.as_tensor(given, device="cpu"))
    if ids.numel() and (ids.dim() != 1 or ids.dtype not in (torch.int32, torch.int64)):
        raise InvalidArgumentError(
            f"the IDs are {ids.dtype} of shape {tuple(ids.shape)} (valid: a list of int32 or int64)"
        )
    return ids.long()
