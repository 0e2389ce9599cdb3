"""Creating, reading, writing and dropping tables."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import torch

import graphfeed as gf
from support import graphs, jobs, processes, ranks
from support.graphs import NUMBERED_NODES

ALL = torch.arange(NUMBERED_NODES)


def numbered_rows(ids, width):
    return (torch.as_tensor(ids)[:, None] * 1000 + torch.arange(width) % 1000).float()


# The rows go in the call itself, in shared memory, and in several chunks of which some straddle.
@pytest.mark.parametrize("width", [1, 77, 1111])
def test_a_write_is_seen_through_every_server(addresses, width):
    with ranks.connected(addresses) as clients:
        tables = [graph.table("rows", width) for graph in clients]
        assert tables[0].shape == (NUMBERED_NODES, width)
        assert not tables[2][:].any()
        generator = torch.Generator().manual_seed(0)
        for turn, writer in enumerate(tables):
            ids = torch.randperm(NUMBERED_NODES, generator=generator)
            writer[ids] = numbered_rows(ids, width) + turn
            wanted = torch.randint(NUMBERED_NODES, (3000,), generator=generator)
            for reader in tables:
                assert torch.equal(reader[wanted], numbered_rows(wanted, width) + turn)


def test_rows_longer_than_a_chunk_arrive_whole(serve):
    graph = serve(edges=([0], [3]), parts=2, assignment=[0, 1, 1, 0], servers=2)
    rows = numbered_rows(range(4), 700_001)
    graph.table("long", 700_001)[:] = rows
    assert torch.equal(graph.table("long")[[2, 0, 1]], rows[[2, 0, 1]])


@pytest.mark.parametrize(
    "dtype", [torch.bool, torch.uint8, torch.int64, torch.bfloat16, torch.float64]
)
def test_any_dtype_and_row_shape(cluster, dtype):
    rows = (torch.arange(30).view(5, 2, 3) % 7).to(dtype)
    table = cluster.table("rows", (2, 3), dtype)
    table[[9, 1999, 0, 4, 700]] = rows
    assert table.dtype == dtype
    assert torch.equal(cluster.table("rows")[[9, 1999, 0, 4, 700]], rows)


def test_the_forms_of_indexing(cluster):
    table = cluster.table("labels", dtype=np.int64)
    table[3] = 30
    table[[4, 5]] = 7
    table[np.array([6, 7])] = [60, 70]
    table[8:10] = np.array([80, 90])
    table[[]] = torch.empty(0, dtype=torch.int64)
    assert table[2:11].tolist() == [0, 30, 7, 7, 60, 70, 80, 90, 0]
    assert table[3].shape == ()
    assert table[[]].shape == (0,)


def test_of_a_repeated_id_the_last_row_counts(cluster):
    table = cluster.table("rows", dtype=torch.int64)
    table[ALL.repeat(20)] = torch.arange(20 * NUMBERED_NODES)
    assert torch.equal(table[:], 19 * NUMBERED_NODES + ALL)


def test_each_type_has_its_own_table_of_a_name_by_the_users_ids(serve):
    data = graphs.random_typed(4)
    graph = serve(**data, parts=5, method="random", servers=3)
    assert len(graph.node_types) > 1
    for kind, ids in data["node_ids"].items():
        graph.table("own", dtype=torch.int64, type=kind)[ids] = -ids
    for kind, ids in data["node_ids"].items():
        assert graph.table("own", type=kind)[ids[::-1]].tolist() == (-ids[::-1]).tolist()
    assert [(each.name, each.type) for each in graph.tables()] == [
        ("own", kind) for kind in sorted(graph.node_types)
    ]
    with pytest.raises(gf.InvalidArgumentError, match="node type"):
        graph.table("own")


@pytest.mark.parametrize(
    ("ids", "rows", "message"),
    [
        (
            [1, 2],
            torch.ones(2, 5),
            r"float32 of shape \[2, 5\], and 2 IDs need float32 of shape \[2, 4\]",
        ),
        ([1, 2], torch.ones(3, 4), r"shape \[3, 4\], and 2 IDs"),
        ([1, 2], torch.ones(2, 4).double(), "are float64 .* need float32"),
        ([*range(99), 2000], torch.ones(100, 4), r'"rows": ID 2000 at position 99 .*0 to 1999'),
        ([0, -1], torch.ones(2, 4), "ID -1 at position 1"),
        ([0.0, 1.0], torch.ones(2, 4), "the dtype of the IDs"),
        ([0], "text", "not an array"),
    ],
)
def test_a_bad_write_changes_no_row(cluster, ids, rows, message):
    table = cluster.table("rows", 4)
    with pytest.raises(gf.InvalidArgumentError, match=message):
        table[ids] = rows
    assert not table[:].any()


@pytest.mark.parametrize("value", [0.5, 300, -1])
def test_plain_numbers_must_fit_the_dtype(cluster, value):
    with pytest.raises(gf.InvalidArgumentError, match="uint8"):
        cluster.table("bytes", dtype=torch.uint8)[0] = value


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("rows", 5), r"has float32 rows of shape \[4\], .* with float32 rows of shape \[5\]"),
        (("rows", (), None), r"shape \[4\], .* shape \[\]"),
        (("rows", None, torch.int8), "has float32 rows .* with int8 rows"),
        (("other",), r'no table "other".*this job has: table "rows"'),
        (("", 4), "name"),
        (("new", 0), r"shape of one row is \[0\]"),
        (("new", (2**40, 2**40)), "64.0 MiB"),
        (("new", (NUMBERED_NODES, 8)), "give the shape of one row"),
        (("new", 4, torch.complex64), "dtype"),
        (("new", 4, None, "paper"), '"paper"'),
    ],
)
def test_a_bad_table_is_refused(cluster, arguments, message):
    cluster.table("rows", 4)
    with pytest.raises(gf.InvalidArgumentError, match=message):
        cluster.table(*arguments)
    assert [each.name for each in cluster.tables()] == ["rows"]


def test_a_table_too_large_for_the_disk_leaves_nothing(serve, table_dir):
    graph = serve(edges=([0], [1]), num_nodes=3_000_000, parts=2, method="random", servers=2)
    with pytest.raises(gf.ResourceExhaustedError, match=f"needs .*{table_dir}.*free"):
        graph.table("huge", 2**24)
    assert graph.tables() == []


def test_jobs_do_not_see_each_others_tables(cluster):
    with gf.connect(cluster.address, job="other") as other:
        other.table("rows", 2)[0] = [1, 2]
        assert cluster.tables() == []
        assert cluster.table("rows", 3)[0].tolist() == [0, 0, 0]
        assert cluster.drop_table("rows")
        assert other.table("rows")[0].tolist() == [1, 2]


def test_ranks_that_create_at_once_get_one_table(addresses):
    def write_own_share(rank, graph):
        graph.table("shared", dtype=torch.int64)[ALL[rank::6]] = ALL[rank::6]

    with ranks.connected(addresses * 2) as clients:
        ranks.results(write_own_share, clients)
        assert torch.equal(clients[0].table("shared")[:], ALL)


def test_a_reader_never_sees_half_a_row(cluster):
    table = cluster.table("rows", 500)

    def write():
        for value in range(40):
            table[:] = value

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        while not writing.done():
            rows = table[:]
            assert (rows == rows[:, :1]).all()
        writing.result()


def test_files_back_a_table_over_half_of_the_budget_until_it_is_dropped(numbered_folder, tmp_path):
    def contents():
        return {path: path.read_bytes() for path in numbered_folder.rglob("*") if path.is_file()}

    before, files = contents(), tmp_path / "made" / "here"
    with gf.open(numbered_folder, servers=2, table_dir=files, memory=16 << 20) as graph:
        graph.table("small", 8)[:] = 1
        assert not any(processes.mappings(server, str(files)) for server in processes.servers())
        graph.drop_table("small")
        table = graph.table("rows", 4096)
        table[:] = 1
        for server in processes.servers():
            assert len(processes.mappings(server, str(files))) == 1
        (listed,) = processes.status(graph.address)["tables"]
        assert (listed["name"], listed["bytes"], listed["lost"]) == (
            "rows",
            listed["rows"] * 16384,
            False,
        )
        assert '"rows"' in processes.graphfeed("status", graph.address).stdout

        table.drop()
        for server in processes.servers():
            processes.wait_until(lambda server=server: not processes.mappings(server, str(files)))
        assert not graph.drop_table("rows")
        successor = graph.table("rows", 8)
        with pytest.raises(gf.TableLostError, match="dropped"):
            table[[0]]
        table.drop()
        assert not successor[:].any()
    assert os.listdir(files) == []
    assert contents() == before


def test_kept_rows_never_change_and_descriptors_stay_bounded(cluster):
    table, server = cluster.table("rows", 64), processes.private_server(0)
    table[:]
    before = [each.num_fds() for each in (psutil.Process(), server)]
    kept = []
    for value in range(100):
        table[:] = value
        kept.append(table[:])
    for process, count in zip((psutil.Process(), server), before, strict=True):
        assert process.num_fds() <= count + 30
    assert processes.mappings(server, "graphfeed-rows")
    cluster.close()
    assert [rows.unique().tolist() for rows in kept] == [[value] for value in range(100)]
    with pytest.raises(gf.InvalidArgumentError, match="closed"):
        table[[0]]


def test_a_server_lets_go_of_a_closed_trainers_memory(cluster):
    server = processes.private_server(0)
    with gf.connect(cluster.address) as graph:
        graph.table("rows", 64)[:] = 1
        assert processes.mappings(server, "graphfeed-rows")
    processes.wait_until(lambda: not processes.mappings(server, "graphfeed-rows"))


def test_a_server_without_partitions_passes_calls_on(numbered_folder):
    with jobs.standing_servers([numbered_folder] * 2) as standing:
        hosts = f"--hosts={','.join(standing.addresses)}"
        with (
            processes.served_by_hand(numbered_folder, hosts, "--no-parts") as (_, address),
            ranks.connected([address, standing.addresses[1]]) as (near, far),
        ):
            near.table("rows", 40)[:] = numbered_rows(ALL, 40)
            assert torch.equal(far.table("rows")[:], numbered_rows(ALL, 40))
            assert processes.status(address)["tables"] == []


def test_an_index_that_would_be_misread_is_refused(numbered, serve):
    table = numbered.table("rows", 4)
    with pytest.raises(gf.InvalidArgumentError, match="rows are taken whole"):
        table[3, 1] = 0.5
    with pytest.raises(gf.InvalidArgumentError, match="not a mask"):
        table[(ALL % 2).byte()] = 0.5
    assert not table[:].any()
    with pytest.raises(gf.InvalidArgumentError, match="have gaps"):
        serve(edges=([1000], [2**40])).table("rows", 4)[1000:1050]
