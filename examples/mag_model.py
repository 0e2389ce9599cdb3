"""An R-GCN for the graph of mag_graph.py, on sampled batches and layer by layer."""

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping

import torch
from torch import Tensor, nn

import graphfeed as gf
import rgcn
from mag_graph import WRITES

Rows = Mapping[str, Tensor]


def starts(rows: Rows) -> dict[str, int]:
    """Return where each type starts in the encoder's single list of nodes."""
    return dict(zip(rows, itertools.accumulate(map(len, rows.values()), initial=0), strict=False))


def shifted(edges: Mapping[tuple[str, str, str], Tensor], start: dict[str, int]) -> list[Tensor]:
    return [
        index + torch.tensor([[start[source]], [start[destination]]])
        for (source, _, destination), index in edges.items()
    ]


class Scorer(nn.Module):
    """Papers start from their features. Every other node has a learnt row, which a server holds."""

    def __init__(self, graph: gf.Graph, width: int, layers: int) -> None:
        super().__init__()
        self.papers = nn.Linear(graph.node_feature("feat", "paper").shape[1], width)
        self.learnt = nn.ModuleDict(
            {
                kind: gf.Embedding(graph, "learnt", width, kind, scale=0.01)
                for kind in graph.node_types
                if kind != "paper"
            }
        )
        self.encoder = rgcn.RGCN(len(graph.edge_types), width, layers)
        self.relation = graph.edge_types.index(WRITES)

    def forward(self, batch: gf.TypedBatch) -> tuple[Tensor, Tensor]:
        """Return the scores of the links, and of each with the pool of negatives."""
        assert batch.pairs is not None
        assert batch.negative_nodes is not None
        inputs = {kind: learnt(batch.node_ids[kind]) for kind, learnt in self.learnt.items()}
        inputs["paper"] = self.papers(batch.features["paper"]["feat"])
        start = starts(inputs)
        edges = [shifted(hop.edge_index, start) for hop in reversed(batch.hops)]
        rows = self.encoder(torch.cat(list(inputs.values())), edges)
        authors, papers = batch.pairs[WRITES]
        queries = self.encoder.queries(rows[start["author"] + authors], self.relation)
        pool = rows[start["paper"] + batch.negative_nodes[WRITES]]
        return (queries * rows[start["paper"] + papers]).sum(1), queries @ pool.T

    def layers(self) -> Iterable[Callable[[gf.Block], Rows]]:
        """Return a function for each layer, as `gf.infer` takes them."""
        return [functools.partial(self._layer, n) for n in range(len(self.encoder.layers))]

    def _layer(self, number: int, block: gf.Block) -> Rows:
        if number == 0:
            inputs = {**block.x, "paper": self.papers(block.x["paper"])}
        else:
            inputs = {kind: rows.relu() for kind, rows in block.x.items()}
        edges = shifted(block.edge_index, starts(inputs))
        rows = self.encoder.layers[number](torch.cat(list(inputs.values())), edges)
        return dict(zip(inputs, rows.split([len(each) for each in inputs.values()]), strict=True))
