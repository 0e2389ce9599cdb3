"""Train ShaDow (Zeng et al., 2021): a deep GNN on a small induced subgraph around each seed.

The graph needs the node features feat, label, train_mask and test_mask.
"""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.nn import GraphSAGE, global_mean_pool

import graphfeed as gf
from graphsage import make_parser


class ShaDow(torch.nn.Module):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.layers = GraphSAGE(width, 64, num_layers=3, dropout=0.3)
        self.classifier = torch.nn.Linear(2 * 64, classes)

    def forward(self, batch: gf.Batch) -> Tensor:
        data = batch.to_pyg()
        rows = self.layers(data.x, data.edge_index).relu()
        # A seed is classified from its own row and the mean of its subgraph's rows.
        pooled = global_mean_pool(rows, data.batch, data.batch_size)
        scores: Tensor = self.classifier(torch.cat([rows[: data.batch_size], pooled], dim=1))
        return scores


def train(graph: gf.Graph, classes: int, epochs: int, batch_size: int, seed: int = 0) -> float:
    """Return the last test accuracy."""
    torch.manual_seed(seed)
    model = ShaDow(graph.node_feature("feat").shape[1], classes)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005, weight_decay=5e-4)
    training, testing = (
        graph.node_loader(
            mask,
            fanouts=[8, 3],
            disjoint=True,
            subgraph="induced",
            batch_size=batch_size,
            features=["feat"],
            labels=["label"],
            shuffle=True,
            seed=seed,
        )
        for mask in ("train_mask", "test_mask")
    )
    for _ in range(epochs):
        for batch in training:
            loss = F.cross_entropy(model(batch), batch.labels["label"])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    model.eval()
    with torch.no_grad():
        are_right = [model(batch).argmax(dim=1) == batch.labels["label"] for batch in testing]
    return float(torch.cat(are_right).float().mean())


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("folder")
    args = parser.parse_args()
    with gf.open(args.folder) as graph:
        accuracy = train(graph, args.classes, args.epochs, args.batch_size, args.seed)
    print(f"accuracy {accuracy:.3f}")


if __name__ == "__main__":
    main()
