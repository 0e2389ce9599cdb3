"""What features in 8 or 4 bits, and LABOR's drift, cost GraphSAGE on Facebook pages."""

import itertools
import statistics
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import torch

import graphfeed as gf
import graphsage

WIDTH = 128
EPOCHS = 5
BATCH_SIZE = 256
SEEDS = range(3)
# How the feature is stored, and the training loader's options.
SETTINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "float32": ("float32", {}),
    "8 bits": ("8bit", {}),
    "4 bits": ("4bit", {}),
    "LABOR": ("float32", {"strategy": "labor"}),
    "LABOR, labor_drift=16": ("float32", {"strategy": "labor", "labor_drift": 16}),
}


def read_graph(folder: Path) -> dict[str, Any]:
    """The published features are 0 or 1, which any width keeps, so they are made dense first."""
    words = scipy.sparse.load_npz(folder / "features.npz")
    projection = np.random.default_rng(0).standard_normal((words.shape[1], WIDTH)) / WIDTH**0.5
    label = np.load(folder / "labels.npy").astype(np.int64)
    features = {"feat": (words @ projection).astype(np.float32), "label": label}
    for split in ("train", "test"):
        members = np.load(folder / f"{split}_idx.npy")
        features[f"{split}_mask"] = np.isin(np.arange(len(label)), members)
    edges = np.loadtxt(folder / "edges.csv", delimiter=",", skiprows=1, dtype=np.int64)
    return {"edges": edges.T, "node_features": features, "undirected": True}


def shared_rows(loader: gf.Loader[gf.Batch]) -> float:
    """The mean share of a batch's nodes that the batch before also had."""
    nodes = [batch.node_ids.clone() for batch in loader]
    return statistics.mean(
        torch.isin(now, before).float().mean().item() for before, now in itertools.pairwise(nodes)
    )


def train(graph: gf.Graph, options: dict[str, Any], seed: int) -> tuple[float, float]:
    """Return the test accuracy, with full neighbourhoods, and the share of shared rows."""
    torch.manual_seed(seed)
    model, optimizer = graphsage.make_model(graph, int(graph.node_feature("label")[:].max()) + 1)
    # The learning rate decays, or the last few updates would matter more than the setting.
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS)
    rows: dict[str, Any] = {"features": ["feat"], "labels": ["label"]}
    with graph.node_loader(
        "train_mask",
        fanouts=[10, 10],
        batch_size=BATCH_SIZE,
        shuffle=True,
        seed=seed,
        **rows,
        **options,
    ) as training:
        for _ in range(EPOCHS):
            graphsage.train_epoch(model, optimizer, training)
            schedule.step()
        shared = shared_rows(training)
    with graph.node_loader("test_mask", fanouts=[-1, -1], batch_size=8192, **rows) as testing:
        correct, total = graphsage.count_correct(model, testing)
    return correct / total, shared


def compare_accuracy(folder: Path) -> None:
    torch.set_num_threads(1)
    given = read_graph(folder)
    print(f"\nTest accuracy after {EPOCHS} epochs for each seed, the mean, and rows shared")
    for title, (stored, options) in SETTINGS.items():
        with tempfile.TemporaryDirectory() as parts:
            gf.partition(parts, **given, store_as={"feat": stored})
            with gf.open(parts, num_samplers=1) as graph:
                scores, shares = zip(*(train(graph, options, seed) for seed in SEEDS), strict=True)
        figures = (*scores, statistics.mean(scores), statistics.mean(shares))
        print(f"  {title:24}", *(f"{figure:.2%}" for figure in figures), flush=True)
