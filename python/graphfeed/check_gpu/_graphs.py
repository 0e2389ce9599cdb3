"""The generated graphs, as the arguments of `gf.partition`."""

from typing import Any

import torch
from torch import Tensor

CLASSES = 47
WIDTH = 100
SMALL_NODES = 6000
BUYS = ("user", "buys", "item")


def _edges(sources: int, destinations: int, count: int) -> tuple[Tensor, Tensor]:
    """A few nodes have most of the out-edges, as in real graphs. That is what a cache needs."""
    ranks = (torch.rand(count, dtype=torch.float64) ** 3 * sources).long()
    return torch.randperm(sources)[ranks], torch.randint(destinations, (count,))


def to_time(nodes: int) -> dict[str, Any]:
    rows = torch.randn(nodes, WIDTH)
    return {
        "edges": _edges(nodes, nodes, 20 * nodes),
        "node_features": {"float32": rows, "8bit": rows, "label": torch.randint(CLASSES, (nodes,))},
        "store_as": {"8bit": "8bit"},
    }


def untyped() -> dict[str, Any]:
    """Its widths take each size of the kernel's units."""
    widths = {"float32": 256, "float16": 50, "bfloat16": 33, "8bit": 100, "4bit": 37}
    features = {name: torch.randn(SMALL_NODES, width) for name, width in widths.items()}
    features["bytes"] = torch.randint(256, (SMALL_NODES, 3), dtype=torch.uint8)
    features["label"] = torch.randint(CLASSES, (SMALL_NODES,))
    return {
        "edges": _edges(SMALL_NODES, SMALL_NODES, 10 * SMALL_NODES),
        "node_features": features,
        "edge_features": {"weight": torch.rand(10 * SMALL_NODES, 2)},
        "store_as": {name: name for name in widths if name != "float32"},
        "parts": 2,
        "method": "random",
    }


def typed() -> dict[str, Any]:
    users, items = SMALL_NODES // 2, SMALL_NODES // 6
    return {
        "edges": {
            BUYS: _edges(users, items, 5 * users),
            ("item", "suits", "user"): _edges(items, users, 5 * users),
            ("user", "follows", "user"): _edges(users, users, users),
        },
        "node_features": {
            "user": {"profile": torch.randn(users, 24).half(), "label": torch.arange(users)},
            "item": {"text": torch.randn(items, 64)},
        },
        "store_as": {"text": "8bit"},
    }
