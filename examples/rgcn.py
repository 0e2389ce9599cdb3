"""R-GCN with a DistMult decoder (Schlichtkrull et al., 2018), in plain PyTorch."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class RelationalLayer(nn.Module):
    """Adds to each node, for each relation, the transformed mean of its in-neighbours."""

    def __init__(self, relations: int, width: int) -> None:
        super().__init__()
        self.own = nn.Linear(width, width)
        self.weights = nn.Parameter(torch.randn(relations, width, width) / width)

    def forward(self, rows: Tensor, edges: list[Tensor]) -> Tensor:
        sources, destinations = torch.cat(edges, dim=1)
        by_relation = rows.index_select(0, sources).split([each.size(1) for each in edges])
        messages = torch.cat(
            [part @ weight for part, weight in zip(by_relation, self.weights, strict=True)]
        )
        degrees = torch.cat([each[1].bincount()[each[1]] for each in edges])
        own: Tensor = self.own(rows)
        return own.index_add(0, destinations, messages / degrees[:, None])


class RGCN(nn.Module):
    def __init__(self, relations: int, width: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(RelationalLayer(relations, width) for _ in range(layers))
        self.diagonals = nn.Parameter(torch.ones(relations, width))

    def forward(self, rows: Tensor, edges: list[list[Tensor]]) -> Tensor:
        """`edges` has, for each layer from the first, an edge index for each relation."""
        for number, (layer, own_edges) in enumerate(zip(self.layers, edges, strict=True)):
            rows = layer(rows.relu() if number > 0 else rows, own_edges)
        return rows

    def queries(self, sources: Tensor, relations: Tensor | int) -> Tensor:
        """A link's score is its query's dot product with its destination's row."""
        return sources * self.diagonals[relations]


def softmax_loss(positives: Tensor, negatives: Tensor) -> Tensor:
    """Return the loss summed over the links. Each should score above its row of negatives."""
    scores = torch.cat([positives[:, None], negatives], dim=1)
    return -F.log_softmax(scores, dim=1)[:, 0].sum()


def reciprocal_ranks(positives: Tensor, negatives: Tensor) -> Tensor:
    """A tie counts as half a place. Negatives that are to be filtered out must score -inf."""
    above, level = (
        (negatives > positives[:, None]).sum(1),
        (negatives == positives[:, None]).sum(1),
    )
    ranks: Tensor = 1 + above + level / 2
    return ranks.reciprocal()
