"""One rank's share of one layer of inference: read the inputs, call the layer, write its output."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, cast

import torch
from torch import Tensor

from graphfeed import _arguments
from graphfeed.batch import Batch, TypedBatch
from graphfeed.errors import InvalidArgumentError
from graphfeed.graph import Graph
from graphfeed.table import Table

# By node type: a table, or the name of a stored feature.
Sources = Mapping[str, Table | str]

# Ranks have equal numbers of blocks but not of edges. Frequent barriers keep them from drifting
# apart by more than the timeout, and tell them soon of each other's failures.
_BLOCKS_BETWEEN_MEETINGS = 64


@dataclass(kw_only=True)
class Block:
    """The argument of a layer in `infer`: some destination nodes, and all of their in-edges.

    On a typed graph, every attribute but `batch` is a dict by node type or relation.

    Attributes:
        x: The layer's input, with a row for each of `batch.node_ids`. The destinations come first.
        x_dst: The destinations' rows of `x`.
        edge_index: The destinations' in-edges, sorted by destination, as positions in `x`. Row 0
            has the sources, and row 1 the destinations.
        num_dst: The number of destinations.
        batch: The underlying batch, with `node_ids` and any other features that you asked for.
    """

    x: Any
    x_dst: Any
    edge_index: Any
    num_dst: Any
    batch: Any


def _make_block(batch: Batch | TypedBatch, sources: Sources, device: Any) -> Block:
    typed = isinstance(batch, TypedBatch)

    def of(kind: str, values: Any) -> Any:
        return values[kind] if typed else values

    rows = {
        kind: source[of(kind, batch.node_ids)].to(device)
        for kind, source in sources.items()
        if isinstance(source, Table)
    }
    batch = batch.to(device)
    x: Any = {
        kind: of(kind, batch.features)[source] if isinstance(source, str) else rows[kind]
        for kind, source in sources.items()
    }
    (hop,) = batch.hops
    x_dst: Any = {kind: each[: of(kind, hop.num_dst)] for kind, each in x.items()}
    if not typed:
        (x,), (x_dst,) = x.values(), x_dst.values()
    return Block(x=x, x_dst=x_dst, edge_index=hop.edge_index, num_dst=hop.num_dst, batch=batch)


def _one_ahead(blocks: Iterator[Block], pool: Executor) -> Iterator[Block]:
    coming = pool.submit(next, blocks, None)
    while coming.result() is not None:
        # Popped from a list, so that this frame does not keep the block alive after its use.
        ready, coming = [coming.result()], pool.submit(next, blocks, None)
        yield cast(Block, ready.pop())


class LayerPass:
    def __init__(self, graph: Graph, number: int, layer: Callable[[Block], Any], name: str) -> None:
        self._graph = graph
        self._label = f"layer {number}"
        self._layer = layer
        self._name = name
        self._tables: dict[str, Table] = {}
        self._left_out: set[str] = set()

    def run(
        self,
        batches: Iterable[Batch | TypedBatch],
        sources: Sources,
        device: Any,
        meet: Callable[[str], None],
    ) -> None:
        """Run the layer on each block, while threads read the next one and write the previous."""
        blocks = map(functools.partial(_make_block, sources=sources, device=device), batches)
        # Only tables need reading ahead, since the samplers prefetch stored features.
        reads_tables = any(isinstance(source, Table) for source in sources.values())
        with ThreadPoolExecutor(2) as pool:
            writing: Future[None] | None = None
            for block in _one_ahead(blocks, pool) if reads_tables else blocks:
                with torch.no_grad():
                    outputs, step = self._outputs_for(block), block.batch.step
                # A later block can then reuse this memory, which costs less than fresh pages.
                del block
                if writing is not None:
                    writing.result()
                writing = pool.submit(self._write, outputs)
                if (step + 1) % _BLOCKS_BETWEEN_MEETINGS == 0:
                    meet(f"{self._label}, block {step}")
            if writing is not None:
                writing.result()
        meet(f"end of {self._label}")

    def _outputs_for(self, block: Block) -> dict[str, tuple[Tensor, Tensor]]:
        """Call the layer, and return the destinations' IDs and output rows by node type."""
        node_ids, counts = block.batch.node_ids, block.num_dst
        typed = self._graph.typed
        if not typed:
            (kind,) = self._graph.node_types
            node_ids, counts = {kind: node_ids}, {kind: counts}
        if not any(counts.values()):
            return {}
        result = self._layer(block)
        if typed and not (isinstance(result, Mapping) and result.keys() <= counts.keys()):
            raise _arguments.refuse(f"the result of {self._label}", result, "a dict by node type")

        outputs = {}
        for kind, count in counts.items():
            rows = result.get(kind) if typed else result
            # A type without nodes gets its table too, so that the next layer has every input.
            if not count and self._graph.num_nodes(kind):
                continue
            if rows is None and typed:
                self._left_out.add(kind)
            else:
                self._check(kind, rows, count, len(node_ids[kind]))
                # The layer may use its output's memory again for the next block.
                outputs[kind] = (
                    node_ids[kind][:count].cpu().clone(),
                    rows[:count].to("cpu", copy=True),
                )
        return outputs

    def _check(self, kind: str, rows: Any, destinations: int, sources: int) -> None:
        what = f"the result of {self._label}" + (f' for "{kind}"' if self._graph.typed else "")
        if not isinstance(rows, Tensor):
            raise _arguments.refuse(what, rows, "a tensor")
        if rows.shape[:1] not in ((destinations,), (sources,)):
            valid = f"a row for each of the {destinations} destinations, or of all {sources} nodes"
            raise _arguments.refuse(f"the shape of {what}", tuple(rows.shape), valid)

    def _write(self, outputs: Mapping[str, tuple[Tensor, Tensor]]) -> None:
        for kind, (ids, rows) in outputs.items():
            if kind not in self._tables:
                self._tables[kind] = self._graph.table(self._name, rows.shape[1:], rows.dtype, kind)
            self._tables[kind][ids] = rows

    def results(self) -> dict[str, Table]:
        """Return the output tables by node type. Call it after `run`."""
        written = {info.type for info in self._graph.tables() if info.name == self._name}
        for kind in sorted(written & self._left_out):
            raise InvalidArgumentError(
                f'{self._label} gave rows for "{kind}" in some blocks, and left it out of others'
            )
        kinds = [kind for kind in self._graph.node_types if kind in written]
        return {kind: self._graph.table(self._name, type=kind) for kind in kinds}
