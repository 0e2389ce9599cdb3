"""A slow, plain sampler that batches must match exactly. It follows docs/reference/sampling.md."""

import bisect
import collections
import itertools

import numpy as np

from support import draws
from support.draws import derive, mix, pick

DRAW, LAYER, NEGATIVE, POOL, OUT_DRAW = 1, 2, 3, 4, 5


def check_rows(rows, expected):
    np.testing.assert_array_equal(rows.numpy(), expected, strict=True)


class Reference:
    """Checks the batches of one loader. The graph and the options are spelt out in full."""

    def __init__(self, graph, options):
        self.graph, self.options = graph, collections.defaultdict(lambda: None, options)
        self.row_of = {
            kind: {node: row for row, node in enumerate(ids.tolist())}
            for kind, ids in graph["node_ids"].items()
        }
        self.ends = {
            relation: list(zip(sources.tolist(), destinations.tolist(), strict=True))
            for relation, (sources, destinations) in graph["edges"].items()
        }
        self.sides = {"out": [True], "both": [False, True]}.get(self.options["direction"], [False])
        self.lists = {
            (relation, is_out): self._list_edges(relation, is_out)
            for relation in self.ends
            for is_out in {False, *self.sides}
        }
        self.list_times = {
            (relation, is_out): {
                node: [self._time_of(relation, edge, is_out) for _, edge, _ in edges]
                for node, edges in lists.items()
            }
            for (relation, is_out), lists in self.lists.items()
        }
        self.per_seed = self.options["time"] or self.options["disjoint"]

    def _time_name(self, owner):
        time = self.options["time"]
        return time.get(owner) if isinstance(time, dict) else time

    def _node_rows(self, kind, name, nodes):
        return self.graph["node_features"][kind][name][[self.row_of[kind][node] for node in nodes]]

    def _edge_feature(self, relation, option):
        name = self._time_name(relation) if option == "time" else self.options[option]
        return self.graph["edge_features"][relation].get(name)

    def _time_of(self, relation, edge, is_out):
        if (times := self._edge_feature(relation, "time")) is not None:
            return times[edge]
        kind = relation[2 * is_out]
        if (name := self._time_name(kind)) in self.graph["node_features"][kind]:
            return self._node_rows(kind, name, [self.ends[relation][edge][is_out]])[0]
        return None

    def _list_edges(self, relation, is_out):
        """List each node's edges. For out-edges, the destinations take the sources' place."""
        mask, weights = (self._edge_feature(relation, option) for option in ("edge_mask", "weight"))
        lists = collections.defaultdict(list)
        for edge, ends in enumerate(self.ends[relation]):
            source, destination = ends[::-1] if is_out else ends
            weight = 1.0 if weights is None else float(weights[edge])
            if weight > 0 and (mask is None or mask[edge]):
                lists[destination].append(
                    (self._time_of(relation, edge, is_out) or 0, source, edge, weight)
                )
        for node, edges in lists.items():
            edges.sort()
            whole = draws.whole_weights([weight for *_, weight in edges])
            lists[node] = [
                (each[1], each[2], weight) for each, weight in zip(edges, whole, strict=True)
            ]
        return lists

    def _key(self, purpose, *counters):
        return derive(
            mix(self.options["seed"]), purpose, self.batch.epoch, self.batch.step, *counters
        )

    def _layer_keys(self, hop, kind):
        """Return this period's key, the next one's, and how many sources in 2^32 use the next."""
        steps = self.options["labor_drift"] or 1
        period, passed = divmod(self.batch.step, steps)
        start = derive(mix(self.options["seed"]), LAYER, self.batch.epoch)
        index = list(self.positions).index(kind)
        keys = (derive(start, each, hop, index) for each in (period, period + 1))
        return *keys, (passed << 32) // steps

    def _place(self, kind, node, seed):
        key = (node, seed if self.per_seed else None)
        return self.positions[kind].setdefault(key, len(self.positions[kind]))

    def _draw(self, hop, relation, node, seed, is_out=False, fanout=None):
        options, now = self.options, None if seed is None else self.times[seed]
        fanout = options["fanouts"][relation][hop] if fanout is None else fanout
        edges = self.lists[relation, is_out][node]
        if not edges:
            return []
        times = self.list_times[relation, is_out][node]
        timed, too_old = times[0] is not None, 0
        if timed:
            count_early = bisect.bisect_left if options["strict_time"] else bisect.bisect_right
            edges = edges[: count_early(times, now)]
            if options["time_window"] is not None:
                too_old = bisect.bisect_left(times, now - options["time_window"])
        own_times = self._edge_feature(relation, "time")
        allowed = [
            (source, edge, weight)
            for source, edge, weight in edges[too_old:]
            if (relation, *self.ends[relation][edge], now) not in self.excluded
            or (own_times is not None and own_times[edge] != now)
            if (
                relation,
                *self.ends[relation][edge],
                None if own_times is None else own_times[edge],
            )
            not in self.unwanted
        ]
        if fanout == -1 or not allowed or (len(allowed) <= fanout and not options["replace"]):
            return allowed
        if options["strategy"] == "latest" and timed:
            return allowed[len(allowed) - fanout :]
        if options["strategy"] == "labor":
            return draws.by_layer(*self._layer_keys(hop, relation[2 * is_out]), allowed, fanout)
        key = self._key(OUT_DRAW if is_out else DRAW, hop, list(self.ends).index(relation), node)
        if self._edge_feature(relation, "weight") is not None:
            return draws.weighted(key, edges, allowed, fanout, options["replace"])
        return draws.uniform(key, allowed, fanout, options["replace"])

    def _draw_hop(self, number, frontier):
        """An edge here is (source's position, destination's position, ID)."""
        edges = {relation: [] for relation in self.ends}
        for relation, is_out in itertools.product(self.ends, self.sides):
            picked_kind, _, kind = relation[::-1] if is_out else relation
            for node, seed in frontier[kind]:
                drawn = self._draw(number, relation, node, seed, is_out)
                assert self.options["replace"] or len(set(drawn)) == len(drawn)
                for picked, edge, _ in drawn:
                    ends = self._place(picked_kind, picked, seed), self._place(kind, node, seed)
                    ends = ends[::-1] if is_out else ends
                    if self.first_sides.setdefault((relation, ends), is_out) == is_out:
                        edges[relation].append((*ends, edge))
        return edges

    def _induced(self):
        return {
            relation: [
                (self.positions[relation[0]][source, seed], position, edge)
                for (node, seed), position in self.positions[relation[2]].items()
                for source, edge, _ in self._draw(None, relation, node, seed, fanout=-1)
                if (source, seed) in self.positions[relation[0]]
            ]
            for relation in self.ends
        }

    def _both_ways(self, drawn):
        edges = {}
        for relation, own in drawn.items():
            mirrored = [other for other in drawn if other[::2] == relation[::-2]]
            mirrors = self._reverses(relation) or mirrored
            if len(mirrors) != 1:
                edges[relation] = own
                continue
            sources, destinations = (list(self.positions[kind]) for kind in relation[::2])
            first = {}
            for source, destination, edge in own:
                first.setdefault((destination, source), edge)
            for destination, source, edge in drawn[mirrors[0]]:
                (start, seed), (end, _) = sources[source], destinations[destination]
                now = None if seed is None else self.times[seed]
                if (relation, start, end, now) not in self.excluded:
                    first.setdefault((destination, source), edge)
            edges[relation] = [(*ends[::-1], edge) for ends, edge in sorted(first.items())]
        return edges

    def _check_edges(self, hop, by_relation):
        for relation, edges in by_relation.items():
            edges = sorted(edges, key=lambda edge: edge[1])
            assert hop.edge_index[relation].T.tolist() == [list(edge[:2]) for edge in edges]
            if not self.options["edge_ids"]:
                continue
            edge_ids = [edge for *_, edge in edges]
            assert hop.edge_ids[relation].tolist() == edge_ids
            check_rows(
                hop.edge_features[relation]["w"],
                self.graph["edge_features"][relation]["w"][edge_ids],
            )

    def _number_seeds(self, owner, stored_times):
        inputs, first = self.batch.input_index[owner].tolist(), len(self.times)
        given = (self.options["seed_times"] or {}).get(owner)
        if self.options["time"] and inputs:
            self.times += list(stored_times() if given is None else given[inputs])
            assert self.batch.seed_times[owner].tolist() == self.times[first:]
        else:
            self.times += [None] * len(inputs)
        return range(first, len(self.times))

    def _check_node_seeds(self, kind, seeds):
        own = [int(seeds[kind][index]) for index in self.batch.input_index[kind]]
        numbers = self._number_seeds(
            kind, lambda: self._node_rows(kind, self._time_name(kind), own)
        )
        assert self.batch.seeds[kind].tolist() == own
        assert self.batch.seed_index[kind].tolist() == [
            self._place(kind, *seed) for seed in zip(own, numbers, strict=True)
        ]
        check_rows(self.batch.labels[kind]["y"], self._node_rows(kind, "y", own))

    def _negative(self, relation, pairs, link, draw):
        """The destination, or None if there is none."""
        rule, position = self.options["negatives"], int(self.batch.input_index[relation][link])
        key = self._key(NEGATIVE, list(self.ends).index(relation), position, draw)
        if rule.mode == "in_batch":
            choices = [end for other, (_, end) in enumerate(pairs) if other != link]
        else:
            choices = sorted(self.row_of[relation[2]])
        for attempt in range(64 if choices else 0):
            pair = (pairs[link][0], choices[pick(key, attempt, len(choices))])
            born = self.graph["node_features"][relation[2]].get(self._time_name(relation[2]))
            if (
                born is not None
                and born[self.row_of[relation[2]][pair[1]]] > self.batch.seed_times[relation][link]
            ):
                continue
            if not rule.strict or (pair != pairs[link] and pair not in self.edge_sets[relation]):
                return pair[1]
        return None

    def _check_negatives(self, relation, pairs, numbers, has_seeds):
        rule, kind, batch = self.options["negatives"], relation[2], self.batch
        if rule.mode == "shared":
            key, nodes = (
                self._key(POOL, list(self.positions).index(kind), 0),
                sorted(self.row_of[kind]),
            )
            pool = [nodes[pick(key, draw, len(nodes))] for draw in range(rule.k * has_seeds)]
            assert batch.negative_nodes[relation].tolist() == [
                self._place(kind, node, None) for node in pool
            ]
            if rule.strict:
                assert batch.negative_valid[relation].tolist() == [
                    [
                        node != end and (source, node) not in self.edge_sets[relation]
                        for node in pool
                    ]
                    for source, end in pairs
                ]
            return
        assert batch.negative_pairs[relation].shape == (2, len(pairs), rule.k)
        for link, ((source, end), seed) in enumerate(zip(pairs, numbers, strict=True)):
            found = [self._negative(relation, pairs, link, draw) for draw in range(rule.k)]
            assert batch.negative_valid[relation][link].tolist() == [
                node is not None for node in found
            ]
            assert batch.negative_pairs[relation][:, link].tolist() == [
                [self._place(relation[0], source, seed)] * rule.k,
                [self._place(kind, end if node is None else node, seed) for node in found],
            ]

    def _reverses(self, relation):
        given = self.options["reverse"] or {}
        named = [b for a, b in given.items() if a == relation] + [
            a for a, b in given.items() if b == relation
        ]
        return named or [relation] * (relation[0] == relation[2])

    def _check_links(self, relation, seeds, as_pairs):
        own = [seeds[relation][index].tolist() for index in self.batch.input_index[relation]]
        pairs = (
            [tuple(pair) for pair in own]
            if as_pairs
            else [self.ends[relation][edge] for edge in own]
        )
        numbers = self._number_seeds(relation, lambda: self._edge_feature(relation, "time")[own])
        assert self.batch.seeds[relation].tolist() == ([-1] * len(own) if as_pairs else own)
        assert self.batch.pairs[relation].tolist() == [
            [
                self._place(relation[2 * side], pair[side], seed)
                for pair, seed in zip(pairs, numbers, strict=True)
            ]
            for side in (0, 1)
        ]
        if not as_pairs:
            check_rows(
                self.batch.labels[relation]["w"], self.graph["edge_features"][relation]["w"][own]
            )
        if self.options["negatives"]:
            self._check_negatives(relation, pairs, numbers, relation in seeds)
        for (source, destination), seed in zip(pairs, numbers, strict=True):
            if self.options["exclude"] != "none":
                self.excluded.add((relation, source, destination, self.times[seed]))
            for reverse in self._reverses(relation) if self.options["exclude"] == "both" else []:
                self.excluded.add((reverse, destination, source, self.times[seed]))

    def _list_unwanted(self, exclude_edges):
        """As (relation, source, destination, time). A relation without times matches any."""
        unwanted = set()
        for relation, edges in exclude_edges.items():
            times = self._edge_feature(relation, "time")
            both = self.options["exclude"] in (None, "both")
            for edge in edges:
                source, destination = self.ends[relation][edge]
                copies = [(relation, source, destination)]
                copies += [(each, destination, source) for each in self._reverses(relation) * both]
                for copy in copies:
                    is_timed = self._edge_feature(copy[0], "time") is not None
                    unwanted.add((*copy, times[edge] if is_timed else None))
        return unwanted

    def check(self, batch, seeds, as_pairs=False, exclude_edges=None):
        """`seeds` has IDs, or with `as_pairs` an N x 2 array, for each type or relation."""
        self.batch, self.times, self.excluded = batch, [], set()
        self.unwanted = self._list_unwanted(exclude_edges or {})
        self.positions = positions = {kind: {} for kind in batch.node_ids}
        if batch.pairs is None:
            for kind in positions:
                self._check_node_seeds(kind, seeds)
        else:
            self.edge_sets = {relation: set(ends) for relation, ends in self.ends.items()}
            for relation in self.ends:
                self._check_links(relation, seeds, as_pairs)

        expanded = dict.fromkeys(positions, 0)
        drawn, self.first_sides = {relation: [] for relation in self.ends}, {}
        for number, hop in enumerate(batch.hops):
            frontier = {kind: list(known)[expanded[kind] :] for kind, known in positions.items()}
            before = {kind: len(known) for kind, known in positions.items()}
            is_last = number == len(batch.hops) - 1
            if self.options["subgraph"] in (None, "directional"):
                self._check_edges(hop, self._draw_hop(number, frontier))
            elif not is_last:
                for relation, edges in self._draw_hop(number, frontier).items():
                    drawn[relation] += edges
                self._check_edges(hop, {relation: [] for relation in self.ends})
            elif self.options["subgraph"] == "induced":
                self._check_edges(hop, self._induced())
            else:
                self._check_edges(hop, self._both_ways(drawn))
            assert hop.num_dst == before
            assert hop.num_src == {kind: len(known) for kind, known in positions.items()}
            if self.options["layout"] == "subgraph":
                expanded = before

        assert positions.keys() == self.row_of.keys()
        for kind, known in positions.items():
            nodes = [node for node, _ in known]
            assert batch.node_ids[kind].tolist() == nodes
            check_rows(batch.features[kind]["x"], self._node_rows(kind, "x", nodes))
            if self.per_seed:
                assert batch.node_seeds[kind].tolist() == [seed for _, seed in known]


def with_followed_features(graph, forward, reverse, names):
    """The graph as a link loader sees it, if `reverse` lacks the mask and the times in `names`."""
    features = graph["edge_features"]
    mask, _ = names
    parallel = collections.defaultdict(list)
    for edge, ends in enumerate(zip(*graph["edges"][forward], strict=True)):
        parallel[ends].append(edge)
    turned = list(zip(*graph["edges"][reverse][::-1], strict=True))
    for ends, count in collections.Counter(turned).items():
        if mask and count < len(parallel[ends]):
            parallel[ends].sort(key=lambda edge: not features[forward][mask][edge])
    followed = [parallel[ends].pop(0) for ends in turned]
    taken = {name: features[forward][name][followed] for name in names if name in features[forward]}
    return graph | {"edge_features": features | {reverse: features[reverse] | taken}}
