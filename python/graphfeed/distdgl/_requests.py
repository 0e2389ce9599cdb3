"""From the arguments of DGL's samplers to Graphfeed's requests, and from its batches to blocks."""

import dataclasses
import functools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from graphfeed import InvalidArgumentError, Table, TypedBatch
from graphfeed.distdgl import _randomness, _settings, _task
from graphfeed.distdgl._book import Relation
from graphfeed.distdgl._patching import not_covered
from graphfeed.distdgl._store import Store


def _fanouts_of_hop(g: Any, fanout: Any) -> dict[Relation, int]:
    if not isinstance(fanout, Mapping):
        return dict.fromkeys(g.canonical_etypes, int(fanout))
    by_relation = {g.to_canonical_etype(name): int(own) for name, own in fanout.items()}
    if missing := [each for each in g.canonical_etypes if each not in by_relation]:
        raise InvalidArgumentError(f"the fanouts lack {missing}; give 0 to leave a relation out")
    return by_relation


def _stored_probabilities(g: Any, prob: str) -> dict[Relation, Any]:
    """Those of the relations that have them."""
    store: Store = g._client
    found = {}
    for relation in g.canonical_etypes:
        tensor = g.edges[relation].data.get(prob)
        rows = None if tensor is None else store.rows(tensor.kvstore_key)
        is_stored = prob in store.graph.edge_features(store.names[relation])
        if isinstance(rows, Table) or (rows is not None and rows.name == prob) != is_stored:
            raise not_covered(
                f"sampling by {prob!r} of {relation}, which the script has set itself",
                "store it in the partitions",
            )
        if rows is not None:
            found[relation] = rows
    if not found and len(g.canonical_etypes) == 1:
        raise InvalidArgumentError(f"the edges have no feature {prob!r} to sample by")
    return found


@functools.cache
def _warn_of_leak(mask: str, forward: Relation, reverse: Relation) -> None:
    warnings.warn(
        f"{reverse} lacks the mask {mask!r} of its reverse {forward}, so the model sees the "
        f"held-out links through it, as it does on DistDGL; set {_settings.MASK_REVERSES}=1 to "
        "hide them, or 0 to keep them without this warning",
        stacklevel=1,
    )


def _known_reverses(store: Store, given: Mapping[Relation, Relation]) -> dict[Relation, Relation]:
    """With those that the script gives. Graphfeed then guesses no others."""
    if not store.graph.typed:
        return {}
    named = {*given, *given.values()}
    found = {each: store.reverses[each] for each in store.reverses.keys() - named}
    return {**{one: found[one] for one in sorted(found) if found[one] not in named}, **given}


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
    hops = [_fanouts_of_hop(g, fanout) for fanout in reversed(fanouts)]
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
    stored = _stored_probabilities(g, prob) if prob else {}
    if not prob or not stored:
        return chosen
    masks_reverses = _settings.switch(_settings.MASK_REVERSES)
    is_weight = any(rows.dtype.itemsize > 1 for rows in stored.values())
    for forward, reverse in sorted({*pairs.items(), *((b, a) for a, b in pairs.items())}):
        if forward not in stored or reverse in stored or not any(hop[reverse] for hop in hops):
            continue
        if masks_reverses and is_weight:
            raise InvalidArgumentError(
                f"{_settings.MASK_REVERSES}=1 cannot hide edges of {reverse} by {prob!r}, which is "
                f"{stored[forward].dtype} (valid: bool, int8 or uint8); store it on both relations"
            )
        if masks_reverses is None and store.place.rank == 0 and (not is_weight or "mask" in prob):
            _warn_of_leak(prob, forward, reverse)
            break
    if is_weight:
        return chosen | {"weight": prob}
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
    """DistDGL's blocks carry no features, so those wait until the script reads them."""
    if (task := _task.current()) is not None:
        task.arrived = batch.features
    return list(dataclasses.replace(batch, features={}, labels={}, pairs=None).to_dgl())


def input_nodes_of(batch: TypedBatch) -> Any:
    nodes = dict(sorted(batch.node_ids.items()))
    return nodes if len(nodes) > 1 else next(iter(nodes.values()))
