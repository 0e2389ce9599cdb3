import copy
import json
import pickle
import subprocess
import threading

import dgl
import psutil
import pytest
import torch
from dgl.dataloading import DistEdgeDataLoader, DistNodeDataLoader, NeighborSampler
from dgl.distributed import DistDataLoader, DistTensor
from small_graph import WRITES

import graphfeed as gf

PAPERS = {"paper": torch.arange(200)}


class NoisySampler(dgl.dataloading.BlockSampler):
    prob = None

    def sample_blocks(self, g, seeds, exclude_eids=None):
        fanout = int(torch.randint(1, 4, ()))
        block = dgl.to_block(g.sample_neighbors(seeds, fanout, exclude_edges=exclude_eids), seeds)
        count = block.num_edges(WRITES)
        noise = torch.rand_like(torch.empty(count)) + torch.empty(count).normal_()
        block.edges[WRITES].data["noise"] = noise + torch.randint_like(noise, 3, 9)
        return block.srcdata[dgl.NID], seeds, [block]


def contents(batch):
    block = batch[-1][0]
    rows = [*block.srcdata[dgl.NID].values(), *dict(block.edges[WRITES].data).values()]
    return [each.tolist() for each in rows]


@pytest.mark.parametrize("sampler", [NeighborSampler([2, 2]), NoisySampler()])
def test_a_run_follows_from_the_seed_whatever_the_samplers(g, sampler, monkeypatch):
    def run(seed, samplers):
        monkeypatch.setenv("DGL_NUM_SAMPLER", str(samplers))
        torch.manual_seed(seed)
        negatives = dgl.dataloading.negative_sampler.Uniform(3)
        links = {WRITES: torch.arange(400)}
        loader = DistEdgeDataLoader(
            g, links, sampler, batch_size=20, shuffle=True, negative_sampler=negatives
        )
        # The trainer draws too, as dropout does.
        return [[(contents(batch), torch.rand(9).tolist()) for batch in loader] for _ in range(2)]

    first = run(1, 0)
    assert first == run(1, 3)
    assert first[0] != first[1]
    assert first != run(2, 0)


def test_blocks_have_every_format_and_all_agree(g):
    loader = DistNodeDataLoader(g, PAPERS, NeighborSampler([3, 4]), batch_size=50)
    _, _, blocks = next(iter(loader))
    for block in [*blocks, copy.deepcopy(blocks[0]), pickle.loads(pickle.dumps(blocks[0]))]:
        for relation in block.canonical_etypes:
            ours = block[relation]
            if block in blocks:
                assert ours.formats()["not created"] == []
            theirs = dgl.create_block(ours.edges(), ours.num_src_nodes(), ours.num_dst_nodes())
            given = torch.randn(ours.num_src_nodes(), 3), torch.randn(ours.num_edges(), 1)
            results = []
            for graph in (ours, theirs):
                rows, weights = (each.clone().requires_grad_() for each in given)
                out = dgl.ops.u_mul_e_sum(graph, rows, dgl.ops.edge_softmax(graph, weights))
                out.pow(2).sum().backward()
                results.append(
                    [out, rows.grad, weights.grad, graph.in_degrees(), graph.out_degrees()]
                )
            torch.testing.assert_close(*results)
            sources, destinations = g.find_edges(block.edges[relation].data[dgl.EID], relation)
            assert sources.equal(block.srcnodes[relation[0]].data[dgl.NID][ours.edges()[0]])
            assert destinations.equal(block.dstnodes[relation[2]].data[dgl.NID][ours.edges()[1]])


def count_reads(monkeypatch):
    """Of stored features, by whether the trainer's own thread makes them."""
    reads, read = [], gf.Feature.__getitem__

    def counted(self, ids):
        reads.append((self.name, threading.current_thread() is threading.main_thread()))
        return read(self, ids)

    monkeypatch.setattr(gf.Feature, "__getitem__", counted)
    return reads


@pytest.mark.parametrize("sampler", [NeighborSampler([2, 2]), NoisySampler()])
def test_what_the_script_reads_comes_with_later_batches(g, sampler, monkeypatch):
    feat, label = (g.nodes["paper"].data[name] for name in ("feat", "label"))
    all_feat, all_labels = feat[0:200], label[0:200]
    loader = DistNodeDataLoader(g, PAPERS, sampler, batch_size=10, shuffle=True)
    reads = count_reads(monkeypatch)
    for _ in range(2):
        reads.clear()
        for inputs, outputs, blocks in loader:
            assert "feat" not in blocks[0].srcnodes["paper"].data
            assert feat[inputs["paper"]].equal(all_feat[inputs["paper"]])
            assert label[outputs["paper"]].equal(all_labels[outputs["paper"]])
    assert not any(by_trainer for _, by_trainer in reads)
    assert (("feat", False) in reads) == isinstance(sampler, NoisySampler)


def test_rows_that_came_with_a_batch_never_answer_another_read(g):
    feat = g.nodes["paper"].data["feat"]
    whole = feat[0:200]
    for step, (inputs, _, _) in enumerate(
        DistNodeDataLoader(g, PAPERS, NeighborSampler([2]), batch_size=10)
    ):
        ids = inputs["paper"]
        if step > 10:
            ids.numpy()[0] = 199 - step
        feat[ids].zero_()
        assert feat[ids].equal(whole[ids])
        assert feat[ids.flip(0)].equal(whole[ids.flip(0)])


def test_a_users_sampler_runs_while_the_trainer_works(g):
    called = [threading.Event() for _ in range(10)]
    loader = DistDataLoader(
        torch.arange(10), 1, collate_fn=lambda items: called[items[0]].set() or items
    )
    for step, items in enumerate(loader):
        assert items == [step]
        assert called[min(step + 1, 9)].wait(30)


def test_a_sampler_that_reads_what_the_trainer_writes_sees_every_write(g):
    state = DistTensor((200,), torch.int64, part_policy=g.get_node_partition_policy("paper"))
    for step, seen in enumerate(DistDataLoader(torch.arange(30), 1, collate_fn=lambda _: state[0])):
        assert seen.item() == step
        state[0] = torch.tensor([step + 1])


@pytest.mark.parametrize(
    ("raised", "caught"), [(KeyError, KeyError), (StopIteration, RuntimeError)]
)
def test_a_samplers_exception_comes_in_its_batchs_place(g, raised, caught):
    def collate(items):
        if items == [2]:
            raise raised
        return items

    batches = iter(DistDataLoader(torch.arange(4), 1, collate_fn=collate))
    assert [next(batches), next(batches)] == [[0], [1]]
    with pytest.raises(caught):
        next(batches)
    assert next(batches) == [3]


def test_a_pass_that_was_cut_short_leaves_nothing_to_the_next(g):
    loader = DistNodeDataLoader(g, PAPERS, NeighborSampler([1]), batch_size=30)
    next(iter(loader))
    assert torch.cat([seeds["paper"] for _, seeds, _ in loader]).equal(PAPERS["paper"])


def test_a_subclass_may_choose_the_seeds_and_begin_its_passes_itself(g):
    class Backwards(DistNodeDataLoader):
        def __iter__(self):
            self.left, self.recv_idxs, self.num_pending = self.expected_idxs, 0, 0
            return self

        def _next_data(self):
            self.left -= 1
            return [("paper", self.left)] if self.left >= 0 else None

    loader = Backwards(g, PAPERS, NeighborSampler([1]), batch_size=40)
    next(iter(loader))
    assert [seeds["paper"].item() for _, seeds, _ in loader] == [4, 3, 2, 1, 0]


def test_an_untyped_graph_gives_tensors_and_takes_no_seeds_or_no_hops(plain):
    for fanouts in ([3, 3], []):
        inputs, seeds, blocks = next(
            iter(DistNodeDataLoader(plain, [5, 2], NeighborSampler(fanouts), batch_size=2))
        )
        assert inputs[:2].tolist() == seeds.tolist() == [5, 2]
        assert [block.canonical_etypes for block in blocks] == [[("_N", "_E", "_N")]] * len(fanouts)
    assert not list(DistNodeDataLoader(plain, [], NeighborSampler([3]), batch_size=2))
    assert plain.sample_neighbors([], 3).num_edges() == 0


def test_a_repeated_seed_keeps_its_row(plain):
    loader = DistNodeDataLoader(plain, [5, 2, 5], NeighborSampler([3]), batch_size=3)
    _, seeds, (block,) = next(iter(loader))
    assert block.dstdata[dgl.NID].tolist() == seeds.tolist() == [5, 2, 5]


def test_in_subgraph_has_ids_among_all_nodes_and_edges(g):
    nodes = torch.tensor([1, 499, 250])
    subgraph = dgl.distributed.in_subgraph(g, nodes)
    assert subgraph.in_degrees(nodes).equal(g.in_degrees(nodes))
    assert subgraph.num_edges() == g.in_degrees(nodes).sum() > 0
    ends = dgl.distributed.find_edges(g, subgraph.edata[dgl.EID])
    assert torch.stack(ends).equal(torch.stack(subgraph.edges()))


def test_weights_of_zero_are_never_drawn(g):
    frontier = g.sample_neighbors(PAPERS, 2, prob="weight")
    assert (g.edges[WRITES].data["weight"][frontier.edges[WRITES].data[dgl.EID]] > 0).all()
    assert frontier.in_degrees(etype=WRITES).max() == 2


def test_a_killed_sampler_changes_no_batch_and_a_finished_pass_holds_nothing(g):
    def run(kill_at):
        torch.manual_seed(0)
        for step, batch in enumerate(
            DistNodeDataLoader(g, PAPERS, NeighborSampler([3]), batch_size=5)
        ):
            for child in psutil.Process().children(recursive=True) if step == kill_at else ():
                if child.name().startswith("graphfeed-sampl"):
                    child.kill()
            yield contents(batch)

    assert list(run(7)) == list(run(None))
    command = ["graphfeed", "status", g._client.graph.address, "--json"]
    for _ in range(1000):
        status = json.loads(subprocess.check_output(command))
        if not status.get("loaders"):
            break
    assert not status.get("loaders")
    assert int(status["sampler_restarts"]) == 1
