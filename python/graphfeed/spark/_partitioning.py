"""The steps of a partitioning, as the driver takes them."""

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
    """Write a partition folder, whole or not at all, as `graphfeed.partition` does.

    Give either `data`, the path of a GRAPH.yaml, or `edges` and the other tables. A table is a
    Spark DataFrame, a path or a URL, or a `Source` of one. `memory` bounds each task's buffers.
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
        # It refuses what it can before the edges are gone through, and orders the types.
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
