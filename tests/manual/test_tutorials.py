"""Follows each tutorial in an empty folder.

A code block with a title is a file to save, and an untitled block of `sh` is run. The lines of a
block titled "Output" must come, in order, from the commands before it; "…" stands for any text.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

from bench import drop_in, network
from support import processes

FOLDER = Path(__file__).parents[2] / "docs/tutorials"
FROM_GRAPHSTORM = FOLDER / "from-graphstorm.md"
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
MARK = "== output checked up to here =="


def script_and_outputs(page):
    script, outputs = [], []
    for language, title, text in BLOCK.findall(page):
        if title == "Output":
            script.append(f"echo {MARK}\n")
            outputs.append(text)
        elif title and language != "sh":
            script.append(f"cat >{title} <<'END_OF_FILE'\n{text}END_OF_FILE\n")
        elif language == "sh" and not title:
            script.append(text)
    return "".join(script), outputs


def pattern_of(output):
    lines = (r"\s+".join(map(re.escape, line.split())) for line in output.splitlines())
    return r"(?s:.*?)".join(lines).replace("…", ".*")


def follow(path, tmp_path, environment):
    if reason := network.obstacle():
        pytest.skip(reason)
    script, outputs = script_and_outputs(path.read_text())
    done = subprocess.run(
        [*processes.ISOLATED, "bash", "-euc", script],
        cwd=tmp_path,
        env=environment | {"GLOO_SOCKET_IFNAME": "lo"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=500,
    )
    assert done.returncode == 0, done.stdout
    assert outputs
    for shown, printed in zip(outputs, done.stdout.split(MARK)[:-1], strict=True):
        assert re.search(pattern_of(shown), printed), f"shown:\n{shown}\nprinted:\n{printed}"


# ./dev docs --check runs these, and ./dev test leaves them out.
@pytest.mark.parametrize(
    "path", sorted(set(FOLDER.glob("*.md")) - {FROM_GRAPHSTORM}), ids=lambda path: path.stem
)
def test_a_tutorial_prints_what_it_shows(path, tmp_path):
    follow(path, tmp_path, dict(os.environ))


def test_graphstorms_tutorial_prints_what_it_shows(tmp_path):
    if "GRAPHFEED_GRAPHSTORM_PYTHON" not in os.environ:
        pytest.skip("run ./dev test --peers --packages")
    follow(FROM_GRAPHSTORM, tmp_path, drop_in.environment())
