"""The numbered graph, in a folder that grows by a day at a time."""

import numpy as np

import graphfeed as gf
from support import graphs
from support.graphs import NUMBERED_NODES

NODES_A_DAY, EDGES_A_DAY = 100, 1500


class GrowingFolder:
    def __init__(self, path, parts=4):
        self.path, self.days = path, [graphs.numbered()]
        gf.partition(path, **self.days[0], parts=parts, method="random")

    def append(self):
        before = NUMBERED_NODES + NODES_A_DAY * (len(self.days) - 1)
        after = before + NODES_A_DAY
        rows = graphs.numbered(after)["node_features"]
        day = {
            "edges": tuple(np.random.default_rng(after).integers(after, size=(2, EDGES_A_DAY))),
            "node_features": {name: each[before:] for name, each in rows.items()},
        }
        self.days.append(day)
        return gf.append(self.path, **day).version

    def afresh(self, version):
        """Open a new folder that has the rows of that version."""
        path, days = self.path.with_name(f"afresh{version}"), self.days[:version]
        if not path.exists():
            edges = np.concatenate([day["edges"] for day in days], axis=1)
            nodes = graphs.numbered(NUMBERED_NODES + NODES_A_DAY * (version - 1))["node_features"]
            gf.partition(path, edges=edges, node_features=nodes)
        return gf.open(path)

    def expected(self, version, **options):
        """The digests of an epoch of loader_of."""
        with self.afresh(version) as graph:
            return graphs.digests(loader_of(graph, **options))


def loader_of(graph, **options):
    return graphs.numbered_loader(graph, "even", **{"edge_ids": True, "shuffle": True} | options)
