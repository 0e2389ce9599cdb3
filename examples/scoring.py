"""Train a model on a graph with string IDs, and then answer scoring requests with it.

Each line of the input is a request: IDs with blanks between them. Each line of the output is its
answer in JSON, with null for an ID that the graph does not have.

    echo "user-3 user-17 stranger" | python scoring.py
"""

import json
import sys
import tempfile
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch_geometric.nn import GraphSAGE

import graphfeed as gf

USERS = 10_000
CLASSES = 4
WIDTH = 16
FANOUTS = [10, 10]


def write_graph(folder: str) -> None:
    """User n is of class n % CLASSES, and mostly follows users of that class."""
    rng = np.random.default_rng(0)
    names = np.array([f"user-{number}" for number in range(USERS)])
    classes = np.arange(USERS) % CLASSES
    followed, followers = rng.integers(USERS, size=(2, 20 * USERS))
    alike = followed - classes[followed] + classes[followers]
    followed = np.where(rng.random(len(followed)) < 0.9, alike, followed)
    profiles = rng.normal(size=(USERS, WIDTH)) + 0.5 * rng.normal(size=(CLASSES, WIDTH))[classes]
    features: dict[str, Any] = {"profile": profiles.astype(np.float32), "class": classes}
    gf.partition(
        folder,
        edges=(names[followed], names[followers]),
        node_ids=names,
        node_features=features,
        parts=2,
    )


def train(graph: gf.Graph) -> torch.nn.Module:
    model: torch.nn.Module = GraphSAGE(WIDTH, 32, len(FANOUTS), CLASSES)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    with graph.node_loader(
        None, fanouts=FANOUTS, batch_size=256, features="profile", labels="class", shuffle=True
    ) as loader:
        for batch in loader:
            data = batch.to_pyg()
            optimizer.zero_grad()
            F.cross_entropy(model(data.x, data.edge_index)[: data.batch_size], data.y).backward()
            optimizer.step()
    return model.eval()


@torch.no_grad()
def score(model: torch.nn.Module, sampler: gf.Sampler, ids: Sequence[str]) -> dict[str, Any]:
    """Classify the nodes with these IDs. Any number of threads may call this at once."""
    batch = sampler.sample(ids, unknown="skip")
    data = batch.to_pyg()
    best = model(data.x, data.edge_index)[: data.batch_size].softmax(dim=1).max(dim=1)
    answers: dict[str, Any] = dict.fromkeys(ids)
    # input_index has the place in the request of each ID that the graph knows.
    for place, chance, choice in zip(batch.input_index, *best, strict=True):
        answers[ids[place]] = {"class": int(choice), "probability": round(float(chance), 3)}
    return answers


def main() -> None:
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        write_graph(folder)
        with gf.open(folder) as graph:
            model = train(graph)
            sampler = graph.sampler(fanouts=FANOUTS, features="profile")
            for line in sys.stdin:
                print(json.dumps(score(model, sampler, line.split())), flush=True)


if __name__ == "__main__":
    main()
