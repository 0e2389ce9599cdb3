"""Write a partition folder with the schema and the proportions of ogbn-mag."""

import argparse
from typing import Any

import numpy as np
import numpy.typing as npt

NODES = {"paper": 736_389, "author": 1_134_649, "institution": 8_740, "field": 59_965}
WRITES = ("author", "writes", "paper")
EDGES = {
    WRITES: 7_145_660,
    ("paper", "cites", "paper"): 5_416_271,
    ("paper", "has_topic", "field"): 7_505_078,
    ("author", "affiliated_with", "institution"): 1_043_998,
}
TOPICS = 32


def topic_of(count: int) -> npt.NDArray[np.int64]:
    return np.arange(count) % TOPICS


def generate(scale: float, seed: int = 0) -> dict[str, Any]:
    """Return the arguments of gf.partition.

    Degrees are skewed, and nine edges in ten stay within a topic, which only the papers' features
    reveal. One in a hundred of the authorships is held out for validation.
    """
    rng = np.random.default_rng(seed)
    per_topic = {kind: max(int(count * scale / TOPICS), 1) for kind, count in NODES.items()}

    def members(kind: str, topics: npt.NDArray[np.int64]) -> npt.NDArray[np.int64]:
        ranks = (rng.random(len(topics)) ** 2 * per_topic[kind]).astype(np.int64)
        return ranks * TOPICS + topics

    edges = {}
    for relation, count in EDGES.items():
        topics, others = rng.integers(TOPICS, size=(2, int(count * scale)))
        far_topics = np.where(rng.random(len(topics)) < 0.9, topics, others)
        edges[relation] = (members(relation[0], topics), members(relation[2], far_topics))

    papers = per_topic["paper"] * TOPICS
    centres = rng.standard_normal((TOPICS, 128), dtype=np.float32)
    feat = rng.standard_normal((papers, 128), dtype=np.float32) + centres[topic_of(papers)] / 4
    held_out = rng.random(len(edges[WRITES][0])) < 0.01
    return {
        "edges": edges,
        "num_nodes": {kind: count * TOPICS for kind, count in per_topic.items()},
        "node_features": {"paper": {"feat": feat}},
        "edge_features": {WRITES: {"train_mask": ~held_out, "val_mask": held_out}},
        "undirected": True,
    }


def assignment(num_nodes: dict[str, int], parts: int) -> dict[str, npt.NDArray[np.int64]]:
    return {kind: topic_of(count) * parts // TOPICS for kind, count in num_nodes.items()}


def main() -> None:
    import graphfeed as gf

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--scale", type=float, default=1, help="1 gives 21 million edges")
    parser.add_argument("--parts", type=int, default=4)
    args = parser.parse_args()
    graph = generate(args.scale)
    print(
        gf.partition(
            args.folder,
            **graph,
            parts=args.parts,
            assignment=assignment(graph["num_nodes"], args.parts),
        )
    )


if __name__ == "__main__":
    main()
