"""Running `graphfeed inspect`, and a typed graph whose figures are known."""

import json

import numpy as np
import pytest

import graphfeed as gf
from support.processes import graphfeed

CITES, WRITES = ("paper", "cites", "paper"), ("author", "writes", "paper")
EMPTY = ("paper", "cites", "author")
PARTS = 4


def text(*arguments):
    done = graphfeed("inspect", *arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def inspect(*arguments):
    return json.loads(text(*arguments, "--json"), parse_constant=pytest.fail)


def column(items, key):
    return [item[key] for item in items]


class Library:
    """Papers with sparse IDs and authors with strings. Edges are kept as rows of the ID lists."""

    def __init__(self, folder):
        rng = np.random.default_rng(0)
        self.folder = folder
        self.ids = {
            "paper": rng.choice(2**40, 300, replace=False),
            "author": np.array([f"author {i}" for i in rng.permutation(90)]),
        }
        self.owners = {kind: rng.integers(PARTS, size=len(ids)) for kind, ids in self.ids.items()}
        self.rows = {
            relation: [
                (rng.random(count) ** 3 * len(self.ids[kind])).astype(int) for kind in relation[::2]
            ]
            for relation, count in {CITES: 2000, WRITES: 500, EMPTY: 0}.items()
        }
        self.features = {
            "x": rng.standard_normal((300, 2, 3)).astype(np.float32),
            "train_mask": rng.random(300) < 0.5,
            "held_out": (rng.random(300) < 0.2).astype(np.uint8) * 7,
        }
        self.weights = rng.integers(-100, 100, 500, dtype=np.int8)
        gf.partition(
            folder,
            edges={
                key: tuple(self.ids[key[2 * end]][rows[end]] for end in (0, 1))
                for key, rows in self.rows.items()
            },
            node_ids=self.ids,
            node_features={"paper": self.features, "author": {"x": np.ones((90, 5), np.float16)}},
            edge_features={WRITES: {"weight": self.weights}},
            assignment=self.owners,
            parts=PARTS,
        )

    def traffic(self):
        counts = np.zeros((PARTS, PARTS), int)
        for (source, _, destination), (tails, heads) in self.rows.items():
            np.add.at(counts, (self.owners[destination][heads], self.owners[source][tails]), 1)
        return counts

    def node(self, kind, row):
        ids, strings = self.ids[kind], kind == "author"
        return {
            "type": kind,
            "id": sorted(ids).index(ids[row]) if strings else ids[row],
            "string": ids[row] if strings else None,
            "partition": self.owners[kind][row],
        }

    def neighbors(self, relation, end, row):
        """Return the nodes at the other end of the edges that have `row` at `end`."""
        rows, kind = self.rows[relation], relation[2 * (1 - end)]
        edges = np.flatnonzero(rows[end] == row)
        return [{**self.node(kind, rows[1 - end][edge]), "edge_id": edge} for edge in edges]
