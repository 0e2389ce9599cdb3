"""Finding and loading graphfeed-cuda.so, and what is said when that fails."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import graphfeed as gf
from support import graphs, simulated_gpu, stub_driver
from support.graphs import numbered_loader


def test_without_a_gpu_the_error_says_what_is_missing(numbered, monkeypatch):
    if torch.cuda.is_available() or Path("/proc/driver/nvidia").exists():
        pytest.skip("there is a GPU")
    with pytest.raises(gf.InvalidArgumentError, match='device is "cuda", but this PyTorch'):
        numbered_loader(numbered, device="cuda")
    simulated_gpu.give_pytorch_a_gpu(monkeypatch)
    lack = "there is no NVIDIA driver" if shutil.which("nvcc") else "built without nvcc"
    with pytest.raises(gf.InvalidArgumentError, match=lack):
        numbered_loader(numbered, device="cuda")
    graphs.check_numbered(next(iter(numbered_loader(numbered))))


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
def test_under_too_old_a_driver_the_error_names_the_one_needed(tmp_path):
    command = [sys.executable, *stub_driver.python_arguments(tmp_path, 10020)]
    error = subprocess.check_output(command, text=True, timeout=120)
    built, needed = re.search(r"CUDA (\d+)\.\d+ and needs (.*) or later", error).groups()
    assert needed == {"12": "NVIDIA driver 525", "13": "NVIDIA driver 580"}.get(
        built, f"a driver for CUDA {built}"
    )
    assert "this driver is for CUDA 10.2; update the driver" in error


# The last is also the name of the installed module, which must not be taken for it.
@pytest.mark.parametrize("path", ["own/gpu.so", "./gpu.so", "../here/gpu.so", "graphfeed-cuda.so"])
def test_a_relative_path_starts_at_the_working_directory(
    simulated, numbered, monkeypatch, tmp_path, path
):
    (tmp_path / "here/own").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "here")
    Path(path).symlink_to(simulated_gpu.module_path())
    monkeypatch.setenv("GRAPHFEED_CUDA_MODULE", path)
    graphs.check_numbered(numbered_loader(numbered, device="cuda").batch(0, 0))
    assert simulated.uploads > 0


@pytest.mark.parametrize("path", ["missing.so", "."])
def test_a_path_that_is_no_file_is_refused(simulated, numbered, monkeypatch, tmp_path, path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRAPHFEED_CUDA_MODULE", path)
    with pytest.raises(
        gf.InvalidArgumentError, match=f'GRAPHFEED_CUDA_MODULE names "{tmp_path}/{path}", which'
    ):
        numbered_loader(numbered, device="cuda")


@pytest.mark.parametrize("version", ["", "int graphfeed_interface_version() { return 99; }"])
def test_a_module_of_another_version_is_refused(
    simulated, numbered, monkeypatch, tmp_path, version
):
    module = tmp_path / "other.so"
    source = "void* graphfeed_open_device(int index) { return 0; }" + version
    subprocess.run(
        ["gcc", "-shared", "-o", module, "-xc", "-"], input=source, text=True, check=True
    )
    monkeypatch.setenv("GRAPHFEED_CUDA_MODULE", str(module))
    with pytest.raises(
        gf.InvalidArgumentError, match="another version of Graphfeed; build it again"
    ):
        numbered_loader(numbered, device="cuda")
