"""Run as a script in DGL's own environment: partitions generated graphs in many ways.

    dgl_partition_peer.py FOLDER FORM...

Each form gets a folder like those of tests/data/distdgl. What is in its expected/ comes from the
graph and the ID maps that DGL returns, not from DGL's files.
"""

import dataclasses
import json
import sys
from pathlib import Path

import dgl
import numpy as np
import torch

RELATIONS = [("user", "buys", "item"), ("item", "likes", "user"), ("user", "likes", "user")]


@dataclasses.dataclass
class Form:
    typed: bool
    parts: int
    options: dict
    nodes: int = 300
    edge_features: bool = True
    original_ids: str = ""  # "graphstorm" or "pipeline"


GRAPHBOLT = {"use_graphbolt": True}
FORMS = {
    "tiny_coo": Form(True, 2, GRAPHBOLT, nodes=6, original_ids="graphstorm"),
    "tiny_csr": Form(False, 2, {"graph_formats": ["csr"]}, nodes=8, original_ids="pipeline"),
    "tiny_csc": Form(
        True,
        2,
        GRAPHBOLT | {"graph_formats": ["csc"], "num_hops": 2, "store_eids": False},
        nodes=6,
        edge_features=False,
    ),
    "one_typed": Form(True, 1, GRAPHBOLT, original_ids="pipeline"),
    "one_untyped": Form(False, 1, {"graph_formats": ["csc"]}, original_ids="graphstorm"),
    "two_hops": Form(False, 3, GRAPHBOLT | {"num_hops": 2}),
    "compressed": Form(True, 4, GRAPHBOLT | {"num_hops": 2, "graph_formats": ["csr", "csc"]}),
    "all_layouts": Form(True, 3, {"graph_formats": ["coo", "csr", "csc"]}),
    "trainers": Form(True, 2, {"part_method": "metis", "num_trainers_per_machine": 2}),
}


def generate(form):
    relations = RELATIONS if form.typed else [("_N", "_E", "_N")]
    counts = {"user": form.nodes, "item": form.nodes - 1} if form.typed else {"_N": form.nodes}
    size = 2 * form.nodes
    # Before 2.5, DGL fails if a partition has no edge of some relation.
    edges = {
        (source, name, kind): (
            torch.randint(counts[source], (size,)),
            torch.randperm(size) % counts[kind],
        )
        for source, name, kind in relations
    }
    graph = dgl.heterograph(edges, counts)
    for width, (kind, count) in enumerate(counts.items(), 1):
        graph.nodes[kind].data["half"] = torch.randn(count, 2, width).half()
        graph.nodes[kind].data["brain"] = torch.randn(count, width).bfloat16()
    if form.edge_features:
        graph.edges[relations[0]].data["weight"] = torch.rand(size).double()
    return graph


def save_original_ids(folder, style, config, noun, returned, by_name):
    if style == "graphstorm":
        torch.save(returned, folder / f"{noun}_mapping.pt")
    for part in range(config["num_parts"]) if style == "pipeline" else ():
        runs = {
            name: by_name[name].split([end - start for start, end in ranges])[part].clone()
            for name, ranges in config[f"{noun}_map"].items()
        }
        dgl.data.utils.save_tensors(str(folder / f"part{part}/orig_{noun[0]}ids.dgl"), runs)


def save_features(stem, features, order, with_order):
    ordered = {name: rows[order] for name, rows in features.items()}
    for name, rows in (ordered | ({"orig_id": order} if with_order else {})).items():
        bits = rows.view(torch.int16) if rows.dtype == torch.bfloat16 else rows
        np.save(f"{stem}.{name}.npy", bits.numpy())


def write(folder, form):
    torch.manual_seed(0)
    dgl.seed(0)
    graph = generate(form)
    options = {"part_method": "random", "return_mapping": True} | form.options
    maps = dgl.distributed.partition_graph(graph, "graph", form.parts, str(folder), **options)
    nodes, edges = maps if form.typed else ({"_N": maps[0]}, {("_N", "_E", "_N"): maps[1]})
    config = json.loads((folder / "graph.json").read_text())
    save_original_ids(folder, form.original_ids, config, "node", maps[0], nodes)
    by_name = {":".join(relation): order for relation, order in edges.items()}
    save_original_ids(folder, form.original_ids, config, "edge", maps[1], by_name)
    for path in folder.glob("part*/graph.dgl"):
        # DGL fills this with whatever was in its memory.
        data = path.read_bytes()
        path.write_bytes(data[:32] + bytes(4064) + data[4096:])

    expected = folder / "expected"
    expected.mkdir()
    counts = {}
    for kind, order in nodes.items():
        save_features(expected / kind, graph.nodes[kind].data, order, form.original_ids)
        sizes = [end - start for start, end in config["node_map"][kind]]
        counts[kind] = {"count": len(order), "per_partition": sizes}
    (expected / "nodes.json").write_text(json.dumps(counts))
    for relation, order in edges.items():
        stem = expected / "__".join(relation)
        save_features(stem, graph.edges[relation].data, order, form.original_ids)
        ends = zip(relation[::2], graph.find_edges(order, relation), strict=True)
        columns = [torch.arange(len(order)), *(nodes[kind].argsort()[ids] for kind, ids in ends)]
        table = torch.stack(columns, 1)
        np.savetxt(f"{stem}.csv", table, "%d", ",", header="eid,src,dst", comments="")


def deal_nodes(graph, parts, **_):
    return torch.randint(parts, (graph.num_nodes(),))


if __name__ == "__main__":
    # Only the METIS method writes trainer_id, and conda-forge's DGL cannot run its 32-bit METIS.
    dgl.distributed.partition.metis_partition_assignment = deal_nodes
    for name in sys.argv[2:]:
        write(Path(sys.argv[1], name), FORMS[name])
