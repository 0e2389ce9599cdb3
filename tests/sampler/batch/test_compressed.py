"""Hops as CSC and CSR."""

import dataclasses

import pytest
import torch

from support import graphs


def offsets_of(ends, count):
    return torch.cat([ends.new_zeros(1), torch.bincount(ends, minlength=count).cumsum(0)])


@pytest.mark.parametrize("layout", ["blocks", "subgraph"])
@pytest.mark.parametrize("seed", range(6))
def test_they_are_the_same_edges_and_change_nothing_else(serve, transport, layout, seed):
    made = graphs.random_typed(seed)
    graph = serve(**made, parts=3, method="random", servers=1 + seed % 2, num_samplers=1)
    options = {"fanouts": [4, -1, 2], "batch_size": 40, "layout": layout, "transport": transport}
    loader = graph.node_loader(made["node_ids"], compressed=True, **options)
    for batch, plain in zip(loader, graph.node_loader(made["node_ids"], **options), strict=True):
        assert graphs.tensor_bytes(batch) <= loader.schema.max_batch_bytes
        for hop in batch.hops:
            for relation, (sources, destinations) in hop.edge_index.items():
                order = sources.argsort(stable=True)
                assert destinations.equal(destinations.sort().values)
                assert hop.csc_offsets[relation].equal(
                    offsets_of(destinations, hop.num_dst[relation[2]])
                )
                assert hop.csr_offsets[relation].equal(
                    offsets_of(sources, hop.num_src[relation[0]])
                )
                assert hop.csr_edges[relation].equal(torch.stack([destinations[order], order]))
        without = dict.fromkeys(["csc_offsets", "csr_offsets", "csr_edges"])
        batch.hops = [dataclasses.replace(hop, **without) for hop in batch.hops]
        assert graphs.digest(batch) == graphs.digest(plain)
