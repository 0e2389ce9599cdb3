import enum
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import torch

__version__: str

_Relation = tuple[str, str, str]
_Ids = npt.NDArray[np.int64]
_Array = npt.NDArray[Any] | torch.Tensor
_Features = Sequence[tuple[str, _Array]]

class Layout(enum.Enum):
    subgraph = 0
    blocks = 1

class Split(enum.Enum):
    local = 0
    none = 2

class Transport(enum.Enum):
    auto = 0
    shm = 1
    grpc = 2

class Role(enum.Enum):
    seeds = 0
    input_index = 1
    seed_index = 2
    node_ids = 3
    node_counts = 4
    features = 5
    labels = 6
    edge_index = 7
    edge_ids = 8
    edge_features = 9

class FeatureSchema:
    dtype: str
    row_shape: list[int]

class Schema:
    typed: bool
    node_types: list[str]
    edge_types: list[_Relation]
    def num_nodes(self, type: str, /) -> int: ...
    def num_edges(self, relation: _Relation, /) -> int: ...
    def node_feature(self, type: str, name: str, /) -> FeatureSchema: ...
    def edge_feature(self, relation: _Relation, name: str, /) -> FeatureSchema: ...

class NodeLoaderOptions:
    fanouts: list[int]
    batch_size: int
    layout: Layout
    edge_ids: bool
    replace: bool
    shuffle: bool
    seed: int
    drop_last: bool
    rank: int | None
    world_size: int | None
    split: Split
    name: str
    prefetch: int | None
    transport: Transport
    def add_fanouts(self, relation: _Relation, fanouts: list[int], /) -> None: ...
    def add_feature(self, type: str, name: str, /) -> None: ...
    def add_label(self, type: str, name: str, /) -> None: ...
    def add_edge_feature(self, relation: _Relation, name: str, /) -> None: ...

class BatchView:
    epoch: int
    step: int
    global_size: int
    hops: int
    blocks: bool
    def tensors(self) -> list[tuple[Role, int, int, str, Any]]: ...
    def to_bytes(self) -> bytes: ...

class Pass:
    step: int

class Feed:
    steps: int
    dropped_seeds: int
    shares_memory: bool
    def set_epoch(self, epoch: int, /) -> None: ...
    def stats(self) -> tuple[int, float, float, float, int, int, int, int, int]: ...
    def begin_pass(self) -> Pass: ...
    def move_to(self, position: Pass, step: int, /) -> None: ...
    def next(self, position: Pass, /) -> BatchView | None: ...
    def batch(self, epoch: int, step: int, /) -> BatchView: ...
    def close(self) -> None: ...

class Connection:
    schema: Schema
    address: str
    graph_id: str
    partition_count: int
    def has_dense_ids(self, type: str, /) -> bool: ...
    def node_feed(
        self, seeds: Sequence[tuple[str, str | _Ids | None]], options: NodeLoaderOptions, /
    ) -> Feed: ...
    def read_node_feature(self, name: str, type: str, ids: _Ids, /) -> torch.Tensor: ...
    def read_edge_feature(self, name: str, relation: _Relation, ids: _Ids, /) -> torch.Tensor: ...
    def find_edges(self, relation: _Relation, ids: _Ids, /) -> torch.Tensor: ...
    def close(self) -> None: ...

def open(
    folder: bytes, num_samplers: int, servers: int, ring_memory: int | None, cache_memory: int
) -> Connection: ...
def connect(address: str, timeout_ms: int, token: str | None) -> Connection: ...
def partition(
    folder: bytes,
    typed: bool,
    node_types: Sequence[tuple[str, int | None, _Array | None, _Features, _Array | None]],
    relations: Sequence[tuple[_Relation, _Array, _Array, _Features]],
    parts: int,
    method: str | None,
    undirected: bool,
    train_mask: str | None,
    seed: int,
    store_as: Sequence[tuple[str, str]],
) -> tuple[str, list[list[int]], list[list[int]], int]: ...
