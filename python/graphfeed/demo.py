"""`graphfeed demo`: generate a small graph, partition it, serve it and train GraphSAGE on it."""

import tempfile
import time
from typing import Any

import torch
import torch.nn.functional as F

import graphfeed as gf
from graphfeed._sage import Sage

NODES = 50_000
EDGES = 16 * NODES
CLASSES = 10
WIDTH = 32
EPOCHS = 8


def _generate() -> dict[str, Any]:
    """Make a graph whose classes show weakly in one node's row, and clearly in its neighbours'.

    Four edges in five stay within a class.
    """
    ids = torch.arange(NODES)
    labels = ids % CLASSES
    sources, destinations = torch.randint(NODES, (2, EDGES))
    within_class = sources - labels[sources] + labels[destinations]
    return {
        "edges": (torch.where(torch.rand(EDGES) < 0.8, within_class, sources), destinations),
        "node_features": {
            "feat": torch.randn(NODES, WIDTH) + 0.15 * torch.randn(CLASSES, WIDTH)[labels],
            "label": labels,
            "train_mask": ids < NODES // 10,
            "test_mask": ids >= NODES - NODES // 10,
        },
    }


def _train(graph: gf.Graph) -> None:
    common: dict[str, Any] = {"layout": "blocks", "features": ["feat"], "labels": ["label"]}
    training = graph.node_loader(
        "train_mask", fanouts=[10, 10], batch_size=128, shuffle=True, **common
    )
    testing = graph.node_loader("test_mask", fanouts=[-1, -1], batch_size=NODES, **common)
    model = Sage(WIDTH, 64, CLASSES)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003)
    for epoch in range(1, EPOCHS + 1):
        start = time.perf_counter()
        for batch in training:
            optimizer.zero_grad()
            F.cross_entropy(model(batch), batch.labels["label"]).backward()
            optimizer.step()
        rate = len(training) / (time.perf_counter() - start)
        (held_out,) = testing
        accuracy = (model(held_out).argmax(1) == held_out.labels["label"]).float().mean()
        print(f"epoch {epoch}  accuracy {accuracy:.3f}  {rate:.0f} batches/s")


def main() -> None:
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory(prefix="graphfeed-demo-") as folder:
        summary = gf.partition(folder, **_generate(), parts=4, train_mask="train_mask")
        print(
            f"{NODES} nodes and {EDGES} edges in 4 partitions, {summary.cut_edges / EDGES:.0%} cut"
        )
        with gf.open(folder, num_samplers=2) as graph:
            print(f"a server and 2 samplers are running at {graph.address}")
            _train(graph)


if __name__ == "__main__":
    main()
