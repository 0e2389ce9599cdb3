"""The tests of inside/, which need DGL in their own process."""

import pytest


@pytest.mark.parametrize("name", ["loaders", "own_draws", "links", "tensors", "refusals"])
def test_inside(peer, name):
    options = ["-q", "-c", "/dev/null", f"--confcutdir={peer.inside}", "-p", "no:cacheprovider"]
    tests = peer.inside / f"test_{name}.py"
    peer.run(peer.python, "-m", "pytest", *options, tests, GRAPHFEED_DISTDGL="1")
