"""DistDGL's embeddings and layer-wise inference, at one trainer. Runs in DGL's own environment."""

import functools
import time
from typing import Any

import dgl
import torch

from bench import table_workload

STEPS = 30


def _normal(shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    return torch.randn(shape, dtype=dtype)


def time_steps(graph: Any) -> dict[str, float]:
    torch.distributed.init_process_group("gloo")
    embedding = dgl.distributed.DistEmbedding(
        graph.num_nodes(),
        table_workload.WIDTH,
        "embedding",
        init_func=_normal,
    )
    optimizer = dgl.distributed.optim.SparseAdam([embedding], lr=1e-3)
    return table_workload.time_steps(embedding, optimizer, graph.num_nodes(), graph.rank(), STEPS)


def time_inference(graph: Any, batch_size: int) -> dict[str, float]:
    model = table_workload.Model()
    everything = torch.ones(graph.num_nodes(), dtype=torch.bool)
    nodes = dgl.distributed.node_split(everything, graph.get_partition_book(), force_even=True)
    graph.barrier()
    start = time.perf_counter()
    inputs = graph.ndata["feat"]
    for number, width in enumerate(table_workload.LAYER_WIDTHS[1:]):
        outputs = dgl.distributed.DistTensor(
            (graph.num_nodes(), width), torch.float32, f"h{number}"
        )
        loader = dgl.dataloading.DistNodeDataLoader(
            graph, nodes, dgl.dataloading.NeighborSampler([-1]), batch_size=batch_size
        )
        for sources, destinations, (block,) in loader:
            rows = inputs[sources]
            mean = functools.partial(dgl.ops.copy_u_mean, block, rows)
            own = rows[: len(destinations)]
            outputs[destinations] = model.layer(number, own, mean, block.num_edges())
        graph.barrier()
        inputs = outputs
    return model.result(time.perf_counter() - start)
