"""Converts DGL's partitions when the script was not started by Graphfeed's launcher."""

import os
import subprocess
import tempfile
import weakref
from pathlib import Path

import graphfeed
from graphfeed import Graph, InvalidArgumentError
from graphfeed.distdgl import _settings

PROGRAM = Path(graphfeed.__file__).with_name("bin") / "graphfeed"


def folder_for(part_config: str) -> Path:
    """Return the path of the converted folder, as `graphfeed launch` would choose it."""
    given = os.environ.get("GRAPHFEED_IMPORT_TO")
    return (Path(given) if given else Path(part_config).with_suffix(".graphfeed")).absolute()


def open_alone(part_config: str | None) -> Graph:
    """Serve the graph from private servers. `part_config` may also be a partition folder."""
    if part_config is None:
        raise InvalidArgumentError(
            "no graph is open; in a single process, DistGraph needs part_config"
        )
    samplers = max(_settings.samplers_per_trainer(), 1)
    if Path(part_config).is_dir():
        return graphfeed.open(part_config, num_samplers=samplers)
    folder, scratch = folder_for(part_config), None
    if not folder.exists() and folder.parent.exists() and not os.access(folder.parent, os.W_OK):
        scratch = tempfile.TemporaryDirectory(prefix="graphfeed-")
        folder = Path(scratch.name, folder.name)
    flags = [f"--out={folder}", "--if-stale"]
    done = subprocess.run(
        [PROGRAM, "import-dgl", Path(part_config).absolute(), *flags],
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode != 0:
        raise InvalidArgumentError(f"cannot convert {part_config!r}:\n{done.stderr.strip()}")
    graph = graphfeed.open(folder, num_samplers=samplers)
    # DGL lets a script delete the files after this call, so wait until a sampler has opened them.
    with graph.sampler(fanouts=[]) as sampler:
        sampler.sample({graph.node_types[0]: []})
    if scratch is not None:
        weakref.finalize(graph, scratch.cleanup)
    return graph
