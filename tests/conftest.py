import gc
import signal

import psutil
import pytest

import graphfeed as gf
from support import graphs, processes
from support.inspecting import Library

# A shell starts its background jobs with SIGINT ignored, and children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    # The reference sampler makes millions of tuples. By default they start one garbage collection
    # after another, and each full one walks all that PyTorch and PyG have imported.
    gc.freeze()
    gc.set_threshold(20_000)


def _children():
    return set(psutil.Process().children(recursive=True))


@pytest.fixture(autouse=True, scope="module")
def _leave_no_shared_process():
    yield
    processes.wait_until(lambda: not _children())


@pytest.fixture(autouse=True)
def _leave_no_process(monkeypatch, request):
    for variable in ("RANK", "WORLD_SIZE", "GROUP_RANK", "GRAPHFEED_ADDRESS", "GRAPHFEED_TOKEN"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("GRAPHFEED_JOB", request.node.nodeid)
    of_wider_fixtures = _children()
    yield
    processes.wait_until(lambda: _children() <= of_wider_fixtures)


@pytest.fixture(params=["shm", "grpc"])
def transport(request):
    return request.param


@pytest.fixture
def serve(tmp_path):
    """Partition a graph and open it. Takes the arguments of both gf.partition and gf.open."""
    opened = []

    def serve(
        *data,
        servers=1,
        num_samplers=2,
        ring_memory=None,
        cache_memory=0,
        feature_memory=None,
        **graph,
    ):
        folder = tmp_path / f"parts{len(opened)}"
        gf.partition(folder, *data, **graph)
        opened.append(
            gf.open(
                folder,
                servers=servers,
                num_samplers=num_samplers,
                ring_memory=ring_memory,
                cache_memory=cache_memory,
                feature_memory=feature_memory,
            )
        )
        return opened[-1]

    yield serve
    for graph in opened:
        graph.close()


@pytest.fixture(scope="session")
def numbered_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("numbered") / "parts"
    gf.partition(folder, **graphs.numbered(), parts=4, method="random")
    return folder


@pytest.fixture
def numbered(numbered_folder):
    with gf.open(numbered_folder) as graph:
        yield graph


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    return Library(tmp_path_factory.mktemp("library") / "parts")
