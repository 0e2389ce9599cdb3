"""Makes PyG's data objects, and exposes the plain dicts inside their stores.

Writing to the dicts skips PyG's slow setters. Their only other effect is to clear a cache, which a
new object does not have.
"""

import functools
import weakref
from typing import Any

from graphfeed._arguments import EdgeType

# The attributes of one node type or relation, or all those of an untyped graph.
Store = dict[str, Any]


@functools.cache
def _data_module() -> Any:
    """PyG is optional, and an import statement takes time at every call."""
    import torch_geometric.data

    return torch_geometric.data


@functools.cache
def _plain_edge_store() -> type | None:
    """Return PyG's edge store class, or None if its constructor sets more than `Typed` does."""
    store = _data_module().HeteroData().get_edge_store("a", "b", "c")
    is_plain = vars(store).keys() == {"_mapping", "_parent", "_key"}
    return type(store) if is_plain and isinstance(store._parent, weakref.ref) else None


class Untyped:
    def __init__(self) -> None:
        self.data = _data_module().Data()
        self._only: Store = self.data._store._mapping

    def of(self, _: str | EdgeType) -> Store:
        return self._only

    def add_relations(self, _: list[EdgeType], stores: list[Store]) -> list[Store]:
        self._only.update(*stores)
        return [self._only]


class Typed:
    def __init__(self) -> None:
        self.data = _data_module().HeteroData()

    def of(self, key: str | EdgeType) -> Store:
        data = self.data
        own = data.get_node_store(key) if isinstance(key, str) else data.get_edge_store(*key)
        store: Store = own._mapping
        return store

    def add_relations(self, relations: list[EdgeType], stores: list[Store]) -> list[Store]:
        """Make these dicts the relations' stores, in a fifth of the time of PyG's constructor."""
        kind, parent, known = (
            _plain_edge_store(),
            weakref.ref(self.data),
            self.data._edge_store_dict,
        )
        for relation, store in zip(relations, stores, strict=True):
            if kind is None or "__" in relation[1]:  # PyG warns of such a name.
                self.data.get_edge_store(*relation)._mapping = store
                continue
            own: Any = object.__new__(kind)
            known[relation] = own
            attributes = own.__dict__
            attributes["_mapping"] = store
            attributes["_parent"] = parent
            attributes["_key"] = relation
        return stores
