"""Draws the README's chart from the ratios in the page of benchmarks."""

import math
import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"
CHART = DOCS / "pictures/speed.svg"
# By measure: the work, and the peer.
BARS = {
    "features": ("Node batches with features", "DGL"),
    "sampling": ("Node batches, sampling only", "DGL"),
    "links": ("Typed link batches", "DGL"),
    "induced": ("Induced subgraphs", "DGL"),
    "walks": ("Random walks", "DGL"),
    "drop-in": ("NeighborLoader, one import changed", "PyG"),
    "hosts": ("Node batches on two hosts", "DistDGL"),
    "embeddings": ("Embedding updates", "DistDGL"),
    "graphstorm-links": ("GraphStorm's link training, unchanged", "DistDGL"),
    "disk": ("Features larger than memory", "a memory map"),
    "writing": ("Writing partitions", "DGL"),
}
LEFT, TOP, ROW, WIDTH = 370, 44, 26, 720
PIXELS_TO_DOUBLE = 68


def ratio_of(measure: str) -> str:
    """The last cell of the first row that starts with the measure."""
    page = (DOCS / "reference/benchmarks.md").read_text()
    row = re.search(rf"^\| `{measure}`.*\| ([\d.]+)x \|$", page, re.MULTILINE)
    assert row, f"no row of benchmarks.md starts with `{measure}` and ends with a ratio"
    return row[1]


def draw() -> str:
    bottom = TOP + ROW * len(BARS)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 28}"'
        f' width="{WIDTH}" font-family="sans-serif" font-size="14" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="10" y="24" font-weight="bold">Times as fast as the fastest peer, on the same'
        " two cores (log scale)</text>",
    ]
    for doublings in range(5):
        x = LEFT + doublings * PIXELS_TO_DOUBLE
        lines.append(f'<path d="M{x} {TOP - 4}V{bottom}" stroke="#ddd"/>')
        lines.append(
            f'<text x="{x}" y="{bottom + 18}" text-anchor="middle" fill="#666">'
            f"{2**doublings}x</text>"
        )
    for row, (measure, (work, peer)) in enumerate(BARS.items()):
        ratio, y = ratio_of(measure), TOP + ROW * row
        length = round(math.log2(float(ratio)) * PIXELS_TO_DOUBLE)
        lines += [
            f'<text x="{LEFT - 8}" y="{y + 14}" text-anchor="end">{escape(work, quote=False)}'
            f' <tspan fill="#666">vs {peer}</tspan></text>',
            f'<rect x="{LEFT}" y="{y}" width="{length}" height="18" fill="#3f51b5"/>',
            f'<text x="{LEFT + length + 6}" y="{y + 14}" font-weight="bold">{ratio}x</text>',
        ]
    return "\n".join([*lines, "</svg>\n"])


if __name__ == "__main__":
    CHART.write_text(draw())
