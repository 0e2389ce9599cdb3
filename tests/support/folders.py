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


def _manifest_path(folder, name):
    """Return the newest version's manifest that lists the array or file of that name."""
    if "/" not in name:
        return folder / "graph.json"
    version = json.loads((folder / "graph.json").read_text()).get("graph_version", 1)
    return (folder / name).with_name("part.json" if version == 1 else f"part.{version}.json")


def _pieces(folder, name):
    """The file, offset and size of each piece of an array, in either format."""
    path = _manifest_path(folder, name)
    manifest = json.loads(path.read_text())
    if "pieces" not in manifest:
        return [(folder / f"{name}.bin", 0, manifest["files"][f"{name}.bin"]["bytes"])]
    return [
        (path.with_name(file), offset, size)
        for array, file, offset, size, _ in manifest["pieces"]
        if array == name.split("/")[-1]
    ]


def array_names(folder):
    """Return the names of the arrays that are not empty."""
    names = set()
    parts = json.loads((folder / "graph.json").read_text())["partitions"]
    for prefix in ["", *(f"part{part}/" for part in range(parts))]:
        manifest = json.loads(_manifest_path(folder, prefix + "any").read_text())
        if "pieces" in manifest:
            names |= {prefix + piece[0] for piece in manifest["pieces"]}
        else:
            names |= {name[:-4] for name, file in manifest["files"].items() if file["bytes"]}
    return sorted(names)


def file_of(folder, name):
    ((path, _, _),) = _pieces(folder, name)
    return path


def read_array(folder, name, dtype):
    pieces = (path.read_bytes()[at : at + size] for path, at, size in _pieces(folder, name))
    return np.frombuffer(b"".join(pieces), dtype).copy()


def all_arrays(folder):
    return {name: read_array(folder, name, "u1").tobytes() for name in array_names(folder)}


def overwrite(folder, name, content):
    """Overwrite an array's bytes without updating the manifest."""
    assert len(content) == len(read_array(folder, name, "u1"))
    for path, offset, size in _pieces(folder, name):
        with path.open("r+b") as file:
            file.seek(offset)
            file.write(content[:size])
        content = content[size:]


def replace_array(folder, name, array):
    """Write the array, and record its size and checksum as the partitioner would."""
    path, content = file_of(folder, name), array.tobytes()
    with edited_json(_manifest_path(folder, name)) as manifest:
        if "pieces" not in manifest:
            path.write_bytes(content)
            manifest["files"][f"{name}.bin"] = _record(content)
            return
        old, packed = path.read_bytes(), b""
        for piece in sorted(manifest["pieces"], key=lambda piece: piece[2]):
            if piece[1] == path.name:
                own = content if name.split("/")[-1] == piece[0] else old[piece[2] :][: piece[3]]
                packed += bytes(-len(packed) % 64)
                piece[2:] = len(packed), *_record(own).values()
                packed += own
        path.write_bytes(packed)
        manifest["files"][path.name] = len(packed)


def _record(content):
    return {"bytes": len(content), "xxh3": xxhash.xxh3_64_hexdigest(content)}


@contextlib.contextmanager
def edited_array(folder, name, dtype):
    array = read_array(folder, name, dtype)
    yield array
    replace_array(folder, name, array)


def members(content, limit, count):
    """Decodes a sorted set, as docs/reference/partition-format.md describes it."""
    if count in (0, limit):
        return np.arange(count)
    shift = min((limit // count).bit_length() + 4, 16)
    directory = content[: -2 * count].view("i8")
    buckets = np.repeat(np.arange(len(directory) - 1), np.diff(directory))
    return buckets << shift | content[-2 * count :].view("u2")


def rewrite_in_format_1(folder):
    """Convert a folder to format 1. It must use nothing that format 1 lacks."""
    arrays, graph = all_arrays(folder), json.loads((folder / "graph.json").read_text())
    parts = range(graph["partitions"])
    for kind, nodes in enumerate(graph["node_types"]):
        nodes.pop("from_edges", None)
        for part in parts:
            for feature in range(len(nodes["features"])):
                arrays.setdefault(f"part{part}/nodes{kind}.feature{feature}", b"")
    for position, relation in enumerate(graph["relations"]):
        names = [f"part{part}/edges{position}." for part in parts]
        by_id = np.argsort(np.concatenate([read_array(folder, n + "ids", "i8") for n in names]))
        sizes = np.diff(graph["node_types"][relation["destination_type"]]["partition_starts"])
        runs = np.array_split(by_id, len(parts))
        for name, size, run in zip(names, sizes.tolist(), runs, strict=True):
            degrees, own = (
                np.zeros(size + 1, "i8"),
                np.diff(read_array(folder, name + "offsets", "i8")),
            )
            degrees[1 + members(read_array(folder, name + "nodes", "u1"), size, len(own))] = own
            arrays |= {name + "offsets": degrees.cumsum().tobytes(), name + "by_id": run.tobytes()}
            for what in ("nodes", "id_set"):
                arrays.pop(name + what, None)
            for what in (
                "sources",
                "ids",
                *map("feature{}".format, range(len(relation["features"]))),
            ):
                arrays.setdefault(name + what, b"")

    for path in list(folder.rglob("*.bin")):
        path.unlink()
    for name, content in arrays.items():
        (folder / f"{name}.bin").write_bytes(content)
    for prefix in [*(f"part{part}" for part in parts), ""]:
        with edited_json(folder / prefix / ("part.json" if prefix else "graph.json")) as manifest:
            if not prefix:
                manifest |= graph | {"version": 1}
            for key in ("pieces", "graph_version", "earlier_graph_ids", "partitioned"):
                manifest.pop(key, None)
            manifest["files"] = {
                f"{name}.bin": _record(content)
                for name, content in arrays.items()
                if name.rpartition("/")[0] == prefix
            }


def copy_without(folder, copy, *parts):
    absent = shutil.ignore_patterns(*(f"part{part}" for part in parts))
    return shutil.copytree(folder, copy, ignore=absent)
