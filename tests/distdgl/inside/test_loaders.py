import collections
import copy
import json
import multiprocessing
import pickle
import subprocess
import sys
import threading

import dgl
import psutil
import pytest
import torch
import torch.nn.functional as F
from dgl.dataloading import DistEdgeDataLoader, DistNodeDataLoader, NeighborSampler
from dgl.distributed import DistDataLoader, DistTensor
from small_graph import WRITES

import graphfeed as gf
from graphfeed.distdgl import NotCoveredError

PAPERS = {"paper": torch.arange(200)}


class NoisySampler(dgl.dataloading.BlockSampler):
    prob = None

    def sample_blocks(self, g, seeds, exclude_eids=None):
        fanout = int(torch.randint(1, 4, ()))
        block = dgl.to_block(g.sample_neighbors(seeds, fanout, exclude_edges=exclude_eids), seeds)
        count = block.num_edges(WRITES)
        noise = torch.rand_like(torch.empty(count)) + torch.empty(count).normal_()
        noise = F.dropout(noise) + F.gumbel_softmax(noise, dim=0) + torch.nn.AlphaDropout()(noise)
        noise += torch.dropout(noise, 0.5, True) + torch.nn.init.normal_(torch.empty(count))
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


def test_a_sampler_that_seeds_itself_draws_as_on_distdgl_and_leaves_the_trainer_alone(g):
    def draw(_):
        with torch.random.fork_rng():
            torch.rand(1)
        torch.manual_seed(5)
        with torch.random.fork_rng():
            torch.rand(1)
        return [*torch.randint(1000, (4,)).tolist(), *F.dropout(torch.ones(9)).tolist()]

    expected = draw(None)
    torch.manual_seed(6)
    assert list(DistDataLoader(torch.arange(3), 1, collate_fn=draw)) == [expected] * 3
    assert torch.initial_seed() == 6


@pytest.mark.parametrize("reducer", ["sum", "mean", "max", "min"])
@pytest.mark.parametrize("message", ["copy_lhs", "copy_rhs", "add", "mul"])
@pytest.mark.parametrize("edge_width", [1, 3])
def test_every_kernel_gives_on_a_block_what_it_gives_on_dgls_own(g, message, reducer, edge_width):
    _, _, blocks = NeighborSampler([3, 4]).sample_blocks(g, {"paper": torch.arange(50)})
    # The last block has a relation with no edges.
    for ours in (block[relation] for block in blocks for relation in block.canonical_etypes):
        theirs = dgl.create_block(ours.edges(), ours.num_src_nodes(), ours.num_dst_nodes())
        given = torch.randn(ours.num_src_nodes(), 3), torch.randn(ours.num_edges(), edge_width)
        results = []
        for graph in (ours, theirs):
            rows, weights = (each.clone().requires_grad_() for each in given)
            shares = dgl.ops.edge_softmax(graph, weights)
            out = dgl.ops.gspmm(graph, message, reducer, rows, shares)
            out.nan_to_num(0, 0, 0).pow(2).sum().backward()
            results.append([out, rows.grad, weights.grad])
        torch.testing.assert_close(*results)


def test_blocks_have_every_format_and_all_agree(g):
    loader = DistNodeDataLoader(g, PAPERS, NeighborSampler([3, 4]), batch_size=50)
    _, _, blocks = next(iter(loader))
    for block in [*blocks, copy.deepcopy(blocks[0]), pickle.loads(pickle.dumps(blocks[0]))]:
        for relation in block.canonical_etypes:
            ours = block[relation]
            if block in blocks:
                assert ours.formats()["not created"] == []
            theirs = dgl.create_block(ours.edges(), ours.num_src_nodes(), ours.num_dst_nodes())
            assert ours.in_degrees().equal(theirs.in_degrees())
            assert ours.out_degrees().equal(theirs.out_degrees())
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


def test_a_users_sampler_runs_while_the_trainer_works(g, monkeypatch):
    monkeypatch.setenv("DGL_NUM_SAMPLER", "1")
    called = [threading.Event() for _ in range(10)]
    loader = DistDataLoader(
        torch.arange(10), 1, collate_fn=lambda items: called[items[0]].set() or items
    )
    for step, items in enumerate(loader):
        assert items == [step]
        assert called[min(step + 1, 9)].wait(30)


def test_with_no_samplers_a_users_code_runs_when_its_batch_is_asked_for(g):
    steps = []
    for seen in DistDataLoader(torch.arange(30), 1, collate_fn=lambda _: len(steps)):
        steps.append(seen)
    assert steps == list(range(30))


@pytest.mark.parametrize("first_read", [0, 3])
def test_a_sampler_that_reads_what_the_trainer_writes_sees_every_write(g, monkeypatch, first_read):
    monkeypatch.setenv("DGL_NUM_SAMPLER", "2")
    state = DistTensor((200,), torch.int64, part_policy=g.get_node_partition_policy("paper"))

    def collate(items):
        return state[0] if items[0] >= first_read else torch.tensor(items)

    loader = DistDataLoader(torch.arange(30), 1, collate_fn=collate)
    for last in (9, 29):
        state[0] = torch.tensor([0])
        for step, seen in zip(range(last + 1), loader, strict=False):
            assert seen.item() == step
            state[0] = torch.tensor([step + 1])


@pytest.mark.parametrize("stuck_in", ["threading.Event().wait()", "state[0]"])
def test_a_trainer_exits_though_its_sampler_is_stuck(typed_config, monkeypatch, stuck_in):
    monkeypatch.setenv("DGL_NUM_SAMPLER", "1")
    script = f"""
import threading, torch
from dgl.distributed import *
initialize("")
g = DistGraph("small", part_config={typed_config!r})
state = DistTensor((200,), torch.int64, part_policy=g.get_node_partition_policy("paper"))
for _ in DistDataLoader(torch.arange(9), 1, collate_fn=lambda items: items[0] and {stuck_in}):
    raise SystemExit(7)
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == 7


def test_a_forked_process_may_begin_a_pass_but_not_go_on_with_one(g, monkeypatch):
    monkeypatch.setenv("DGL_NUM_SAMPLER", "1")
    loader = DistDataLoader(torch.arange(4), 1, collate_fn=list)
    next(iter(loader))

    def in_child():
        with pytest.raises(NotCoveredError, match="forked process"):
            next(loader)
        assert list(loader) == [[0], [1], [2], [3]]

    child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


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


@pytest.mark.parametrize("replace", [False, True])
def test_a_repeated_seed_draws_each_time(plain, replace):
    torch.manual_seed(0)
    sources, destinations = plain.sample_neighbors([7] * 200 + [3], 1, replace=replace).edges()
    assert sorted(destinations.tolist()) == [3] + [7] * 200
    assert (
        sources[destinations == 7]
        .unique()
        .equal(plain.sample_neighbors([7], -1).edges()[0].unique())
    )


@pytest.mark.parametrize("replace", [False, True])
def test_the_function_sample_neighbors_has_one_fanout_for_all_relations(g, replace):
    def drawn(seeds, fanout):
        frontier = dgl.distributed.sample_neighbors(g, {"paper": seeds}, fanout, replace=replace)
        return [
            (end, relation, edge)
            for relation in frontier.canonical_etypes
            for end, edge in zip(
                frontier.edges(etype=relation)[1].tolist(),
                frontier.edges[relation].data[dgl.EID].tolist(),
                strict=True,
            )
        ]

    torch.manual_seed(0)
    whole, some = drawn(range(200), -1), drawn(range(200), 9)
    assert set(some) < set(whole)
    assert replace or len(set(some)) == len(some)
    degrees = collections.Counter(end for end, _, _ in whole)
    expected = {end: 9 if replace else min(degree, 9) for end, degree in degrees.items()}
    assert collections.Counter(end for end, _, _ in some) == expected
    counts = collections.Counter(drawn([4] * 3000, 2))
    assert counts.keys() == {each for each in whole if each[0] == 4}
    assert list(counts.values()) == pytest.approx([6000 / degrees[4]] * degrees[4], rel=0.2)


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
