"""Reads and edits partition folders by hand."""

import contextlib
import json
import shutil

import numpy as np
import xxhash


@contextlib.contextmanager
def edited_json(path):
    content = json.loads(path.read_text())
    yield content
    path.write_text(json.dumps(content))


def replace_array(folder, name, array):
    """Write the array, and record its size and checksum as the partitioner would."""
    path = folder / name
    array.tofile(path)
    checksum = xxhash.xxh3_64_hexdigest(array.tobytes())
    with edited_json(path.with_name("part.json" if "/" in name else "graph.json")) as manifest:
        manifest["files"][name] = {"bytes": array.nbytes, "xxh3": checksum}


@contextlib.contextmanager
def edited_array(folder, name, dtype):
    array = np.fromfile(folder / name, dtype)
    yield array
    replace_array(folder, name, array)


def copy_without(folder, copy, *parts):
    absent = shutil.ignore_patterns(*(f"part{part}" for part in parts))
    return shutil.copytree(folder, copy, ignore=absent)
