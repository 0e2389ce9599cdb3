"""Converts the arguments of DGL's samplers to requests, and Graphfeed's batches to blocks."""

import dataclasses
import functools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from graphfeed import Feature, InvalidArgumentError, TypedBatch
from graphfeed.distdgl import _randomness, _settings, _task
from graphfeed.distdgl._book import Relation
from graphfeed.distdgl._patching import not_covered
from graphfeed.distdgl._store import Store


def fanouts_of_hop(g: Any, fanout: Any) -> dict[Relation, int]:
    if not isinstance(fanout, Mapping):
        return dict.fromkeys(g.canonical_etypes, int(fanout))
    by_relation = {g.to_canonical_etype(name): int(own) for name, own in fanout.items()}
    if missing := [each for each in g.canonical_etypes if each not in by_relation]:
        raise InvalidArgumentError(f"the fanouts lack {missing}; give 0 to leave a relation out")
    return by_relation


def _probabilities(g: Any, prob: str) -> dict[Relation, Feature]:
    """Return the feature `prob` of each relation that has it."""
    tensors = {each: g.edges[each].data.get(prob) for each in g.canonical_etypes}
    found = {
        relation: g._client.rows(tensor.kvstore_key)
        for relation, tensor in tensors.items()
        if tensor is not None
    }
    if not found and len(tensors) == 1:
        raise InvalidArgumentError(f"the edges have no feature {prob!r} to sample by")
    return found


def is_set_by_script(g: Any, prob: str | None) -> bool:
    """Whether the script has added, removed or replaced `prob`, so the servers cannot use it."""
    if not prob:
        return False
    store: Store = g._client
    found = _probabilities(g, prob)
    stored = {
        each for each in g.canonical_etypes if prob in store.graph.edge_features(store.names[each])
    }
    return found.keys() != stored or not all(
        store.stored_name(each, prob) == g.edges[each].data[prob].kvstore_key for each in stored
    )


@functools.cache
def _warn_of_leak(mask: str, forward: Relation, reverse: Relation, can_hide: bool) -> None:
    remedy = f"set {_settings.MASK_REVERSES}=1" if can_hide else "put it on both relations"
    warnings.warn(
        f"{reverse} lacks the mask {mask!r} of its reverse {forward}, so the model sees the "
        f"held-out links through it, as it does on DistDGL; {remedy} to hide them, or set "
        f"{_settings.MASK_REVERSES}=0 to keep them without this warning",
        stacklevel=1,
    )


def _known_reverses(store: Store, given: Mapping[Relation, Relation]) -> dict[Relation, Relation]:
    """Return the recorded reverses, overridden by those that the script has `given`."""
    if not store.graph.typed:
        return {}
    named = {*given, *given.values()}
    found = {each: store.reverses[each] for each in store.reverses.keys() - named}
    return {**{one: found[one] for one in sorted(found) if found[one] not in named}, **given}


def check_reverses(
    g: Any,
    prob: str,
    hops: Sequence[Mapping[Relation, int]],
    *,
    can_hide: bool,
    given: Mapping[Relation, Relation] | None = None,
) -> None:
    """Warn or raise if held-out links would leak through a sampled reverse that lacks `prob`."""
    store: Store = g._client
    found, pairs = _probabilities(g, prob), _known_reverses(store, given or {})
    masks_reverses = _settings.switch(_settings.MASK_REVERSES)
    for forward, reverse in sorted({*pairs.items(), *((b, a) for a, b in pairs.items())}):
        if forward not in found or reverse in found or not any(hop[reverse] for hop in hops):
            continue
        if masks_reverses and not can_hide:
            raise InvalidArgumentError(
                f"{_settings.MASK_REVERSES}=1 cannot hide edges of {reverse} by {prob!r}; that "
                "takes a mask of bool, int8 or uint8 that is stored in the partitions, and a "
                "fanout for each relation; put it on both relations"
            )
        is_mask = found[forward].dtype.itemsize == 1 or "mask" in prob
        if masks_reverses is None and store.place.rank == 0 and is_mask:
            _warn_of_leak(prob, forward, reverse, can_hide)
            return


def options(
    g: Any,
    fanouts: Sequence[Any],
    *,
    edge_dir: str = "in",
    prob: str | None = None,
    replace: bool = False,
    exclude: str = "target",
    reverses: Mapping[Relation, Relation] | None = None,
    compressed: bool = False,
) -> dict[str, Any]:
    """`fanouts` is in DGL's order, from the outermost layer inward."""
    if edge_dir != "in":
        raise not_covered(f"edge_dir={edge_dir!r}", "sample a relation of reverse edges")
    store: Store = g._client
    hops = [fanouts_of_hop(g, fanout) for fanout in reversed(fanouts)]
    pairs = _known_reverses(store, reverses or {})
    chosen = {
        "fanouts": {store.names[each]: [hop[each] for hop in hops] for each in g.canonical_etypes},
        "layout": "blocks",
        "edge_ids": True,
        "replace": bool(replace),
        "exclude": exclude,
        "reverse": pairs or None,
        "compressed": compressed,
        "follow": "never",
    }
    if is_set_by_script(g, prob):
        raise not_covered(f"setting {prob!r} while a loader samples by it", "set it between passes")
    stored = _probabilities(g, prob) if prob else {}
    if not prob or not stored:
        return chosen
    is_weight = any(rows.dtype.itemsize > 1 for rows in stored.values())
    check_reverses(g, prob, hops, can_hide=not is_weight, given=reverses)
    if is_weight:
        return chosen | {"weight": prob}
    masks_reverses = _settings.switch(_settings.MASK_REVERSES)
    return chosen | {"edge_mask": prob, "follow": "always" if masks_reverses else "never"}


def ask(
    g: Any, chosen: Mapping[str, Any], *, with_features: bool = False, **request: Any
) -> TypedBatch:
    """Each part of the request is a dict by DGL's node types or relations."""
    store: Store = g._client
    if (task := _task.current()) is not None:
        task.store = store
    features = task.features if task and with_features else {}
    sampler = (task.samplers if task else store.samplers).find(
        store.graph, chosen, {store.names[kind]: names for kind, names in features.items()}
    )
    served: dict[str, Any] = {
        argument: {store.names[owner]: each for owner, each in given.items()}
        for argument, given in request.items()
        if given
    }
    sample = sampler.sample if "ids" in request else sampler.sample_links
    batch: TypedBatch = sample(**served, epoch=_randomness.draw_key(store.place.rank)).with_types()
    return batch


def blocks_of(batch: TypedBatch) -> list[Any]:
    """DistDGL's blocks carry no features, so keep those aside until the script reads them."""
    if (task := _task.current()) is not None:
        task.arrived = batch.features
    return list(dataclasses.replace(batch, features={}, labels={}, pairs=None).to_dgl())


def input_nodes_of(batch: TypedBatch) -> Any:
    nodes = dict(sorted(batch.node_ids.items()))
    return nodes if len(nodes) > 1 else next(iter(nodes.values()))
