"""A graph and settings for GraphStorm's own scripts. Runs in GraphStorm's environment."""

import argparse
import json
from pathlib import Path
from typing import Any

import dgl
import numpy as np
import torch

import mag_graph
from mag_graph import WRITES

CITES = ("paper", "cites", "paper")


def _masks(count: int, rng: np.random.Generator) -> dict[str, torch.Tensor]:
    split = torch.from_numpy(rng.choice(3, count, p=[0.9, 0.05, 0.05]))
    names = ("train_mask", "val_mask", "test_mask")
    return {name: (split == number).to(torch.int8) for number, name in enumerate(names)}


def make_graph(scale: float) -> Any:
    """As gconstruct would, with a relation NAME-rev for each that has none of its masks."""
    made, rng = mag_graph.generate(scale), np.random.default_rng(0)
    edges = {}
    for (source, name, destination), ends in made["edges"].items():
        forth, back = map(torch.from_numpy, ends)
        edges[source, name, destination] = forth, back
        edges[destination, f"{name}-rev", source] = back, forth
    graph = dgl.heterograph(edges, made["num_nodes"])
    topics = torch.from_numpy(mag_graph.topic_of(graph.num_nodes("paper")))
    feat = torch.from_numpy(made["node_features"]["paper"]["feat"])
    graph.nodes["paper"].data.update(_masks(len(topics), rng), feat=feat, label=topics)
    graph.edges[WRITES].data.update(_masks(graph.num_edges(WRITES), rng))
    citing_topics = topics[graph.edges(etype=CITES)[0]]
    graph.edges[CITES].data.update(_masks(len(citing_topics), rng), label=citing_topics % 2)
    return graph


def partition(graph: Any, parts: int, folder: Path) -> None:
    by_type = mag_graph.assignment({kind: graph.num_nodes(kind) for kind in graph.ntypes}, parts)
    assignment = torch.from_numpy(np.concatenate(list(by_type.values())))
    # DGL takes no assignment, so this one stands where its call of METIS does.
    dgl.distributed.partition.metis_partition_assignment = lambda *_, **__: assignment
    nodes, edges = dgl.distributed.partition_graph(
        graph, "mag", parts, str(folder), return_mapping=True
    )
    torch.save(nodes, folder / "node_mapping.pt")
    torch.save(edges, folder / "edge_mapping.pt")


def write_settings(folder: Path) -> None:
    """YAML files, as JSON is YAML too."""
    shared = {
        "basic": {"model_encoder_type": "rgcn", "backend": "gloo", "eval_frequency": 10**9},
        "gnn": {"fanout": "20,15", "num_layers": 2, "hidden_size": 64},
        "hyperparam": {"lr": 0.005, "num_epochs": 1, "batch_size": 256},
        "rgcn": {"num_bases": -1, "use_self_loop": True, "sparse_optimizer_lr": 0.01},
    }
    tasks = {
        "link_prediction": {
            "train_etype": [",".join(WRITES)],
            "eval_etype": [",".join(WRITES)],
            "train_negative_sampler": "joint",
            "num_negative_edges": 16,
            "num_negative_edges_eval": 100,
            "lp_decoder_type": "dot_product",
            "lp_loss_func": "contrastive",
            "contrastive_loss_temperature": 0.1,
            "lp_embed_normalizer": "l2_norm",
            "exclude_training_targets": True,
            "reverse_edge_types_map": ["author,writes,writes-rev,paper"],
        },
        "node_classification": {
            "target_ntype": "paper",
            "label_field": "label",
            "num_classes": mag_graph.TOPICS,
        },
        "edge_classification": {
            "target_etype": [",".join(CITES)],
            "label_field": "label",
            "num_classes": 2,
            "reverse_edge_types_map": ["paper,cites,cites-rev,paper"],
        },
    }
    for task, own in tasks.items():
        settings = {"version": 1.0, "gsf": shared | {task: own}}
        (folder / f"{task}.yaml").write_text(json.dumps(settings))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, required=True)
    parser.add_argument("--parts", type=int, required=True)
    args = parser.parse_args()
    partition(make_graph(args.scale), args.parts, args.folder)
    write_settings(args.folder)


if __name__ == "__main__":
    main()
