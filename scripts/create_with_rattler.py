"""Create a conda environment on a machine that has no conda tool: FILE PREFIX."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


def read_dependencies(environment_file: Path) -> list[str]:
    """Read the flat list that ends our environment files; no YAML library exists here yet."""
    listing = environment_file.read_text().split("dependencies:")[1]
    lines = (line.split("#")[0].strip() for line in listing.splitlines())
    return [line[2:].strip("\"'") for line in lines if line.startswith("- ")]


async def create(dependencies: list[str], prefix: str) -> None:
    records = await rattler.solve(
        ["conda-forge"], dependencies, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, target_prefix=prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(read_dependencies(Path(sys.argv[1])), sys.argv[2]))
    # Rattler's worker threads can crash an interpreter that shuts down under them.
    os._exit(0)
