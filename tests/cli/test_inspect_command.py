"""`graphfeed inspect`: its figures against NumPy's, and its estimates against real loaders."""

import html.parser
import itertools
import json
import os
import re
import shlex

import numpy as np
import pytest
import torch

import graphfeed as gf
from support import graphs
from support.folders import copy_without, edited_array, edited_json, replace_array
from support.processes import graphfeed
from synthetic_graph import generate

CITES, WRITES = ("paper", "cites", "paper"), ("author", "writes", "paper")
EMPTY = ("paper", "cites", "author")
PARTS = 4


def text(*arguments):
    done = graphfeed("inspect", *arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def inspect(*arguments):
    return json.loads(text(*arguments, "--json"), parse_constant=pytest.fail)


def column(items, key):
    return [item[key] for item in items]


class Library:
    """Papers with sparse IDs and authors with strings. Edges are kept as rows of the ID lists."""

    def __init__(self, folder):
        rng = np.random.default_rng(0)
        self.folder = folder
        self.ids = {
            "paper": rng.choice(2**40, 300, replace=False),
            "author": np.array([f"author {i}" for i in rng.permutation(90)]),
        }
        self.owners = {kind: rng.integers(PARTS, size=len(ids)) for kind, ids in self.ids.items()}
        self.rows = {
            relation: [
                (rng.random(count) ** 3 * len(self.ids[kind])).astype(int) for kind in relation[::2]
            ]
            for relation, count in {CITES: 2000, WRITES: 500, EMPTY: 0}.items()
        }
        self.features = {
            "x": rng.standard_normal((300, 2, 3)).astype(np.float32),
            "train_mask": rng.random(300) < 0.5,
            "held_out": (rng.random(300) < 0.2).astype(np.uint8) * 7,
        }
        self.weights = rng.integers(-100, 100, 500, dtype=np.int8)
        gf.partition(
            folder,
            edges={
                key: tuple(self.ids[key[2 * end]][rows[end]] for end in (0, 1))
                for key, rows in self.rows.items()
            },
            node_ids=self.ids,
            node_features={"paper": self.features, "author": {"x": np.ones((90, 5), np.float16)}},
            edge_features={WRITES: {"weight": self.weights}},
            assignment=self.owners,
            parts=PARTS,
        )

    def traffic(self):
        counts = np.zeros((PARTS, PARTS), int)
        for (source, _, destination), (tails, heads) in self.rows.items():
            np.add.at(counts, (self.owners[destination][heads], self.owners[source][tails]), 1)
        return counts

    def node(self, kind, row):
        ids, strings = self.ids[kind], kind == "author"
        return {
            "type": kind,
            "id": sorted(ids).index(ids[row]) if strings else ids[row],
            "string": ids[row] if strings else None,
            "partition": self.owners[kind][row],
        }

    def neighbors(self, relation, end, row):
        """Those at the other end of the edges that have `row` at `end`."""
        rows, kind = self.rows[relation], relation[2 * (1 - end)]
        edges = np.flatnonzero(rows[end] == row)
        return [{**self.node(kind, rows[1 - end][edge]), "edge_id": edge} for edge in edges]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return Library(tmp_path_factory.mktemp("library") / "parts")


def test_partitions_are_measured_as_numpy_does(library):
    report = inspect(library.folder)
    traffic = library.traffic()
    papers = library.owners["paper"]
    expected = {
        "nodes": np.bincount(np.concatenate(list(library.owners.values()))),
        "edges": traffic.sum(axis=1),
        "training_nodes": np.bincount(papers[library.features["train_mask"]]),
        "bytes": np.array(
            [
                sum(path.stat().st_size for path in library.folder.glob(f"part{part}/*.bin"))
                for part in range(PARTS)
            ]
        ),
    }
    for key, values in expected.items():
        assert column(report["partitions"], key) == values.tolist()
        assert report["imbalance"][key] == pytest.approx(values.max() / values.mean())
    cut = traffic.sum(axis=1) - traffic.diagonal()
    assert column(report["partitions"], "cut_edges") == cut.tolist()
    assert report["traffic"] == {"group_size": 1, "edges": traffic.tolist()}
    assert report["cut_share"] == pytest.approx(cut.sum() / 2500)
    assert (report["nodes"], report["edges"], report["random_cut_share"]) == (390, 2500, 0.75)

    other = inspect(library.folder, "--train-mask", "held_out")["partitions"]
    held_out = np.bincount(papers[library.features["held_out"] > 0])
    assert column(other, "training_nodes") == held_out.tolist()
    nodes, edges = expected["nodes"][2], expected["edges"][2]
    assert re.search(rf"\n2 +{nodes} +{edges:,} .* {cut[2] / edges:.1%}\n", text(library.folder))


def test_the_schema_and_degrees(library):
    report = inspect(library.folder)
    assert column(report["node_types"], "string_ids") == [False, True]
    assert report["node_types"][0]["features"][0] == {
        "name": "x",
        "dtype": "float32",
        "row_shape": [2, 3],
        "categories": None,
    }
    reached = np.union1d(library.rows[CITES][1], library.rows[WRITES][1])
    assert column(report["node_types"], "nodes_without_in_edges") == [300 - len(reached), 90]
    for found, (relation, (_, heads)) in zip(
        report["relations"], library.rows.items(), strict=True
    ):
        assert (tuple(found["relation"]), found["edges"]) == (relation, len(heads))
        degrees = np.bincount(heads, minlength=len(library.ids[relation[2]]))
        figures = found["in_degree"]
        quantiles = np.quantile(degrees, [0, 0.5, 0.99, 1], method="inverted_cdf")
        assert [figures[key] for key in ("min", "median", "p99", "max")] == quantiles.tolist()
        assert figures["mean"] == pytest.approx(degrees.mean())
        assert figures["max_node"] == (
            library.node("paper", degrees.argmax()) if len(heads) else None
        )
        bins = np.bincount([int(degree).bit_length() for degree in degrees])
        assert figures["histogram"] == [
            {"min": 2**i // 2, "max": 2**i - 1, "nodes": nodes} for i, nodes in enumerate(bins)
        ]


@pytest.mark.parametrize(("kind", "row"), [("paper", 3), ("paper", 299), ("author", 1)])
def test_a_node_has_its_owner_neighbors_and_features(library, kind, row):
    arguments = (library.folder, "--type", kind, "--node", library.ids[kind][row])
    found = inspect(*arguments, "--limit", 10_000)
    assert found.items() >= library.node(kind, row).items()
    if kind == "paper":
        assert found["features"] == {
            name: rows[row].ravel().tolist() if rows.ndim > 1 else rows[row]
            for name, rows in library.features.items()
        }
    for key, end in (("in_edges", 1), ("out_edges", 0)):
        relations = [relation for relation in library.rows if relation[2 * end] == kind]
        for listed, relation in zip(found[key], relations, strict=True):
            expected = library.neighbors(relation, end, row)
            assert (tuple(listed["relation"]), listed["degree"]) == (relation, len(expected))
            assert sorted(listed["neighbors"], key=lambda each: each["edge_id"]) == expected
        for short, whole in zip(inspect(*arguments, "--limit", 2)[key], found[key], strict=True):
            assert short == {**whole, "neighbors": whole["neighbors"][:2]}
    shown = text(*arguments, "--limit", 10_000)
    for each in library.neighbors(WRITES, 1, row) if kind == "paper" else []:
        assert re.search(rf'\n"{each["string"]}" +{each["partition"]} +{each["edge_id"]}\n', shown)


def test_an_edge_is_found_wherever_it_can_be(library, tmp_path):
    folder = copy_without(library.folder, tmp_path / "parts", 1, 3)
    tails, heads = library.rows[WRITES]
    # An edge for each owner, in each partition's run of IDs.
    cases = {(edge // 125, library.owners["paper"][heads[edge]]): edge for edge in range(500)}
    assert len(cases) == 16
    for (run, owner), edge in cases.items():
        here = owner % 2 == 0
        assert inspect(folder, "--relation", "writes", "--edge", edge) == {
            "relation": list(WRITES),
            "id": edge,
            "partition": owner if here or run % 2 == 0 else None,
            "source": library.node("author", tails[edge]) if here else None,
            "destination": library.node("paper", heads[edge]) if here else None,
            "features": {"weight": library.weights[edge]} if here else None,
            "absent_partitions": [1, 3],
        }
    shown = text(library.folder, "--relation", ":".join(WRITES), "--edge", 7)
    assert f'"{library.ids["author"][tails[7]]}", in partition' in shown
    assert re.search(rf'"weight" +{library.weights[7]}\n', shown)


def test_values_of_every_dtype_and_categories(tmp_path):
    floats = [1.5, -0.1, 6e-8, 65504, float("inf"), float("-inf"), float("nan")]
    features = {
        str(dtype): torch.tensor([floats], dtype=dtype)
        for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64)
    }
    for dtype in map("".join, itertools.product("iu", "1248")):
        features[dtype] = np.array([[np.iinfo(dtype).min, np.iinfo(dtype).max]], dtype)
    gf.partition(tmp_path, edges=([0], [0]), node_features={"kind": [[1, 0, -1]], **features})
    with edited_json(tmp_path / "graph.json") as manifest:
        manifest["node_types"][0]["features"][0]["categories"] = ["cat", "dog"]

    found = inspect(tmp_path, "--node", 0)["features"]
    assert found.pop("kind") == ["dog", "cat", -1]
    assert found == {
        name: [value if np.isfinite(float(value)) else str(value) for value in rows[0].tolist()]
        for name, rows in features.items()
    }
    assert inspect(tmp_path)["node_types"][0]["features"][0]["categories"] == ["cat", "dog"]
    assert '2: "cat", "dog"' in text(tmp_path)


def test_a_host_with_some_partitions_says_which_are_absent(library, tmp_path):
    folder = copy_without(library.folder, tmp_path / "some", 1, 2)
    whole, report = inspect(library.folder), inspect(folder, "--fanouts", 3, "--batch-size", 8)
    unknown = {"cut_edges": None, "training_nodes": None}
    assert report["absent_partitions"] == [1, 2]
    assert report["partitions"] == [
        each | unknown if each["partition"] in (1, 2) else each for each in whole["partitions"]
    ]
    traffic = library.traffic()
    assert report["traffic"]["edges"] == [traffic[0].tolist(), None, None, traffic[3].tolist()]
    assert report["cut_share"] == pytest.approx(
        1 - traffic.diagonal()[::3].sum() / traffic[::3].sum()
    )
    assert column(report["batch"]["by_host"], "host") == [0, 3]
    shown = text(folder, "--fanouts", "3,3")
    assert "Partitions not on this host: 1 to 2." in shown
    assert "Sizes are too low" in shown

    away = library.ids["paper"][library.owners["paper"] == 1][0]
    node = inspect(folder, "--type", "paper", "--node", away)
    assert (node["partition"], node["features"], node["in_edges"]) == (1, None, None)

    bare = copy_without(library.folder, tmp_path / "none", *range(PARTS))
    assert inspect(bare, "--html", tmp_path / "page.html")["cut_share"] is None
    assert "no host has" in graphfeed("inspect", bare, "--fanouts", 3).stderr


def rings(**changes):
    """Four rings of 500 nodes, one to a partition, with nothing to warn of."""
    nodes = np.arange(2000)
    return {
        "edges": (nodes, nodes // 500 * 500 + (nodes + 1) % 500),
        "assignment": nodes // 500,
        "parts": 4,
        **changes,
    }


NODES = np.arange(2000)
TAILS, HEADS = rings()["edges"]


@pytest.mark.parametrize(
    ("changes", "codes", "advice"),
    [
        ({"node_features": {"train_mask": NODES % 2 == 0}}, [], ""),
        ({"assignment": NODES * 0, "parts": 1}, [], ""),
        ({"assignment": NODES % 4}, ["cut_near_random"], "--parts 4 --method metis"),
        ({"parts": 5}, ["empty_partitions"], "--parts 4 --out"),
        (
            {"assignment": NODES // 1500, "parts": 2},
            ["node_imbalance", "edge_imbalance"],
            "--parts 2 --method metis",
        ),
        (
            {"node_features": {"train_mask": NODES < 600}},
            ["training_imbalance"],
            "--train-mask train_mask",
        ),
        ({"node_features": {"train_mask": NODES < 0}}, ["no_training_nodes"], "--train-mask"),
        ({"node_features": {"it's": NODES / 2}}, ["float64_feature"], "--store-as it's=float32"),
        ({"edges": (TAILS[::2], HEADS[::2])}, ["no_in_edges"], "--undirected"),
        ({"edges": (TAILS[:0], HEADS[:0])}, ["empty_relation", "no_in_edges"], ""),
        (
            {"edges": (np.r_[TAILS, [1] * 1000], np.r_[HEADS, [0] * 1000])},
            ["edge_imbalance", "hub"],
            "max_batch_bytes",
        ),
    ],
)
def test_warnings_say_what_to_do(tmp_path, changes, codes, advice):
    folder = tmp_path / "my parts"
    gf.partition(folder, **rings(**changes))
    warnings = inspect(folder)["warnings"]
    assert sorted(column(warnings, "code")) == sorted(codes)
    shown = text(folder)
    assert all(each["message"] in shown and each["advice"] in shown for each in warnings)
    if warnings:
        assert advice in " ".join(shlex.split(warnings[-1]["advice"]))
    for command in re.findall(r"`(graphfeed partition .*)`", shown):
        assert shlex.split(command)[2] == str(folder)


def test_a_large_float32_feature_could_be_halved(tmp_path):
    gf.partition(tmp_path, edges=([0], [0]), node_features={"x": np.ones((1, 1), np.float32)})
    with edited_json(tmp_path / "graph.json") as manifest:
        manifest["node_types"][0]["features"][0]["row_shape"] = [2**26]
    os.truncate(tmp_path / "part0/nodes0.feature0.bin", 2**28)
    (warning,) = inspect(tmp_path)["warnings"]
    assert warning["code"] == "large_float32_feature"
    assert "--store-as x=float16" in warning["advice"]


def test_wide_indexes_change_only_the_bytes(library, tmp_path):
    folder = copy_without(library.folder, tmp_path / "parts")
    with edited_json(folder / "graph.json") as manifest:
        manifest["index_bytes"] = 8
    for path in [*folder.glob("nodes*.by_id.bin"), *folder.glob("*/*.sources.bin")]:
        replace_array(folder, str(path.relative_to(folder)), np.fromfile(path, "u4").astype("u8"))
    assert graphfeed("verify", folder).returncode == 0
    narrow, wide = (inspect(each, "--fanouts", "-1,2") for each in (library.folder, folder))
    assert wide["bytes"] == narrow["bytes"] + 4 * 2500
    assert (wide["traffic"], wide["batch"]) == (narrow["traffic"], narrow["batch"])
    node = ("--type", "paper", "--node", library.ids["paper"][0])
    assert inspect(folder, *node) == inspect(library.folder, *node)


def real_means(graph, host, seeds, **options):
    """Of the batches that the estimate for this host claims to have sampled."""

    def total(value, axis):
        return sum(each.shape[axis] for each in (value.values() if graph.typed else [value]))

    steps = host["sampled_batches"]
    with graph.node_loader(seeds, shuffle=True, rank=host["host"], **options) as loader:
        figures = [
            (
                total(batch.node_ids, 0),
                sum(total(hop.edge_index, 1) for hop in batch.hops),
                graphs.tensor_bytes(batch),
            )
            for batch in itertools.islice(loader, steps)
        ]
        return np.mean(figures, axis=0), loader.stats()


@pytest.mark.parametrize("layout", ["subgraph", "blocks"])
def test_typed_estimates_are_the_loaders_own_batches(library, layout):
    flags = ("--fanouts", "3,0,-1", "--batch-size", 10, "--layout", layout, "--hosts", 3)
    estimate = inspect(library.folder, *flags)["batch"]
    assert (estimate["features"], estimate["seeds"], len(estimate["by_host"])) == (["x"], 10, 3)
    options = {"fanouts": [3, 0, -1], "batch_size": 10, "layout": layout, "world_size": 3}
    features = {"paper": ["x"], "author": ["x"]}
    with gf.open(library.folder) as graph:
        for host in estimate["by_host"]:
            means, _ = real_means(graph, host, "train_mask", features=features, **options)
            assert [host["nodes"], host["edges"], host["bytes"]] == pytest.approx(means)


def test_the_suggested_cache_hits_as_estimated(tmp_path):
    data = generate(nodes=8000, degree=12, width=32, classes=8, signal=1)
    features = {"feat": data.feat, "other": data.feat[:, :3], "train_mask": data.train_mask}
    gf.partition(tmp_path, edges=(data.src, data.dst), node_features=features, parts=4)
    flags = ("--fanouts", "5,4", "--batch-size", 16, "--features", "feat", "--hosts", 2)
    estimate = inspect(tmp_path, *flags)["batch"]
    shares = {each["cache_memory"]: each["hit_share"] for each in estimate["cache"]}
    suggested = estimate["suggested_cache_memory"]
    assert shares[suggested // 2] < 0.8 <= shares[suggested]
    assert shares[max(shares)] == 1
    assert f"--cache-memory {suggested // 1024}K\n" in text(tmp_path, *flags)

    host = estimate["by_host"][0]
    options = {"fanouts": [5, 4], "batch_size": 16, "features": ["feat"], "world_size": 2}
    for cache in [
        each for each in host["cache"] if each["cache_memory"] in (suggested, suggested // 8)
    ]:
        with gf.open(tmp_path, servers=2, cache_memory=cache["cache_memory"]) as graph:
            (nodes, _, _), stats = real_means(graph, host, "train_mask", **options)
            remote = (stats.cached_rows + stats.remote_rows) / stats.batches
            assert host["remote_share"] == pytest.approx(remote / nodes)
            assert host["remote_feature_bytes"] == pytest.approx(remote * 32 * 4)
            assert cache["hit_share"] == pytest.approx(stats.cached_rows / stats.batches / remote)

            # A few batches must also speak for the whole epoch.
            epoch = {**host, "sampled_batches": data.train_mask.sum() // 32}
            means, _ = real_means(graph, epoch, "train_mask", **options)
            assert estimate["bytes"] == pytest.approx(means[2], rel=0.1)


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}
        assert not re.search(r"\b(nan|inf)\b", str(attrs))

    def handle_data(self, data):
        self.text += data


def test_names_stay_text(tmp_path):
    name = "<script>&lt;`\x1b[2J\x9b\n" + "é" * 200
    folder = tmp_path / "<img src=x>"
    gf.partition(
        folder,
        edges={(name, name, name): ([name], [name])},
        node_ids={name: [name]},
        node_features={name: {name: np.ones(1), "m" + name: np.ones(1, bool)}},
    )
    with edited_json(folder / "graph.json") as manifest:
        manifest["graph_id"] = name
        manifest["node_types"][0]["features"][1]["categories"] = [name]
    whole = ("--train-mask", "m" + name, "--fanouts", 2, "--html", tmp_path / "page.html")
    for mode in (whole, ("--node", name), ("--edge", 0)):
        shown = text(folder, *mode)
        assert "<script>&lt;`\\x1b[2J\\u009b\\x0a" in shown
        assert shown.replace("\n", "").isprintable()
        assert text(folder, *mode, "--json")[:-1].isprintable()
    assert inspect(folder, "--node", name)["string"] == name
    assert graphfeed("inspect", folder, "--type", "x", "--node", 0).stderr[:-1].isprintable()

    page = Page(tmp_path / "page.html")
    assert not {"script", "img", "link"} & set(page.tags)
    assert not {"src", "href"} & page.attributes
    assert '"<script>&lt;`\\x1b' in page.text
    assert "<img src=x>" in page.text


def test_many_partitions_are_grouped(tmp_path):
    rng = np.random.default_rng(0)
    edges, owners = rng.integers(1000, size=(2, 5000)), rng.integers(130, size=1000)
    gf.partition(tmp_path / "parts", edges=tuple(edges), assignment=owners, parts=130)
    report = inspect(tmp_path / "parts", "--html", tmp_path / "page.html")
    traffic = np.zeros((44, 44), int)
    np.add.at(traffic, tuple(owners[edges[::-1]] // 3), 1)
    assert report["traffic"] == {"group_size": 3, "edges": traffic.tolist()}
    assert report["cut_share"] == pytest.approx(np.not_equal(*owners[edges]).mean())

    page, nodes = Page(tmp_path / "page.html"), np.bincount(owners)
    assert page.tags.count("svg") == 5
    assert f"from 3 to 5 into 129: {traffic[43, 1]} edges" in page.text
    assert f"0 to 2: {nodes[:3].min()} to {nodes[:3].max()}" in page.text


def test_damage_is_never_a_crash_and_names_its_file(library, tmp_path):
    folder = copy_without(library.folder, tmp_path / "parts")
    modes = [
        ("--fanouts", "3,3"),
        ("--type", "author", "--node", library.ids["author"][0]),
        ("--relation", "writes", "--edge", 0),
    ]
    noticed = set()
    for path in [*folder.glob("nodes*.bin"), *folder.glob("part0/edges1.*.bin")]:
        name, intact = str(path.relative_to(folder)), path.read_bytes()
        with edited_array(folder, name, "u1") as array:
            array[:] = 0x7F
        for mode in modes:
            done = graphfeed("inspect", folder, *mode)
            assert done.returncode in (0, 1)
            if done.returncode == 1:
                assert name in done.stderr
                noticed.add(name.split(".")[1])
        path.write_bytes(intact)
    assert noticed >= {"ids", "by_id", "strings", "string_offsets", "offsets", "sources"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--train-mask x", 'no node mask "x" (valid: "train_mask", "held_out")'),
        ("--node 5", "--type: the graph has several node types"),
        ("--node 5 --type paper", 'there is no "paper" node "5" (valid: 300 IDs from'),
        ("--node 5 --type author", 'there is no "author" node "5"'),
        ("--edge 0 --relation cites", "is ambiguous"),
        ("--edge 500 --relation writes", "(valid: 0 to 499)"),
        ("--edge 0 --relation paper:cites:author", "(valid: none)"),
        ("--type paper", "--type needs --node or --fanouts"),
        ("--fanouts 3,-2", "--fanouts has -2"),
        ("--fanouts 3 --batch-size 0", "--batch-size is 0"),
        ("--fanouts 3 --layout tree", '--layout is "tree"'),
        ("--fanouts 3 --features x,y", 'no node feature "y"'),
        ("--fanouts 3 --hosts 5", "--hosts is 5"),
        ("--batch-size 3", "requires --fanouts"),
        ("--html missing/page.html", 'cannot write "missing/page.html"'),
    ],
)
def test_mistakes_are_named(library, tmp_path, arguments, message):
    done = graphfeed("inspect", library.folder, *arguments.split(), cwd=tmp_path)
    assert (done.returncode > 0, done.stdout) == (True, "")
    assert message in done.stderr
