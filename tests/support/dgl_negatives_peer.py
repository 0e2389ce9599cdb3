"""Run as a script in DGL's own environment: prints the negative graph of each saved batch."""

import json
import sys
import types

import torch
from dgl_peer import import_adapter


def main():
    adapter, found = import_adapter(), []
    for fields in torch.load(sys.argv[1]):
        batch = types.SimpleNamespace(**fields)
        batch.hops = [types.SimpleNamespace(**hop) for hop in batch.hops]
        found.append([ends.tolist() for ends in adapter.convert(batch).negative_graph.edges()])
    print(json.dumps(found))


if __name__ == "__main__":
    main()
