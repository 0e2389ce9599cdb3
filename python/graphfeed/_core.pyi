import enum
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import torch

__version__: str

_Relation = tuple[str, str, str]
_Ids = npt.NDArray[np.int64]
_Array = npt.NDArray[Any] | torch.Tensor
_Strings = tuple[_Array, _Array]
_Features = Sequence[tuple[str, _Array, str | None, _Array | None]]

_Fields = dict[str, Any]  # Of a message of the contract.

# By the path of an option's field: its choices, or the name of its type.
OPTION_KINDS: dict[str, str | list[str]]

class Transport(enum.Enum):
    auto = 0
    shm = 1
    grpc = 2

class ClientOptions:
    device: str
    def __init__(
        self, transport: Transport, device: str, rank: int | None, world_size: int | None, /
    ) -> None: ...

class FeatureSchema:
    name: str
    dtype: str
    row_shape: list[int]
    categories: list[str]
    time_unit: str | None

class Schema:
    typed: bool
    node_types: list[str]
    edge_types: list[_Relation]
    def edge_type(self, position: int, /) -> _Relation: ...
    def has_string_ids(self, type: str, /) -> bool: ...
    def has_own_ids(self, type: str, /) -> bool: ...
    def reverse_of(self, relation: _Relation, /) -> int | None: ...
    def find_node_type(self, type: str, /) -> int: ...
    def find_relation(self, relation: _Relation, /) -> int: ...
    def num_nodes(self, type: str, /) -> int: ...
    def num_edges(self, relation: _Relation, /) -> int: ...
    def num_edge_ids(self, relation: _Relation, /) -> int: ...
    def node_features(self, type: str, /) -> list[FeatureSchema]: ...
    def edge_features(self, relation: _Relation, /) -> list[FeatureSchema]: ...
    def node_feature(self, type: str, name: str, /) -> FeatureSchema: ...
    def edge_feature(self, relation: _Relation, name: str, /) -> FeatureSchema: ...

class BatchView:
    header: tuple[int, int, int, str]
    thinned_to: int | None
    has_visits: bool
    seed_relations: list[int]
    gpu: int | None
    def hand_to(self, stream: int, /) -> None: ...
    def fields(
        self, node_types: list[str], relations: list[_Relation], defer: bool, /
    ) -> tuple[
        _Fields, list[_Fields], list[tuple[torch.Tensor, torch.Tensor]], list[tuple[str, int, bool]]
    ]: ...
    def by_relation(
        self, role: int, hop: int, relations: list[_Relation], only_seeds: bool, /
    ) -> dict[_Relation, Any]: ...
    def pyg_edges(
        self, nodes: list[tuple[int, int, torch.Tensor | None]], blocks: bool, edge_ids: bool, /
    ) -> tuple[list[_Fields], list[dict[str, torch.Tensor]]]: ...
    def pyg_links(self) -> list[tuple[torch.Tensor, torch.Tensor, torch.Tensor | None, int]]: ...
    def to_bytes(self) -> bytes: ...

class UnbrokenIterator:
    """Under a subclass's `_lock`, it calls `_current`, and then `_advance`, which is not Python."""

    def __next__(self) -> Any: ...

class SamplerFeed:
    label: str
    warnings: list[str]
    shares_memory: bool
    def sample(self, request: _Fields, /) -> BatchView: ...
    def close(self) -> None: ...

class RequestStream:
    has_room: bool
    is_empty: bool
    front_step: int
    next_step: int
    def __init__(self, sampler: SamplerFeed, epoch: int, step: int, /) -> None: ...
    def push(self, request: _Fields, /) -> None: ...
    def push_gap(self) -> None: ...
    def front(self) -> BatchView | None: ...
    def pop(self) -> None: ...
    def pop_if_at_fault(self) -> None: ...
    def close(self) -> None: ...

class Pass: ...

class Feed:
    label: str
    warnings: list[str]
    steps: int
    dropped_seeds: int
    shares_memory: bool
    links: bool
    time_dtype: str | None
    def loaded(self) -> list[tuple[str, int, FeatureSchema]]: ...
    def bounds(self) -> tuple[int, list[int], list[int]]: ...
    def state(self) -> tuple[int, int, int, dict[str, str]]: ...
    def load_state(
        self, version: int, epoch: int, step: int, terms: dict[str, str], strict: bool, /
    ) -> None: ...
    def set_epoch(self, epoch: int, /) -> None: ...
    def stats(self) -> dict[str, Any]: ...
    def begin_pass(self) -> Pass: ...
    def advance(self, position: Pass, /) -> None: ...
    def current(self, position: Pass, /) -> BatchView | None: ...
    def batch(self, epoch: int, step: int, /) -> BatchView: ...
    def close(self) -> None: ...

class Connection:
    schema: Schema
    address: str
    graph_id: str
    partition_count: int
    version: int
    warnings: list[str]
    def refresh(self, version: int | None) -> Connection: ...
    def has_dense_ids(self, type: str, /) -> bool: ...
    def loader(self, options: _Fields, own: ClientOptions, /) -> Feed: ...
    def sampler(self, options: _Fields, own: ClientOptions, /) -> SamplerFeed: ...
    def node_ids(self, type: str, partition: int | None) -> torch.Tensor: ...
    def partition_of(self, type: str, ids: _Ids, /) -> torch.Tensor: ...
    def partition_sizes(self) -> torch.Tensor: ...
    def in_degrees(self, relation: _Relation, ids: _Ids, /) -> torch.Tensor: ...
    def out_degrees(self, relation: _Relation, ids: _Ids, /) -> torch.Tensor: ...
    def has_edges(self, relation: _Relation, src: _Ids, dst: _Ids, /) -> torch.Tensor: ...
    def read_node_feature(self, name: str, type: str, ids: _Ids, /) -> torch.Tensor: ...
    def read_edge_feature(self, name: str, relation: _Relation, ids: _Ids, /) -> torch.Tensor: ...
    def encode_ids(
        self, type: str, strings: Sequence[str], allow_unknown: bool, /
    ) -> torch.Tensor: ...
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
    feature_memory: int | None,
    version: int | None,
    memory: int | None,
) -> Connection: ...
def connect(
    address: str, timeout_ms: int, token: str | None, job: str | None, version: int | None
) -> Connection: ...

_NodeType = tuple[str, int | None, _Array | None, _Features, _Array | None, _Strings | None]
_Graph = tuple[Sequence[_NodeType], Sequence[tuple[_Relation, _Array, _Array, _Features]]]

class TableFiles:
    @staticmethod
    def of_paths(paths: Sequence[bytes], /) -> TableFiles: ...
    @staticmethod
    def of_stream(capsule: object, label: str, /) -> TableFiles: ...
    @staticmethod
    def of_array(array: _Array, unit: str | None, label: str) -> TableFiles: ...
    def set(self, option: str, value: str, /) -> None: ...
    def set_for_column(self, option: str, column: str, value: str, /) -> None: ...
    def name_columns(self, names: Sequence[str], /) -> None: ...
    def choose_features(self, chosen: Sequence[tuple[str, Sequence[str]]], /) -> None: ...

class GraphFiles:
    def __init__(self, typed: bool, /) -> None: ...
    def add_nodes(
        self,
        name: str,
        count: int | None,
        ids: str | None,
        table: TableFiles | None,
        features: Sequence[tuple[str, TableFiles]],
        assignment: TableFiles | None,
    ) -> None: ...
    def add_edges(
        self,
        name: _Relation,
        tables: Sequence[TableFiles],
        columns: tuple[str | None, str | None, str | None],
        features: Sequence[tuple[str, TableFiles]],
        /,
    ) -> None: ...

class Workspace:
    warnings: list[str]
    def __init__(self, scratch: bytes, memory: int | None) -> None: ...

class TableRole(enum.Enum):
    NODES = 0
    NODE_FEATURE = 1
    ASSIGNMENT = 2
    NODE_SPLIT = 3
    EDGES = 4
    SOURCES = 5
    DESTINATIONS = 6
    EDGE_FEATURE = 7
    EDGE_SPLIT = 8

class GraphTable:
    role: TableRole
    owner: int
    name: str
    id_types: list[str]
    first_path: bytes
    drops: tuple[bool, bool]
    def list_files(self, workspace: Workspace, /) -> list[Any]: ...

class TableShare:
    label: str
    columns: list[str]
    doubt: str
    signs: dict[str, str]
    key_columns: dict[str, bool]
    specimens: dict[int, Any]
    features: list[tuple[str, str, list[int], str | None, int, list[str], bool]]
    count: int
    def __init__(
        self,
        graph: GraphFiles,
        table: GraphTable,
        files: Sequence[Any],
        stream: TableFiles | None,
        signs: dict[str, str],
        key_columns: dict[str, bool],
        specimens: dict[int, list[Any]],
        workspace: Workspace,
    ) -> None: ...
    def read(self) -> str: ...
    def rows(self, column: int, first: int, count: int, /) -> bytes: ...
    def strings(self) -> list[tuple[bytes, bytes] | None]: ...

class FolderPlan:
    partitioning_id: str
    type_names: list[str]
    reverses: list[int | None]
    def assign_at_random(self, seed: int, workspace: Workspace, /) -> list[bytes]: ...

_Report = tuple[list[int], list[int], int]

class FolderAssembly:
    work_folder: bytes
    node_starts: list[list[int]]
    def __init__(self, folder: bytes, parts: int, workspace: Workspace, /) -> None: ...
    def begin(self, plan: FolderPlan, /) -> None: ...
    def add_nodes(
        self, ids: _Array, strings: _Strings | None, out_degree: _Array, part_of: _Array
    ) -> bytes: ...
    def make_way(self) -> None: ...
    def commit(
        self, attempts: Sequence[bytes], reports: Sequence[_Report], /
    ) -> tuple[str, list[list[int]]]: ...
    def close(self) -> None: ...

class PartitionWriter:
    def __init__(
        self,
        plan: FolderPlan,
        partitioning_id: str,
        node_starts: list[list[int]],
        part: int,
        index_of: Sequence[_Array],
        workspace: Workspace,
        /,
    ) -> None: ...
    def add_node_rows(self, type: int, feature: int, indexes: _Array, rows: _Array, /) -> None: ...
    def add_edges(self, relation: int, is_out: bool, columns: Sequence[_Array], /) -> None: ...
    def write(self, destination: bytes, /) -> _Report: ...

def outline_of(
    graph: GraphFiles, /
) -> tuple[
    bool,
    list[tuple[str, int | None, int, bool]],
    list[tuple[_Relation, bool | None, int | None]],
    list[GraphTable],
]: ...
def list_described_graph(path: bytes, any_path: bool, workspace: Workspace, /) -> GraphFiles: ...
def keep_freed_memory() -> None: ...
def find_strings(
    offsets: _Array, text: _Array, wanted_offsets: _Array, wanted_text: _Array, /
) -> bytes: ...
def hash_strings(offsets: _Array, text: _Array, /) -> bytes: ...
def says_undirected(categories: dict[str, list[str]], label: str, /) -> bool: ...
def plan_folder(
    typed: bool,
    types: Sequence[Any],
    relations: Sequence[Any],
    parts: int,
    store_as: dict[str, str],
    out_edges: bool,
    workspace: Workspace,
    /,
) -> FolderPlan: ...
def propagate_labels(
    loads: _Array,
    pair_count: int,
    most_pairs: int,
    poll: Callable[[bytes, int], Iterable[bytes]],
    sample: Callable[[bytes, int], Iterable[bytes]],
    parts: int,
    seed: int,
    workspace: Workspace,
    /,
) -> bytes: ...
def cast_votes(
    first: int,
    offsets: _Array,
    neighbors: _Array,
    label_of: _Array,
    turn: int,
    workspace: Workspace,
    /,
) -> bytes: ...
def upload_file(path: bytes, url: bytes, workspace: Workspace, /) -> None: ...
def is_url(path: bytes, /) -> bool: ...

FEWEST_NODES_TO_CUT: int  # In a partition.

def download_file(url: bytes, path: bytes, /) -> None: ...
def describes_graph(path: bytes, /) -> bool: ...
def partition(
    folder: bytes,
    typed: bool,
    graph: _Graph | GraphFiles | bytes,
    parts: int,
    method: str | None,
    undirected: bool | None,
    out_edges: bool,
    train_mask: str | None,
    seed: int,
    store_as: dict[str, str],
    memory: int | None,
) -> tuple[tuple[str, list[list[int]], list[list[int]], int], list[str], list[str]]: ...
def append(
    folder: bytes,
    added: _Graph | GraphFiles | bytes,
    replaced: _Graph,
    removed: Sequence[tuple[_Relation, _Array]],
    undirected: bool | None,
    store_as: dict[str, str],
    memory: int | None,
) -> tuple[tuple[int, str, Schema, Schema], list[str], list[str]]: ...
def read_schema(folder: bytes, /) -> Schema: ...
def versions(folder: bytes, /) -> list[tuple[int, str, int, int, int, int, int, bool]]: ...
def prune(folder: bytes, keep: int, /) -> tuple[list[int], list[int], int]: ...

_Ranks = tuple[int | None, int | None, int]

class Init(enum.Enum):
    zeros = 0
    normal = 1
    uniform = 2

class Table:
    schema: FeatureSchema
    type: str
    relation: _Relation | None
    rows: int
    connection: Connection
    def read(self, ids: _Ids, /) -> torch.Tensor: ...
    def write(self, ids: _Ids, rows: _Array, /) -> None: ...
    def export(self, path: bytes, /) -> None: ...
    def drop(self) -> None: ...

class Gradients:
    def __init__(self, table: Table, /) -> None: ...
    def look_up(self, ids: _Ids, /) -> tuple[torch.Tensor, list[int]]: ...
    def add(
        self, ids: _Ids, fill: Callable[[torch.Tensor], object], generations: list[int], /
    ) -> None: ...
    def clear(self) -> None: ...

class Sgd:
    def __init__(self, lr: float, /) -> None: ...

class Adagrad:
    def __init__(self, lr: float, lr_decay: float, initial: float, eps: float, /) -> None: ...

class Adam:
    def __init__(self, lr: float, beta1: float, beta2: float, eps: float, /) -> None: ...

class RowAdagrad:
    def __init__(self, lr: float, eps: float, keep_root: bool, /) -> None: ...

class RowAdam:
    def __init__(self, lr: float, beta1: float, beta2: float, eps: float, /) -> None: ...

_Rule = Sgd | Adagrad | Adam | RowAdagrad | RowAdam

def open_table(
    connection: Connection,
    name: str,
    type: str,
    relation: _Relation | None,
    shape: Sequence[int] | None,
    dtype: str,
) -> Table: ...
def open_embedding(
    connection: Connection,
    name: str,
    type: str,
    relation: _Relation | None,
    dim: int,
    init: Init,
    scale: float,
    seed: int | None,
    /,
) -> Table: ...
def list_tables(connection: Connection, /) -> list[Any]: ...
def drop_table(
    connection: Connection, name: str, type: str, relation: _Relation | None, /
) -> bool: ...
def save_tables(
    connection: Connection, folder: bytes, names: Sequence[str], state: bytes, /
) -> bool: ...
def load_tables(
    connection: Connection, folder: bytes, names: Sequence[str], init_missing: bool, /
) -> tuple[list[Any], bytes]: ...
def open_state(trained: Table, rule: _Rule, /) -> list[Table]: ...
def check_step_options(rule: _Rule, ranks: _Ranks, /) -> None: ...
def step(updates: Sequence[tuple[Gradients, _Rule, Sequence[Table]]], ranks: _Ranks, /) -> None: ...
def barrier(connection: Connection, ranks: _Ranks, label: str, /) -> None: ...

class PendingSave:
    def wait(self) -> bool: ...

def place_in_job(ranks: _Ranks, /) -> tuple[int, int]: ...
def save_job(
    connection: Connection, folder: bytes, shared: bytes, own: bytes, ranks: _Ranks, /
) -> PendingSave: ...
def resume_job(
    connection: Connection, folder: bytes, init_missing: bool, ranks: _Ranks, /
) -> tuple[bytes, bytes, int] | None: ...
