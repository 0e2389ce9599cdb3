"""A task in the style of RelBench, on generated tables: will a customer order in the next 30 days?

Each row of a table is a node, each foreign key an edge, and the columns are TensorFrames on the
servers. It needs `pip install pytorch-frame`.
"""

import argparse
import datetime
import tempfile
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor
from torch_frame import stype
from torch_frame.data import Dataset
from torch_frame.nn import EmbeddingEncoder, LinearEncoder, StypeWiseFeatureEncoder
from torch_geometric.nn import GraphSAGE, to_hetero

import graphfeed as gf

START = np.datetime64("2025-01-01", "s")
DAY = np.timedelta64(86400, "s")
COLUMNS = {
    "customer": {"age": stype.numerical, "town": stype.categorical},
    "product": {"price": stype.numerical, "kind": stype.categorical},
    "order": {"rating": stype.numerical},
}
WIDTH = 32


def generate(customers: int) -> dict[str, pd.DataFrame]:
    """Customers order every week or so, until they rate a product of a poor kind badly."""
    rng = np.random.default_rng(0)
    kinds = rng.choice(["good", "fair", "poor"], 200, p=[0.5, 0.3, 0.2])
    orders = []
    for customer in range(customers):
        day = rng.uniform(0, 300)
        while day < 365:
            product, rating = rng.integers(len(kinds)), rng.integers(1, 6)
            orders.append(
                (customer, product, float(rating), START + np.timedelta64(int(day * 86400), "s"))
            )
            if kinds[product] == "poor" and rating <= 2:
                break
            day += rng.exponential(7)
    return {
        "customer": pd.DataFrame(
            {"age": rng.uniform(18, 80, customers), "town": rng.choice(list("abcd"), customers)}
        ),
        "product": pd.DataFrame({"price": rng.lognormal(size=len(kinds)), "kind": kinds}),
        "order": pd.DataFrame(orders, columns=["customer", "product", "rating", "placed"]),
    }


def store(folder: str, tables: dict[str, pd.DataFrame]) -> dict[str, Dataset]:
    """Partition the tables, and return each one's columns and statistics."""
    sets = {name: Dataset(table, COLUMNS[name]).materialize() for name, table in tables.items()}
    orders = tables["order"]
    features = {name: {"tf": each.tensor_frame} for name, each in sets.items()}
    features["order"]["placed"] = orders["placed"]
    gf.partition(
        folder,
        edges={
            ("order", f"of_{key}", key): (np.arange(len(orders)), orders[key])
            for key in ("customer", "product")
        },
        num_nodes={name: len(table) for name, table in tables.items()},
        node_features=features,
        undirected=True,
        parts=2,
    )
    return sets


@dataclass
class Task:
    customers: np.ndarray[Any, Any]
    times: np.ndarray[Any, Any]
    labels: np.ndarray[Any, Any]


def make_task(orders: pd.DataFrame, days: range) -> Task:
    """A row for each of those days and each customer who has ordered in the 30 days before."""
    rows = []
    for now in START + np.array(days) * DAY:
        before, after = (
            orders["customer"][orders["placed"].between(first, first + 30 * DAY, "right")].unique()
            for first in (now - 30 * DAY, now)
        )
        rows.append((before, np.full(len(before), now), np.isin(before, after).astype(np.float32)))
    return Task(*map(np.concatenate, zip(*rows, strict=True)))


class Model(torch.nn.Module):
    def __init__(self, graph: gf.Graph, sets: dict[str, Dataset]) -> None:
        super().__init__()
        self.encoders = torch.nn.ModuleDict()
        for name, each in sets.items():
            encoders = {stype.numerical: LinearEncoder(), stype.categorical: EmbeddingEncoder()}
            self.encoders[name] = StypeWiseFeatureEncoder(
                WIDTH, each.col_stats, each.tensor_frame.col_names_dict, encoders
            )
        self.age = torch.nn.Linear(1, WIDTH)
        layers = GraphSAGE(WIDTH, WIDTH, num_layers=2, aggr="max")
        self.layers = to_hetero(layers, (graph.node_types, graph.edge_types))
        self.head = torch.nn.Linear(WIDTH, 1)

    def forward(self, batch: gf.TypedBatch) -> Tensor:
        assert batch.seed_times is not None
        assert batch.node_seeds is not None
        columns = {name: gf.tensor_frames.join(own) for name, own in batch.features.items()}
        rows = {name: self.encoders[name](own["tf"])[0].sum(dim=1) for name, own in columns.items()}
        seconds = (
            batch.seed_times["customer"][batch.node_seeds["order"]] - columns["order"]["placed"]
        )
        rows["order"] = rows["order"] + self.age(seconds[:, None] / (10 * 86400))
        rows = self.layers(rows, batch.to_pyg(x=False).edge_index_dict)
        scores: Tensor = self.head(rows["customer"][batch.seed_index["customer"]].relu())
        return scores.squeeze(1)


def make_loader(graph: gf.Graph, task: Task) -> gf.Loader[gf.TypedBatch]:
    return graph.node_loader(
        {"customer": task.customers},
        seed_times=task.times,
        seed_labels=task.labels,
        time={"order": "placed"},
        time_window=datetime.timedelta(days=60),
        strategy="latest",
        fanouts=[8, 1],
        features={name: list(graph.node_features(name)) for name in graph.node_types},
        batch_size=256,
        shuffle=True,
    )


def area_under_curve(scores: Tensor, labels: Tensor) -> float:
    in_order = labels[scores.argsort()]
    negatives_below = (1 - in_order).cumsum(0)
    return float((negatives_below * in_order).sum() / (in_order.sum() * negatives_below[-1]))


def train(folder: str, customers: int, epochs: int) -> float:
    """Return the last AUC on later days than those of training."""
    torch.manual_seed(0)
    tables = generate(customers)
    sets = store(folder, tables)
    with gf.open(folder) as graph:
        training, testing = (
            make_loader(graph, make_task(tables["order"], days))
            for days in (range(40, 250, 20), range(280, 331, 25))
        )
        model = Model(graph, sets)
        optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
        auc = 0.0
        for epoch in range(1, epochs + 1):
            for batch in training:
                loss = F.binary_cross_entropy_with_logits(
                    model(batch), batch.labels["customer"]["label"]
                )
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            with torch.no_grad():
                results = [(model(batch), batch.labels["customer"]["label"]) for batch in testing]
            auc = area_under_curve(*map(torch.cat, zip(*results, strict=True)))
            print(f"epoch {epoch:3}  loss {loss.item():.3f}  AUC {auc:.3f}")
    return auc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, default=3000)
    parser.add_argument("--epochs", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        train(folder, args.customers, args.epochs)


if __name__ == "__main__":
    main()
