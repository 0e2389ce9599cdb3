"""Make a wheel stand alone, by adding the libraries that it takes from a conda environment.

auditwheel would leave out libstdc++, of which the code needs a newer one than most systems have. It
also renames only files, and a process that has loaded another Protobuf or METIS, as PyTorch and DGL
do, would bind our calls to that one. So every symbol of a bundled library is renamed too.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Package = dict[str, Any]  # As conda records it.

MARK = "graphfeed"
# A process must have only one unwinder, and every system has this one.
UNWINDER = "libgcc_s.so.1"


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def find_libraries(files: Iterable[Path]) -> dict[str, Path]:
    """All that the files load, directly or not, by the names that they ask for."""
    listing = "".join(run("ldd", file) for file in files)
    if missing := re.findall(r"(\S+) => not found", listing):
        raise SystemExit(f"these libraries are not found: {', '.join(missing)}")
    return {name: Path(path) for name, path in re.findall(r"(\S+) => (.+) \(0x", listing)}


def defined_symbols(files: Iterable[Path]) -> set[str]:
    lines = [
        line.split()
        for file in files
        for line in run("nm", "-DP", "--defined-only", file).splitlines()
    ]
    # Those of the kind A name versions.
    return {name.partition("@")[0] for name, kind, *_ in lines if kind != "A"}


def glibc_needed(path: Path) -> int:
    """The minor version."""
    versions = re.findall(r"Name: GLIBC_2\.(\d+)", run("readelf", "--version-info", path))
    return max(map(int, versions), default=0)


def bundled_name(name: str) -> str:
    return name.replace(".so", f"-{MARK}.so", 1)


def patch(file: Path, folder: Path, names: Iterable[str], renames: Path) -> None:
    run("strip", "--strip-unneeded", file)
    # This wipes the environment's path from the file.
    run("patchelf", "--remove-rpath", file)
    run("patchelf", "--rename-dynamic-symbols", renames, file)
    # In one call, as each leaves a dead copy of the string table.
    changes = ["--set-soname", file.name] if file.parent == folder else []
    for name in sorted(set(run("patchelf", "--print-needed", file).split()) & set(names)):
        changes += ["--replace-needed", name, bundled_name(name)]
    run(
        "patchelf", *changes, "--set-rpath", f"$ORIGIN/{os.path.relpath(folder, file.parent)}", file
    )


def empty_icu_data(copy: Path, environment: Path) -> None:
    """Its locales and code pages are a quarter of the wheel. Unicode's own encodings, and NFC, are
    in ICU's code, which works without them.
    """
    (symbol,) = (name for name in defined_symbols([copy]) if name.startswith("icudt"))
    source = f"_Alignas(16) const char {symbol}[64] = {{0}};"
    command = [environment / "bin/gcc", "-shared", "-nostdlib", "-xc", "-", "-o", copy]
    subprocess.run([str(word) for word in command], input=source, text=True, check=True)


def bundle(root: Path, environment: Path) -> list[Path]:
    """Return the libraries that were copied."""
    own = [path for path in root.rglob("*") if path.is_file() and is_elf(path)]
    loaded = find_libraries(own)
    chosen = {
        name: path.resolve()
        for name, path in loaded.items()
        if path.resolve().is_relative_to(environment) and name != UNWINDER
    }
    of_the_system = defined_symbols(path for name, path in loaded.items() if name not in chosen)
    renames = root.parent / "renames"
    renames.write_text(
        "".join(
            f"{name} {name}.{MARK}\n" for name in defined_symbols(chosen.values()) - of_the_system
        )
    )

    folder = root / "graphfeed.libs"
    folder.mkdir()
    copies = [Path(shutil.copy(path, folder / bundled_name(name))) for name, path in chosen.items()]
    for copy in folder.glob("libicudata*"):
        empty_icu_data(copy, environment)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda file: patch(file, folder, chosen, renames), own + copies))
    return list(chosen.values())


def add_cuda_module(module: Path, folder: Path, environment: Path) -> None:
    """It must share the other files' libstdc++, since its exceptions reach them."""
    copy = Path(shutil.copy(module, folder))
    run("patchelf", "--set-rpath", environment / "lib", copy)


def list_packages(environment: Path) -> list[Package]:
    return [json.loads(path.read_text()) for path in sorted(environment.glob("conda-meta/*.json"))]


def bundled_packages(libraries: list[Path], environment: Path) -> list[Package]:
    """With those that have only headers, as their code is compiled in."""
    header_only = {"cli11", "libboost-headers", "libboost-devel", "nanobind", "nlohmann_json"}
    return [
        package
        for package in list_packages(environment)
        if package["name"] in header_only
        or not {environment / name for name in package["files"]}.isdisjoint(libraries)
    ]


def add_licences(folder: Path, packages: list[Package]) -> None:
    lines = []
    for package in packages:
        lines.append(f"{package['name']} {package['version']}: {package.get('license')}\n")
        texts = Path(package.get("extracted_package_dir", ""), "info", "licenses")
        if texts.is_dir():
            shutil.copytree(texts, folder / package["name"])
        elif not texts.parent.is_dir():
            print(f"warning: conda's cache no longer has the licence of {package['name']}")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "PACKAGES").write_text("".join(lines))


def retag(root: Path, description: Path) -> None:
    glibc = max(glibc_needed(path) for path in root.rglob("*") if path.is_file() and is_elf(path))
    tag = rf"Tag: \1-abi3-manylinux_2_{glibc}_"
    description.write_text(re.sub(r"Tag: (\w+)-\w+-linux_", tag, description.read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("--module", type=Path, required=True, help="the one for later Pythons")
    parser.add_argument("--environment", type=Path, required=True)
    parser.add_argument("--cuda-module", type=Path, required=True)
    parser.add_argument("--cuda-environment", type=Path, required=True, help="what built it")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    environment = args.environment.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        run("wheel", "unpack", "--dest", scratch, args.wheel)
        (root,) = Path(scratch).iterdir()
        (metadata,) = root.glob("*.dist-info")
        shutil.copy(args.module, root / "graphfeed")
        add_cuda_module(args.cuda_module, root / "graphfeed" / "bin", environment)
        packages = bundled_packages(bundle(root, environment), environment)
        toolkit = list_packages(args.cuda_environment)
        packages += [each for each in toolkit if each["name"] == "cuda-cudart-static"]
        add_licences(metadata / "licenses" / "bundled", packages)
        retag(root, metadata / "WHEEL")
        args.out.mkdir(parents=True, exist_ok=True)
        print(run("wheel", "pack", "--dest-dir", args.out, root), end="")


if __name__ == "__main__":
    main()
