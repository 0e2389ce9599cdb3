"""Minibatches for GNN training, from a partitioned graph."""

from graphfeed._core import __version__
from graphfeed.batch import Batch, Hop, TypedBatch, TypedHop
from graphfeed.errors import (
    AccessDeniedError,
    DamagedDataError,
    Error,
    InvalidArgumentError,
    OperatingSystemError,
    ResourceExhaustedError,
    UnavailableError,
    UnknownLoaderError,
)
from graphfeed.graph import Feature, Graph, NodeIds, connect, open
from graphfeed.loader import Loader, LoaderStats
from graphfeed.negatives import Negatives
from graphfeed.partitioning import PartitionSummary, partition
from graphfeed.schema import LoaderSchema, TensorSpec

__all__ = [
    "AccessDeniedError",
    "Batch",
    "DamagedDataError",
    "Error",
    "Feature",
    "Graph",
    "Hop",
    "InvalidArgumentError",
    "Loader",
    "LoaderSchema",
    "LoaderStats",
    "Negatives",
    "NodeIds",
    "OperatingSystemError",
    "PartitionSummary",
    "ResourceExhaustedError",
    "TensorSpec",
    "TypedBatch",
    "TypedHop",
    "UnavailableError",
    "UnknownLoaderError",
    "__version__",
    "connect",
    "open",
    "partition",
]
