"""The draws that the servers cannot make. The trainer draws from all of the in-edges."""

from typing import Any

import torch

from graphfeed import InvalidArgumentError
from graphfeed.distdgl import _in_edges, _randomness, _requests, _task
from graphfeed.distdgl._book import Relation


def draw(
    g: Any,
    nodes: Any,
    fanouts: dict[tuple[Relation, ...], int],
    *,
    exclude_edges: Any,
    edge_dir: str,
    prob: str | None,
    replace: bool,
) -> _in_edges.Edges:
    """Each fanout is shared by a group of relations. Every relation is in exactly one group."""
    seeds = _in_edges.seeds_by_type(g, nodes)
    distinct = {kind: ids.unique() for kind, ids in seeds.items()}
    wanted = {each: -1 if fanout else 0 for group, fanout in fanouts.items() for each in group}
    if prob:
        _requests.check_reverses(g, prob, [wanted], can_hide=False)
    edges = _in_edges.by_relation(g, distinct, wanted, exclude_edges, edge_dir=edge_dir)
    if (task := _task.current()) is not None and _requests.is_set_by_script(g, prob):
        task.wait_until_due()  # Until then, the script may give the name to another tensor.
    generator = torch.Generator().manual_seed(_randomness.draw_key(g.rank()))
    for group, fanout in fanouts.items():
        for kind, ids in seeds.items():
            relations = [each for each in group if each[2] == kind]
            if not relations:
                continue
            destinations = torch.cat([edges[each][1] for each in relations])
            weights = torch.cat([_weights(g, prob, each, edges[each][2]) for each in relations])
            drawn, start = _positions(destinations, weights, ids, fanout, replace, generator), 0
            for relation in relations:
                count = len(edges[relation][0])
                own = drawn[(drawn >= start) & (drawn < start + count)] - start
                edges[relation] = tuple(column[own] for column in edges[relation])
                start += count
    return edges


def _weights(g: Any, prob: str | None, relation: Relation, ids: torch.Tensor) -> torch.Tensor:
    tensor = g.edges[relation].data.get(prob) if prob else None
    if tensor is None or not len(ids):
        return torch.ones(len(ids), dtype=torch.float64)
    values = tensor[ids].flatten()
    # One-byte values are a mask, as they are on the servers.
    weights: torch.Tensor = (values != 0 if values.itemsize == 1 else values).double()
    if len(weights) != len(ids):
        raise InvalidArgumentError(
            f"{prob!r} of {relation} has shape {tuple(tensor.shape)} (valid: one number an edge)"
        )
    for place in (~(weights.isfinite() & (weights >= 0))).nonzero()[:1, 0]:
        raise InvalidArgumentError(
            f"{prob!r} of {relation} is {weights[place].item()} for edge {ids[place].item()} "
            "(valid: 0 or more, and finite)"
        )
    return weights


def _positions(
    destinations: torch.Tensor,
    weights: torch.Tensor,
    seeds: torch.Tensor,
    fanout: int,
    replace: bool,
    generator: torch.Generator,
) -> torch.Tensor:
    """Draw up to `fanout` positions in `destinations` for each seed, skipping weights of 0."""
    order = weights.nonzero()[:, 0]
    order = order[destinations[order].argsort(stable=True)]
    destinations, weights = destinations[order], weights[order]
    starts = torch.searchsorted(destinations, seeds)
    degrees = torch.searchsorted(destinations, seeds, right=True) - starts
    if replace and fanout > 0:
        starts, degrees = starts[degrees > 0, None], degrees[degrees > 0, None]
        # Normalise by node, so that one node's large weights do not round away another's.
        nodes = destinations.unique_consecutive(return_inverse=True)[1]
        totals = (weights / torch.bincount(nodes, weights)[nodes]).cumsum(0)
        points = torch.rand(len(starts), fanout, dtype=torch.float64, generator=generator)
        places = torch.searchsorted(totals, nodes[starts] + points)
        return order[places.clamp(starts, starts + degrees - 1).flatten()]
    owners = torch.repeat_interleave(degrees)
    ranks = torch.arange(len(owners)) - (degrees.cumsum(0) - degrees)[owners]
    places = starts[owners] + ranks
    if fanout < 0:
        return order[places]
    # The first to finish in a race of exponential clocks are a weighted draw.
    clocks = torch.empty(len(places), dtype=torch.float64).exponential_(generator=generator)
    finishing = (clocks / weights[places]).argsort(stable=True)
    finishing = finishing[owners[finishing].argsort(stable=True)]
    return order[places[finishing][ranks < fanout]]
