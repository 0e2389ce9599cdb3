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


@contextlib.contextmanager
def edited_array(folder, name, dtype):
    """Give the array to change in place, and then record its new checksum."""
    path = folder / name
    array = np.fromfile(path, dtype)
    yield array
    array.tofile(path)
    with edited_json(path.with_name("part.json" if "/" in name else "graph.json")) as manifest:
        manifest["files"][name]["xxh3"] = xxhash.xxh3_64_hexdigest(array.tobytes())


def copy_without(folder, copy, *parts):
    absent = shutil.ignore_patterns(*(f"part{part}" for part in parts))
    return shutil.copytree(folder, copy, ignore=absent)
