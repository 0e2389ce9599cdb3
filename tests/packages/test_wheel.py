"""The wheel, installed outside the checkout, beside other builds of PyTorch."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pyarrow.parquet
import pytest
from packaging.requirements import Requirement

from support import jobs, stub_driver

QUICK_START_NEEDS = """
import torch
from torch_geometric.nn import GraphSAGE
src, dst = torch.randint(3000, (2, 30000))
x, y, train_ids = torch.randn(3000, 8), torch.arange(3000) % 4, torch.arange(2000)
model = GraphSAGE(8, 8, 3, 4)
"""

# It uses every bundled library, METIS, gRPC and Arrow among them, and errors that they raise.
WORKOUT = """
import os, pathlib, sys, torch, graphfeed as gf
torch.manual_seed(0)
edges = torch.randint(2000, (2, 20000))
gf.partition("parts", edges=edges, num_nodes=2000, parts=4, method="metis",
             node_features={"feat": torch.arange(2000.0)[:, None]})
with gf.open("parts", servers=2) as graph:
    loader = graph.node_loader(None, fanouts=[3], batch_size=99, features=["feat"], layout="blocks")
    for batch in loader:
        assert torch.equal(batch.features["feat"][:, 0].long(), batch.node_ids)
    embedding = gf.Embedding(graph, "rows", 2, init="zeros")
    embedding([5]).sum().backward()
    gf.optim.SparseSGD(embedding, lr=1).step()
    embedding.table.export("rows.parquet")
    try:
        gf.connect("127.0.0.1:1", timeout=0.01)
    except gf.UnavailableError:
        print("refused")
    children = [each for task in pathlib.Path("/proc/self/task").iterdir()
                for each in (task / "children").read_text().split()]
    for process in ["self", *children]:
        print(pathlib.Path(f"/proc/{process}/maps").read_text())
"""


def given(name):
    return os.environ.get(f"GRAPHFEED_{name}") or pytest.skip("run ./dev test --packages --peers")


@pytest.fixture(scope="module")
def wheel():
    (path,) = Path(given("WHEEL_FOLDER")).glob("*.whl")
    return path


class Installation:
    """A new virtual environment, which sees the packages in `others`, or else those of `python`."""

    def __init__(self, folder, python, wheel, others=None):
        self.folder = folder
        inherit = [] if others else ["--system-site-packages"]
        self.run(python, "-m", "venv", "--without-pip", *inherit, folder / "venv")
        if others:
            (packages,) = folder.glob("venv/lib/*/site-packages")
            (packages / "others.pth").write_text(others)
        self.run(sys.executable, "-m", "pip", "--python=venv", "install", "--no-index", wheel)

    def run(self, *command):
        variables = {"PATH": f"{self.folder}/venv/bin:/usr/bin:/bin", "HOME": str(self.folder)}
        return subprocess.check_output(
            command,
            cwd=self.folder,
            env=variables | {"DGLBACKEND": "pytorch"},
            text=True,
            timeout=600,
        )

    def work_out(self, before="", after=""):
        output = self.run("python", "-c", before + WORKOUT + after)
        assert output.count("refused\n") == 1
        assert output.count("/graphfeed/bin/graphfeed-parquet-writer.so") > 0
        return output


@pytest.fixture(scope="module")
def with_pypi(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    return Installation(folder, given("PYPI_PYTHON"), wheel, given("PYPI_PACKAGES"))


def test_the_readmes_quick_start_runs(with_pypi):
    code = re.search(
        r"```python\n(import graphfeed.*?)```", (jobs.ROOT / "README.md").read_text(), re.DOTALL
    )[1]
    output = with_pypi.run("python", "-c", f"{QUICK_START_NEEDS}{code}print(epoch, *out.shape)")
    assert output.split() == ["9", str(2000 - 1024), "4"]


def test_the_demo_learns(with_pypi):
    assert float(with_pypi.run("graphfeed", "demo").split()[-3]) > 0.9


def test_unicode_is_read_without_the_data_of_icu(with_pypi):
    (with_pypi.folder / "e.csv").write_text("src,dst\nZo\u00eb,Zoe\u0308\n", "utf-16")
    code = """
import warnings, graphfeed as gf
with warnings.catch_warnings(record=True, action="always") as caught:
    assert gf.partition("names", edges="e.csv").nodes == [2]
assert "two of Unicode's forms" in str(caught[0].message)
"""
    with_pypi.run("python", "-c", code)


def test_the_command_reads_parquet_and_launches_a_job(with_pypi):
    edges = pyarrow.table({"src": [0, 1], "dst": [1, 2]})
    pyarrow.parquet.write_table(edges, with_pypi.folder / "e.parquet")
    with_pypi.run("graphfeed", "partition", "--edges=e.parquet", "--parts=2", "--out=few")
    trainer = ["python", "-c", "import graphfeed as gf; print('nodes', gf.connect().num_nodes())"]
    place = ["--part-config=few", "--num-trainers=2"]
    assert with_pypi.run("graphfeed", "launch", *place, "--", *trainer).count("nodes 3") == 2


@pytest.mark.parametrize("first", ["graphfeed", "grpc, pyarrow.parquet, torch"])
def test_it_works_beside_grpcio_and_pyarrow_and_loads_nothing_of_condas(with_pypi, first):
    after = """
import grpc, pyarrow.parquet
assert pyarrow.parquet.read_table("rows.parquet")["value"][5].as_py() == [-1, -1]
os.environ["GRAPHFEED_TOKEN"] = "known"
with gf.open("parts") as graph, grpc.insecure_channel(graph.address) as channel:
    describe = channel.unary_stream("/graphfeed.v1.Graph/Describe")
    reply = next(describe(b"", metadata=[("authorization", "Bearer known")]))
    assert graph.graph_id.encode() in reply
"""
    mapped = with_pypi.work_out(f"import {first}\n", after)
    assert sys.prefix not in mapped
    assert str(jobs.ROOT) not in mapped


@pytest.mark.parametrize("first", ["graphfeed, dgl", "dgl, graphfeed"])
def test_it_works_in_dgls_environment(wheel, tmp_path, first):
    after = """
assert torch.__version__.startswith("2.3")
assert batch.to_dgl()[0].num_dst_nodes() == len(batch.seeds)
assert dgl.sampling.sample_neighbors(dgl.graph(tuple(edges)), [0], 2).num_edges() == 2
"""
    Installation(tmp_path, given("DGL_PYTHON"), wheel).work_out(f"import {first}\n", after)


@pytest.mark.parametrize("peer", ["DGL", "PYG"])
def test_unsigned_rows_pass_through_a_pytorch_that_cannot_index_them(wheel, tmp_path, peer):
    code = """
import sys, numpy as np, graphfeed as gf
for dtype in (np.uint16, np.uint32, np.uint64):
    top = int(np.iinfo(dtype).max)
    rows = np.array([top, 1, 2], dtype)
    gf.partition(dtype.__name__, edges=([1, 2, 0], [0, 0, 1]), node_features={"x": rows},
                 edge_features={"w": rows})
    with gf.open(dtype.__name__) as graph:
        links = graph.link_loader(pairs=([0, 1, 2], [1, 2, 0]), pair_labels=rows, fanouts=[1],
                                  batch_size=3)
        assert links.batch(0, 0).labels["label"].tolist() == [top, 1, 2]
        (batch,) = graph.node_loader([0, 0], fanouts=[-1], batch_size=2, layout="blocks",
                                     features=["x"], labels=["x"], edge_features=["w"])
        if sys.argv[1] == "DGL":
            assert batch.to_dgl()[0].dstdata["x"].tolist() == [top]
        else:
            data = batch.to_pyg()
            assert (data.x.tolist(), data.edge_attr.tolist()) == ([top, top, 1, 2], [top, 1] * 2)
    print(dtype.__name__)
"""
    output = Installation(tmp_path, given(f"{peer}_PYTHON"), wheel).run("python", "-c", code, peer)
    assert output.split() == ["uint16", "uint32", "uint64"]


def test_it_works_under_a_later_python(wheel, tmp_path):
    assert "venv/lib/python3.12/site-packages/graphfeed/_core.abi3.so" in (
        Installation(tmp_path, sys.executable, wheel).work_out()
    )


def test_its_cuda_module_takes_any_driver_for_cuda_12(wheel, tmp_path):
    installed = Installation(tmp_path, sys.executable, wheel)

    def refusal_under(version):
        return installed.run("python", *stub_driver.python_arguments(tmp_path, version))

    assert "built with CUDA 12.0 and needs NVIDIA driver 525 or later" in refusal_under(11080)
    # Only the runtime then finds that this driver has no GPU.
    assert "no GPU can be used with CUDA 12.0" in refusal_under(12000)


def test_its_cuda_module_has_code_for_each_gpu_and_it_is_under_55_mb(wheel):
    with zipfile.ZipFile(wheel) as archive:
        module = archive.read("graphfeed/bin/graphfeed-cuda.so")
    # A cubin is an ELF file for the machine 190, whose flags start with its architecture.
    starts = [found.start() for found in re.finditer(b"\x7fELF", module)]
    assert {module[start + 48] for start in starts if module[start + 18] == 190} == {75, 80, 90}
    assert b".version 8.0\n.target sm_90" in module  # The PTX of CUDA 12.0.
    assert wheel.stat().st_size < 55 * 10**6


def test_check_gpu_passes_or_says_that_there_is_no_gpu(with_pypi):
    output = with_pypi.run("sh", "-c", "graphfeed check-gpu --nodes=1000 2>&1; echo $?")
    assert output.endswith("\n0\n") or "this PyTorch finds no GPU or driver" in output


def test_it_has_its_own_licence_and_those_of_its_libraries(wheel):
    with zipfile.ZipFile(wheel) as archive:
        licences = {name.partition("/licenses/")[2]: name for name in archive.namelist()}
        assert b"Apache License" in archive.read(licences["LICENSE"])
        assert b"libgrpc" in archive.read(licences["bundled/PACKAGES"])
        assert b"cuda-cudart-static 12." in archive.read(licences["bundled/PACKAGES"])


def test_the_extra_for_pyg_admits_what_is_tested_and_no_pytorch_that_breaks_it(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (each for each in archive.namelist() if each.endswith(".dist-info/METADATA"))
        lines = re.findall(
            r"^Requires-Dist: (.*extra == .pyg.)$", archive.read(name).decode(), re.M
        )
    wanted = {each.name.replace("-", "_"): each.specifier for each in map(Requirement, lines)}
    assert "2.13.0" in wanted["torch"]
    assert "2.16.0" not in wanted["torch"]
    assert "2.7.0" in wanted["torch_geometric"]
