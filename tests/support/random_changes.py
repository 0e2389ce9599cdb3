"""A seeded folder that changes at random, beside its model."""

import numpy as np

import graphfeed as gf
from support.graph_model import EDGE, Model


class ChangingFolder:
    """`ids` has "dense", "sparse" or "strings" for each node type."""

    def __init__(
        self, folder, seed, relations=(EDGE,), ids=None, *, nodes=60, edges=200, width=3, **options
    ):
        self.folder, self.rng, self.width = folder, np.random.default_rng(seed), width
        self.model = Model(
            relations, *(options.get(name, False) for name in ("undirected", "out_edges"))
        )
        self.id_kinds = dict.fromkeys(self.model.nodes, "dense") | (ids or {})
        counts = edges if isinstance(edges, dict) else dict.fromkeys(relations, edges)
        graph = self.growth(dict.fromkeys(self.model.nodes, nodes), counts)
        gf.partition(folder, **self.model.arguments(graph), method="random", **options)
        self.model.apply(graph)

    def node_rows(self, count):
        """Whole numbers this close together come back exactly from 4 bits."""
        return {
            "x": self.rng.integers(4, size=(count, 5)).astype(np.float32),
            "y": self.rng.integers(2**40, size=count),
            "half": self.rng.random((count, 2, 2)).astype(np.float16),
            "none": np.empty((count, 0), np.float32),
        }

    def edge_rows(self, count):
        return {
            "w": self.rng.integers(4, size=(count, self.width)).astype(np.float32),
            "heft": (self.rng.random(count) * (self.rng.random(count) < 0.8)).astype(np.float32),
            "at": self.rng.integers(9, size=count),
        }

    def _new_ids(self, kind, count):
        if self.id_kinds[kind] == "dense":
            return len(self.model.nodes[kind].ids) + self.rng.permutation(count)
        ids = self.rng.choice(2**50, count, replace=False)
        if self.id_kinds[kind] == "sparse":
            return ids
        return [f"{'aéz'[each % 3]}{each}" for each in ids]

    def growth(self, nodes, edges):
        """Add these counts, by type and relation. Edges favour a few nodes, and new ones."""
        ids = {kind: self._new_ids(kind, count) for kind, count in nodes.items()}

        def ends(kind, count):
            stored = self.model.nodes[kind]
            known = [*ids.get(kind, []), *stored.as_given(stored.ids)]
            return [known[int(share**3 * len(known))] for share in self.rng.random(count)]

        return {
            "node_ids": ids,
            "node_features": {kind: self.node_rows(count) for kind, count in nodes.items()},
            "edges": {key: (ends(key[0], n), ends(key[2], n)) for key, n in edges.items()},
            "edge_features": {key: self.edge_rows(count) for key, count in edges.items()},
        }

    def some_edges(self, relation, share):
        """IDs of edges that are there, none of which is another's mirror image."""
        edges = self.model.edges[self.model.forward[relation]]
        ids = self.rng.permutation(np.flatnonzero(edges.kept[edges.row_of]))
        ids = self.rng.permutation(ids[np.unique(edges.row_of[ids], return_index=True)[1]])
        return ids[: int(np.ceil(share * len(ids)))]

    def _some(self, choices, chance):
        return [each for each in choices if self.rng.random() < chance]

    def _node_replacement(self, kind, may_be_whole):
        nodes = self.model.nodes[kind]
        whole = may_be_whole and self.rng.random() < 0.5
        count = len(nodes.ids) if whole else int(self.rng.choice([1, 9, len(nodes.ids)]))
        ids = nodes.as_given(self.rng.permutation(nodes.ids)[:count])
        rows = self.node_rows(len(ids))
        return {name: rows[name] if whole else (ids, rows[name]) for name in self._some(rows, 0.5)}

    def _edge_replacement(self, relation, may_be_whole):
        given = len(self.model.edges[self.model.forward[relation]].sources)
        whole = may_be_whole and self.rng.random() < 0.5
        ids = self.some_edges(relation, self.rng.choice([0.01, 0.3, 1]))
        rows = self.edge_rows(given if whole else len(ids))
        return {name: rows[name] if whole else (ids, rows[name]) for name in self._some(rows, 0.5)}

    def random_change(self, removals=True):
        model, rng = self.model, self.rng
        nodes = {kind: int(rng.choice([1, 4, 30])) for kind in self._some(model.nodes, 0.5)}
        edges = {key: int(rng.choice([1, 10, 90])) for key in self._some(model.edges, 0.6)}
        # Stored edges may be named in their relation or in its added reverse.
        named = {model.forward[key]: key for key in self._some(model.forward, 0.8)}
        removed = self._some(named, 0.4 * removals)
        return self.growth(nodes, edges) | {
            "remove_edges": {
                named[key]: self.some_edges(key, rng.choice([0.01, 0.3, 1], p=[0.45, 0.45, 0.1]))
                for key in removed
            },
            "replace_node_features": {
                kind: self._node_replacement(kind, kind not in nodes)
                for kind in self._some(model.nodes, 0.5)
            },
            "replace_edge_features": {
                named[key]: self._edge_replacement(key, key not in [*edges, *removed])
                for key in self._some(named, 0.5)
            },
        }

    def append(self, change, **options):
        summary = gf.append(self.folder, **self.model.arguments(change), **options)
        self.model.apply(change)
        return summary
