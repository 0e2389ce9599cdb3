"""A plain model of a graph that changes. It takes the arguments of gf.append."""

import numpy as np

NODE, EDGE = "_N", ("_N", "_E", "_N")


def _joined(features, more):
    return {
        name: np.concatenate([features[name], rows]) if name in features else rows.copy()
        for name, rows in more.items()
    }


class Nodes:
    """One type's nodes, in the order in which they were given."""

    def __init__(self):
        self.ids, self.features = np.empty(0, np.int64), {}
        self.strings = {}  # The ID of each string.

    def ids_of(self, given):
        return np.array([self.strings.get(each, each) for each in given], np.int64)

    def as_given(self, ids):
        listed = list(self.strings)
        return [listed[each] for each in ids] if listed else ids

    def rows_of(self, ids):
        order = np.argsort(self.ids)
        return order[np.searchsorted(self.ids[order], ids)]

    def add(self, given, features):
        for string in sorted(each for each in given if isinstance(each, str)):
            self.strings[string] = len(self.strings)
        self.ids = np.concatenate([self.ids, self.ids_of(given)])
        self.features = _joined(self.features, features)

    def replace(self, name, given):
        if isinstance(given, tuple):
            self.features[name][self.rows_of(self.ids_of(given[0]))] = given[1]
        else:
            self.features[name] = given[np.argsort(np.argsort(self.ids))]


class Edges:
    """The edges as given, and for each edge ID, its given edge and whether it is reversed."""

    def __init__(self):
        self.sources = self.destinations = self.kept = np.empty(0, np.int64)
        self.row_of = self.is_turned = np.empty(0, np.int64)
        self.features = {}

    def add(self, sources, destinations, features, mirrored):
        rows = len(self.sources) + np.arange(len(sources))
        for turned in range(1 + mirrored):
            self.row_of = np.concatenate([self.row_of, rows])
            self.is_turned = np.concatenate([self.is_turned, np.full(len(rows), turned)])
        self.sources = np.concatenate([self.sources, sources])
        self.destinations = np.concatenate([self.destinations, destinations])
        self.kept = np.concatenate([self.kept, np.ones_like(rows)])
        self.features = _joined(self.features, features)

    def replace(self, name, given):
        if isinstance(given, tuple):
            self.features[name][self.row_of[given[0]]] = given[1]
        else:
            self.features[name] = given.copy()

    def by_id(self):
        """The sources, the destinations, whether each is still there, and the features."""
        ends = np.stack([self.sources, self.destinations])[:, self.row_of]
        features = {name: rows[self.row_of] for name, rows in self.features.items()}
        return *np.where(self.is_turned, ends[::-1], ends), self.kept[self.row_of] > 0, features


class Model:
    """The expected graph. Arguments are always by type; an untyped graph uses NODE and EDGE."""

    def __init__(self, relations, undirected=False, out_edges=False):
        self.typed = EDGE not in relations
        self.undirected, self.out_edges = undirected, out_edges
        self.nodes = {kind: Nodes() for key in relations for kind in key[::2]}
        self.edges = {key: Edges() for key in relations}
        # For each relation of the folder, the one that its edges are given to.
        self.forward = {key: key for key in relations} | {
            (key[2], "rev_" + key[1], key[0]): key
            for key in relations
            if undirected and key[0] != key[2]
        }

    def apply(self, change):
        def each(name):
            return change.get(name, {}).items()

        for key, features in each("replace_node_features"):
            for name, given in features.items():
                self.nodes[key].replace(name, given)
        for key, features in each("replace_edge_features"):
            for name, given in features.items():
                self.edges[self.forward[key]].replace(name, given)
        for key, ids in each("remove_edges"):
            edges = self.edges[self.forward[key]]
            edges.kept[edges.row_of[ids]] = 0
        for kind, ids in each("node_ids"):
            self.nodes[kind].add(ids, change["node_features"].get(kind, {}))
        for key, ends in each("edges"):
            self.edges[key].add(
                *(self.nodes[key[2 * side]].ids_of(ends[side]) for side in (0, 1)),
                change["edge_features"].get(key, {}),
                self.undirected and key[0] == key[2],
            )

    def arguments(self, change):
        """Convert a change to the arguments of gf.append, which are not by type if untyped."""
        if self.typed:
            return change
        return {name: value for name, by_type in change.items() for value in by_type.values()}

    def name(self, key):
        return key if self.typed else None

    def by_id(self, relation):
        sources, destinations, *rest = self.edges[self.forward[relation]].by_id()
        turned = self.forward[relation] != relation
        return (destinations, sources, *rest) if turned else (sources, destinations, *rest)

    def _of_nodes(self):
        return {
            "node_ids": {kind: nodes.ids for kind, nodes in self.nodes.items()},
            "node_features": {kind: nodes.features for kind, nodes in self.nodes.items()},
        }

    def for_reference(self):
        """Return the graph for Reference. A removed edge keeps its ID, and ends at no node."""
        graph = self._of_nodes() | {"edges": {}, "edge_features": {}}
        for relation in self.forward:
            sources, destinations, kept, graph["edge_features"][relation] = self.by_id(relation)
            graph["edges"][relation] = (sources, np.where(kept, destinations, -1))
        return graph

    def afresh(self):
        """The arguments of gf.partition for the rows that are left."""
        graph = self._of_nodes() | {"edges": {}, "edge_features": {}}
        for key, edges in self.edges.items():
            kept = edges.kept > 0
            graph["edges"][key] = (edges.sources[kept], edges.destinations[kept])
            graph["edge_features"][key] = {
                name: rows[kept] for name, rows in edges.features.items()
            }
        return self.arguments(graph) | {"undirected": self.undirected}
