"""Minibatches for GNN training, from a partitioned graph."""

from graphfeed import optim, tensor_frames
from graphfeed._core import __version__
from graphfeed._layer_pass import Block
from graphfeed.appending import AppendSummary, PruneSummary, VersionInfo, append, prune, versions
from graphfeed.batch import Batch, Hop, TypedBatch, TypedHop
from graphfeed.embedding import Embedding
from graphfeed.errors import (
    AccessDeniedError,
    DamagedDataError,
    Error,
    InvalidArgumentError,
    OperatingSystemError,
    ResourceExhaustedError,
    TableLostError,
    UnavailableError,
    UnknownLoaderError,
)
from graphfeed.feature import Feature
from graphfeed.graph import Graph, connect, open
from graphfeed.ids import NodeIds
from graphfeed.inference import infer
from graphfeed.loader import Loader, LoaderStats
from graphfeed.negatives import Negatives
from graphfeed.options import (
    LinkLoaderOptions,
    NodeLoaderOptions,
    SamplerOptions,
    WalkLoaderOptions,
    WalkSamplerOptions,
)
from graphfeed.partitioning import PartitionSummary, partition
from graphfeed.sampler import Request, Sampler, Stream
from graphfeed.schema import LoaderSchema, TensorSpec
from graphfeed.source import Source
from graphfeed.table import Checkpoint, Table, TableInfo
from graphfeed.visits import Visits

__all__ = [
    "AccessDeniedError",
    "AppendSummary",
    "Batch",
    "Block",
    "Checkpoint",
    "DamagedDataError",
    "Embedding",
    "Error",
    "Feature",
    "Graph",
    "Hop",
    "InvalidArgumentError",
    "LinkLoaderOptions",
    "Loader",
    "LoaderSchema",
    "LoaderStats",
    "Negatives",
    "NodeIds",
    "NodeLoaderOptions",
    "OperatingSystemError",
    "PartitionSummary",
    "PruneSummary",
    "Request",
    "ResourceExhaustedError",
    "Sampler",
    "SamplerOptions",
    "Source",
    "Stream",
    "Table",
    "TableInfo",
    "TableLostError",
    "TensorSpec",
    "TypedBatch",
    "TypedHop",
    "UnavailableError",
    "UnknownLoaderError",
    "VersionInfo",
    "Visits",
    "WalkLoaderOptions",
    "WalkSamplerOptions",
    "__version__",
    "append",
    "connect",
    "infer",
    "open",
    "optim",
    "partition",
    "prune",
    "tensor_frames",
    "versions",
]
