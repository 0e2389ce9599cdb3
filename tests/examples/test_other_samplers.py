"""The examples of walks, of subgraphs and of relational tables learn."""

import pytest

import graphfeed as gf
import node2vec
import relational
import shadow
import synthetic_graph


@pytest.fixture
def communities(serve):
    """Of five classes, so guessing is right one time in five."""
    made = synthetic_graph.generate(3000, degree=16, width=32, classes=5, signal=0.15)
    return serve(
        edges=(made.src, made.dst),
        node_features=made.node_features(),
        out_edges=True,
        parts=2,
        servers=2,
    )


def test_node2vec_finds_the_communities(communities):
    assert node2vec.train(communities, epochs=3, p=1, q=2) > 0.85


def test_node2vec_leaves_out_what_follows_a_dead_end(serve):
    graph = serve(edges=([0], [1]), out_edges=True)
    embedding = gf.Embedding(graph, "rows", 2)
    walks = graph.walk_sampler(length=6).sample([0, 1]).walks
    assert node2vec.skip_gram_loss(embedding, walks).isfinite()


def test_shadow_learns(communities):
    assert shadow.train(communities, classes=5, epochs=10, batch_size=64) > 0.8


def test_the_relational_task_is_learnt(tmp_path):
    assert relational.train(str(tmp_path / "parts"), customers=2000, epochs=4) > 0.9
