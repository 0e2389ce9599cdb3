"""`initialize` and `exit_client`: how a trainer finds its servers and its place in the job."""

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from dgl.distributed import dist_context, kvstore, role, rpc

import graphfeed
from graphfeed import Graph, InvalidArgumentError
from graphfeed.distdgl import _book, _conversion, _patching, _servers, _settings
from graphfeed.distdgl._settings import RANK_TIMEOUT, Place
from graphfeed.distdgl._store import Store

# A scheduler may start a server later than its trainers.
_CONNECT_TIMEOUT = 120


@dataclass
class _Job:
    place: Place
    graph: Graph | None  # None in a single process, which opens each graph on demand.
    attendance: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)


class _Chosen(threading.local):
    store: Store | None = None


_job: _Job | None = None
_chosen = _Chosen()


def _current() -> _Job:
    if _job is None:
        raise InvalidArgumentError("call dgl.distributed.initialize first")
    return _job


def place() -> Place:
    return Place() if _job is None else _job.place


def _store_if_any() -> Store | None:
    # DGL's own variable, which scripts clear with close_kvstore.
    store: Store | None = _chosen.store or kvstore.KVCLIENT
    return store


def current_store() -> Store:
    return _store_if_any() or open_store(None)


@contextlib.contextmanager
def making_tensors_in(store: Store | None) -> Iterator[None]:
    _chosen.store = store
    try:
        yield
    finally:
        _chosen.store = None


def open_store(part_config: Any) -> Store:
    job = _current()
    config = os.environ.get("DGL_CONF_PATH") if part_config is None else os.fspath(part_config)
    graph = job.graph or _conversion.open_alone(config)
    node_types = _book.read_node_types(graph, config)
    store = _store_if_any()
    if store is None or store.graph is not graph:
        store = kvstore.KVCLIENT = Store(graph, node_types, job.place)
    return store


@functools.cache
def _announce(where: str) -> None:
    print(
        f"graphfeed: dgl.distributed runs on Graphfeed {graphfeed.__version__}, {where} "
        "(GRAPHFEED_DISTDGL=0 turns this off)",
        file=sys.stderr,
    )


def _join(ip_config: Any) -> _Job:
    own = Place.from_environment()
    is_served = bool(os.environ.get("GRAPHFEED_ADDRESS"))
    if not is_served and os.environ.get("DGL_DIST_MODE", "standalone") == "standalone":
        if own.world_size > 1:
            raise InvalidArgumentError(
                f"WORLD_SIZE is {own.world_size} and no servers are named, so each rank would "
                "train alone on all seeds; use `graphfeed launch`, or set GRAPHFEED_ADDRESS"
            )
        _announce("in this process alone")
        return _Job(own, None)
    job = _Job(own, None)
    if not is_served:
        job.attendance.enter_context(_servers.attend(ip_config, own))
    job.graph = graphfeed.connect(timeout=_CONNECT_TIMEOUT)
    os.environ["DGL_DIST_MODE"] = "distributed"
    # After this barrier, the other ranks are told at once if this rank exits.
    job.graph.barrier(rank=own.rank, world_size=own.world_size, timeout=RANK_TIMEOUT)
    if own.rank == 0:
        _announce(f"with {own.hosts} x {own.trainers_per_host} trainers")
    return job


def initialize(
    ip_config: Any = None,
    max_queue_size: Any = None,
    net_type: Any = None,
    num_worker_threads: int = 1,
    use_graphbolt: bool = False,
) -> None:
    global _job
    _settings.switch("GRAPHFEED_DISTDGL")
    _settings.switch(_settings.MASK_REVERSES)
    if os.environ.get("DGL_ROLE") == "server":
        sys.exit(_servers.serve_for_launcher())
    if _job is None or _job.graph is None:
        _job = _join(ip_config)
    own = _job.place
    ranks = {rank: rank for rank in range(own.world_size)}
    role.CUR_ROLE, role.IS_STANDALONE = "default", False
    role.GLOBAL_RANK, role.PER_ROLE_RANK = ranks, {"default": ranks}
    rpc.set_rank(own.rank)
    rpc.set_num_client(own.world_size)
    rpc.set_machine_id(own.host)
    rpc.set_num_machines(own.hosts)
    rpc.set_num_server(own.hosts)
    rpc.set_num_server_per_machine(1)
    rpc.set_group_id(0)
    dist_context.set_initialized(True)


def exit_client() -> None:
    """A script need not call it, as the servers see a trainer's process end."""
    global _job
    job, _job, kvstore.KVCLIENT = _job, None, None
    dist_context.set_initialized(False)
    if job is not None and job.graph is not None:
        with job.attendance, job.graph as graph:
            graph.barrier(
                rank=job.place.rank, world_size=job.place.world_size, timeout=RANK_TIMEOUT
            )


def install() -> None:
    _patching.replace(dist_context.initialize, initialize)
    _patching.replace(dist_context.exit_client, exit_client)
