"""GRAPH.yaml and OGB's folders."""

import gzip

import numpy as np
import pytest
import torch

import graphfeed as gf
from support.partitioning import edges_of, fingerprint, partition, refusal, rows_of, succeed, write

SHOP = """
nodes:
  user:
    table: users.csv
    splits: {train_mask: train.txt}
  item:
    first_id: 1
    features:
      price: {files: prices.txt, skip_rows: 1}
edges:
  - relation: [user, buys, item]
    table:
      files: [buys-*.tsv]
      columns: [dst, src, amount]
    undirected: true
  - relation: [item, in, shelf]
    table: shelves.mtx
"""


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop").mkdir()
    files = {
        "graph_yaml": SHOP,
        "users_csv": "id,age\nbob,30\nann,20\n",
        "train_txt": "id\nbob\n",
        "prices_txt": "3\n1.5\n2.5\n3.5\n",
        "buys-1_tsv": "3\tann\t7\n",
        "buys-2_tsv": "1\tbob\t8\n",
        "shelves_mtx": "%%MatrixMarket matrix coordinate pattern general\n3 2 1\n3 2\n",
    }
    write(tmp_path / "shop", **files)
    return tmp_path


def test_a_typed_graph_from_yaml(shop):
    succeed(shop, "shop/graph.yaml")
    with gf.open(shop / "parts") as graph:
        assert [graph.num_nodes(kind) for kind in ("user", "item", "shelf")] == [2, 3, 2]
        assert graph.ids("user").decode([0, 1]) == ["ann", "bob"]
        assert graph.node_feature("age", "user")[:].tolist() == [20, 30]
        assert graph.node_feature("train_mask", "user")[:].tolist() == [False, True]
        assert graph.node_feature("price", "item")[[3, 1]].tolist() == [3.5, 1.5]
        assert edges_of(graph, "buys") == [[0, 1], [3, 1]]
        assert edges_of(graph, "rev_buys") == [[3, 1], [0, 1]]
        assert graph.edge_feature("amount", "rev_buys")[:].tolist() == [7, 8]
        assert edges_of(graph, "in") == [[3], [2]]
        assert len(graph.edge_types) == 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("splits:", "split:", 'line 5: there is no key "split" (valid: table,'),
        ("  item:", "  user:", 'line 6: "user" is given twice'),
        ("first_id: 1", "first_id: one", 'line 7: "one" is not a whole number'),
        ("skip_rows: 1", "header: maybe", 'line 9: header is "maybe"'),
        ("[user, buys, item]", "buys", "line 11: give relation: [source type,"),
        ("table: shelves.mtx", "src: shelves.mtx", "line 16: give either table, or src and dst"),
        ("first_id: 1", "first_id:", 'line 7: "first_id" has no value'),
        ("edges:", "---\nedges:", "it has 2 YAML documents"),
        ("    undirected", "   undirected", "it is not YAML"),
    ],
)
def test_a_mistake_in_yaml_has_its_line(shop, old, new, message):
    write(shop / "shop", graph_yaml=SHOP.replace(old, new))
    error = refusal(shop, "shop/graph.yaml")
    assert '"shop/graph.yaml": ' in error
    assert message in error


@pytest.mark.parametrize("path", ["../users.csv", "{shop}/users.csv", "link.csv", "../user*"])
def test_a_path_in_yaml_stays_in_its_folder(shop, path):
    (shop / "shop/users.csv").rename(shop / "users.csv")
    (shop / "shop/link.csv").symlink_to(shop / "users.csv")
    write(shop / "shop", graph_yaml=SHOP.replace("users.csv", path.format(shop=shop)))
    assert "leads out of this file's folder" in refusal(shop, "shop/graph.yaml")
    succeed(shop, "shop/graph.yaml", "--any-path")


def write_gzipped(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.csv.gz").write_bytes(gzip.compress(text.encode()))


def test_an_ogb_folder_as_text_and_as_arrays(tmp_path):
    splits = {"split/time/train": "0\n3\n", "split/time/valid": "1\n", "split/time/test": "2\n"}
    raw = {
        "raw/edge": "0,1\n1,2\n2,0\n",
        "raw/num-node-list": "4\n",
        "raw/node-feat": "0,1,2\n" + "0.5,1,1\n" * 3,
        "raw/node-label": "0\n1\n2\n3\n",
    }
    write_gzipped(tmp_path / "text", raw | splits)
    write_gzipped(tmp_path / "arrays", splits)
    (tmp_path / "arrays/raw").mkdir()
    feat = np.float32([[0, 1, 2], *[[0.5, 1, 1]] * 3])
    edges = [[0, 1, 2], [1, 2, 0]]
    np.savez(tmp_path / "arrays/raw/data", edge_index=edges, num_nodes_list=[4], node_feat=feat)
    np.savez(tmp_path / "arrays/raw/node-label", node_label=np.arange(4))

    masks = {"train_mask": [0, 3], "val_mask": [1], "test_mask": [2]}
    features = {name: np.isin(np.arange(4), ids) for name, ids in masks.items()}
    features = {"feat": feat, "label": np.arange(4), **features}
    gf.partition(tmp_path / "clean", edges=edges, node_features=features, undirected=True, parts=2)
    for source in ("text", "text/raw", "arrays"):
        succeed(tmp_path, source, "--undirected")
        assert fingerprint(tmp_path / "parts") == fingerprint(tmp_path / "clean")


def test_a_typed_ogb_folder(tmp_path):
    files = {
        "raw/num-node-dict": "author,paper\n3,2\n",
        "raw/triplet-type-list": "author,writes,paper\n",
        "raw/relations/author___writes___paper/edge": "0,1\n1,0\n",
        "raw/relations/author___writes___paper/edge_reltype": "4\n4\n",
        "raw/node-feat/paper/node_year": "2001\n2002\n",
        "raw/node-label/paper/node-label": "5\n6\n",
        "split/time/paper/train": "1\n",
    }
    write_gzipped(tmp_path / "mag", files)
    write_gzipped(tmp_path / "bad", files | {"raw/num-node-dict": "author,..\n3,2\n"})
    assert '".." cannot name a folder of the data set' in refusal(tmp_path, "bad")
    write_gzipped(
        tmp_path / "cut", files | {"raw/relations/author___writes___paper/num-edge-list": "3"}
    )
    assert "has 2 edges, and the data set declares 3" in refusal(tmp_path, "cut")
    succeed(tmp_path, "mag")
    with gf.open(tmp_path / "parts") as graph:
        assert graph.num_nodes("author") == 3
        assert edges_of(graph) == [[0, 1], [1, 0]]
        assert graph.edge_feature("reltype")[:].tolist() == [4, 4]
        rows = [
            graph.node_feature(name, "paper")[:].tolist()
            for name in ("year", "label", "train_mask")
        ]
        assert rows == [[2001, 2002], [5, 6], [False, True]]


def test_the_odd_files_of_an_ogb_folder(tmp_path):
    files = {
        "raw/edge": "0,1\n",
        "raw/num-node-list": "3\n",
        "raw/species": "9606\n9606\n3702\n",
        "raw/node-label": '1.0\n""\n0.0\n',
        "split/species/train": "2\n",
        "split/README": "",
    }
    write_gzipped(tmp_path / "proteins", files)
    succeed(tmp_path, "proteins")
    rows = [rows_of(tmp_path / "parts", name) for name in ("species", "label", "train_mask")]
    assert rows == [[9606, 9606, 3702], [1, None, 0], [False, False, True]]


WRITES = "author___writes___paper"


def check_authors_and_papers(folder):
    with gf.open(folder) as graph:
        assert (graph.num_nodes("author"), graph.num_nodes("paper")) == (5, 2)
        assert edges_of(graph, "writes") == [[0, 1, 3], [1, 0, 0]]
    assert rows_of(folder, "feat", owner="paper") == [[1, 0], [0, 1]]
    assert rows_of(folder, "label", owner="paper") == [None, 4]


def test_a_typed_ogb_folder_of_arrays(tmp_path):
    (raw := tmp_path / "set/raw").mkdir(parents=True)
    np.savez_compressed(raw / "num_nodes_dict", author=[5], paper=[2])
    np.savez_compressed(raw / "num_edges_dict", **{WRITES: [3]})
    np.savez_compressed(raw / "edge_index_dict", **{WRITES: [[0, 1, 3], [1, 0, 0]]})
    np.savez_compressed(raw / "edge_year", **{WRITES: [7, 8, 9]})
    np.savez_compressed(raw / "node_feat_dict", paper=np.eye(2))
    np.savez_compressed(raw / "node-label", paper=[np.nan, 4])
    gf.partition(tmp_path / "parts", tmp_path / "set")
    check_authors_and_papers(tmp_path / "parts")
    assert rows_of(tmp_path / "parts", "year", of_edges=True) == [7, 8, 9]


def test_the_layout_of_mag240m(tmp_path):
    for folder in (WRITES, "paper"):
        (tmp_path / "mag/processed" / folder).mkdir(parents=True)
    np.save(tmp_path / f"mag/processed/{WRITES}/edge_index.npy", [[0, 1, 3], [1, 0, 0]])
    np.save(tmp_path / "mag/processed/paper/node_feat.npy", np.eye(2, dtype=np.float16))
    np.save(tmp_path / "mag/processed/paper/node_label.npy", [np.nan, 4])
    torch.save({"paper": 2, "author": 5, "num_classes": 9}, tmp_path / "mag/meta.pt")
    torch.save({"train": np.array([1]), "valid": np.array([0])}, tmp_path / "mag/split_dict.pt")
    for source in ("mag", "mag/processed"):
        succeed(tmp_path, source)
        check_authors_and_papers(tmp_path / "parts")
        assert rows_of(tmp_path / "parts", "train_mask", owner="paper") == [False, True]
    write(tmp_path / "mag", split_dict_pt="cut short")
    assert "so the splits are left out" in partition(tmp_path, "mag").stderr
