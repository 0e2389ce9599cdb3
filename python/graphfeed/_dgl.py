"""Makes DGL's blocks and pair graphs from a batch. It does not use the binding."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from graphfeed import _dgl_formats, _link_forms
from graphfeed._indexing import pick_rows

if TYPE_CHECKING:
    from graphfeed._arguments import EdgeType
    from graphfeed.batch import TypedBatch, TypedHop


class Blocks(list[Any]):
    """DGL's blocks, outermost first. A link batch's graphs use the last block's output nodes."""

    pair_graph: Any = None
    negative_graph: Any = None


def _ends(edges: Mapping[EdgeType, Tensor]) -> dict[EdgeType, tuple[Tensor, Tensor]]:
    return {relation: (index[0], index[1]) for relation, index in edges.items()}


def _block(batch: TypedBatch, hop: TypedHop) -> Any:
    import dgl

    if hop.csr_edges is not None and hop.edge_index:
        block = _dgl_formats.block_in_all_formats(hop)
    else:
        block = dgl.create_block(
            _ends(hop.edge_index), hop.num_src, hop.num_dst, node_count_check=False
        )
    for kind, ids in batch.node_ids.items():
        block.srcnodes[kind].data[dgl.NID] = ids[: hop.num_src[kind]]
        block.dstnodes[kind].data[dgl.NID] = ids[: hop.num_dst[kind]]
    for relation, features in hop.edge_features.items():
        block.edges[relation].data.update(features)
        if hop.edge_ids is not None:
            block.edges[relation].data[dgl.EID] = hop.edge_ids[relation]
    return block


def _link_graph(batch: TypedBatch, pairs: Mapping[EdgeType, Tensor]) -> Any:
    import dgl

    counts = (
        batch.hops[0].num_dst
        if batch.hops
        else {kind: len(ids) for kind, ids in batch.node_ids.items()}
    )
    graph = dgl.heterograph(_ends(pairs), counts)
    for kind, ids in batch.node_ids.items():
        graph.nodes[kind].data[dgl.NID] = ids[: counts[kind]]
    return graph


def _add_node_labels(batch: TypedBatch, block: Any) -> None:
    """A block has each node once, so a repeated seed's label is there once too."""
    for kind, labels in batch.labels.items():
        positions = batch.seed_index[kind]
        rows = positions.new_empty(block.num_dst_nodes(kind))
        rows[positions] = torch.arange(len(positions), device=positions.device)
        block.dstnodes[kind].data.update(
            {name: pick_rows(each, rows) for name, each in labels.items()}
        )


def convert(batch: TypedBatch) -> Blocks:
    import dgl

    blocks = Blocks(_block(batch, hop) for hop in reversed(batch.hops))
    for kind, features in batch.features.items() if blocks else ():
        blocks[0].srcnodes[kind].data.update(features)
    if batch.pairs is None:
        if blocks:
            _add_node_labels(batch, blocks[-1])
        return blocks

    blocks.pair_graph = _link_graph(batch, batch.pairs)
    for relation, labels in batch.labels.items():
        blocks.pair_graph.edges[relation].data.update({dgl.EID: batch.seeds[relation], **labels})
    negatives = {
        relation: pairs
        for relation in batch.pairs
        if (pairs := _link_forms.valid_negative_pairs(batch, relation)) is not None
    }
    if negatives:
        blocks.negative_graph = _link_graph(batch, negatives)
    return blocks
