"""The installed C++ client, from a project outside the tree, and builds that lack something."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import graphfeed as gf
from support import graphs, jobs

BUILD = Path(shutil.which("graphfeed")).parents[1]
COMPILER = f"-DCMAKE_CXX_COMPILER={sys.prefix}/bin/g++"


def cmake(*arguments):
    subprocess.run(["cmake", *arguments], check=True, timeout=900)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It has been moved since it was installed."""
    folder = tmp_path_factory.mktemp("cmake")
    cmake("--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "a prefix")


@pytest.mark.long
def test_the_example_builds_and_runs_outside_the_tree(prefix, tmp_path):
    for name in ("CMakeLists.txt", "graphsage.cc"):
        shutil.copy(jobs.ROOT / "examples" / name, tmp_path)
    cmake(
        "-S",
        tmp_path,
        "-B",
        tmp_path / "build",
        "-GNinja",
        COMPILER,
        f"-DCMAKE_PREFIX_PATH={prefix}",
    )
    cmake("--build", tmp_path / "build")

    data = graphs.numbered()
    even = data["node_features"]["even"]
    data["node_features"] = {"feat": even[:, None].astype("float32"), "label": even.astype("int64")}
    data["node_features"] |= dict.fromkeys(["train_mask", "test_mask"], even | True)
    gf.partition(tmp_path / "parts", **data, parts=2)
    command = [tmp_path / "build/graphsage", tmp_path / "parts", "2", "2"]
    output = subprocess.check_output(command, env={"PATH": os.defpath}, text=True, timeout=300)
    assert float(output.split()[-1]) > 0.95


RELEASED_HEADERS = {
    "common": "arithmetic array batch_cost batch_schema dtype error file interrupt mapping "
    "programs recovery ring_geometry schema terms",
    "shm": "batch_layout batch_reader ring",
    "trainer_client": "batch_memory batch_view connection feed gradients loader_state loader_stats "
    "options process_bound steps table table_options",
    "trainer_client/torch": "batch embedding graph loader table tensors",
}


def test_every_released_header_keeps_its_path(prefix):
    for folder, names in RELEASED_HEADERS.items():
        for name in names.split():
            text = (prefix / f"include/graphfeed/{folder}/{name}.h").read_text()
            for included in re.findall(r'#include "(.*)"', text):
                assert (prefix / "include" / included).is_file()


def test_the_headers_expose_only_the_standard_library_and_libtorch(prefix):
    text = "".join(path.read_text() for path in (prefix / "include").rglob("*.h"))
    folders = set(re.findall(r'#include [<"](\w+)/', text))
    assert folders - {"sys", "ATen", "c10", "torch"} == {"graphfeed"}
    assert not re.search(r"\.pb\.h|grpc::|boost::|protobuf::", text)


def test_a_build_names_every_dependency_that_is_missing(tmp_path):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("gRPC", "yaml-cpp")]
    command = [
        "cmake",
        "-S",
        jobs.ROOT,
        "-B",
        tmp_path,
        f"-DCMAKE_PREFIX_PATH={sys.prefix}",
        COMPILER,
    ]
    done = subprocess.run([*command, *hidden], capture_output=True, text=True)
    assert done.returncode != 0
    assert "missing or too old: libgrpc yaml-cpp\n" in done.stderr


def test_a_conda_compiler_gets_its_own_libraries_before_the_systems(tmp_path):
    """As under pip, nothing names the environment, and pkg-config is the system's."""
    parts = [f"-DGRAPHFEED_{name}=OFF" for name in ("CUDA", "BUILD_PYTHON", "BUILD_TESTS")]
    tools = [COMPILER, f"-DCMAKE_C_COMPILER={sys.prefix}/bin/gcc", "-GNinja"]
    command = [shutil.which("cmake"), "-S", jobs.ROOT, "-B", tmp_path, *tools, *parts]
    path = {"PATH": f"{os.defpath}:{sys.prefix}/bin"}
    subprocess.run(command, env=path, check=True, timeout=900)
    cache = (tmp_path / "CMakeCache.txt").read_text()
    found = re.findall(r"_LIBRARY\w*:FILEPATH=(/.*)", cache)
    assert found
    assert [library for library in found if not library.startswith(sys.prefix)] == []


def abseil_symbols(*arguments):
    listing = subprocess.check_output(["nm", "-jC", *arguments], text=True)
    return {name for name in listing.splitlines() if name.startswith("absl::")}


@pytest.mark.long
def test_a_debug_build_calls_only_what_a_released_abseil_has(tmp_path):
    """The code that uses gRPC stands for the whole build, which takes minutes."""
    parts = [f"-DGRAPHFEED_{name}=OFF" for name in ("CUDA", "BUILD_PYTHON", "BUILD_TESTS")]
    cmake("-S", jobs.ROOT, "-B", tmp_path, "-GNinja", COMPILER, "-DCMAKE_BUILD_TYPE=Debug", *parts)
    compiled = "proto/CMakeFiles/graphfeed_proto.dir/Unity/unity_0_cxx.cxx.o"
    cmake("--build", tmp_path, "--target", compiled)
    called = abseil_symbols("--undefined-only", tmp_path / compiled)
    libraries = Path(sys.prefix).glob("lib/libabsl_*.so")
    assert called
    assert called - abseil_symbols("--dynamic", "--defined-only", *libraries) == set()


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
@pytest.mark.long
def test_the_cuda_layer_builds_by_itself_for_both_architectures(tmp_path):
    """With the system's compiler, and nothing of the environment's but CMake."""
    tools = {"PATH": f"{Path(shutil.which('nvcc')).parent}:{os.defpath}"}
    for arguments in (
        ["-S", jobs.ROOT / "trainer_client/device/cuda", "-B", tmp_path],
        ["--build", tmp_path, "-j2"],
    ):
        subprocess.run([shutil.which("cmake"), *arguments], env=tools, check=True, timeout=900)
    module = (tmp_path / "bin/graphfeed-cuda.so").read_bytes()
    assert all(f"-arch sm_{number}".encode() in module for number in (80, 90))
    checks = subprocess.run(tmp_path / "bin/graphfeed-gpu-checks", capture_output=True, text=True)
    assert checks.stdout.startswith(("passed", "not run: there is no NVIDIA driver"))
