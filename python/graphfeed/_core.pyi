import enum
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import torch

__version__: str

_Relation = tuple[str, str, str]
_Ids = npt.NDArray[np.int64]
_Array = npt.NDArray[Any] | torch.Tensor
_Strings = tuple[_Array, _Array]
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

class Strategy(enum.Enum):
    uniform = 0
    latest = 1
    labor = 2

class NegativeMode(enum.Enum):
    uniform = 0
    shared = 1
    in_batch = 2
    local = 3
    given = 4

class Oversize(enum.Enum):
    error = 0
    thin = 1

class Exclude(enum.Enum):
    both = 0
    target = 1
    none = 2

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
    seed_times = 10
    node_seeds = 11
    link_seeds = 12
    link_input_index = 13
    link_labels = 14
    link_seed_times = 15
    link_pairs = 16
    link_negative_pairs = 17
    link_negative_valid = 18
    link_negative_nodes = 19

class FeatureSchema:
    dtype: str
    row_shape: list[int]
    categories: list[str]

class Schema:
    typed: bool
    node_types: list[str]
    edge_types: list[_Relation]
    def has_string_ids(self, type: str, /) -> bool: ...
    def find_node_type(self, type: str, /) -> int: ...
    def find_relation(self, relation: _Relation, /) -> int: ...
    def num_nodes(self, type: str, /) -> int: ...
    def num_edges(self, relation: _Relation, /) -> int: ...
    def node_feature(self, type: str, name: str, /) -> FeatureSchema: ...
    def edge_feature(self, relation: _Relation, name: str, /) -> FeatureSchema: ...

class _Seeds:
    def set_ids(self, ids: _Ids, /) -> None: ...
    def set_mask(self, name: str, /) -> None: ...
    def set_integer_times(self, times: _Ids, /) -> None: ...
    def set_float_times(self, times: npt.NDArray[np.float64], /) -> None: ...

class NodeSeeds(_Seeds):
    def __init__(self, type: str, /) -> None: ...

class LinkSeeds(_Seeds):
    def __init__(self, relation: _Relation, /) -> None: ...
    def set_pairs(self, sources: _Ids, destinations: _Ids, /) -> None: ...
    def set_negatives(self, destinations: _Ids, /) -> None: ...

class _LoaderOptions:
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
    edge_mask: str
    weight: str
    time: str
    strict_time: bool
    strategy: Strategy
    max_batch_bytes: int | None
    on_oversize: Oversize
    device: str
    device_cache: int
    widen: bool
    def add_expectation(
        self, owner: _Relation, name: str, dtype: str, row_shape: list[int] | None, /
    ) -> None: ...
    def add_fanouts(self, relation: _Relation, fanouts: list[int], /) -> None: ...
    def add_feature(self, type: str, name: str, /) -> None: ...
    def add_edge_feature(self, relation: _Relation, name: str, /) -> None: ...

class NodeLoaderOptions(_LoaderOptions):
    def add_label(self, type: str, name: str, /) -> None: ...

class LinkLoaderOptions(_LoaderOptions):
    exclude: Exclude
    def add_label(self, relation: _Relation, name: str, /) -> None: ...
    def set_negatives(self, k: int, mode: NegativeMode, strict: bool, /) -> None: ...
    def add_reverse(self, relation: _Relation, reverse: _Relation, /) -> None: ...

class BatchView:
    epoch: int
    step: int
    global_size: int
    thinned: int
    hops: int
    blocks: bool
    links: bool
    seed_relations: list[int]
    gpu: int | None
    def hand_to(self, stream: int, /) -> None: ...
    def tensors(self) -> list[tuple[Role, int, int, str, Any]]: ...
    def to_bytes(self) -> bytes: ...

class Pass:
    step: int

class Feed:
    steps: int
    dropped_seeds: int
    shares_memory: bool
    links: bool
    time_dtype: str | None
    def loaded(self) -> list[tuple[Role, int, str, FeatureSchema]]: ...
    def bounds(self) -> tuple[int, list[int], list[int]]: ...
    def state(self) -> tuple[int, int, int, dict[str, str]]: ...
    def load_state(
        self, version: int, epoch: int, step: int, terms: dict[str, str], strict: bool, /
    ) -> None: ...
    def set_epoch(self, epoch: int, /) -> None: ...
    def stats(self) -> dict[str, Any]: ...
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
    def node_feed(self, seeds: Sequence[NodeSeeds], options: NodeLoaderOptions, /) -> Feed: ...
    def link_feed(self, seeds: Sequence[LinkSeeds], options: LinkLoaderOptions, /) -> Feed: ...
    def read_node_feature(self, name: str, type: str, ids: _Ids, /) -> torch.Tensor: ...
    def read_edge_feature(self, name: str, relation: _Relation, ids: _Ids, /) -> torch.Tensor: ...
    def encode_ids(self, type: str, strings: Sequence[str], /) -> torch.Tensor: ...
    def decode_ids(self, type: str, ids: _Ids, /) -> list[str]: ...
    def find_edges(self, relation: _Relation, ids: _Ids, /) -> torch.Tensor: ...
    def close(self) -> None: ...

def open(
    folder: bytes,
    num_samplers: int,
    servers: int,
    ring_memory: int | None,
    cache_memory: int,
    recovery_timeout_ms: int,
    sampler_timeout_ms: int,
    max_restarts: int,
    verify: bool,
    table_dir: bytes,
) -> Connection: ...
def connect(address: str, timeout_ms: int, token: str | None, job: str | None) -> Connection: ...
def partition(
    folder: bytes,
    typed: bool,
    node_types: Sequence[
        tuple[str, int | None, _Array | None, _Features, _Array | None, _Strings | None]
    ],
    relations: Sequence[tuple[_Relation, _Array, _Array, _Features]],
    parts: int,
    method: str | None,
    undirected: bool,
    train_mask: str | None,
    seed: int,
    store_as: dict[str, str],
    memory: int | None,
) -> tuple[str, list[list[int]], list[list[int]], int]: ...

_Ranks = tuple[int | None, int | None, int]

class Init(enum.Enum):
    zeros = 0
    normal = 1
    uniform = 2

class Table:
    schema: FeatureSchema
    name: str
    type: str
    rows: int
    def read(self, ids: _Ids, /) -> torch.Tensor: ...
    def write(self, ids: _Ids, rows: _Array, /) -> None: ...
    def export(self, path: bytes, /) -> None: ...
    def drop(self) -> None: ...

class Gradients:
    def __init__(self, table: Table, /) -> None: ...
    def add(self, ids: _Ids, fill: Callable[[torch.Tensor], object], /) -> None: ...
    def clear(self) -> None: ...

class Sgd:
    def __init__(self, lr: float, /) -> None: ...

class Adagrad:
    def __init__(self, lr: float, lr_decay: float, initial: float, eps: float, /) -> None: ...

class Adam:
    def __init__(self, lr: float, beta1: float, beta2: float, eps: float, /) -> None: ...

def open_table(
    connection: Connection, name: str, type: str, shape: Sequence[int] | None, dtype: str
) -> Table: ...
def open_embedding(
    connection: Connection,
    name: str,
    type: str,
    dim: int,
    init: Init,
    scale: float,
    seed: int | None,
    /,
) -> Table: ...
def list_tables(connection: Connection, /) -> list[Any]: ...
def drop_table(connection: Connection, name: str, type: str, /) -> bool: ...
def save_tables(
    connection: Connection, folder: bytes, names: Sequence[str], state: bytes, /
) -> bool: ...
def load_tables(
    connection: Connection, folder: bytes, names: Sequence[str], /
) -> tuple[list[Any], bytes]: ...
def check_step_options(rule: Sgd | Adagrad | Adam, ranks: _Ranks, /) -> None: ...
def step(updates: Sequence[tuple[Gradients, Sgd | Adagrad | Adam]], ranks: _Ranks, /) -> None: ...
def barrier(connection: Connection, ranks: _Ranks, label: str, /) -> None: ...
