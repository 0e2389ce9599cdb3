"""Has GraphStorm's gconstruct make a graph, in two partitions and in one. Users have string IDs."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas

folder, rng = Path(sys.argv[1]), np.random.default_rng(0)
users = [f"user é{number}" for number in rng.permutation(120)]
items = 1000 + 7 * rng.permutation(80)
tables = {
    "user": {"id": users, "kind": np.arange(120) % 3},
    "item": {"id": items},
    "buys": {"src": rng.choice(users, 900), "dst": rng.choice(items, 900)},
}
for name, columns in tables.items():
    pandas.DataFrame(columns).to_parquet(folder / f"{name}.parquet", index=False)


def source(name):
    return {"format": {"name": "parquet"}, "files": str(folder / f"{name}.parquet")}


label = {"label_col": "kind", "task_type": "classification", "split_pct": [0.6, 0.2, 0.2]}
ends = {"source_id_col": "src", "dest_id_col": "dst", "relation": ["user", "buys", "item"]}
recipe = {
    "version": "gconstruct-v0.1",
    "nodes": [
        source("user") | {"node_id_col": "id", "node_type": "user", "labels": [label]},
        source("item") | {"node_id_col": "id", "node_type": "item"},
    ],
    "edges": [source("buys") | ends],
}
(folder / "recipe.json").write_text(json.dumps(recipe))
for out, parts in [("out", 2), ("one", 1)]:
    flags = [
        f"--conf-file={folder}/recipe.json",
        f"--output-dir={folder / out}",
        "--graph-name=shop",
    ]
    flags += [
        f"--num-parts={parts}",
        "--part-method=random",
        "--add-reverse-edges",
        "--remap-node-id",
    ]
    subprocess.run(
        [sys.executable, "-m", "graphstorm.gconstruct.construct_graph", *flags], check=True
    )

settings = {
    "basic": {"model_encoder_type": "rgcn", "backend": "gloo"},
    "gnn": {"fanout": "3", "num_layers": 1, "hidden_size": 8},
    "hyperparam": {"lr": 0.01, "num_epochs": 1, "batch_size": 8},
    "node_classification": {"target_ntype": "user", "label_field": "kind", "num_classes": 3},
}
(folder / "users.yaml").write_text(json.dumps({"version": 1.0, "gsf": settings}))
