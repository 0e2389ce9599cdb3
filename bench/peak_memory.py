"""Runs a command, and measures its time and the most memory that it had at once."""

import subprocess
import sys
from dataclasses import dataclass

# A child inherits its parent's peak memory, so the command is started from a small process.
GO_BETWEEN = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


@dataclass
class Measured:
    output: str
    seconds: float
    peak_bytes: int


def measure(*command: object, environment: dict[str, str] | None = None) -> Measured:
    """The peak is the resident size of the largest process, mapped files included."""
    words = [sys.executable, "-S", "-c", GO_BETWEEN, *map(str, command)]
    done = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(words[4:])} failed:\n{done.stdout}{done.stderr}")
    seconds, kib = done.stdout.splitlines()[-1].split()
    return Measured(done.stdout, float(seconds), 1024 * int(kib))
