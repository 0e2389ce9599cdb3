"""The GraphSAGE that `graphfeed demo` and `graphfeed check-gpu` train. It needs only PyTorch."""

import itertools

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from graphfeed.batch import Batch


class Sage(nn.Module):
    """Takes batches in the blocks layout, with a hop for each layer."""

    def __init__(self, *widths: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Linear(2 * before, after) for before, after in itertools.pairwise(widths)
        )

    def forward(self, batch: Batch) -> Tensor:
        (rows,) = batch.features.values()
        for layer, hop in zip(self.layers, reversed(batch.hops), strict=True):
            sources, destinations = hop.edge_index
            starts = torch.searchsorted(destinations, torch.arange(hop.num_dst, device=rows.device))
            means = F.embedding_bag(sources, rows, starts, mode="mean")
            rows = layer(torch.cat([rows[: hop.num_dst], means], dim=1))
            if hop is not batch.hops[0]:
                rows = rows.relu()
        return rows[batch.seed_index]
