"""`graphfeed inspect --html`, and names that are not fit for a page or a terminal."""

import html.parser
import re

import numpy as np
import pytest

import graphfeed as gf
from support.folders import edited_json
from support.inspecting import inspect, text
from support.processes import graphfeed


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}
        assert not re.search(r"\b(nan|inf)\b", str(attrs))

    def handle_data(self, data):
        self.text += data


def test_names_stay_text(tmp_path):
    name = "<script>&lt;`\x1b[2J\x9b\n" + "é" * 200
    folder = tmp_path / "<img src=x>"
    gf.partition(
        folder,
        edges={(name, name, name): ([name], [name])},
        node_ids={name: [name]},
        node_features={name: {name: np.ones(1), "m" + name: np.ones(1, bool)}},
    )
    with edited_json(folder / "graph.json") as manifest:
        manifest["graph_id"] = name
        manifest["node_types"][0]["features"][1]["categories"] = [name]
    whole = ("--train-mask", "m" + name, "--fanouts", 2, "--html", tmp_path / "page.html")
    for mode in (whole, ("--node", name), ("--edge", 0)):
        shown = text(folder, *mode)
        assert "<script>&lt;`\\x1b[2J\\u009b\\x0a" in shown
        assert shown.replace("\n", "").isprintable()
        assert text(folder, *mode, "--json")[:-1].isprintable()
    assert inspect(folder, "--node", name)["string"] == name
    assert graphfeed("inspect", folder, "--type", "x", "--node", 0).stderr[:-1].isprintable()

    page = Page(tmp_path / "page.html")
    assert not {"script", "img", "link"} & set(page.tags)
    assert not {"src", "href"} & page.attributes
    assert '"<script>&lt;`\\x1b' in page.text
    assert "<img src=x>" in page.text


def test_many_partitions_are_grouped(tmp_path):
    rng = np.random.default_rng(0)
    edges, owners = rng.integers(1000, size=(2, 5000)), rng.integers(130, size=1000)
    gf.partition(tmp_path / "parts", edges=tuple(edges), assignment=owners, parts=130)
    report = inspect(tmp_path / "parts", "--html", tmp_path / "page.html")
    traffic = np.zeros((44, 44), int)
    np.add.at(traffic, tuple(owners[edges[::-1]] // 3), 1)
    assert report["traffic"] == {"group_size": 3, "edges": traffic.tolist()}
    assert report["cut_share"] == pytest.approx(np.not_equal(*owners[edges]).mean())

    page, nodes = Page(tmp_path / "page.html"), np.bincount(owners)
    assert page.tags.count("svg") == 5
    assert f"from 3 to 5 into 129: {traffic[43, 1]} edges" in page.text
    assert f"0 to 2: {nodes[:3].min()} to {nodes[:3].max()}" in page.text
