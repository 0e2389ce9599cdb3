import graphfeed as gf
from support import graphs
from support.spark_checks import check_as_on_one_machine, frame_of, shop


def test_a_typed_graph_of_data_frames_gives_the_batches_of_one_machine(spark, tmp_path):
    tables = shop(tmp_path)
    frames = {"edges": {name: frame_of(spark, path) for name, path in tables["edges"].items()}}
    options = {"undirected": True, "out_edges": True, "store_as": {"x": "bfloat16"}}
    check_as_on_one_machine(
        tmp_path, **tables, parts=3, method="random", seed=4, **options, on_spark=frames
    )
    batches = []
    for folder in ("one", "spark"):
        with gf.open(tmp_path / folder, servers=2) as graph:
            loader = graph.node_loader({"user": "train_mask"}, fanouts=[3, 3], batch_size=16)
            batches.append(graphs.digests(loader))
    assert batches[0] == batches[1] != []
