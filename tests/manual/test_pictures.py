import re

import graphfeed as gf
from scripts.manual import chart


def test_the_chart_has_the_ratios_of_the_benchmarks():
    assert chart.CHART.read_text() == chart.draw(), "run ./dev docs"


def test_the_picture_of_a_batch_has_its_tensors(tmp_path):
    edges = [20, 30, 40, 30, 50, 60], [10, 10, 20, 20, 30, 40]
    gf.partition(tmp_path, edges=edges)
    with gf.open(tmp_path) as graph:
        (batch,) = graph.node_loader([10], fanouts=[2, 2], batch_size=1, edge_ids=True)
    picture = (chart.DOCS / "pictures/batch.svg").read_text()
    drawn = {
        name: [int(cell) for cell in re.findall(r">(\d+)<", cells)]
        for name, cells in re.findall(r'<g id="(\w+)"(.*?)</g>', picture, re.DOTALL)
    }
    real = {"seeds": batch.seeds, "node_ids": batch.node_ids}
    for number, hop in enumerate(batch.hops):
        real |= {f"edge_index{number}": hop.edge_index, f"edge_ids{number}": hop.edge_ids}
    assert drawn == {name: tensor.flatten().tolist() for name, tensor in real.items()}
