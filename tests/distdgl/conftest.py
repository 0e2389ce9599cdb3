import os
import subprocess
from pathlib import Path

import pytest

from bench import drop_in, network
from support import processes

collect_ignore = ["inside"]

INSIDE = Path(__file__).with_name("inside")


class Peer:
    """The Python that has DGL, GraphStorm and the wheel."""

    def __init__(self, folder):
        self.python, self.inside, self._folder = drop_in.python(), INSIDE, folder
        self.graphfeed = self.python.with_name("graphfeed")
        packages = next(self.python.parents[1].glob("lib/*/site-packages"))
        self.graphstorm = Path((packages / "graphstorm.pth").read_text().strip(), "graphstorm/run")

    def environment(self, **variables):
        return drop_in.environment() | {"GLOO_SOCKET_IFNAME": "lo"} | variables

    def run(self, *command, succeeds=True, **variables):
        done = subprocess.run(
            [*processes.ISOLATED, *map(str, command)],
            env=self.environment(**variables),
            cwd=self._folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=500,
        )
        assert (done.returncode == 0) == succeeds, done.stdout
        return done.stdout

    def launch(self, config, trainers, *command, flags=(), **options):
        job = [f"--part-config={config}", f"--num-trainers={trainers}", *flags]
        return self.run(self.graphfeed, "launch", *job, "--", *command, **options)

    def graph(self, parts):
        """DGL's JSON of the graph of inside/small_graph.py."""
        folder = self._folder / f"small{parts}"
        if not folder.exists():
            self.run(self.python, INSIDE / "small_graph.py", folder, parts)
        return folder / "small.json"


@pytest.fixture(scope="session")
def peer(tmp_path_factory):
    if "GRAPHFEED_GRAPHSTORM_PYTHON" not in os.environ:
        pytest.skip("run ./dev test --peers --packages")
    if reason := network.obstacle():
        pytest.skip(reason)
    return Peer(tmp_path_factory.mktemp("distdgl"))
