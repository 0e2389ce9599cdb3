"""A program that was written against a release gets the same batches from every later one."""

import json
from pathlib import Path

import pytest

import support
from support import released_cases

RECORDED = json.loads((Path(support.__file__).parents[1] / "data/batches_v1.json").read_text())


@pytest.mark.parametrize("servers", [1, 3])
@pytest.mark.parametrize("graph", released_cases.GRAPHS)
def test_batches_and_states_are_those_of_the_first_release(graph, servers, tmp_path):
    assert released_cases.digests(graph, tmp_path / "parts", servers) == RECORDED[graph]
