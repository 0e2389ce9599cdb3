"""One rank of a job that learns an embedding and a layer: FIRST_STEP LAST_STEP CHECKPOINT."""

import sys

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

import graphfeed as gf

GLOBAL_BATCH = 120


class Model(torch.nn.Module):
    def __init__(self, graph):
        super().__init__()
        self.nodes = gf.Embedding(graph, "nodes", 16, seed=1)
        self.out = torch.nn.Linear(16, 1)

    def forward(self, batch):
        rows = self.nodes(batch.node_ids)
        for hop in reversed(batch.hops):
            sources, destinations = hop.edge_index
            rows = rows[: hop.num_dst].index_add(0, destinations, rows[sources] / 4).tanh()
        return self.out(rows[batch.seed_index])[:, 0]


def train(graph, first_step, last_step, checkpoint):
    ranks = dist.get_world_size() if dist.is_initialized() else 1
    torch.manual_seed(0)
    model = Model(graph)
    dense = torch.optim.SGD(model.parameters(), lr=0.1)
    sparse = gf.optim.SparseAdam(model, lr=0.05, eps=1e-5)
    if first_step > 0:
        model.load_state_dict(graph.load_tables(checkpoint).state)
    parallel = DistributedDataParallel(model) if ranks > 1 else model
    options = {"fanouts": [4, 3], "layout": "blocks", "split": "global", "shuffle": True}
    loader = graph.node_loader(None, batch_size=GLOBAL_BATCH // ranks, labels="even", **options)
    for step in range(first_step, last_step):
        batch = loader.batch(0, step)
        errors = parallel(batch) - batch.labels["even"].float()
        dense.zero_grad()
        (errors.square().sum() * ranks / batch.global_size).backward()
        dense.step()
        sparse.step()
    graph.save_tables(checkpoint, state=model.state_dict())


if __name__ == "__main__":
    dist.init_process_group("gloo")
    with gf.connect() as connected:
        train(connected, int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
    dist.destroy_process_group()
