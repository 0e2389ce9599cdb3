"""The rows behind `DistTensor`s. `Store` replaces DGL's key-value client."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from dgl.distributed import dist_tensor
from dgl.distributed.graph_partition_book import (
    POLICY_DELIMITER,
    EdgePartitionPolicy,
    HeteroDataName,
    NodePartitionPolicy,
)
from dgl.distributed.optim.pytorch import sparse_optim

import graphfeed
from graphfeed import Feature, Graph, Table
from graphfeed.distdgl import _book, _randomness, _task
from graphfeed.distdgl._book import Owner
from graphfeed.distdgl._patching import not_covered, refusal
from graphfeed.distdgl._prefetch import Prefetch
from graphfeed.distdgl._samplers import Samplers
from graphfeed.distdgl._settings import RANK_TIMEOUT, Place

# A read or a write goes in pieces of about this size, as the servers limit each.
_PIECE_BYTES = 256 << 20

_GIVING_ZEROES = (dist_tensor._default_init_data, sparse_optim.initializer)

# By the server's address.
_stores: weakref.WeakValueDictionary[str, Store] = weakref.WeakValueDictionary()


@dataclass
class _Entry:
    rows: Feature
    policy: Any
    is_graph_data: bool
    owners: int = 1  # The DistTensor that made it, and its copies.


def _pieces(rows: Feature, ids: torch.Tensor) -> tuple[torch.Tensor, ...]:
    row_bytes = rows.shape[1:].numel() * rows.dtype.itemsize + ids.itemsize
    return torch.split(ids, max(_PIECE_BYTES // row_bytes, 1))


def _table_name(key: str, policy: Any) -> str:
    """Drop DGL's group suffix, so that its optimisers' state has the names that ours expect."""
    name = key.removeprefix(policy.policy_str + POLICY_DELIMITER)
    return name.removesuffix("_0") if name.endswith("_0") else name + "~"


class Store:
    def __init__(self, graph: Graph, node_types: list[str], place: Place) -> None:
        self.graph, self.place = graph, place
        self.book = _book.make_book(graph, node_types, place)
        self.names = _book.served_names(graph)
        self.reverses = {each: own for each in graph.edge_types if (own := graph.reverse_of(each))}
        self.samplers = Samplers()  # For what is sampled outside a loader.
        self.prefetches: weakref.WeakSet[Prefetch] = weakref.WeakSet()
        self.out_degrees: torch.Tensor | None = None
        self.num_servers, self.machine_id, self.client_id = place.hosts, place.host, place.rank
        self.all_possible_part_policy: dict[str, Any] = {}
        self._entries: dict[str, _Entry] = {}
        self._unused: list[Table] = []
        for owner, served in self.names.items():
            if isinstance(owner, str):
                policy = NodePartitionPolicy(self.book, owner)
                stored = [graph.node_feature(name, served) for name in graph.node_features(served)]
            else:
                policy = EdgePartitionPolicy(self.book, owner)
                stored = [graph.edge_feature(name, served) for name in graph.edge_features(served)]
            self.all_possible_part_policy[policy.policy_str] = policy
            for rows in stored:
                self._entries[self.stored_name(owner, rows.name)] = _Entry(rows, policy, True)
        _stores[graph.address] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return _revive, (self.graph.address, self.book.ntypes, self.place)

    @staticmethod
    def with_book(book: Any) -> Store | None:
        return next((store for store in _stores.values() if store.book is book), None)

    def owner_keywords(self, owner: Owner) -> dict[str, Any]:
        """Return the keyword that names this type or relation for a table or an embedding."""
        return {"type" if isinstance(owner, str) else "rel": self.names[owner]}

    def stored_name(self, owner: Owner, feature: str) -> str:
        return str(HeteroDataName(isinstance(owner, str), owner, feature))

    def rows(self, name: str) -> Feature:
        return self._entry(name).rows

    def _entry(self, name: str) -> _Entry:
        if name not in self._entries:
            # A tensor that another process has made, and has pickled.
            # DGL's own parser refuses a tensor that is named after another one's key.
            policy_name = POLICY_DELIMITER.join(name.split(POLICY_DELIMITER)[:2])
            policy = self.all_possible_part_policy[policy_name]
            keywords = self.owner_keywords(policy.type_name)
            table = self.graph.table(_table_name(name, policy), **keywords)
            self._entries[name] = _Entry(table, policy, False)
        return self._entries[name]

    def add_owner(self, name: str) -> bool:
        """Return whether this process has the tensor to share."""
        if name in self._entries:
            self._entries[name].owners += 1
        return name in self._entries

    def _ids_of_host(self, owner: Owner) -> Any:
        list_ids = self.book.partid2nids if isinstance(owner, str) else self.book.partid2eids
        return list_ids(self.place.host, owner)

    # DGL calls the rest.

    def barrier(self) -> None:
        place = self.place
        self.graph.barrier(rank=place.rank, world_size=place.world_size, timeout=RANK_TIMEOUT)

    def data_name_list(self) -> list[str]:
        return list(self._entries)

    def gdata_name_list(self) -> list[str]:
        return [name for name, entry in list(self._entries.items()) if entry.is_graph_data]

    def get_data_meta(self, name: str) -> tuple[torch.dtype, tuple[int, ...], Any]:
        entry = self._entry(name)
        return entry.rows.dtype, tuple(entry.rows.shape), entry.policy

    def get_partid(self, name: str, id_tensor: Any) -> Any:
        return self._entry(name).policy.to_partid(id_tensor)

    def init_data(
        self,
        name: str,
        shape: tuple[int, ...],
        dtype: torch.dtype,
        part_policy: Any,
        init_func: Callable[..., torch.Tensor],
        is_gdata: bool = True,
    ) -> None:
        """Every rank calls it. As on DGL's servers, `init_func` fills one host's rows at a time."""
        if part_policy.policy_str not in self.all_possible_part_policy:
            advice = "name one node type or relation"
            raise not_covered(f"the partition policy {part_policy.policy_str!r}", advice)
        owner = part_policy.type_name
        table_name = _table_name(name, part_policy)
        keywords = self.owner_keywords(owner)
        unused, self._unused = self._unused, []
        self.barrier()
        if self.place.rank == 0:
            for table in unused:
                table.drop()
            # An earlier run may have left one on servers that outlive jobs.
            self.graph.drop_table(table_name, **keywords)
        self.barrier()
        table = self.graph.table(table_name, tuple(shape[1:]), dtype, **keywords)
        self._entries[name] = _Entry(table, part_policy, is_gdata)
        if init_func in _GIVING_ZEROES:
            return
        key = _randomness.draw_key(self.place.host)
        if self.place.is_first_on_host:
            ids = self._ids_of_host(owner)
            with _randomness.drawing_from(torch.Generator().manual_seed(key)):
                self.push(name, ids, init_func((len(ids), *shape[1:]), dtype).to(dtype))
        self.barrier()

    def delete_data(self, name: str) -> None:
        """The garbage collector calls this at a different time on each rank, so it cannot wait.

        The table is dropped at the barrier of the next `init_data`.
        """
        entry = self._entries[name]
        entry.owners -= 1
        if entry.owners == 0 and isinstance(entry.rows, Table):
            self._unused.append(entry.rows)
            del self._entries[name]

    def pull(self, name: str, id_tensor: torch.Tensor) -> torch.Tensor:
        entry, task = self._entry(name), _task.current()
        if isinstance(entry.rows, Table):
            if task is not None:
                task.wait_until_due()
        elif task is None:
            for prefetch in list(self.prefetches):
                ready = prefetch.take(entry.policy.type_name, entry.rows, id_tensor)
                if ready is not None:
                    return ready
        pieces = [entry.rows[ids] for ids in _pieces(entry.rows, id_tensor)]
        return pieces[0] if len(pieces) == 1 else torch.cat(pieces)

    def push(self, name: str, id_tensor: torch.Tensor, data_tensor: Any) -> None:
        table = self.rows(name)
        if not isinstance(table, Table):
            raise not_covered(
                f"writing to the stored feature {table.name!r}",
                "copy it to a DistTensor of your own",
            )
        if (task := _task.current()) is not None:
            task.wait_until_due()
        dtype = None if isinstance(data_tensor, torch.Tensor) else table.dtype
        rows = torch.as_tensor(data_tensor, dtype=dtype).expand(len(id_tensor), *table.shape[1:])
        pieces = _pieces(table, id_tensor)
        for ids, own in zip(pieces, rows.split([len(ids) for ids in pieces]), strict=True):
            table[ids] = own

    def count_nonzero(self, name: str) -> int:
        rows = self.rows(name)
        step = _PIECE_BYTES // 16
        runs = (
            torch.arange(first, min(first + step, len(rows))) for first in range(0, len(rows), step)
        )
        return sum(int(self.pull(name, ids).count_nonzero()) for ids in runs)

    def union(self, operand1_name: str, operand2_name: str, output_name: str) -> None:
        if self.place.is_first_on_host:
            ids = self._ids_of_host(self._entry(output_name).policy.type_name)
            self.push(
                output_name, ids, self.pull(operand1_name, ids) | self.pull(operand2_name, ids)
            )
        self.barrier()

    register_push_handler = refusal("register_push_handler")
    register_pull_handler = refusal("register_pull_handler")
    data_store = property(
        refusal("DistTensor.local_partition", "index it with the partition book's partid2nids")
    )


def _revive(address: str, node_types: list[str], place: Place) -> Store:
    """Unpickle a store: reuse it within this process, or else connect to the same server."""
    from graphfeed import distdgl

    distdgl.install()
    return _stores.get(address) or Store(graphfeed.connect(address), node_types, place)
