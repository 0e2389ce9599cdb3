"""`DistGraph`: how it opens and is copied, its edges' ends, and its degrees."""

import threading
from typing import Any

import torch
from dgl.distributed import DistGraph, dist_graph, graph_services, role

from graphfeed import InvalidArgumentError
from graphfeed.distdgl import _book, _job, _patching
from graphfeed.distdgl._store import Store

# Features that the import adds, and that DistDGL's graph lacks.
_ADDED = ("orig_id", "raw_id")
_EDGES_PER_READ = 1 << 22

_node_split, _edge_split = dist_graph.node_split, dist_graph.edge_split
# A split seeds NumPy's global generator and then draws from it, and samplers split too.
_split_lock = threading.Lock()


class _Features(dict[str, Any]):
    """A dict of features in which the imported ID features can be read but are not listed."""

    def __init__(self, features: dict[str, Any]) -> None:
        self._added = {name: features.pop(name) for name in _ADDED if name in features}
        super().__init__(features)

    def __missing__(self, name: str) -> Any:
        return self._added[name]


def _attach(g: Any, graph_name: str, store: Store) -> None:
    g.graph_name, g._client, g._gpb = graph_name, store, store.book
    g._use_graphbolt, g._added_edge_attributes = False, []
    g._init_metadata()


def _open(self: Any, graph_name: str, gpb: Any = None, part_config: Any = None) -> None:
    _attach(self, graph_name, _job.open_store(part_config))
    self._init_ndata_store()
    self._init_edata_store()
    for attribute, owners in (("_ndata_store", self.ntypes), ("_edata_store", self.etypes)):
        data = getattr(self, attribute)
        by_owner = len(owners) > 1
        hidden = {key: _Features(own) for key, own in data.items()} if by_owner else _Features(data)
        setattr(self, attribute, hidden)


def _state(self: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(self).items() if name != "_gpb"}


def _restore(self: Any, state: dict[str, Any]) -> None:
    vars(self).update(state)
    self._gpb = self._client.book


def _find_edges_of_graph(self: Any, edges: Any, etype: Any = None) -> Any:
    if etype is None and len(self.etypes) > 1:
        raise InvalidArgumentError("the graph has several relations, so find_edges needs an etype")
    relation = self.canonical_etypes[0] if etype is None else self.to_canonical_etype(etype)
    return self._client.graph.find_edges(_book.as_ids(edges), self._client.names[relation])


def _answer_by_owner(ids: Any, grouped: Any, numbers_of: Any, answer: Any, *rows: int) -> Any:
    """Put the answers for each node type or relation back in the order of `ids`."""
    numbers = numbers_of(ids)[0] if len(grouped) > 1 else torch.zeros_like(ids)
    answers = ids.new_empty(*rows, len(ids))
    for number, (owner, own) in enumerate(grouped.items()):
        answers[..., numbers == number] = answer(owner, own)
    return answers


# These three take and give IDs among all nodes or all edges.


def find_edges(g: Any, edge_ids: Any) -> Any:
    book, ids = g.get_partition_book(), _book.as_ids(edge_ids)

    def ends(relation: _book.Relation, own: torch.Tensor) -> torch.Tensor:
        found = zip(g.find_edges(own, relation), relation[::2], strict=True)
        return torch.stack([book.map_to_homo_nid(nodes, kind) for nodes, kind in found])

    grouped = _book.edges_by_relation(book, ids)
    return tuple(_answer_by_owner(ids, grouped, book.map_to_per_etype, ends, 2))


def in_degrees(g: Any, v: Any) -> Any:
    store, ids = g._client, _book.as_ids(v)

    def count(kind: str, own: torch.Tensor) -> Any:
        relations = (store.names[each] for each in g.canonical_etypes if each[2] == kind)
        return sum(store.graph.in_degrees(own, relation) for relation in relations)

    grouped = _book.nodes_by_type(store.book, ids)
    return _answer_by_owner(ids, grouped, store.book.map_to_per_ntype, count)


def out_degrees(g: Any, u: Any) -> Any:
    """The servers keep only in-edges, so the first call reads every edge."""
    store, ids = g._client, _book.as_ids(u)
    if store.out_degrees is None:
        degrees = torch.zeros(g.num_nodes(), dtype=torch.int64)
        for relation in g.canonical_etypes:
            count = g.num_edges(relation)
            for first in range(0, count, _EDGES_PER_READ):
                edges = torch.arange(first, min(first + _EDGES_PER_READ, count))
                sources = store.book.map_to_homo_nid(g.find_edges(edges, relation)[0], relation[0])
                degrees.index_add_(0, sources, torch.ones_like(sources))
        store.out_degrees = degrees
    return store.out_degrees.index_select(0, ids)


def _usable(trainer_ids: Any) -> Any:
    """Drop trainer IDs that do not fit the number of trainers. They only improve locality."""
    if trainer_ids is None:
        return None
    count, trainers = int(trainer_ids[0 : len(trainer_ids)].max()) + 1, role.get_num_trainers()
    return trainer_ids if count <= trainers or count % trainers == 0 else None


def node_split(
    nodes: Any,
    partition_book: Any = None,
    ntype: str = "_N",
    rank: int | None = None,
    force_even: bool = True,
    node_trainer_ids: Any = None,
) -> Any:
    with _split_lock:
        return _node_split(
            nodes, partition_book, ntype, rank, force_even, _usable(node_trainer_ids)
        )


def edge_split(
    edges: Any,
    partition_book: Any = None,
    etype: Any = "_E",
    rank: int | None = None,
    force_even: bool = True,
    edge_trainer_ids: Any = None,
) -> Any:
    with _split_lock:
        return _edge_split(
            edges, partition_book, etype, rank, force_even, _usable(edge_trainer_ids)
        )


def install() -> None:
    _patching.replace_method(DistGraph, "__init__", _open)
    _patching.replace_method(DistGraph, "__getstate__", _state)
    _patching.replace_method(DistGraph, "__setstate__", _restore)
    _patching.replace_method(DistGraph, "find_edges", _find_edges_of_graph)
    DistGraph.local_partition = property(
        _patching.refusal("DistGraph.local_partition", "use in_subgraph on the host's own nodes")
    )
    _patching.replace(graph_services.find_edges, find_edges)
    _patching.replace(graph_services.in_degrees, in_degrees)
    _patching.replace(graph_services.out_degrees, out_degrees)
    dist_graph.dist_in_degrees, dist_graph.dist_out_degrees = in_degrees, out_degrees
    _patching.replace(_node_split, node_split)
    _patching.replace(_edge_split, edge_split)
