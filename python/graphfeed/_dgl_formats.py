"""Makes a DGL block that has COO, CSC and CSR from the start, without copying any of them.

DGL's constructors take one format, and its kernels then build the others: CSC for the forward pass
and CSR for the backward. Only the code that passes a graph between processes accepts all three, as
a list of arrays and a description in bytes.
"""

from __future__ import annotations

import functools
import struct
from typing import TYPE_CHECKING, Any

import torch

if TYPE_CHECKING:
    from graphfeed._arguments import EdgeType
    from graphfeed.batch import TypedHop

_STATE_VERSION = 2
_NOT_PINNED = b"\0"
# Two masks of three bits, for the formats that exist and those that are allowed. Then four flags,
# all off, that would declare rows or columns sorted.
_RELATION_IN_ALL_FORMATS = bytes([7, 7, 0, 0, 0, 0])


@functools.lru_cache(maxsize=16)
def _describe_types(kinds: tuple[str, ...], relations: tuple[EdgeType, ...]) -> bytes:
    """Return the start of the description, up to the node counts, taken from an empty block."""
    import dgl

    counts = dict.fromkeys(kinds, 0)
    empty = dgl.create_block(dict.fromkeys(relations, ([], [])), counts, counts)
    empty.create_formats_()
    state = dgl.heterograph_index._CAPI_DGLHeteroForkingPickle(empty._graph)
    rest = 2 * len(kinds) * 8 + len(_NOT_PINNED) + len(relations) * len(_RELATION_IN_ALL_FORMATS)
    start = bytes(state.meta[:-rest])
    if state.version != _STATE_VERSION or not start.endswith(struct.pack("<Q", 2 * len(kinds))):
        raise NotImplementedError(f"DGL {dgl.__version__} cannot be given compressed hops")
    return start


def block_in_all_formats(hop: TypedHop) -> Any:
    import dgl
    from dgl.heterograph import DGLBlock

    csc_offsets, csr_offsets, csr_edges = (
        each or {} for each in (hop.csc_offsets, hop.csr_offsets, hop.csr_edges)
    )
    kinds, relations = sorted(hop.num_src), sorted(hop.edge_index)
    counts = [own[kind] for own in (hop.num_src, hop.num_dst) for kind in kinds]
    description = (
        _describe_types(tuple(kinds), tuple(relations))
        + struct.pack(f"<{len(counts)}q", *counts)
        + _NOT_PINNED
        + _RELATION_IN_ALL_FORMATS * len(relations)
    )
    arrays = []
    for relation in relations:
        sources, destinations = hop.edge_index[relation]
        arrays += [sources, destinations]
        arrays += [csr_offsets[relation], *csr_edges[relation]]
        # DGL's format lets these positions be left out, but some of its kernels then fail.
        arrays += [
            csc_offsets[relation],
            sources,
            torch.arange(len(sources), device=sources.device),
        ]
    index = dgl.heterograph_index._forking_rebuild((_STATE_VERSION, bytearray(description), arrays))
    return DGLBlock(index, (kinds, list(kinds)), [relation[1] for relation in relations])
