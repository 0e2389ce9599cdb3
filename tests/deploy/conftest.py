import pytest

import graphfeed as gf
import synthetic_graph
from bench import network


@pytest.fixture
def namespaces():
    """Makes hosts in network namespaces, as a context manager."""
    if reason := network.obstacle():
        pytest.skip(reason)
    return network.network


@pytest.fixture(scope="session")
def learnable_folder(tmp_path_factory):
    """Has four classes."""
    made = synthetic_graph.generate(8000, degree=16, width=32, classes=4, signal=0.15)
    features = {"feat": made.feat, "label": made.label, "train_mask": made.train_mask}
    folder = tmp_path_factory.mktemp("learnable") / "parts"
    gf.partition(
        folder,
        edges=(made.src, made.dst),
        node_features=features | {"test_mask": ~made.train_mask},
        parts=4,
    )
    return folder
