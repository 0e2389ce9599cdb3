"""DGL's own remote calls. Graphfeed's servers run no Python, so nearly all are refused."""

import collections
from typing import Any

from dgl.distributed import kvstore, rpc, rpc_client, rpc_server

from graphfeed.distdgl import _job, _patching

_responses: collections.deque[Any] = collections.deque()


def _send_request(target: int, request: Any) -> None:
    kind = type(request)
    # GraphStorm's flush waits for earlier writes. Graphfeed's writes are complete when they return.
    if not (kind.__name__ == "FlushRequest" and kind.__module__.startswith("graphstorm.")):
        raise _patching.not_covered(f"the remote call {kind.__module__}.{kind.__qualname__}")
    _responses.append(request.process_request(None))


def _recv_response(timeout: int = 0) -> Any:
    if not _responses:
        raise _patching.not_covered("rpc.recv_response")
    return _responses.popleft()


def _client_barrier() -> None:
    _job.current_store().barrier()


def install() -> None:
    _patching.replace(rpc.send_request, _send_request)
    _patching.replace(rpc.recv_response, _recv_response)
    _patching.replace(rpc.client_barrier, _client_barrier)
    for function in (
        *(rpc.send_request_to_machine, rpc.send_requests_to_machine),
        *(rpc.remote_call, rpc.remote_call_to_machine),
        *(rpc_client.connect_to_server, rpc_server.start_server, kvstore.init_kvstore),
    ):
        _patching.replace(function, _patching.refusal(f"dgl.distributed's {function.__name__}"))
    for owner in (kvstore.KVClient, kvstore.KVServer):
        _patching.replace_method(owner, "__init__", _patching.refusal(owner.__name__))
