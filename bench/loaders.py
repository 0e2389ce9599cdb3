"""Graphfeed's loader for each measure."""

from pathlib import Path
from typing import Any

import graphfeed as gf
from bench import workload
from mag_graph import WRITES


def options_of(measure: str, data: Path) -> dict[str, Any]:
    """Return a loader's options, with its seeds, so that reading the seeds is not timed."""
    shared = {"batch_size": workload.BATCH_SIZE, "layout": "blocks", "shuffle": True}
    if measure.startswith("links"):
        return shared | {
            "edges": {WRITES: "val_mask"},
            "fanouts": workload.LINK_FANOUTS,
            "negatives": workload.NEGATIVES,
            "features": {"paper": ["feat"]},
        }
    if measure in workload.WALK_BIASES:
        return {
            "seeds": workload.train_ids(data),
            "batch_size": workload.BATCH_SIZE,
            "shuffle": True,
            "length": workload.WALK_LENGTH,
            "walks_per_seed": workload.WALKS_PER_SEED,
            **dict(zip("pq", workload.WALK_BIASES[measure], strict=True)),
        }
    shared |= {"seeds": workload.train_ids(data), "fanouts": workload.FANOUTS, "features": ["feat"]}
    by_measure: dict[str, dict[str, Any]] = {
        "sampling": {"features": []},
        "memory": {"features": []},
        "hosts": {"labels": ["label"]},
        "weighted": {"weight": "weight"},
        "temporal": {"time": "time", "seed_times": workload.seed_times(data), "layout": "subgraph"},
        "labor": {"strategy": "labor"},
        "visits": {
            "strategy": "visits",
            "visits": gf.Visits(
                workload.VISIT_WALKS,
                workload.VISIT_ROUNDS,
                workload.VISIT_RESTART,
                ["edge", "edge"],
            ),
            "fanouts": workload.VISIT_FANOUTS,
            "features": [],
        },
    }
    return shared | by_measure.get(measure, {})


def register(graph: gf.Graph, options: dict[str, Any]) -> gf.Loader[Any]:
    if "length" in options:
        return graph.walk_loader(**options)
    return graph.link_loader(**options) if "edges" in options else graph.node_loader(**options)


def size_of(batch: gf.Batch | gf.TypedBatch) -> tuple[int, int]:
    if isinstance(batch, gf.Batch):
        if batch.walks is not None:
            return batch.walks.numel(), batch.walks[:, 1:].numel()
        return len(batch.node_ids), sum(hop.edge_index.size(1) for hop in batch.hops)
    edges = sum(index.size(1) for hop in batch.hops for index in hop.edge_index.values())
    return sum(map(len, batch.node_ids.values())), edges
