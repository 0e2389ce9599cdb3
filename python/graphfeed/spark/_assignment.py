"""Decides each node's partition. Nodes of all types are numbered together."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphfeed import _core
from graphfeed._core import TableRole
from graphfeed.errors import InvalidArgumentError
from graphfeed.spark._edges import Relation, Run, type_starts
from graphfeed.spark._job import Array, Job, Rdd, SharedArray, deal, make_workspace
from graphfeed.spark._nodes import NodeType, by_rank, gather_column

MOST_NODES = 1 << 31
# The driver partitions a graph of up to this many edges by itself. From a larger graph it takes a
# sample of this many edges between clusters.
MOST_PAIRS = 1 << 22
# A hub's vote comes from a sample of about this many of its edges.
MOST_LINKS_OF_A_NODE = 4096
LINKS_IN_A_BLOCK = 1 << 23
_VOTE_BYTES = 36


def given_assignment(job: Job, types: list[NodeType], parts: int) -> Array:
    by_type = []
    for nodes in types:
        if not (given := nodes.with_role(TableRole.ASSIGNMENT)):
            raise InvalidArgumentError(
                f"the {nodes.noun} assignment is missing; give one for every node type or for none"
            )
        table, ranks = given[0]
        feature = table.features[0]
        if "int" not in feature.dtype or feature.shape not in ([], [1]) or feature.categories:
            raise InvalidArgumentError(f"the {nodes.noun} assignment must be one integer a row")
        values = by_rank(gather_column(job, table, 0), ranks, nodes.keys.count)
        if len(wrong := np.flatnonzero((values < 0) | (values >= parts))):
            raise InvalidArgumentError(
                f"the {nodes.noun} assignment: {values[wrong[0]]}, for "
                f"{nodes.keys.show(wrong[0])}, is not a partition (valid: 0 to {parts - 1})"
            )
        by_type.append(values.astype(np.uint16))
    return np.concatenate(by_type)


def split_mask(nodes: NodeType, ranks: Array | None) -> Array:
    assert ranks is not None
    return by_rank(np.ones(len(ranks), np.uint8), ranks, nodes.keys.count)


def training_nodes(job: Job, types: list[NodeType], name: str | None) -> Array:
    masks, valid = [], []
    for nodes in types:
        mask = np.zeros(nodes.keys.count, np.uint8)
        for table, ranks in nodes.with_role(TableRole.NODE_SPLIT):
            valid.append(table.name)
            mask = split_mask(nodes, ranks) if table.name == name else mask
        for table, ranks in nodes.with_role(TableRole.NODES, TableRole.NODE_FEATURE):
            for position, feature in enumerate(table.features):
                valid += [feature.name] * (feature.row_bytes == 1)
                if feature.name == name and feature.row_bytes == 1:
                    mask = by_rank(gather_column(job, table, position) != 0, ranks, len(mask))
        masks.append(mask)
    if name is not None and name not in valid:
        raise InvalidArgumentError(
            f"the training mask {name!r} is not a node feature with one bool a row (valid: {valid})"
        )
    return np.concatenate(masks)


def _pairs(relation: int, starts: tuple[int, int], run: Run) -> tuple[Array, Array, Array]:
    """Return the ends of the edges that are not loops, and a hash in [0, 1) for sampling each."""
    one, other = (run.columns[i].astype(np.uint32) + np.uint32(starts[i]) for i in range(2))
    mixed = (np.arange(len(one), dtype=np.uint64) + np.uint64(run.first + (relation << 48))) * (
        np.uint64(0x9E3779B97F4A7C15)
    )
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
    chances = (mixed >> np.uint64(32)).astype(np.uint32) * 2.0**-32
    is_link = one != other
    return one[is_link], other[is_link], chances[is_link]


@dataclass
class _Blocks:
    """Lists each node's neighbours, in blocks of consecutive nodes."""

    starts: Array
    block_of: SharedArray
    degrees: SharedArray

    def deal(self, pairs: tuple[Array, Array, Array]) -> Iterator[tuple[int, list[Array]]]:
        one, other, chances = pairs
        for nodes, neighbors in ((one, other), (other, one)):
            is_kept = chances * self.degrees.values[nodes] < MOST_LINKS_OF_A_NODE
            links = nodes[is_kept].astype(np.uint64) << np.uint64(32) | neighbors[is_kept]
            yield from deal(self.block_of.values[nodes[is_kept]], [links])

    def build(self, block: int, pieces: Iterator[list[Array]]) -> list[tuple[int, Array, Array]]:
        links = np.concatenate([np.zeros(0, np.uint64), *(piece[0] for piece in pieces)])
        links.sort()
        nodes = np.arange(self.starts[block], self.starts[block + 1] + 1, dtype=np.uint64)
        offsets = np.searchsorted(links, nodes << np.uint64(32)).astype(np.uint32)
        return [(int(nodes[0]), offsets, links.astype(np.uint32))]


def _vote(labels: SharedArray, turn: int, block: tuple[int, Array, Array]) -> bytes:
    return _core.cast_votes(*block, labels.values, turn, make_workspace(None))


def _between(clusters: SharedArray, chance: float, pairs: tuple[Array, Array, Array]) -> Array:
    one, other = (clusters.values[end[pairs[2] < chance]] for end in pairs[:2])
    return np.stack([one, other], axis=1).compress(one != other, axis=0)


class _Links:
    """Answers the driver's label propagation from the edges that Spark holds."""

    def __init__(self, job: Job, pairs: list[Rdd], count: int, degrees: Array) -> None:
        self._job, self._pairs, self._count, self._degrees = job, pairs, count, degrees

    @functools.cached_property
    def _blocks(self) -> Rdd:
        sizes = np.cumsum(np.minimum(self._degrees, MOST_LINKS_OF_A_NODE) + 2) - 1
        block_of = sizes // LINKS_IN_A_BLOCK
        count = int(block_of[-1]) + 1
        blocks = _Blocks(
            np.searchsorted(block_of, np.arange(count + 1)),
            self._job.share("blocks", block_of.astype(np.min_scalar_type(count))),
            self._job.share("degrees", self._degrees.astype(np.float32)),
        )
        dealt = [pairs.flatMap(blocks.deal) for pairs in self._pairs]
        return self._job.keep(self._job.shuffle(dealt, count, blocks.build))

    def poll(self, labels: bytes, turn: int) -> Iterator[bytes]:
        shared = self._job.share("labels", np.frombuffer(labels, np.uint32))
        votes = self._blocks.map(functools.partial(_vote, shared, turn))
        return self._job.gather(votes, _VOTE_BYTES * shared.size // 2)

    def sample(self, labels: bytes, most: int) -> Iterator[bytes]:
        shared = self._job.share("labels", np.frombuffer(labels, np.uint32))

        def between(chance: float, form: Callable[[Array], Any]) -> Rdd:
            choose = functools.partial(_between, shared, chance)
            return self._job.union([pairs.map(choose).map(form) for pairs in self._pairs])

        chance = 1.0
        if self._count > most:
            # A first sample shows how many of the edges are between clusters.
            found = sum(self._job.gather(between(most / self._count, len)))
            chance = most / self._count * most / max(found, most // 16)
        return self._job.gather(between(chance, np.ndarray.tobytes), 8 * most)


def propagate_labels(
    job: Job,
    types: list[NodeType],
    relations: list[Relation],
    degrees: Array,
    training: Array,
    parts: int,
    seed: int,
) -> Array:
    if len(degrees) > MOST_NODES:
        raise InvalidArgumentError(
            f'{len(degrees)} nodes are too many for the method "propagation" (valid: up to 2^31); '
            'use "random" or give an assignment'
        )
    starts = type_starts(types)
    pairs = [
        each.runs.map(
            functools.partial(_pairs, number, (starts[each.name[0]], starts[each.name[2]]))
        )
        for number, each in enumerate(relations)
    ]
    count = sum(relation.count for relation in relations)
    links = _Links(job, pairs, count, degrees.sum(axis=1))
    loads = np.stack([np.ones(len(degrees), np.int64), degrees[:, 1], training], axis=1)
    part_of = _core.propagate_labels(
        loads, count, MOST_PAIRS, links.poll, links.sample, parts, seed, job.workspace
    )
    return np.frombuffer(part_of, np.uint16)
