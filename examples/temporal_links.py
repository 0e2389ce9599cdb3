"""Predict who will message whom from each one's latest contacts, as on CollegeMsg.

The file has the header src,dst,timestamp. The first 85% of the messages are for training. The rest
are ranked against 20 negatives each, knowing only what came before them.
"""

import argparse
import tempfile

import numpy as np
import torch
from torch import Tensor, nn

import graphfeed as gf
import rgcn

WIDTH = 32


class Scorer(nn.Module):
    """Scores links without node IDs, from when and with whom each node was last in touch."""

    def __init__(self) -> None:
        super().__init__()
        self.contact = nn.Sequential(
            nn.Linear(2, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()
        )
        self.score = nn.Sequential(nn.Linear(3 * WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))

    def forward(self, batch: gf.Batch) -> tuple[Tensor, Tensor]:
        assert batch.pairs is not None
        assert batch.negative_pairs is not None
        assert batch.node_seeds is not None
        assert batch.seed_times is not None
        contacts, nodes = batch.hops[0].edge_index
        seeds = batch.node_seeds[nodes]
        ages = batch.seed_times[seeds] - batch.hops[0].edge_features["time"]
        senders = batch.pairs[0]
        encoded = self.contact(
            torch.stack([ages.log1p() / 4 - 2, (contacts == senders[seeds]).float()], dim=1)
        )
        empty = encoded.new_zeros(len(batch.node_ids), WIDTH)
        histories = empty.index_add(0, nodes, encoded) / 10
        # What the sender's history says of each of its contacts.
        mentions = empty.index_add(0, contacts, encoded * (nodes == senders[seeds])[:, None])

        receivers = torch.cat([batch.pairs[1, :, None], batch.negative_pairs[1]], dim=1)
        own = histories[senders, None].expand(-1, receivers.size(1), -1)
        scores = self.score(torch.cat([own, histories[receivers], mentions[receivers]], dim=2))
        return scores[:, 0, 0], scores[:, 1:, 0]


def train(graph: gf.Graph, by_time: Tensor, epochs: int) -> float:
    """Return the MRR on the last messages."""

    def loader(edges: Tensor, negatives: int) -> gf.Loader[gf.Batch]:
        return graph.link_loader(
            edges,
            fanouts=[20],
            batch_size=256,
            time="time",
            strict_time=True,
            strategy="latest",
            edge_features=["time"],
            negatives=negatives,
            shuffle=True,
        )

    split = len(by_time) * 85 // 100
    model = Scorer()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003)
    training = loader(by_time[:split], 3)
    for _ in range(epochs):
        for batch in training:
            optimizer.zero_grad()
            (rgcn.softmax_loss(*model(batch)) / batch.global_size).backward()
            optimizer.step()
    with torch.no_grad():
        return float(
            torch.cat(
                [rgcn.reciprocal_ranks(*model(batch)) for batch in loader(by_time[split:], 20)]
            ).mean()
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("messages")
    parser.add_argument("--epochs", type=int, default=3)
    args = parser.parse_args()
    senders, receivers, times = np.loadtxt(args.messages, np.int64, delimiter=",", skiprows=1).T
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        gf.partition(
            folder,
            edges=(senders, receivers),
            edge_features={"time": times},
            undirected=True,
            parts=2,
        )
        with gf.open(folder) as graph:
            by_time = torch.from_numpy(times.argsort(kind="stable"))
            print(f"MRR {train(graph, by_time, args.epochs):.3f}")


if __name__ == "__main__":
    main()
