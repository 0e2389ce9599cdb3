"""Finds a partition's arrays in a folder of format 2. See docs/reference/partition-format.md."""

import json
from pathlib import Path
from typing import NamedTuple


class Piece(NamedTuple):
    """Some whole rows of an array. Files never change, so versions share pieces."""

    path: Path
    offset: int
    bytes: int


def pieces_of(folder: Path, part: int, array: str, version: int = 1) -> list[Piece]:
    manifest = folder / f"part{part}" / ("part.json" if version == 1 else f"part.{version}.json")
    return [
        Piece(manifest.with_name(file), offset, size)
        for name, file, offset, size, _ in json.loads(manifest.read_text())["pieces"]
        if name == array
    ]
