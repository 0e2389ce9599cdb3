"""Learn who will message whom on a graph that grows each day, and answer requests all along.

The messages are generated, and are like CollegeMsg's: timed, and between users who keep joining.
Each day's messages are appended, ranked against 20 negatives each, and then used for training.
"""

import tempfile
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor

import graphfeed as gf
import rgcn

DAYS = 5
DAY = 86_400  # Seconds.
MESSAGES = 10_000  # Each day.
CIRCLES = 20
LATEST_CONTACTS: dict[str, Any] = {
    "fanouts": [10],
    "strategy": "latest",
    "time": "time",
    "strict_time": True,
}


def events_of(day: int) -> dict[str, Any]:
    """100 users join each day. User n is in circle n % CIRCLES, and mostly writes within it."""
    rng, users = np.random.default_rng(day), 500 + 100 * day
    senders, receivers = rng.integers(users, size=(2, MESSAGES))
    friends = receivers - receivers % CIRCLES + senders % CIRCLES
    return {
        "num_nodes": users,
        "edges": (senders, np.where(rng.random(MESSAGES) < 0.9, friends, receivers)),
        "edge_features": {"time": day * DAY + np.sort(rng.integers(DAY, size=MESSAGES))},
    }


def encode(embedding: gf.Embedding, batch: gf.Batch) -> Tensor:
    """Each user's vector is the mean of their own row and their latest contacts'."""
    rows: Tensor = embedding(batch.node_ids)
    contacts, users = batch.hops[0].edge_index
    counts: Tensor = 1 + users.bincount(minlength=len(rows))
    return rows.index_add(0, users, rows[contacts]) / counts[:, None]


def score_links(embedding: gf.Embedding, batch: gf.Batch) -> tuple[Tensor, Tensor]:
    assert batch.pairs is not None
    assert batch.negative_pairs is not None
    vectors = encode(embedding, batch)
    return vectors[batch.pairs].prod(0).sum(-1), vectors[batch.negative_pairs].prod(0).sum(-1)


def learn(
    graph: gf.Graph, embedding: gf.Embedding, optimizer: gf.optim.SparseAdam, messages: range
) -> float:
    """Return the MRR that the model had on the messages before it learnt from them."""
    options = {"batch_size": 500, "shuffle": True, **LATEST_CONTACTS}
    # Close each loader, since an open one keeps its version from being pruned.
    with graph.link_loader(messages, negatives=20, **options) as loader, torch.no_grad():
        ranks = [rgcn.reciprocal_ranks(*score_links(embedding, batch)) for batch in loader]
    with graph.link_loader(messages, negatives=3, **options) as loader:
        for batch in loader:
            (rgcn.softmax_loss(*score_links(embedding, batch)) / batch.global_size).backward()
            optimizer.step()
    return float(torch.cat(ranks).mean())


@torch.no_grad()
def recommend(embedding: gf.Embedding, sampler: gf.Sampler, user: int, others: range) -> int:
    """Return the one of `others` to whom the user is most likely to write."""
    batch = sampler.sample([user, *others], seed_times=DAYS * DAY)
    vectors = encode(embedding, batch)[batch.seed_index]
    return others[int((vectors[1:] @ vectors[0]).argmax())]


def serve(graph: gf.Graph, embedding: gf.Embedding, stop: threading.Event) -> dict[int, list[bool]]:
    """Simulate a service that answers the newest users' requests. A failed request ends it.

    Return, by version, whether each answer was from the user's own circle.
    """
    rng, answers = np.random.default_rng(0), defaultdict(list)
    while not stop.is_set():
        version, users = graph.version, graph.num_nodes()
        # A sampler stays on its version, so make another once the graph has moved on.
        with graph.sampler(**LATEST_CONTACTS) as sampler:
            while graph.version == version and not stop.wait(0.005):
                user = int(rng.integers(users - 100, users))
                friend = recommend(embedding, sampler, user, range(CIRCLES))
                answers[version].append(friend == user % CIRCLES)
    return answers


def train(folder: str, graph: gf.Graph, embedding: gf.Embedding) -> None:
    optimizer = gf.optim.SparseAdam(embedding, lr=0.05)
    messages = range(MESSAGES)
    for day in range(DAYS):
        if day > 0:
            # Any process may append. The new messages' IDs come first, and then their reverses'.
            messages = gf.append(folder, **events_of(day)).new_edge_ids[:MESSAGES]
            graph.refresh()  # The embedding and the optimiser's state grow with the graph.
        mrr = learn(graph, embedding, optimizer, messages)
        pruned = gf.prune(folder, keep=1).removed
        print(
            f"day {day}: version {graph.version}, {embedding.num_embeddings} users, MRR {mrr:.3f}, "
            f"{graph.tables()[0].steps['adam']} steps so far, pruned {pruned}"
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        gf.partition(folder, **events_of(0), undirected=True, parts=2)
        with gf.open(folder) as graph, ThreadPoolExecutor(1) as pool:
            embedding, stop = gf.Embedding(graph, "users", 16, scale=0.1), threading.Event()
            service = pool.submit(serve, graph, embedding, stop)
            try:
                train(folder, graph, embedding)
            finally:
                stop.set()
            for version, right in service.result().items():
                print(f"version {version}: {len(right)} requests, {np.mean(right):.0%} right")


if __name__ == "__main__":
    main()
