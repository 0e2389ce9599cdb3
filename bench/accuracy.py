"""The knowledge-graph example's filtered MRR, fed by Graphfeed and by PyG's loader."""

import functools
import os
from pathlib import Path

import knowledge_graph
import wn18rr
from bench import systems

EPOCHS = 10
SEEDS = range(3)


def fed_by_pyg(folder: Path, seed: int) -> float:
    command = [
        os.environ["GRAPHFEED_PYG_PYTHON"],
        "-m",
        "bench.peers.train_pyg",
        str(folder),
        str(EPOCHS),
        str(seed),
    ]
    return systems.read_result(
        systems.run_checked(command, systems.Setting("pyg", "").environment())
    )["mrr"]


def compare_mrr(folder: Path) -> None:
    print(f"\nFiltered MRR after {EPOCHS} epochs, for each seed")
    ours = functools.partial(wn18rr.train, knowledge_graph.read(folder), EPOCHS)
    for name, train in [
        ("Graphfeed", ours),
        ("Graphfeed, without exclusion", functools.partial(ours, exclude="none")),
        ("PyG, which has no exclusion", functools.partial(fed_by_pyg, folder)),
    ]:
        print(f"  {name:42}", *(f"{train(seed):.3f}" for seed in SEEDS), flush=True)
