"""A slow, plain sampler, written from docs/sampling.md, that batches must match exactly."""

import collections
import functools

import numpy as np

MASK = 2**64 - 1


def mix(value):
    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9 & MASK
    value = (value ^ (value >> 27)) * 0x94D049BB133111EB & MASK
    return value ^ (value >> 31)


def derive(key, *counters):
    return functools.reduce(
        lambda key, n: mix(key + (n + 1) * 0x9E3779B97F4A7C15 & MASK), counters, key
    )


def draw(key, degree, fanout, replace):
    if fanout == -1 or degree == 0 or (degree <= fanout and not replace):
        return list(range(degree))
    if replace:
        return [derive(key, i) * degree >> 64 for i in range(fanout)]
    positions = []
    for i, highest in enumerate(range(degree - fanout, degree)):
        position = derive(key, i) * (highest + 1) >> 64
        positions.append(highest if position in positions else position)
    return positions


class Reference:
    def __init__(self, graph):
        self.graph = graph
        self.row_of = {
            kind: {node: row for row, node in enumerate(ids.tolist())}
            for kind, ids in graph["node_ids"].items()
        }
        self.in_edges = {relation: collections.defaultdict(list) for relation in graph["edges"]}
        for relation, (sources, destinations) in graph["edges"].items():
            for source, edge in sorted(zip(sources.tolist(), range(len(sources)), strict=True)):
                self.in_edges[relation][int(destinations[edge])].append((source, edge))

    def _check_rows(self, rows, kind, name, nodes):
        stored = self.graph["node_features"][kind][name]
        expected = stored[[self.row_of[kind][node] for node in nodes]]
        np.testing.assert_array_equal(rows.numpy(), expected, strict=True)

    def _check_hop(self, batch, number, positions, frontier, options):
        hop = batch.hops[number]
        for index, (relation, in_edges) in enumerate(self.in_edges.items()):
            source_kind, _, kind = relation
            key = derive(mix(options["seed"]), 1, batch.epoch, batch.step, number, index)
            fanout = options["fanouts"][relation][number]
            pairs, edge_ids = [], []
            for node in frontier[kind]:
                degree = len(in_edges[node])
                drawn = draw(derive(key, node), degree, fanout, options["replace"])
                assert options["replace"] or len(set(drawn)) == len(drawn)
                for source, edge in (in_edges[node][position] for position in drawn):
                    place = positions[source_kind].setdefault(source, len(positions[source_kind]))
                    pairs.append([place, positions[kind][node]])
                    edge_ids.append(edge)
            assert hop.edge_index[relation].T.tolist() == pairs
            assert hop.edge_ids[relation].tolist() == edge_ids
            weights = self.graph["edge_features"][relation]["w"][edge_ids]
            np.testing.assert_array_equal(
                hop.edge_features[relation]["w"].numpy(), weights, strict=True
            )

    def check(self, batch, seeds, options):
        positions = {kind: {} for kind in self.row_of}
        for kind, known in positions.items():
            own = [int(seeds[kind][index]) for index in batch.input_index[kind]]
            assert batch.seeds[kind].tolist() == own
            assert batch.seed_index[kind].tolist() == [
                known.setdefault(node, len(known)) for node in own
            ]
            self._check_rows(batch.labels[kind]["y"], kind, "y", own)

        expanded = dict.fromkeys(positions, 0)
        for number, hop in enumerate(batch.hops):
            frontier = {kind: list(known)[expanded[kind] :] for kind, known in positions.items()}
            before = {kind: len(known) for kind, known in positions.items()}
            self._check_hop(batch, number, positions, frontier, options)
            assert hop.num_dst == before
            assert hop.num_src == {kind: len(known) for kind, known in positions.items()}
            if options["layout"] == "subgraph":
                expanded = before

        for kind, known in positions.items():
            assert batch.node_ids[kind].tolist() == list(known)
            self._check_rows(batch.features[kind]["x"], kind, "x", known)
