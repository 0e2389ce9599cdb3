"""Train GraphSAGE, on PyG's own layers, from a partition folder.

The graph needs the node features feat, label, train_mask and test_mask.
"""

import argparse
import time

import torch
import torch.nn.functional as F
from torch_geometric.nn import GraphSAGE

import graphfeed as gf


def train_epoch(
    model: torch.nn.Module, optimizer: torch.optim.Optimizer, loader: gf.Loader[gf.Batch]
) -> float:
    model.train()
    total_loss = 0.0
    for batch in loader:
        data = batch.to_pyg()
        loss = F.cross_entropy(model(data.x, data.edge_index)[: data.batch_size], data.y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total_loss += loss.item()
    return total_loss / len(loader)


@torch.no_grad()
def count_correct(model: torch.nn.Module, loader: gf.Loader[gf.Batch]) -> tuple[int, int]:
    """Return how many seeds were classified correctly, and how many there were."""
    model.eval()
    correct = total = 0
    for batch in loader:
        data = batch.to_pyg()
        predicted = model(data.x, data.edge_index)[: data.batch_size].argmax(dim=1)
        correct += int((predicted == data.y).sum())
        total += data.batch_size
    return correct, total


def make_model(graph: gf.Graph, classes: int) -> tuple[torch.nn.Module, torch.optim.Optimizer]:
    width = graph.node_feature("feat").shape[1]
    model = GraphSAGE(width, hidden_channels=64, num_layers=2, out_channels=classes, dropout=0.5)
    return model, torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)


def make_loaders(
    graph: gf.Graph, batch_size: int, seed: int
) -> tuple[gf.Loader[gf.Batch], gf.Loader[gf.Batch]]:
    training = graph.node_loader(
        "train_mask",
        fanouts=[10, 10],
        batch_size=batch_size,
        features=["feat"],
        labels=["label"],
        shuffle=True,
        seed=seed,
        name="train",
    )
    testing = graph.node_loader(
        "test_mask",
        fanouts=[-1, -1],
        batch_size=2048,
        features=["feat"],
        labels=["label"],
        prefetch=1,
        name="test",
    )
    return training, testing


def train(
    graph: gf.Graph, classes: int, epochs: int, batch_size: int, seed: int = 0, test_every: int = 1
) -> float:
    """Return the last test accuracy, measured with full neighbourhoods."""
    torch.manual_seed(seed)
    model, optimizer = make_model(graph, classes)
    training, testing = make_loaders(graph, batch_size, seed)
    accuracy = 0.0
    with training, testing:
        for epoch in range(1, epochs + 1):
            start = time.perf_counter()
            loss = train_epoch(model, optimizer, training)
            rate = len(training) / (time.perf_counter() - start)
            if epoch % test_every == 0 or epoch == epochs:
                correct, total = count_correct(model, testing)
                accuracy = correct / total
                progress = f"epoch {epoch:3}  loss {loss:.3f}  accuracy {accuracy:.3f}"
                print(f"{progress}  {rate:.0f} batches/s")
    return accuracy


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--classes", type=int, required=True)
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--seed", type=int, default=0)
    return parser


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("folder")
    args = parser.parse_args()
    with gf.open(args.folder) as graph:
        train(graph, args.classes, args.epochs, args.batch_size, args.seed)


if __name__ == "__main__":
    main()
