"""A DistDGL script that knows nothing of Graphfeed. Each rank saves all that it is given."""

import sys

import dgl
import torch
from dgl.distributed import DistEmbedding, DistTensor, edge_split, node_split, optim
from small_graph import COUNTS, WRITES

HOSTS, OUT = sys.argv[1:3]


def edges_of(graph):
    """By the graph's IDs, in an order that does not depend on how the nodes are numbered."""
    found = {}
    for relation in graph.canonical_etypes:
        ends = graph.edges(etype=relation)
        frames = graph.srcnodes[relation[0]].data, graph.dstnodes[relation[2]].data
        columns = [
            own[dgl.NID][ids] if dgl.NID in own else ids
            for own, ids in zip(frames, ends, strict=True)
        ]
        columns += [graph.edges[relation].data.get(dgl.EID, columns[0])]
        found[relation] = sorted(torch.stack(columns, 1).tolist())
    return found


def outline(batch):
    def part(each):
        if isinstance(each, list):
            return [(block.is_block, block.ntypes, edges_of(block)) for block in each]
        if isinstance(each, dgl.DGLGraph):
            return each.ntypes, edges_of(each)
        return {key: sorted(ids.tolist()) for key, ids in each.items()}

    return [part(each) for each in batch]


def shifted_negatives(g, links):
    ends = {relation: g.find_edges(ids, relation) for relation, ids in links.items()}
    return {
        relation: (src.repeat(2), (dst.repeat(2) + 1) % 200)
        for relation, (src, dst) in ends.items()
    }


def ask_the_graph(g, seen):
    book = g.get_partition_book()
    seen["schema"] = g.ntypes, g.canonical_etypes, g.num_nodes(), g.num_edges(WRITES), g.rank()
    seen["features"] = sorted(g.nodes["paper"].data), sorted(g.edges[WRITES].data)
    seen["book"] = int(book.partid), book.metadata(), book.partid2eids(book.partid, WRITES)
    seen["among all"] = book.map_to_homo_nid(torch.arange(200), "paper")
    seen["rows"] = g.nodes["paper"].data["feat"][3:9], g.edges[WRITES].data["weight"][[5, 1400]]
    seen["ends"] = g.find_edges(torch.arange(0, 1500, 7), "writes")
    seen["ends among all"] = dgl.distributed.find_edges(g, torch.arange(0, g.num_edges(), 11))
    seen["degrees"] = g.in_degrees(), g.out_degrees(torch.arange(499, 0, -3))
    seen["frontier"] = edges_of(g.sample_neighbors({"paper": [3, 150]}, -1, prob="train_mask"))


def split_and_load(g, seen):
    book, masks = g.get_partition_book(), g.nodes["paper"].data
    for even in (False, True):
        nodes = node_split(masks["train_mask"], book, "paper", force_even=even)
        edges = edge_split(g.edges[WRITES].data["train_mask"], book, WRITES, force_even=even)
        seen[f"splits, {even=}"] = nodes, edges
    sampler = dgl.dataloading.NeighborSampler(
        [{"writes": -1, "writes-rev": -1, "cites": 0}, -1], mask="train_mask"
    )
    seeds = {"paper": nodes, "author": torch.arange(5)}
    loader = dgl.dataloading.DistNodeDataLoader(g, seeds, sampler, batch_size=8)
    seen["node batches"] = list(map(outline, loader))
    for negatives in (None, shifted_negatives):
        loader = dgl.dataloading.DistEdgeDataLoader(
            g,
            {WRITES: edges[:50]},
            sampler,
            batch_size=16,
            drop_last=True,
            negative_sampler=negatives,
        )
        seen[f"link batches, {negatives is None}"] = list(map(outline, loader))


def by_shape(shape, dtype):
    return torch.linspace(-1, 1, torch.Size(shape).numel()).view(shape).to(dtype)


def share_tensors(g, seen):
    policy, world = g.get_edge_partition_policy(WRITES), torch.distributed.get_world_size()
    scores = DistTensor((1500, 2), torch.float32, "scores", by_shape, policy)
    marks = DistTensor((1500,), torch.int8, part_policy=policy)
    own = torch.arange(g.rank(), 1000, world)
    scores[own] = own[:, None].expand(-1, 2).float()
    marks[own[::3]] = torch.ones(len(own[::3]), dtype=torch.int8)
    scores[0:1500], marks[0:1500]  # DistDGL's writes have landed only after a read.
    g.barrier()
    seen["tensors"] = scores[0:1500], marks.count_nonzero(), scores.name, scores.shape
    either = marks | g.edges[WRITES].data["train_mask"]
    g.barrier()
    seen["union"] = either[0:1500]
    g.barrier()


def train_embeddings(g, seen):
    generator, policy = (
        torch.Generator().manual_seed(g.rank()),
        g.get_node_partition_policy("author"),
    )
    for kind in (optim.SparseAdam, optim.SparseAdagrad):
        name = kind.__name__
        embedding = DistEmbedding(COUNTS["author"], 6, name, by_shape, policy)
        optimizer = kind([embedding], lr=0.05)
        for step in range(8):
            # Few IDs, so that rows repeat within a look-up, between two, and between ranks.
            lookups = torch.randint(300 // (1 + step), (2, 40), generator=generator)
            loss = sum((embedding(ids) - 3).pow(2).sum() for ids in lookups)
            g.barrier()
            if step != 3:  # DGL then applies this step's gradients again with the next.
                optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            optimizer._lr *= 0.9
        seen[name] = embedding.weight[0:300], optimizer.local_state_dict()
        optimizer.save(f"{OUT}/{name}")
        if len(sys.argv) > 3:
            blank = {"emb_states": {name: dict(seen[name][1]["emb_states"][name])}, "params": {}}
            own = blank["emb_states"][name]
            own["states"] = {key: torch.zeros_like(rows) for key, rows in own["states"].items()}
            optimizer.load_local_state_dict(blank)
            optimizer.load(f"{sys.argv[3]}/{name}")
            seen[name] = seen[name][0], optimizer.local_state_dict()
        g.barrier()


def main():
    dgl.distributed.initialize(HOSTS)
    g, seen = dgl.distributed.DistGraph("small"), {}
    # DistDGL numbers a host's trainers in the order of their ports.
    torch.distributed.init_process_group("gloo", rank=g.rank())
    for part in (ask_the_graph, split_and_load, share_tensors, train_embeddings):
        part(g, seen)
    torch.save(seen, f"{OUT}/{g.rank()}.pt")
    g.barrier()


if __name__ == "__main__":
    main()
