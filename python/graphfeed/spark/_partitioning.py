"""The phases of partitioning, which the driver runs in order."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import torch

from graphfeed import _arguments, _core, _graph_input, _table_input, partitioning
from graphfeed._arguments import PathLike
from graphfeed._core import TableRole
from graphfeed.errors import InvalidArgumentError
from graphfeed.partitioning import PartitionSummary
from graphfeed.spark import _assignment
from graphfeed.spark._description import Description, absolute, describe
from graphfeed.spark._edges import WITH_ENDS, Relation, survey_edges
from graphfeed.spark._job import Job, make_workspace
from graphfeed.spark._nodes import NodeType, find_nodes
from graphfeed.spark._tables import read_tables
from graphfeed.spark._writing import FolderWriter, Outline

_OF_NODES = (TableRole.NODES, TableRole.NODE_FEATURE, TableRole.ASSIGNMENT, TableRole.NODE_SPLIT)
_MOST_WARNINGS = 100


def _session(given: Any, frames: Mapping[bytes, Any]) -> Any:
    try:
        import pyarrow  # noqa: F401
        from pyspark.sql import SparkSession
    except ImportError as error:
        raise InvalidArgumentError(
            f"graphfeed.spark needs {error.name}: pip install 'graphfeed[spark]'"
        ) from None
    session = given or next((frame.sparkSession for frame in frames.values()), None)
    session = session or SparkSession.builder.appName("graphfeed").getOrCreate()
    if ".connect." in type(session).__module__:
        raise InvalidArgumentError("graphfeed.spark needs a classic session, and not Spark Connect")
    return session


def _check_methods(tables: list[_core.GraphTable], method: Any, train_mask: Any) -> str:
    """Returns the method, which may be "given"."""
    is_given = any(table.role == TableRole.ASSIGNMENT for table in tables)
    if is_given and method is not None:
        raise InvalidArgumentError("give either a method or an assignment, not both")
    chosen = _arguments.one_of("method", method or "propagation", ("propagation", "random"))
    if train_mask is not None and (is_given or chosen == "random"):
        raise InvalidArgumentError('only the method "propagation" balances a training mask')
    if any(table.role in WITH_ENDS and table.drops[1] for table in tables):
        raise InvalidArgumentError(
            "repeated edges are not dropped on Spark; give a DataFrame after its dropDuplicates()"
        )
    return "given" if is_given else chosen


def _read_graph(
    job: Job, description: Description, outline: Any, frames: dict[bytes, Any], memory: int
) -> tuple[list[NodeType], list[Relation]]:
    typed, given_types, given_relations, given_tables = outline
    tables, with_strings = read_tables(job, description, given_tables, frames, memory)
    of_edges = [table for table in tables if table.role not in _OF_NODES]
    types = [
        NodeType(
            name,
            f'"{name}" node' if typed else "node",
            count,
            first_id,
            has_strings or name in with_strings,
            [table for table in tables if table.role in _OF_NODES and table.owner == number],
        )
        for number, (name, count, first_id, has_strings) in enumerate(given_types)
    ]
    relations = []
    for number, (name, undirected, declared_count) in enumerate(given_relations):
        own = [table for table in of_edges if table.owner == number]
        relations.append(Relation(name, undirected, declared_count, own, own[0].count))
    find_nodes(job, types, of_edges)
    return types, relations


def partition(
    folder: PathLike,
    data: PathLike | None = None,
    *,
    edges: Any = None,
    nodes: Any = None,
    num_nodes: int | Mapping[str, int] | None = None,
    node_features: Mapping[str, Any] | None = None,
    edge_features: Mapping[Any, Any] | None = None,
    parts: int = 1,
    method: Literal["propagation", "random"] | None = None,
    assignment: Any = None,
    undirected: bool | None = None,
    train_mask: str | None = None,
    seed: int = 0,
    store_as: Mapping[str, str | torch.dtype] | None = None,
    memory: int = 1 << 30,
    out_edges: bool = False,
    any_path: bool = False,
    spark: Any = None,
) -> PartitionSummary:
    """Write a partition folder with Spark, as `graphfeed.partition` does on one machine.

    Give either `data`, or `edges` and the other input tables. An input table is a Spark DataFrame,
    a path, a URL, or a `graphfeed.Source` of one of those. Arrays and other kinds of frame are
    rejected. If `edges` is a dict by (source type, relation, destination type), the graph is typed,
    and the other arguments about nodes and edges are dicts by type too.

    The folder appears whole or not at all. See docs/guides/spark.md.

    Args:
        folder: Where to write: a path that the driver and all executors share, or the URL of a
            folder in an object store. A partition folder that is already there is replaced.
        data: The path of a GRAPH.yaml or of an OGB folder, in place of the input tables.
        edges: An input table with each edge's source and destination. An edge's ID is its row.
        nodes: An input table with a row for each node.
        num_nodes: The number of nodes.
        node_features: An input table for each node feature, by the feature's name.
        edge_features: An input table for each edge feature, by the feature's name.
        parts: The number of partitions. One task writes each.
        method: How nodes are assigned to partitions. `"propagation"`, the default, lowers the cut
            by label propagation, and takes up to 2^31 nodes. `"random"` hashes each node's position
            among the sorted IDs, as `graphfeed.partition` does.
        assignment: Each node's partition, in place of a `method`. It is an input table of an ID
            and a partition, or of only partitions, with the rows in the order of the nodes.
        undirected: Whether to add the reverse of every edge. By default, reverses are added only
            if the input says that it is undirected.
        train_mask: The name of a node mask whose nodes are spread evenly over the partitions too.
            It needs the method `"propagation"`.
        seed: The random seed of the `method`.
        store_as: The dtype in which to store each named feature: `"float16"`, `"bfloat16"` or
            `"float32"`. Storage in 8 or 4 bits is not available on Spark.
        memory: The bytes that each task may use for its buffers. It must be at least 128 MiB.
        out_edges: Whether to store each edge with its source too, for sampling out-edges.
        any_path: Whether a GRAPH.yaml may name files outside its folder.
        spark: The Spark session, which must be a classic one and not Spark Connect. By default it
            is the DataFrames' session, or else the active one, or else a new one.

    Returns:
        The graph's ID, the sizes of the partitions and the number of edges cut. Unlike the summary
            from `graphfeed.partition`, it has no `notes`.

    Raises:
        InvalidArgumentError: If an argument or an input table is wrong, or if PySpark or PyArrow
            is not installed.
    """
    graph = {
        "edges": edges,
        "nodes": nodes,
        "node_ids": None,
        "num_nodes": num_nodes,
        "node_features": node_features,
        "edge_features": edge_features,
        "assignment": assignment,
    }
    frames: dict[bytes, Any] = {}
    if path := _table_input.described_path(data, graph):
        description = Description(
            os.fsencode(absolute(path)), _arguments.flag("any_path", any_path)
        )
    elif data is not None:
        raise _arguments.refuse("data", data, "the path of a GRAPH.yaml; give tables as edges=")
    else:
        description, frames = describe(*partitioning._by_type(graph))
    parts, seed = (
        _arguments.integer("parts", parts),
        _arguments.integer("seed", seed, unsigned=True),
    )
    memory = _arguments.integer("memory", memory, unsigned=True)
    options = parts, _graph_input.stored_dtypes(store_as), _arguments.flag("out_edges", out_edges)
    destination = absolute(_arguments.path(folder))
    workspace = make_workspace(memory)
    given = _core.outline_of(description.list_files(workspace))
    chosen = _check_methods(given[3], method, train_mask)

    with contextlib.ExitStack() as stack:
        assembly = _core.FolderAssembly(os.fsencode(destination), parts, make_workspace(None))
        stack.callback(assembly.close)
        job = Job(_session(spark, frames), os.fsdecode(assembly.work_folder), stack)
        types, relations = _read_graph(job, description, given, frames, memory)
        for relation in relations:
            table = relation.tables[0]
            if undirected is not None:
                relation.undirected = _arguments.flag("undirected", undirected)
            elif relation.undirected is None:
                relation.undirected = _core.says_undirected(table.own_categories, table.label)
        # Planning rejects what it can before the pass over the edges, and orders the types.
        plan = Outline.of(given[0], types, relations, *options).plan(job.workspace)
        types.sort(key=lambda each: plan.type_names.index(each.name))
        for relation, reverse in zip(relations, plan.reverses, strict=False):
            relation.reverse = reverse
        training = _assignment.training_nodes(job, types, train_mask)
        has_enough_nodes = len(training) >= _core.FEWEST_NODES_TO_CUT * parts
        cuts = chosen == "propagation" and parts > 1 and has_enough_nodes
        part_of = _assignment.given_assignment(job, types, parts) if chosen == "given" else None
        degrees = survey_edges(job, types, relations, cuts)
        if cuts:
            part_of = _assignment.propagate_labels(
                job, types, relations, degrees, training, parts, seed
            )
        elif part_of is None:
            part_of = np.frombuffer(b"".join(plan.assign_at_random(seed, job.workspace)), np.uint16)
        graph_id, node_starts, edge_starts, cut = FolderWriter(
            job, destination, assembly, memory
        ).write(
            Outline.of(given[0], types, relations, *options), types, relations, degrees, part_of
        )
    doubts = dict.fromkeys(workspace.warnings + job.warnings + job.workspace.warnings)
    for doubt in list(doubts)[:_MOST_WARNINGS]:
        warnings.warn(doubt, stacklevel=2)
    sizes = (partitioning._sizes(starts, parts) for starts in (node_starts, edge_starts))
    return PartitionSummary(graph_id, next(sizes), next(sizes), cut)
