"""Run as a script in PyG's own environment: prints what LinkNeighborLoader gives for a job."""

import json
import sys

import torch
from torch_geometric.data import HeteroData
from torch_geometric.loader import LinkNeighborLoader

RELATION = ("a", "forth", "b")


def summarize(data):
    """All that does not depend on the order of nodes or on random draws."""
    links, ids = data[RELATION], (data["a"].n_id, data["b"].n_id)
    summary = {"input_id": links.input_id.tolist()}
    if "src_index" in data["a"]:
        ends = [data["a"].src_index, data["b"].dst_pos_index]
        summary["negatives"] = list(data["b"].dst_neg_index.shape)
    else:
        summary["edge_label"] = links.edge_label.tolist()
        ends = links.edge_label_index[:, : len(links.input_id)]
        summary["negatives"] = links.edge_label_index.size(1) - len(links.input_id)
    summary["ends"] = [own[positions].tolist() for own, positions in zip(ids, ends, strict=True)]
    if "edge_label_time" in links:
        summary["edge_label_time"] = links.edge_label_time.tolist()
    for (source, name, destination), store in data.edge_items() if not summary["negatives"] else ():
        columns = [
            store.e_id,
            data[source].n_id[store.edge_index[0]],
            data[destination].n_id[store.edge_index[1]],
        ]
        if "batch" in data[destination]:
            columns.append(data[destination].batch[store.edge_index[1]])
        summary[name] = sorted(map(list, set(map(tuple, torch.stack(columns, 1).tolist()))))
    return summary


def main():
    job = json.load(sys.stdin)
    data = HeteroData()
    data["a"].num_nodes = data["b"].num_nodes = job["nodes"]
    for relation, ends, times in job["edges"]:
        data[tuple(relation)].update({"edge_index": torch.tensor(ends), "t": torch.tensor(times)})
    timed = (
        {"time_attr": "t", "edge_label_time": torch.tensor(job["times"])} if job["times"] else {}
    )
    loader = LinkNeighborLoader(
        data,
        [-1, -1],
        edge_label_index=(RELATION, torch.tensor(job["pairs"])),
        edge_label=None if job["form"] == "triplet" else torch.tensor(job["labels"]),
        neg_sampling=job["form"] and {"mode": job["form"], "amount": 3},
        batch_size=8,
        **timed,
    )
    print(json.dumps([summarize(batch) for batch in loader]))


if __name__ == "__main__":
    main()
