"""Batches of links: their pair graphs, and what they exclude."""

from collections.abc import Mapping
from typing import Any

import dgl
import torch
from dgl.dataloading import NeighborSampler
from dgl.distributed import DistGraph

from graphfeed import InvalidArgumentError, TypedBatch
from graphfeed.distdgl import _book, _in_edges, _neighbors, _patching, _randomness, _requests
from graphfeed.distdgl._book import Relation

# DGL 2.4 moved the collators to dgl.distributed.
_package = dgl.dataloading if hasattr(dgl.dataloading, "EdgeCollator") else dgl.distributed
collators = _package.dist_dataloader
_collate_in_steps = collators.EdgeCollator.collate

_EXCLUDE = {None: "none", "self": "target", "reverse_id": "both", "reverse_types": "both"}


def _reverses(
    g: Any, exclude: Any, relations: Any, reverse_etypes: Any
) -> dict[Relation, Relation]:
    """Map the links' relations to their reverses, or return {} if reverses are not excluded."""
    if exclude not in _EXCLUDE:
        raise InvalidArgumentError(f"exclude is {exclude!r} (valid: {list(_EXCLUDE)})")
    if exclude == "reverse_id":
        return {relation: relation for relation in relations}
    if exclude != "reverse_types":
        return {}
    canonical = g.to_canonical_etype
    named = {canonical(one): canonical(other) for one, other in (reverse_etypes or {}).items()}
    for relation in relations - named.keys():
        raise InvalidArgumentError(f"reverse_etypes does not name the reverse of {relation}")
    return named


def _ids_of_reverses(g: Any, relation: Relation, ids: torch.Tensor, reverse: Relation) -> Any:
    sources, destinations = g.find_edges(ids, relation)
    fanout = dict.fromkeys(g.canonical_etypes, 0) | {reverse: -1}
    nodes = sources.unique()
    starts, ends, found = _in_edges.by_relation(g, {relation[0]: nodes}, fanout)[reverse]

    def numbered(source: torch.Tensor, destination: torch.Tensor) -> torch.Tensor:
        return destination * len(nodes) + torch.searchsorted(nodes, source)

    return found[torch.isin(numbered(ends, starts), numbered(sources, destinations))]


def _find_exclude_eids(g: Any, exclude_mode: Any, eids: Any, **maps: Any) -> Any:
    """For a user's sampler. Find reverses by their ends, where DGL assumes equal edge IDs."""
    if exclude_mode is None:
        return None
    links = _book.edges_by_relation(g.get_partition_book(), eids)
    reverses = _reverses(g, exclude_mode, links.keys(), maps.get("reverse_etype_map"))
    excluded = dict(links)
    for relation, ids in links.items() if reverses else ():
        reverse = reverses[relation]
        found = _ids_of_reverses(g, relation, ids, reverse)
        excluded[reverse] = torch.cat([excluded[reverse], found]) if reverse in excluded else found
    return excluded if isinstance(eids, Mapping) else excluded[g.canonical_etypes[0]]


def _negatives(collator: Any, items: Any) -> dict[Relation, Any]:
    g = collator.g
    with _randomness.for_users_code():
        drawn = collator.negative_sampler(g, items)
    if not isinstance(drawn, Mapping):
        if len(g.canonical_etypes) > 1:
            raise InvalidArgumentError("with several relations, a negative sampler returns a dict")
        drawn = {g.canonical_etypes[0]: drawn}
    return {
        g.to_canonical_etype(name): tuple(map(_book.as_ids, ends)) for name, ends in drawn.items()
    }


def _graph_of(batch: TypedBatch, pairs: Mapping[Relation, torch.Tensor]) -> Any:
    counts = batch.hops[0].num_dst
    ends = {relation: tuple(own.flatten(1)) for relation, own in pairs.items()}
    graph = dgl.heterograph(ends, counts)
    for kind, count in counts.items():
        graph.nodes[kind].data[dgl.NID] = batch.node_ids[kind][:count]
    return graph


def is_stock(collator: Any) -> bool:
    """Whether the collator is DGL's, unmodified. Its negative sampler may still be the user's."""
    steps = "_collate", "_collate_with_negative_sampling"
    return (
        _patching.inherits(collator, collators.EdgeCollator, *steps)
        and collator.g_sampling is collator.g
        and _patching.inherits(collator.g, DistGraph, "edge_subgraph", "find_edges")
        and _neighbors.is_stock(collator.graph_sampler, collator.g)
    )


def _collate(self: Any, items: Any) -> Any:
    g, sampler = self.g, self.graph_sampler
    if is_stock(self):
        return collate_grouped(self, _grouped(g, items))
    # The sampler is not told which reverses the script has named, so check them here.
    if isinstance(sampler, NeighborSampler) and _requests.is_set_by_script(g, sampler.prob):
        hops = [_requests.fanouts_of_hop(g, fanout) for fanout in sampler.fanouts]
        given = _reverses(g, self.exclude, set(), self.reverse_etypes)
        _requests.check_reverses(g, sampler.prob, hops, can_hide=False, given=given)
    return _collate_in_steps(self, items)


def _grouped(g: Any, items: Any) -> Any:
    by_key = dgl.utils.group_as_dict(items) if isinstance(items[0], tuple) else items
    return dgl.utils.prepare_tensor_or_dict(g, by_key, "items")


def collate_grouped(collator: Any, items: Any) -> Any:
    """Build a link batch with one request. `items` is edge IDs, or a dict of them."""
    g = collator.g
    links = _book.edges_by_relation(g.get_partition_book(), items)
    reverses = _reverses(g, collator.exclude, links.keys(), collator.reverse_etypes)
    exclude = _EXCLUDE[collator.exclude]
    options = _neighbors.options_of(collator.graph_sampler, g, exclude=exclude, reverses=reverses)
    negatives = {} if collator.negative_sampler is None else _negatives(collator, items)
    edges = dict.fromkeys(negatives, _book.as_ids([])) | links
    batch = _requests.ask(g, options, with_features=True, edges=edges, negative_pairs=negatives)

    assert batch.pairs is not None
    graphs = [_graph_of(batch, {relation: batch.pairs[relation] for relation in links})]
    for relation, ids in links.items():
        graphs[0].edges[relation].data[dgl.EID] = ids
    if collator.negative_sampler is not None:
        none = dict.fromkeys(g.canonical_etypes, torch.empty(2, 0, dtype=torch.int64))
        graphs.append(_graph_of(batch, none | (batch.negative_pairs or {})))
    return _requests.input_nodes_of(batch), *graphs, _requests.blocks_of(batch)


def install() -> None:
    # DGL has another function of this name, for graphs in memory.
    _patching.replace(collators._find_exclude_eids, _find_exclude_eids)
    _patching.replace_method(collators.EdgeCollator, "collate", _collate)
