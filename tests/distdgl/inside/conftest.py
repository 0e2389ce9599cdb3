import shutil

import dgl
import pytest
import small_graph


@pytest.fixture(scope="session")
def typed_config(tmp_path_factory):
    return small_graph.partition(small_graph.typed(), tmp_path_factory.mktemp("typed"), 3)


@pytest.fixture
def g(typed_config):
    dgl.distributed.initialize("")
    return dgl.distributed.DistGraph("small", part_config=typed_config)


@pytest.fixture
def plain(tmp_path):
    """Its files are deleted at once, as GraphStorm's tests do."""
    dgl.distributed.initialize("")
    config = small_graph.partition(small_graph.untyped(), tmp_path / "plain", 2)
    graph = dgl.distributed.DistGraph("small", part_config=config)
    shutil.rmtree(tmp_path / "plain")
    return graph
