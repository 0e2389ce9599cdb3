"""Decodes quantized features from a folder's files, by docs/reference/partition-format.md."""

import json

import numpy as np

from support.folders import read_array


def decode(folder, name, *, of_edges=False, owner=0):
    """All rows of the feature, in order of ID."""
    manifest = json.loads((folder / "graph.json").read_text())
    features = manifest["relations" if of_edges else "node_types"][owner]["features"]
    position, feature = next(each for each in enumerate(features) if each[1]["name"] == name)
    prefix = f"{'edges' if of_edges else 'nodes'}{owner}"

    def joined(array, dtype):
        parts = range(manifest["partitions"])
        return np.concatenate([read_array(folder, f"part{p}/{array}", dtype) for p in parts])

    ids_name = f"{prefix}.ids"
    ids = joined(ids_name, np.int64) if of_edges else read_array(folder, ids_name, np.int64)
    table = feature["quantization"]
    zeroes, steps, lowest, highest = (
        np.array(table[key], np.float32) for key in ("zeroes", "steps", "lowest", "highest")
    )
    row_bytes = (len(steps) * table["bits"] + 7) // 8
    codes = joined(f"{prefix}.feature{position}", np.uint8).reshape(len(ids), row_bytes)
    if table["bits"] == 4:
        codes = np.stack([codes & 15, codes >> 4], axis=2).reshape(len(ids), -1)[:, : len(steps)]
    with np.errstate(over="ignore"):
        values = (codes.astype(np.float32) - zeroes) * steps
    values = np.where(
        codes == 0, lowest, np.where(codes == 2 ** table["bits"] - 1, highest, values)
    )
    return values[np.argsort(ids)].reshape(len(ids), *feature["row_shape"])
