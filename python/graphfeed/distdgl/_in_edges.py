"""One hop of sampled in-edges, as lists of IDs."""

from typing import Any

import torch

from graphfeed import TypedBatch
from graphfeed.distdgl import _book, _requests
from graphfeed.distdgl._book import Relation

# By relation: the sources, the destinations and the IDs.
Edges = dict[Relation, tuple[torch.Tensor, ...]]


def seeds_by_type(g: Any, nodes: Any) -> dict[str, torch.Tensor]:
    return _book.nodes_by_type(g._gpb, nodes) or {g.ntypes[0]: _book.as_ids([])}


def excluded_by_relation(g: Any, edges: Any) -> dict[Relation, torch.Tensor]:
    return {} if edges is None else _book.edges_by_relation(g._gpb, edges)


def by_relation(g: Any, nodes: Any, fanout: Any, exclude_edges: Any = None, **rule: Any) -> Edges:
    """Draw up to `fanout` edges in each relation. As in DGL, each repeat of a seed draws too."""
    options, excluded = (
        _requests.options(g, [fanout], **rule),
        excluded_by_relation(g, exclude_edges),
    )
    seeds, rounds = seeds_by_type(g, nodes), []
    while seeds:
        batch = _requests.ask(g, options, ids=seeds, exclude_edges=excluded)
        rounds.append(_edges_of(batch))
        seeds = {
            kind: _repeats(ids)
            for kind, ids in seeds.items()
            if batch.hops[0].num_dst[kind] < len(ids)
        }
    return rounds[0] if len(rounds) == 1 else _joined(rounds)


def _edges_of(batch: TypedBatch) -> Edges:
    (hop,) = batch.hops
    assert hop.edge_ids is not None
    return {
        relation: (
            batch.node_ids[relation[0]].index_select(0, sources),
            batch.node_ids[relation[2]].index_select(0, destinations),
            hop.edge_ids[relation].clone(),  # A view would hold on to the batch's slot.
        )
        for relation, (sources, destinations) in hop.edge_index.items()
    }


def _repeats(ids: torch.Tensor) -> torch.Tensor:
    ordered = ids.sort().values
    return ordered[1:][ordered[1:] == ordered[:-1]]


def _joined(parts: list[Edges]) -> Edges:
    return {
        relation: tuple(map(torch.cat, zip(*(part[relation] for part in parts), strict=True)))
        for relation in parts[0]
    }
