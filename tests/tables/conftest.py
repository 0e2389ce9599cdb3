import pytest

import graphfeed as gf
from support import processes


@pytest.fixture(autouse=True)
def table_dir(monkeypatch, tmp_path):
    folder = tmp_path / "table-files"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture
def cluster(numbered_folder):
    """The numbered graph on three private servers."""
    with gf.open(numbered_folder, servers=3, num_samplers=0) as graph:
        yield graph


@pytest.fixture
def addresses(cluster):
    """Of the cluster's servers, in order."""
    return [f"127.0.0.1:{processes.port_of(processes.private_server(i))}" for i in range(3)]
