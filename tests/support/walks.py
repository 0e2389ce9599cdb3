"""Walks and visits as docs/guides/walks.md gives them, in plain Python."""

import bisect
import collections
import itertools

from support.draws import derive, mix, pick, whole_weights

WALK = 6


def fraction(random):
    return (random >> 11) / 2**53


class Lists:
    """Each node's neighbours along each relation, outward or inward, under a mask and weights."""

    def __init__(self, graph, is_out, edge_mask=None, weight=None, **_):
        self._lists, self.edges = collections.defaultdict(list), set()
        self._is_weighted = {key: weight in own for key, own in graph["edge_features"].items()}
        for relation, (sources, destinations) in graph["edges"].items():
            features = graph["edge_features"][relation]
            for edge, ends in enumerate(zip(sources.tolist(), destinations.tolist(), strict=True)):
                heft = float(features[weight][edge]) if weight in features else 1.0
                if heft > 0 and (edge_mask not in features or features[edge_mask][edge]):
                    node, neighbour = ends if is_out else ends[::-1]
                    self._lists[relation, node].append((neighbour, edge, heft))
                    self.edges.add((relation, *ends))
        for edges in self._lists.values():
            edges.sort()

    def draw(self, relation, node, key, attempt=0):
        """None at a dead end."""
        if not (edges := self._lists[relation, node]):
            return None
        if not self._is_weighted[relation]:
            return edges[pick(key, attempt, len(edges))][0]
        sums = list(itertools.accumulate(whole_weights([heft for *_, heft in edges])))
        return edges[bisect.bisect_right(sums, pick(key, attempt, sums[-1]))][0]


def _biased_step(lists, relation, node, previous, key, tag, p, q):
    for round_number in itertools.count():
        own = derive(key, round_number)
        for attempt in range(min(4**round_number, 1024)):
            proposed = lists.draw(relation, node, derive(own, 0, tag), attempt)
            if proposed is None or previous is None:
                return proposed
            is_near = (relation, proposed, previous) in lists.edges
            bias = 1 / p if proposed == previous else 1 if is_near else 1 / q
            if fraction(derive(own, 1, tag, attempt)) * max(1 / p, 1, 1 / q) < bias:
                return proposed


def walks(
    lists, batch, seeds, *, seed, length, metapath, walks_per_seed=1, p=1, q=1, restart=0, **_
):
    rows = []
    for row, start in enumerate(node for node in seeds for _ in range(walks_per_seed)):
        tag, walk, previous = derive(0, start, row), [start], None
        for step in range(1, length + 1):
            key = derive(mix(seed), WALK, batch.epoch, batch.step, step)
            relation = metapath[(step - 1) % len(metapath)]
            if step % len(metapath) == 0 and fraction(derive(key, 1, tag)) < restart:
                node, previous = start, None
            elif (p, q) == (1, 1):
                node = lists.draw(relation, walk[-1], derive(key, 0, tag))
            else:
                node = _biased_step(lists, relation, walk[-1], previous, derive(key, 2), tag, p, q)
                previous = walk[-1]
            if node is None:
                break
            walk.append(node)
        rows.append(walk + [-1] * (length + 1 - len(walk)))
    return rows


def most_visited(lists, batch, hop, start, fanout, path, visits, seed):
    """As (node, count). `path` has the relations in the order in which a walk takes them."""
    counts = collections.Counter()
    for walk in range(visits.walks):
        tag, node = derive(0, start, walk), start
        for round_number in range(visits.rounds):
            key = derive(mix(seed), WALK, batch.epoch, batch.step, hop, round_number)
            if round_number > 0 and fraction(derive(key, 0, tag)) < visits.restart:
                break
            for step, relation in enumerate(path, 1):
                node = lists.draw(relation, node, derive(key, step, tag))
            if node is None:
                break
            counts[node] += 1
    return counts.most_common(None if fanout == -1 else fanout)


def random_graph(rng, many_relations=False):
    """Two types with sparse IDs, dead ends, hubs and parallel edges."""
    ids = {"a": rng.choice(2**40, 50, replace=False), "b": rng.permutation(30)}
    relations = [("a", "near", "a"), ("a", "to", "b"), ("b", "back", "a")]
    relations += [("b", f"other{index}", "a") for index in range(20 * many_relations)]

    def ends(kind):
        return ids[kind][(rng.random(250) ** 2 * len(ids[kind])).astype(int)]

    return {
        "edges": {key: (ends(key[0]), ends(key[2])) for key in relations},
        "node_ids": ids,
        "node_features": {kind: {"x": own * 2} for kind, own in ids.items()},
        "edge_features": {
            key: {
                "visible": rng.random(250) < 0.7,
                "heft": rng.random(250) * (rng.random(250) < 0.8),
            }
            for key in relations
        },
        "out_edges": True,
    }
