"""`graphfeed import-dgl`, and launching from DGL's JSON."""

import contextlib
import fcntl
import json
import os
import pickle
import shutil
import struct
import subprocess

import numpy as np
import pytest
import torch

import graphfeed as gf
from support import dgl_folders, jobs, processes
from support.dgl_folders import FIXTURES, GRAPHBOLT, check_import, edit_config
from support.peers import run_peer
from support.processes import graphfeed
from support.quantized import decode

PEER_FORMS = ["one_typed", "one_untyped", "two_hops", "compressed", "all_layouts", "trainers"]


def imported(config, out, *flags):
    done = graphfeed("import-dgl", config, "--out", out, *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(config):
    out = config.parent.parent / "out"
    done = graphfeed("import-dgl", config, "--out", out)
    assert done.returncode == 1, done.stderr
    assert not out.exists()
    return done.stderr


@contextlib.contextmanager
def edited(path):
    data = bytearray(path.read_bytes())
    yield data
    path.write_bytes(data)


@pytest.mark.parametrize(
    "name", ["homo_2p", "hetero_4p", "hetero_2p_graphbolt", "tiny_coo", "tiny_csr", "tiny_csc"]
)
def test_a_graph_keeps_its_ids_features_and_assignment(tmp_path, name):
    imported(dgl_folders.config_of(FIXTURES / name), tmp_path / "out")
    check_import(tmp_path / "out", FIXTURES / name / "expected")


@pytest.mark.parametrize("name", ["hetero_2p_graphbolt", "tiny_coo"])
def test_graphbolts_files_alone(tmp_path, name):
    config = dgl_folders.copy(name, tmp_path)
    dgl_folders.keep_only_graphbolt(config)
    assert "2 read from GraphBolt's files" in imported(config, tmp_path / "out")
    check_import(tmp_path / "out", FIXTURES / name / "expected")


def test_edges_without_ids_are_numbered_afresh(tmp_path):
    config = dgl_folders.copy("tiny_csc", tmp_path)
    dgl_folders.keep_only_graphbolt(config)
    assert "numbered afresh" in imported(config, tmp_path / "out")
    check_import(tmp_path / "out", FIXTURES / "tiny_csc/expected", same_edge_ids=False)


def test_edges_without_ids_cannot_have_features(tmp_path):
    config = dgl_folders.copy("tiny_coo", tmp_path)
    dgl_folders.keep_only_graphbolt(config)
    dgl_folders.replace_member(
        config.parent / "part1" / GRAPHBOLT,
        "data.pkl",
        lambda data: data.replace(b"edge_attributes", b"else_attributes"),
    )
    assert f'part1/{GRAPHBOLT}": it has no edge IDs' in refusal(config)


@pytest.fixture(scope="module")
def peer_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dgl")
    run_peer("DGL", "dgl_partition_peer.py", folder, *PEER_FORMS)
    return folder


@pytest.mark.parametrize("form", PEER_FORMS)
def test_what_dgl_writes_today(peer_folder, tmp_path, form):
    config = peer_folder / form / "graph.json"
    imported(config, tmp_path / "out")
    check_import(tmp_path / "out", config.parent / "expected")
    if (config.parent / "part0" / GRAPHBOLT).exists():
        dgl_folders.keep_only_graphbolt(config)
        imported(config, tmp_path / "out")
        check_import(tmp_path / "out", config.parent / "expected")


def test_the_order_of_keys_and_the_place_of_empty_ranges_mean_nothing(tmp_path):
    def change(content):
        for key in ("ntypes", "etypes", "node_map", "edge_map"):
            content[key] = dict(reversed(content[key].items()))
        content["node_map"]["institution"][1] = [-1, -1]

    config = dgl_folders.copy("hetero_4p", tmp_path)
    edit_config(config, change)
    imported(config, tmp_path / "out")
    check_import(tmp_path / "out", FIXTURES / "hetero_4p/expected")


def test_the_layout_code_and_feature_keys_of_dgl_0_9(tmp_path):
    config = dgl_folders.copy("homo_2p", tmp_path)
    for part in config.parent.glob("part*"):
        with edited(part / "graph.dgl") as data:
            data[data.index(struct.pack("<Q", 0xDD2E60F0F6B4A127)) + 12] = 0
        with edited(part / "edge_feat.dgl") as data:
            data[24:47] = struct.pack("<Q", 9) + b"_E/weight"
    imported(config, tmp_path / "out")
    check_import(tmp_path / "out", FIXTURES / "homo_2p/expected")


def test_more_edges_than_fit_in_the_memory_bound(tmp_path):
    nodes, edges = 50_000, 9_000_000
    ids = np.arange(edges) * 1_000_003 % edges
    config = dgl_folders.write_untyped(tmp_path, nodes, ids % nodes, ids // 200, ids)
    # A child of this process would start with its peak.
    measure = """
        import resource, subprocess, sys
        subprocess.run(sys.argv[1:], check=True)
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
    """
    words = ["graphfeed", "import-dgl", config, "--out", tmp_path / "out", "--memory", "128M"]
    output = subprocess.check_output(processes.python_command(measure, *words), timeout=300)
    assert int(output.split()[-1]) < 128 * 1024
    some = torch.from_numpy(ids[:10_000])
    with gf.open(tmp_path / "out", num_samplers=1) as graph:
        sources, destinations = graph.find_edges(some)
    assert torch.equal(sources, some % nodes)
    assert torch.equal(destinations, some // 200)
    shutil.rmtree(tmp_path)


def test_features_can_be_narrowed(tmp_path):
    imported(FIXTURES / "homo_2p/homo_2p.json", tmp_path / "out", "--store-as", "feat=bfloat16")
    expected = torch.from_numpy(np.load(FIXTURES / "homo_2p/expected/_N.feat.npy"))
    with gf.open(tmp_path / "out", num_samplers=1) as graph:
        assert torch.equal(graph.node_feature("feat")[:], expected.bfloat16())


def test_features_can_be_stored_in_8_bits(tmp_path):
    imported(FIXTURES / "homo_2p/homo_2p.json", tmp_path / "out", "--store-as", "feat=8bit")
    features = {"feat": np.load(FIXTURES / "homo_2p/expected/_N.feat.npy")}
    gf.partition(
        tmp_path / "direct", edges=([0], [0]), node_features=features, store_as={"feat": "8bit"}
    )
    np.testing.assert_array_equal(
        decode(tmp_path / "out", "feat"), decode(tmp_path / "direct", "feat")
    )


@pytest.mark.parametrize(
    "file",
    [
        "graph.json",
        "part0/graph.dgl",
        f"part1/{GRAPHBOLT}",
        "part1/node_feat.dgl",
        "part0/edge_feat.dgl",
        "node_mapping.pt",
    ],
)
def test_a_file_that_is_cut_short_or_missing_is_named(tmp_path, file):
    config = dgl_folders.copy("tiny_coo", tmp_path)
    (config.parent / "part1/graph.dgl").unlink()
    (config.parent / "part0" / GRAPHBOLT).unlink()
    edit_config(config, lambda content: content["part-0"].pop("part_graph_graphbolt"))
    path = config.parent / file
    whole = path.read_bytes()
    for size in (len(whole) * 9 // 10, len(whole) // 2, 10, 0):
        path.write_bytes(whole[:size])
        assert str(path) in refusal(config)
    if file != "node_mapping.pt":
        path.unlink()
        assert f'{path}": No such file' in refusal(config)


@pytest.mark.parametrize(
    ("name", "column", "position", "value", "cause"),
    [
        ("homo_2p", "edges", 5, 4, "it lacks edge 5"),
        ("homo_2p", "edges", -1, 4, "it repeats an edge"),
        ("homo_2p", "nodes", 5, 4, "it has node 4 twice"),
        ("homo_2p", "nodes", 5, 150, "it lacks node 5"),
        ("homo_2p", "nodes", -1, 200, "it has node 200, and the graph has 200"),
        ("homo_2p", "rows", 7, 10**6, "edge 7 has the local node 1000000"),
        ("homo_2p", "columns", 7, 100, "ends at a node of another type or partition"),
        ("hetero_4p", "rows", 0, 30, "starts at a node of another type"),
        ("tiny_csr", "rows", 1, 10**6, "offsets do not rise"),
        ("tiny_csr", "edges", 0, 1, "must come first, in order"),
        ("tiny_csc", "order", 0, 10**6, "it lacks edge"),
    ],
)
def test_wrong_structure_is_refused(tmp_path, name, column, position, value, cause):
    config = dgl_folders.copy(name, tmp_path)
    path = config.parent / "part0/graph.dgl"
    with edited(path) as data:
        dgl_folders.graph_columns(data)[column][position] = value
    message = refusal(config)
    assert str(path) in message
    assert cause in message


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        ("homo_2p/part1/edge_feat.dgl", "part0/edge_feat.dgl", "has 508 rows"),
        ("tiny_csc/part0/edge_feat.dgl", "part1/edge_feat.dgl", 'lacks "_N:_E:_N/weight"'),
        ("homo_2p/part1/graph.dgl", "part0/graph.dgl", "it lacks node"),
        ("homo_2p/part0/node_feat.dgl", "part0/graph.dgl", "a file of DGL's graphs"),
        ("tiny_coo/node_mapping.pt", "node_mapping.pt", "is not a type in the JSON"),
    ],
)
def test_a_file_from_elsewhere_is_refused(tmp_path, source, target, cause):
    config = dgl_folders.copy("homo_2p", tmp_path)
    shutil.copy(FIXTURES / source, config.parent / target)
    message = refusal(config)
    assert target in message
    assert cause in message


def test_a_changed_byte_in_graphbolts_arrays_is_noticed(tmp_path):
    config = dgl_folders.copy("hetero_2p_graphbolt", tmp_path)
    dgl_folders.keep_only_graphbolt(config)
    with edited(config.parent / "part0" / GRAPHBOLT) as data:
        data[data.index(b"data/2") + 1000] ^= 1
    assert "CRC error" in refusal(config)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"num_parts": 3}, "for each of the 3 partitions"),
        ({"num_parts": -1}, '"num_parts" is not a whole number'),
        ({"num_edges": 999}, '"num_edges" is 999, and "edge_map" covers 1000'),
        ({"node_map": {"_N": [[0, 100], [101, 201]]}}, "those before it end at 100"),
        ({"ntypes": {"_N": 0, "other": 0}}, "have the same number"),
        ({"part-1": {}}, '"part-1": it has no "part_graph"'),
        ({"node_map": "/data/node_map.npy"}, "from before DGL 1.0"),
        ({"etypes": {"_E": 0}, "edge_map": {"_E": [[0, 492], [492, 1000]]}}, "upgrade the file"),
    ],
)
def test_a_wrong_or_old_json_is_refused(tmp_path, change, cause):
    config = dgl_folders.copy("homo_2p", tmp_path)
    edit_config(config, lambda content: content.update(change))
    message = refusal(config)
    assert str(config) in message
    assert cause in message


@pytest.mark.parametrize("key", ["node_feats", "part_graph"])
@pytest.mark.parametrize("way", ["{root}/outside", "../outside", "part0/../../outside"])
def test_a_path_cannot_leave_the_folder(tmp_path, key, way):
    config = dgl_folders.copy("homo_2p", tmp_path)
    shutil.copy(config.parent / json.loads(config.read_text())["part-0"][key], tmp_path / "outside")
    edit_config(config, lambda content: content["part-0"].update({key: way.format(root=tmp_path)}))
    assert "a relative path within the JSON's folder" in refusal(config)


def test_a_link_to_another_disk_is_followed_only_on_request(tmp_path):
    config = dgl_folders.copy("homo_2p", tmp_path)
    (config.parent / "part1").symlink_to((config.parent / "part1").rename(tmp_path / "disk"))
    assert "out of this file's folder" in refusal(config)
    assert "1000 edges, features" in imported(config, tmp_path / "out", "--any-path")


@pytest.mark.parametrize("file", [f"part0/{GRAPHBOLT}", "node_mapping.pt"])
def test_a_pickle_is_never_run(tmp_path, file):
    trace = tmp_path / "ran"

    class Hostile:
        def __reduce__(self):
            return os.mkdir, (str(trace),)

    hostile = pickle.dumps(Hostile(), protocol=2)
    pickle.loads(hostile)
    trace.rmdir()
    config = dgl_folders.copy("tiny_coo", tmp_path)
    dgl_folders.keep_only_graphbolt(config)
    dgl_folders.replace_member(config.parent / file, "data.pkl", lambda _: hostile)
    assert file in refusal(config)
    assert not trace.exists()


@pytest.fixture
def config(tmp_path, monkeypatch):
    """Is named graph.json, as Graphfeed's manifest is."""
    monkeypatch.chdir(tmp_path)
    return dgl_folders.copy("tiny_csr", tmp_path)


def launch_words(config, *flags, command="launch"):
    return [command, "--part_config", config, "--num_trainers", 1, *flags, "--", "true"]


def converts(config, *flags, **options):
    done = graphfeed(*launch_words(config, *flags, **options))
    assert done.returncode == 0, done.stderr
    return "converting" in done.stderr


def test_a_launch_converts_once_and_again_after_a_change(config):
    folder = config.with_suffix(".graphfeed")
    assert converts(config)
    check_import(folder, config.parent / "expected")
    manifest = (folder / "graph.json").read_text()
    assert not converts(config)
    assert not converts(config, command="host")
    assert (folder / "graph.json").read_text() == manifest

    with edited(config.parent / "part1/edge_feat.dgl") as data:
        data[-8:] = struct.pack("<d", 42)
    assert converts(config, command="host")
    with gf.open(folder, num_samplers=1) as graph:
        assert graph.edge_feature("weight")[[15]].tolist() == [42]

    shutil.rmtree(folder)
    assert converts(config)


@pytest.mark.parametrize("was_converted", [False, True])
def test_a_launch_replaces_only_its_own_conversion(config, was_converted):
    folder = config.with_suffix(".graphfeed")
    assert not was_converted or converts(config)
    gf.partition(folder, edges=([0], [1]), parts=1)
    manifest = (folder / "graph.json").read_text()
    done = graphfeed(*launch_words(config))
    assert done.returncode == 1
    assert f'will not replace "{folder}"' in done.stderr
    assert (folder / "graph.json").read_text() == manifest


def test_hosts_that_start_together_share_one_conversion(config):
    hosts = jobs.loopback_hosts(2)
    with contextlib.ExitStack() as stack:
        with open(config.with_suffix(".graphfeed.stamp"), "w") as stamp:
            fcntl.flock(stamp, fcntl.LOCK_EX)
            started = []
            for rank in range(2):
                words = launch_words(config, "--hosts", hosts, "--host-rank", rank, command="host")
                host = processes.started(["graphfeed", *words], stderr=subprocess.PIPE)
                started.append(stack.enter_context(host))
                assert any("waiting for another process" in line for line in started[-1].stderr)
        errors = "".join(host.stderr.read() for host in started)
        assert [host.wait() for host in started] == [0, 0], errors
    assert errors.count("converting") == 1


@pytest.mark.parametrize("copies", [False, True])
def test_a_dry_run_converts_nothing(config, tmp_path, copies):
    before = set(tmp_path.rglob("*"))
    done = graphfeed(*launch_words(config, "--dry-run", *(["--copy-from", config] * copies)))
    assert "would first convert" in done.stderr
    assert "  partitions 0, 1\n" in done.stdout
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.skipif(not shutil.which("rsync"), reason="needs rsync")
def test_a_conversion_can_be_sent_to_the_hosts(config, tmp_path):
    assert converts(tmp_path / "sent", "--copy-from", config)
    check_import(tmp_path / "sent", config.parent / "expected")


def test_a_source_that_cannot_be_written_to(config, tmp_path):
    # Root, too, then needs permission.
    humble = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    config.parent.chmod(0o555)
    words = [*humble, "graphfeed", *map(str, launch_words(config))]
    done = subprocess.run(words, capture_output=True, text=True, timeout=60, check=False)
    assert "Permission denied; name a folder elsewhere with --import-to" in done.stderr
    assert converts(config, "--import-to", "cache/parts/")
    assert not converts(config, "--import-to", "cache/parts")
    assert not list(config.parent.glob("*.graphfeed*"))
    assert graphfeed("verify", tmp_path / "cache/parts").returncode == 0
