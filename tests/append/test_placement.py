"""Which partitions new nodes go to, and when `inspect` says that it is time to partition again."""

import numpy as np
import pytest

import graphfeed as gf
from support.inspecting import column, inspect
from support.processes import graphfeed

NODES = 400


@pytest.fixture
def rings(tmp_path):
    """Node n is in partition n % 4, and so are its neighbours."""
    ids = np.arange(NODES)
    gf.partition(tmp_path, edges=(ids, (ids + 4) % NODES), assignment=ids % 4, parts=4)
    return tmp_path


def partitions_of_new_nodes(folder):
    with gf.open(folder, num_samplers=1) as graph:
        found = graph.partition_of(graph.node_ids()).tolist()
    assert found[:NODES] == [node % 4 for node in range(NODES)]
    return found[NODES:]


def test_a_new_node_goes_where_most_of_its_neighbours_are(rings):
    edges = [(400, 3), (400, 7), (0, 400), (2, 401), (6, 401), (401, 1), (402, 400), (403, 403)]
    gf.append(rings, edges=np.transpose(edges), num_nodes=404)
    gf.append(rings, edges=([404], [3]), assignment=[1])
    assert partitions_of_new_nodes(rings) == [3, 2, 3, 0, 1]


def test_a_full_partition_takes_no_more(rings):
    gf.append(rings, edges=(np.arange(400, 600), [2] * 200), num_nodes=600)
    sizes = 100 + np.bincount(partitions_of_new_nodes(rings))
    assert sizes[2] == np.ceil(600 / 4 * 1.05)
    assert np.ptp(sizes[[0, 1, 3]]) <= 1


def test_neighbours_of_another_type_count(tmp_path):
    buys = ("user", "buys", "item")
    assignment = {"user": np.arange(90) % 3, "item": [0, 1, 2]}
    gf.partition(tmp_path, edges={buys: ([0], [0])}, assignment=assignment, parts=3)
    gf.append(tmp_path, edges={buys: ([90, 91], [2, 1])}, num_nodes={"user": 92})
    with gf.open(tmp_path, num_samplers=1) as graph:
        assert graph.partition_of([90, 91], "user").tolist() == [2, 1]


def test_inspect_says_when_to_partition_again(rings):
    def drift():
        return {"cut_has_grown", "many_appended_nodes"} & {
            *column(inspect(rings)["warnings"], "code")
        }

    gf.append(rings, edges=([400], [0]), num_nodes=401)
    assert drift() == set()
    gf.append(rings, edges=(np.arange(100), np.arange(1, 101)))
    assert drift() == {"cut_has_grown"}
    gf.append(rings, num_nodes=700)
    assert drift() == {"cut_has_grown", "many_appended_nodes"}
    assert graphfeed("partition", rings, "--parts=4", "--out", rings).returncode == 0
    assert drift() == set()
