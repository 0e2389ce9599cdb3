"""Generate a small graph, partition it, serve it and train GraphSAGE on it."""

import tempfile

import numpy as np

import graphfeed as gf
import graphsage
import synthetic_graph

NODES = 50_000
CLASSES = 10


def main() -> None:
    made = synthetic_graph.generate(NODES, degree=16, width=32, classes=CLASSES, signal=0.15)
    test_mask = ~made.train_mask & (np.arange(NODES) % 10 == 0)
    with tempfile.TemporaryDirectory(prefix="graphfeed-demo-") as folder:
        summary = gf.partition(
            folder,
            edges=(made.src, made.dst),
            node_features={
                "feat": made.feat,
                "label": made.label,
                "train_mask": made.train_mask,
                "test_mask": test_mask,
            },
            parts=4,
            train_mask="train_mask",
        )
        edges = sum(summary.edges)
        print(
            f"{NODES} nodes and {edges} edges in 4 partitions, {summary.cut_edges / edges:.0%} cut"
        )
        with gf.open(folder, num_samplers=2) as graph:
            print(f"a server and 2 samplers are running at {graph.address}")
            graphsage.train(graph, CLASSES, epochs=8, batch_size=128)


if __name__ == "__main__":
    main()
