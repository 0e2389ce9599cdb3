"""The example that appends a day at a time learns, and serves requests all along."""

import re
import subprocess
import sys

from support import jobs


def test_the_growing_graph_example_learns_and_serves_through_every_version():
    command = [sys.executable, jobs.ROOT / "examples/growing_graph.py"]
    # A request that fails makes the example fail.
    output = subprocess.check_output(command, text=True, timeout=600)

    days = re.findall(r"version (\d+), (\d+) users, MRR ([\d.]+), (\d+) steps", output)
    versions, users, mrr, steps = ([float(day[i]) for day in days] for i in range(4))
    assert versions == [1, 2, 3, 4, 5]
    assert users == [500, 600, 700, 800, 900]
    assert steps == [20, 40, 60, 80, 100]
    # Each day is ranked before it is learnt from, so only rows that carried over can do this well.
    assert mrr[0] < 0.4
    assert min(mrr[1:]) > 0.5
    assert "pruned [1" in output

    served = dict(re.findall(r"version (\d+): \d+ requests, (\d+)% right", output))
    assert len(served) > 1
    # The users who ask were not in the first version, and a guess is right one time in 20.
    assert int(served["5"]) > 80
