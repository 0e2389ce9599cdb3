"""Learn node2vec embeddings that live on the servers, and test them with a linear classifier.

The folder needs out-edges or added reverses, and the node features label, train_mask and test_mask.
"""

import argparse

import torch
import torch.nn.functional as F
from torch import Tensor

import graphfeed as gf

WINDOW = 4
NEGATIVES = 5


def skip_gram_loss(embedding: gf.Embedding, walks: Tensor) -> Tensor:
    """Nodes that are close in a walk should score high, and nodes of other walks low."""
    nodes, positions = walks.unique(return_inverse=True)
    is_node = nodes >= 0  # After a dead end a walk has -1.
    rows = F.pad(embedding(nodes[is_node]), (0, 0, int((~is_node).sum()), 0))[positions]
    losses = []
    for distance in range(1, WINDOW + 1):
        scores = (rows[:, :-distance] * rows[:, distance:]).sum(dim=2)
        losses.append(-F.logsigmoid(scores[walks[:, distance:] >= 0]))
    for _ in range(NEGATIVES):
        others = torch.randperm(len(walks))
        scores = (rows * rows[others]).sum(dim=2)
        losses.append(-F.logsigmoid(-scores[(walks >= 0) & (walks[others] >= 0)]))
    return torch.cat(losses).mean()


def probe(graph: gf.Graph, embedding: gf.Embedding) -> float:
    """Return the accuracy of a linear classifier on the embeddings."""
    ids = graph.node_ids()
    rows, labels = embedding.table[ids], graph.node_feature("label")[ids]
    training, testing = (graph.node_feature(name)[ids] for name in ("train_mask", "test_mask"))
    classifier = torch.nn.Linear(rows.size(1), int(labels.max()) + 1)
    optimizer = torch.optim.Adam(classifier.parameters(), lr=0.05, weight_decay=1e-3)
    for _ in range(200):
        optimizer.zero_grad()
        F.cross_entropy(classifier(rows[training]), labels[training]).backward()
        optimizer.step()
    return float((classifier(rows[testing]).argmax(dim=1) == labels[testing]).float().mean())


def train(graph: gf.Graph, epochs: int, p: float, q: float) -> float:
    torch.manual_seed(0)
    embedding = gf.Embedding(graph, "node2vec", 32, scale=0.1)
    optimizer = gf.optim.SparseAdam(embedding, lr=0.02)
    loader = graph.walk_loader(
        None, length=20, walks_per_seed=2, p=p, q=q, batch_size=128, shuffle=True
    )
    accuracy = 0.0
    for epoch in range(1, epochs + 1):
        for batch in loader:
            loss = skip_gram_loss(embedding, batch.walks)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        accuracy = probe(graph, embedding)
        print(f"epoch {epoch:3}  loss {loss.item():.3f}  accuracy {accuracy:.3f}")
    return accuracy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("-p", type=float, default=1)
    parser.add_argument("-q", type=float, default=1)
    args = parser.parse_args()
    with gf.open(args.folder) as graph:
        train(graph, args.epochs, args.p, args.q)


if __name__ == "__main__":
    main()
